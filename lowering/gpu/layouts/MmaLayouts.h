//===- MmaLayouts.h - The layouts in which a dot can run ------------------===//

#ifndef LOWERING_GPU_LAYOUTS_MMALAYOUTS_H
#define LOWERING_GPU_LAYOUTS_MMALAYOUTS_H

#include "lowering/gpu/Kernel.h"

namespace tile {

struct MmaLayouts {
  Layout lhs, rhs, accumulator;
};

std::vector<MmaLayouts> warpMmaLayouts(const Kernel &kernel, DotOp dot);

/// For each operand of the op, then its result.
std::vector<llvm::SmallVector<Layout, 2>> scaledMmaLayouts(const Kernel &kernel, DotScaledOp dot);

/// The right operand is in shared memory, so it gets no layout.
std::vector<MmaLayouts> asyncMmaLayouts(const Kernel &kernel, lower::AsyncDotOp dot);

/// The type of an asynchronous dot's right operand, and so its K, before any transposition.
mlir::RankedTensorType asyncRhsType(lower::AsyncDotOp dot);

/// The columns of one asynchronous instruction, for an accumulator of this layout and width.
int64_t asyncMmaColumns(const Kernel &kernel, const Layout &accumulator, int64_t columns);

} // namespace tile

#endif
