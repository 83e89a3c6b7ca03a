//===- Bounds.h - Which bounds of an access need no check -----------------===//

#ifndef LOWERING_GPU_BOUNDS_H
#define LOWERING_GPU_BOUNDS_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// The `tile.size_classes` entry of a kernel's view, or of an integer if `axis` is -1.
std::optional<int64_t> sizeClass(mlir::Value argument, int64_t axis);

/// What is known about an access along one axis of its view that a tile axis runs along.
struct Bounds {
  Bounds(AccessOp access, size_t viewAxis);

  /// The tile starts at 0 or later.
  bool startsInside = false;
  /// Nothing within the extent lies past the view's end.
  bool endsInside = false;
  /// Nothing past the extent lies inside both the tile and the view.
  bool reachesEnd = false;
};

/// Whether a copy that clips only at the view's end would move too much.
bool mayEndEarly(AccessOp access);

} // namespace tile

#endif
