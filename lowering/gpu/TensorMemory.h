//===- TensorMemory.h - Where an element lies in tensor memory ------------===//
//
// Tensor memory has 128 lanes, and columns of 32 bits. An accumulator is cut
// into blocks of 128 rows, or else of 64, which lie side by side. A block of 128
// has a row in each lane. One of 64 has 16 rows in each quarter of the lanes.
// A warp reaches only the quarter that the two low bits of its number name.
//
// Scales take four columns for every 128 rows and four scales along K.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_TENSORMEMORY_H
#define LOWERING_GPU_TENSORMEMORY_H

#include "lowering/gpu/Kernel.h"

namespace tile {

namespace plan {
/// Unit on a dot: it accumulates in tensor memory.
inline constexpr llvm::StringLiteral tensor = "plan.tensor";
/// Unit on what belongs to the warp that issues MMA beside the producer: its ops, the rings that it
/// fills or releases, and its buffers in tensor memory. Also on a kernel that has such a warp.
inline constexpr llvm::StringLiteral issuer = "plan.issuer";
/// Integers on a kernel: the columns that it takes, and where in shared memory their address lies.
inline constexpr llvm::StringLiteral tensorColumns = "plan.tensor_columns";
inline constexpr llvm::StringLiteral tensorAddress = "plan.tensor_address";
} // namespace plan

struct TensorLayout {
  static constexpr int64_t lanes = 128;
  static constexpr int64_t alignment = 16; ///< In columns.
  static constexpr int64_t scalesPerCell = 4;

  /// Of an accumulator, or of scales as `[rows, scales along K]`.
  explicit TensorLayout(mlir::RankedTensorType tile);
  explicit TensorLayout(mlir::Value buffer) : TensorLayout(bufferType(buffer).getTile()) {}

  /// The lane from bit 16 and the column below it. Additive over coordinates with disjoint bits.
  int64_t ofAccumulator(int64_t row, int64_t column) const;
  /// The first column of the scales of the block at `row`, from `scale` on.
  int64_t ofScales(int64_t row, int64_t scale) const;

  int64_t blockRows;
  int64_t blocks;
  int64_t blockColumns;
  int64_t slotColumns;
};

bool isInTensorMemory(mlir::Value buffer);

/// Whether the MMA unit fills this ring.
inline bool holdsAccumulators(lower::RingOp ring) { return isInTensorMemory(ring.getBuffers()[0]); }

/// The bytes of shared memory, or the columns of tensor memory, that all slots of a buffer take.
int64_t sizeOfBuffer(mlir::Value buffer);

/// The columns that leave room for the blocks that the kernel asks to have resident.
int64_t tensorBudget(const Kernel &kernel);

/// The layouts in which warps can load and store an accumulator.
llvm::SmallVector<Layout> tensorLayouts(const Kernel &kernel, mlir::RankedTensorType tile);

} // namespace tile

#endif
