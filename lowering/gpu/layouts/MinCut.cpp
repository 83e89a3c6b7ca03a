//===- MinCut.cpp - The cheapest set of yes-or-no decisions ---------------===//
//
// Decisions on the source's side of the cut say yes. The flow is found by
// shortest augmenting paths.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/layouts/MinCut.h"

#include <limits>

using namespace tile;

MinCut::MinCut(size_t decisions)
    : source(decisions), sink(decisions + 1), extras(decisions), leaving(decisions + 2) {}

void MinCut::addCost(size_t decision, int64_t extra) { extras[decision] += extra; }

void MinCut::addCost(size_t first, size_t second,
                     const std::array<std::array<int64_t, 2>, 2> &costs) {
  if (first == second)
    return addCost(first, costs[1][1] - costs[0][0]);
  addCost(first, costs[1][0] - costs[0][0]);
  addCost(second, costs[1][1] - costs[1][0]);
  addArc(second, first, costs[0][1] + costs[1][0] - costs[0][0] - costs[1][1]);
}

void MinCut::addArc(size_t from, size_t to, int64_t capacity) {
  if (capacity <= 0)
    return;
  leaving[from].push_back(arcs.size());
  arcs.push_back({to, capacity});
  leaving[to].push_back(arcs.size());
  arcs.push_back({from, 0});
}

llvm::BitVector MinCut::solve() {
  for (size_t decision = 0; decision < extras.size(); ++decision) {
    addArc(decision, sink, extras[decision]);
    addArc(source, decision, -extras[decision]);
  }
  std::vector<size_t> arrival(leaving.size());
  while (true) {
    llvm::BitVector reached(leaving.size());
    reached.set(source);
    std::vector<size_t> queue = {source};
    for (size_t next = 0; next < queue.size() && !reached[sink]; ++next)
      for (size_t arc : leaving[queue[next]])
        if (size_t to = arcs[arc].to; arcs[arc].capacity > 0 && !reached[to]) {
          reached.set(to);
          arrival[to] = arc;
          queue.push_back(to);
        }
    if (!reached[sink]) {
      reached.resize(extras.size());
      return reached;
    }
    int64_t flow = std::numeric_limits<int64_t>::max();
    for (size_t at = sink; at != source; at = arcs[arrival[at] ^ 1].to)
      flow = std::min(flow, arcs[arrival[at]].capacity);
    for (size_t at = sink; at != source; at = arcs[arrival[at] ^ 1].to) {
      arcs[arrival[at]].capacity -= flow;
      arcs[arrival[at] ^ 1].capacity += flow;
    }
  }
}
