//===- Renumbering.h - Reorder an axis for a trip through shared memory ---===//
//
// Nothing else sees the buffer of a layout conversion, so its elements may lie
// in any order. If a reader's lanes start too far apart for a matrix load, the
// bits of that coordinate are rotated until they do not. Both sides only rename
// their registers.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_LAYOUTS_RENUMBERING_H
#define LOWERING_GPU_LAYOUTS_RENUMBERING_H

#include "lowering/gpu/Target.h"
#include "lowering/gpu/TileBuilder.h"

namespace tile {

/// Along `axis`, the `lower` bits from bit `first` on trade places with the `upper` ones above.
struct Renumbering {
  int axis, first, lower, upper;

  Renumbering inverse() const { return {axis, first, upper, lower}; }
  Layout apply(Layout layout) const;
  mlir::Value apply(TileBuilder &b, mlir::Value tile) const;
};

struct Conversion {
  int64_t cost;
  std::optional<Renumbering> renumbering;
};

/// The cheapest write and read that take a tile from one layout to another.
Conversion planConversion(const Target &target, mlir::RankedTensorType type, const Layout &from,
                          const Layout &to);

} // namespace tile

#endif
