//===- CheckSize.h - Refuse a kernel that would unroll too far ------------===//

#ifndef LOWERING_GPU_CHECKSIZE_H
#define LOWERING_GPU_CHECKSIZE_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// How many values one thread computes in the kernel's ops, each op counted once.
int64_t unrolledValues(const Kernel &kernel);

/// Limits the accesses and loops of a kernel as it was written.
mlir::LogicalResult checkLength(mlir::func::FuncOp source, const Target &target);

/// Runs once the kernel has warps, to fail soon, and again once it has layouts.
mlir::LogicalResult checkSize(Kernel &kernel);

} // namespace tile

#endif
