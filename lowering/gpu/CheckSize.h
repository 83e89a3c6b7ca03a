//===- CheckSize.h - Refuse a kernel that would unroll too far ------------===//

#ifndef LOWERING_GPU_CHECKSIZE_H
#define LOWERING_GPU_CHECKSIZE_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// Runs once the kernel has warps, to fail soon, and again once it has layouts.
mlir::LogicalResult checkSize(Kernel &kernel);

} // namespace tile

#endif
