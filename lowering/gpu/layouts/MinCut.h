//===- MinCut.h - The cheapest set of yes-or-no decisions -----------------===//

#ifndef LOWERING_GPU_LAYOUTS_MINCUT_H
#define LOWERING_GPU_LAYOUTS_MINCUT_H

#include "llvm/ADT/BitVector.h"

#include <array>
#include <vector>

namespace tile {

/// Minimises a sum of costs that each depend on one or two decisions. The result is exact if, for
/// every pair, deciding alike is no dearer in total than deciding differently.
class MinCut {
public:
  explicit MinCut(size_t decisions);

  /// Saying yes to `decision` costs `extra` more than saying no.
  void addCost(size_t decision, int64_t extra);
  /// `costs[a][b]` applies when `first` is decided as `a` and `second` as `b`.
  void addCost(size_t first, size_t second, const std::array<std::array<int64_t, 2>, 2> &costs);

  /// The decisions to say yes to. Ties say no.
  llvm::BitVector solve();

private:
  struct Arc {
    size_t to;
    int64_t capacity;
  };

  void addArc(size_t from, size_t to, int64_t capacity);
  /// Returns the decisions that a supply reaches, the nearest first.
  std::vector<size_t> measureDistances();
  /// Moves the demand of `decision` to nearer neighbours, or else finds that it is further away.
  void passOn(size_t decision, std::vector<size_t> &pending);

  /// From a supply, at least; the number of decisions if none reaches it.
  std::vector<size_t> distances;
  std::vector<int64_t> extras;
  /// Arcs come in pairs: `arcs[i ^ 1]` is the reverse of `arcs[i]`.
  std::vector<Arc> arcs;
  std::vector<std::vector<size_t>> leaving;
};

} // namespace tile

#endif
