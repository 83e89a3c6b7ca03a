//===- TensorDots.h - Which dots should accumulate in tensor memory -------===//

#ifndef LOWERING_GPU_PLAN_TENSORDOTS_H
#define LOWERING_GPU_PLAN_TENSORDOTS_H

#include "lowering/gpu/TensorMemory.h"

namespace tile {

/// Estimated cycles of a processor for `lhs @ rhs`, which is part of the dot `op`. None of the
/// figures behind them has been measured.
struct DotCosts {
  DotCosts(const Kernel &kernel, mlir::Operation *op, mlir::Value lhs, mlir::Value rhs);

  /// Only then is there a choice: one side is at most half of the smallest block.
  bool isSkinny;
  int64_t onWarps;
  int64_t inTensorMemory;
  int64_t swapped; ///< In tensor memory, as the transpose of `rhs.T @ lhs.T`.
};

/// Why a dot of `lhs` and `rhs` should not accumulate in tensor memory as it is; empty if it
/// should.
llvm::StringRef tensorObstacle(const Kernel &kernel, mlir::Operation *op, mlir::Value lhs,
                               mlir::Value rhs);

/// Whether the dot is best made in tensor memory with its operands swapped.
bool paysToSwap(const Kernel &kernel, mlir::Operation *op, mlir::Value lhs, mlir::Value rhs);

/// Why block-scaled MMA cannot take these operands and scales; empty if it can.
llvm::StringRef scaledObstacle(const Kernel &kernel, mlir::Value lhs, mlir::Value lhsScales,
                               mlir::Value rhs, mlir::Value rhsScales);

/// Whether a load of 4-bit floats goes only to a block-scaled MMA of its own block, with K along
/// the tile's axis `inner`. That reads the bytes as they lie in memory.
bool feedsPackedOperand(LoadOp load, int inner);

/// Whether some loop multiplies nothing but bulk copies into tensor memory, which a warp can do
/// without the others.
bool hasStreamedDots(const Kernel &kernel);

/// Whether a dot takes `operand` as it is from a ring that the bulk engine fills.
bool isStreamed(mlir::Value operand);

} // namespace tile

#endif
