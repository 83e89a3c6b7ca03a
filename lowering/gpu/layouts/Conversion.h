//===- Conversion.h - How a tile changes layout through shared memory -----===//
//
// Nothing else sees the buffer of a layout conversion, so its elements may lie
// in any order. If a reader's lanes start too far apart for a matrix load, the
// bits of that coordinate are rotated until they do not. Both sides only rename
// their registers. Four-bit elements, which otherwise take a byte each there,
// travel in pairs if both sides hold the same pairs.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_LAYOUTS_CONVERSION_H
#define LOWERING_GPU_LAYOUTS_CONVERSION_H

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
  int64_t cost = 0;
  std::optional<int> pairedAxis;
  std::optional<Renumbering> renumbering; ///< Of the pairs, if there are any.

  /// A new buffer that holds `tile`.
  mlir::Value write(TileBuilder &b, mlir::Value tile) const;
  /// The tile from such a buffer, in the layout of `type`.
  mlir::Value read(TileBuilder &b, mlir::RankedTensorType type, mlir::Value buffer) const;
};

/// The cheapest write and read that take a tile from one layout to another.
Conversion planConversion(const Target &target, mlir::RankedTensorType type, const Layout &from,
                          const Layout &to);

} // namespace tile

#endif
