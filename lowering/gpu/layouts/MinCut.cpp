//===- MinCut.cpp - The cheapest set of yes-or-no decisions ---------------===//
//
// A decision with a negative extra supplies flow, and one with a positive extra
// demands it. Push-relabel passes each demand on towards the nearest supply.
// The decisions that a remaining supply still reaches then say yes.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/layouts/MinCut.h"

#include "llvm/ADT/STLExtras.h"

using namespace tile;

MinCut::MinCut(size_t decisions) : extras(decisions), leaving(decisions) {}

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

std::vector<size_t> MinCut::measureDistances() {
  std::vector<size_t> reached;
  distances.assign(extras.size(), extras.size());
  for (size_t decision = 0; decision < extras.size(); ++decision)
    if (extras[decision] < 0) {
      distances[decision] = 0;
      reached.push_back(decision);
    }
  for (size_t next = 0; next < reached.size(); ++next)
    for (size_t arc : leaving[reached[next]])
      if (size_t to = arcs[arc].to; arcs[arc].capacity > 0 && distances[to] == extras.size()) {
        distances[to] = distances[reached[next]] + 1;
        reached.push_back(to);
      }
  return reached;
}

void MinCut::passOn(size_t decision, std::vector<size_t> &pending) {
  size_t nearest = extras.size();
  for (size_t arc : leaving[decision]) {
    size_t from = arcs[arc].to;
    int64_t &capacity = arcs[arc ^ 1].capacity;
    if (extras[decision] > 0 && capacity > 0 && distances[from] < distances[decision]) {
      int64_t flow = std::min(extras[decision], capacity);
      capacity -= flow;
      arcs[arc].capacity += flow;
      extras[decision] -= flow;
      extras[from] += flow;
      pending.push_back(from);
    }
    if (capacity > 0)
      nearest = std::min(nearest, distances[from] + 1);
  }
  if (extras[decision] > 0) {
    distances[decision] = nearest;
    pending.push_back(decision);
  }
}

llvm::BitVector MinCut::solve() {
  while (true) {
    std::vector<size_t> pending = measureDistances();
    if (llvm::none_of(pending, [&](size_t decision) { return extras[decision] > 0; })) {
      llvm::BitVector yes(extras.size());
      for (size_t decision : pending)
        yes.set(decision);
      return yes;
    }
    // Distances go stale, so they are measured again after about as much work as that takes.
    std::ranges::reverse(pending);
    for (size_t next = 0; next < std::min(pending.size(), 8 * extras.size()); ++next)
      if (size_t decision = pending[next];
          extras[decision] > 0 && distances[decision] < extras.size())
        passOn(decision, pending);
  }
}
