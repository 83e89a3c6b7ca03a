//===- LayoutSearch.cpp - Find cheap layouts for a whole kernel -----------===//
//
// Any input may be converted, so every set of choices is valid and the search
// cannot fail. It minimises the cost of ops and conversions, weighted by how
// often they run.
//
// Dots, accesses and reductions offer seeds. A seed is spread through the
// kernel as far as ops can adapt to it, which gives each op that it reaches a
// second choice. A minimum cut then finds which of them should switch: that
// puts the conversions where they are cheapest, on narrow types and outside
// loops. The move is kept if the total falls.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/layouts/LayoutSearch.h"

#include "lowering/gpu/layouts/MinCut.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int mostSweeps = 3;
constexpr int64_t assumedTrips = 8;
constexpr int64_t heaviestWeight = 4096;
/// A seed may reach every node. In a larger kernel, one that another has brought is not tried
/// again.
constexpr size_t mostNodesTriedAlone = 200;
/// The cost of converting a tile in flight, which must never happen.
constexpr int64_t forbidden = int64_t{1} << 44;

std::vector<Node> buildNodes(func::FuncOp function) {
  std::vector<Node> nodes;
  auto add = [&](Node node) {
    if (node.ports() > 0 && isTile(node.port(0)))
      nodes.push_back(std::move(node));
  };
  function.walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      for (BlockArgument carried : loop.getRegionIterArgs())
        add({op,
             {loop.getTiedLoopInit(carried), loop.getTiedLoopYieldedValue(carried)},
             {carried, loop.getTiedLoopResult(carried)}});
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      for (auto [index, result] : llvm::enumerate(op->getResults()))
        add({op,
             {&branch.thenYield()->getOpOperand(index), &branch.elseYield()->getOpOperand(index)},
             {result}});
    } else if (auto loop = dyn_cast<scf::WhileOp>(op)) {
      for (auto [index, carried] : llvm::enumerate(loop.getBeforeArguments()))
        add({op, {&op->getOpOperand(index), &loop.getYieldOp()->getOpOperand(index)}, {carried}});
      for (auto [index, carried] : llvm::enumerate(loop.getAfterArguments()))
        add({op,
             {&loop.getConditionOp().getArgsMutable()[index]},
             {carried, op->getResult(index)}});
    } else if (!op->hasTrait<OpTrait::IsTerminator>()) {
      Node node{op, {}, {}};
      for (OpOperand &operand : op->getOpOperands())
        if (isTile(operand.get()))
          node.inputs.push_back(&operand);
      llvm::append_range(node.outputs, llvm::make_filter_range(op->getResults(), isTile));
      add(std::move(node));
    }
  });
  return nodes;
}

int64_t weightOf(Block *block) {
  int64_t weight = 1;
  for (Operation *op = block->getParentOp(); op; op = op->getParentOp())
    if (isa<LoopLikeOpInterface>(op))
      weight = std::min(heaviestWeight, weight * assumedTrips);
  return weight;
}

struct Port {
  size_t node, port;
};

/// A use of a tile. Its conversion would run where the tile is made.
struct Edge {
  Port from, to;
  int64_t weight;
  bool isInFlight;
};

class Search {
public:
  explicit Search(const Kernel &kernel) : rules(kernel), nodes(buildNodes(kernel.function)) {
    DenseMap<Value, Port> makers;
    for (auto [index, node] : llvm::enumerate(nodes)) {
      for (auto [output, value] : llvm::enumerate(node.outputs))
        makers[value] = {index, node.inputs.size() + output};
      weights.push_back(weightOf(node.outputs.empty() ? node.op->getBlock()
                                                      : node.outputs.front().getParentBlock()));
      choices.push_back(rules.initial(node));
      costs.push_back(weights.back() * rules.cost(node, choices.back()));
    }
    incident.resize(nodes.size());
    knownCosts.resize(nodes.size());
    for (auto [index, node] : llvm::enumerate(nodes))
      for (auto [input, use] : llvm::enumerate(node.inputs)) {
        Value value = use->get();
        Port from = makers.lookup(value);
        bool isInFlight = value.getDefiningOp<lower::AsyncDotOp>() || isa<lower::AwaitOp>(node.op);
        // Converting a prefetched tile would wait for it in the trip that has just asked for it.
        isInFlight |= kernel.target.stagesInRegisters && value.getDefiningOp<LoadOp>() &&
                      isa<scf::ForOp>(node.op) && use->getOwner() != node.op;
        incident[from.node].push_back(edges.size());
        incident[index].push_back(edges.size());
        edges.push_back({from, {index, input}, weightOf(value.getParentBlock()), isInFlight});
      }
    total = totalCost();
  }

  LayoutSolution run() && {
    for (int sweep = 0; sweep < mostSweeps; ++sweep) {
      int64_t before = total;
      offered.assign(nodes.size(), {});
      // Dots are the least flexible, so the others had better adapt to them.
      for (bool dots : {true, false})
        for (auto [index, node] : llvm::enumerate(nodes))
          if (isa<DotOp, DotScaledOp, lower::AsyncDotOp, lower::TensorLoadOp>(node.op) == dots)
            for (const Choice &seed : rules.seeds(node))
              if (nodes.size() <= mostNodesTriedAlone || !llvm::is_contained(offered[index], seed))
                tryMove(spread(index, seed));
      if (total == before)
        break;
    }
    return {std::move(nodes), std::move(choices)};
  }

private:
  /// A second choice for some nodes, in the order that they were reached.
  using Proposal = llvm::MapVector<size_t, Choice>;

  Proposal spread(size_t origin, const Choice &seed) {
    Proposal proposal;
    proposal[origin] = seed;
    for (size_t next = 0; next < proposal.size(); ++next) {
      size_t node = proposal.begin()[static_cast<ptrdiff_t>(next)].first;
      for (size_t index : incident[node]) {
        const Edge &edge = edges[index];
        auto [near, far] =
            edge.from.node == node ? std::pair(edge.from, edge.to) : std::pair(edge.to, edge.from);
        if (proposal.contains(far.node))
          continue;
        if (auto choice = rules.adapt(nodes[far.node], choices[far.node], far.port,
                                      proposal[node][near.port]))
          proposal[far.node] = std::move(*choice);
      }
    }
    for (const auto &[node, choice] : proposal)
      if (!llvm::is_contained(offered[node], choice))
        offered[node].push_back(choice);
    proposal.remove_if([&](const auto &entry) { return entry.second == choices[entry.first]; });
    return proposal;
  }

  int64_t costOf(size_t node, const Choice &choice) {
    for (const auto &[known, cost] : knownCosts[node])
      if (known == choice)
        return cost;
    return knownCosts[node].emplace_back(choice, rules.cost(nodes[node], choice)).second;
  }

  int64_t edgeCost(const Edge &edge, const Choice &maker, const Choice &user) {
    const Layout &from = maker[edge.from.port], &to = user[edge.to.port];
    if (from == to)
      return 0;
    if (edge.isInFlight)
      return forbidden;
    // What was read from shared memory can be read again.
    if (isa<lower::ReadOp>(nodes[edge.from.node].op))
      return edge.weight * costOf(edge.from.node, {to});
    return edge.weight *
           rules.conversionCost(tileType(nodes[edge.to.node].port(edge.to.port)), from, to);
  }

  int64_t totalCost() {
    int64_t sum = llvm::sum_of(costs);
    DenseMap<Value, SmallVector<Layout, 1>> converted;
    for (const Edge &edge : edges) {
      int64_t cost = edgeCost(edge, choices[edge.from.node], choices[edge.to.node]);
      if (cost == 0)
        continue;
      // Uses that want one layout share a conversion.
      SmallVector<Layout, 1> &layouts = converted[nodes[edge.to.node].port(edge.to.port)];
      if (!llvm::is_contained(layouts, choices[edge.to.node][edge.to.port])) {
        layouts.push_back(choices[edge.to.node][edge.to.port]);
        sum += cost;
      }
    }
    return sum;
  }

  void tryMove(Proposal proposal) {
    if (proposal.empty())
      return;
    MinCut cut(nodes.size());
    DenseMap<size_t, int64_t> proposedCosts;
    for (auto &[node, choice] : proposal) {
      proposedCosts[node] = weights[node] * costOf(node, choice);
      cut.addCost(node, proposedCosts[node] - costs[node]);
    }
    auto choiceOf = [&](size_t node, size_t switches) -> const Choice & {
      auto *found = proposal.find(node);
      return switches && found != proposal.end() ? found->second : choices[node];
    };
    for (const Edge &edge : edges) {
      if (!proposal.contains(edge.from.node) && !proposal.contains(edge.to.node))
        continue;
      std::array<std::array<int64_t, 2>, 2> table{};
      for (size_t maker : {0, 1})
        for (size_t user : {0, 1})
          table[maker][user] =
              edgeCost(edge, choiceOf(edge.from.node, maker), choiceOf(edge.to.node, user));
      cut.addCost(edge.from.node, edge.to.node, table);
    }

    llvm::BitVector switching = cut.solve();
    auto exchange = [&] {
      for (auto &[node, choice] : proposal)
        if (switching[node]) {
          std::swap(choices[node], choice);
          std::swap(costs[node], proposedCosts[node]);
        }
    };
    exchange();
    if (int64_t moved = totalCost(); moved < total)
      total = moved;
    else
      exchange();
  }

  LayoutRules rules;
  std::vector<Node> nodes;
  std::vector<Edge> edges;
  std::vector<SmallVector<size_t>> incident;
  std::vector<int64_t> weights;
  std::vector<Choice> choices;
  std::vector<int64_t> costs;
  /// By node, and unweighted. Many seeds bring it the same few choices.
  std::vector<std::vector<std::pair<Choice, int64_t>>> knownCosts;
  /// The choices that the seeds of this sweep have spread to each node.
  std::vector<SmallVector<Choice, 1>> offered;
  int64_t total = 0;
};

} // namespace

LayoutSolution tile::searchLayouts(const Kernel &kernel) { return Search(kernel).run(); }
