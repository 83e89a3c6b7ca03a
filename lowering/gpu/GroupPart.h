//===- GroupPart.h - The part of a buffer that one group of warps owns ----===//

#ifndef LOWERING_GPU_GROUPPART_H
#define LOWERING_GPU_GROUPPART_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// The axis along which each group of warps has a part of `buffer` to itself, if there is one.
inline std::optional<int> partedAxis(mlir::Value buffer) {
  int64_t axis = buffer.getDefiningOp<lower::AllocOp>()
                     ? integerAttribute(buffer.getDefiningOp(), plan::parted, -1)
                     : -1;
  return axis < 0 ? std::nullopt : std::optional(static_cast<int>(axis));
}

} // namespace tile

#endif
