//===- Target.h - What a GPU can do ---------------------------------------===//
//
// Shared passes ask this table, never who made the chip.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_TARGET_H
#define LOWERING_GPU_TARGET_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

/// The shape of a warp's MMA instruction. K is as many elements as fill `depthBits`.
struct MmaShape {
  int64_t rows;
  int64_t columns;
  int64_t depthBits;
};

struct Target {
  llvm::StringLiteral name;
  int laneBits;
  int64_t sharedPerBlock;     ///< Bytes.
  int64_t sharedPerProcessor; ///< Bytes, of which each block also takes `sharedReserved`.
  int64_t sharedReserved;
  int64_t registersPerThread;
  int64_t registersPerProcessor;
  MmaShape mma;
  /// The warps that issue one asynchronous MMA together, or 0 if there is none.
  int asyncMmaWarps;
  int64_t asyncMmaColumns; ///< At most.
  bool bulkCopies;         ///< An engine copies whole tiles, described by tensor maps.
  bool matrixLoads;        ///< A warp loads 8x8 matrices of 16 bits from shared memory.
  bool matrixStores;
  bool fp8Conversions; ///< Between f8E4M3FN or f8E5M2 and wider floats.
  bool byteDots;       ///< Byte permutes, and dots of four bytes.
  bool overlapsLaunches;

  int64_t asyncMmaRows() const { return mma.rows * asyncMmaWarps; }
};

llvm::ArrayRef<Target> allTargets();

/// Null if the name is unknown.
const Target *findTarget(llvm::StringRef name);

} // namespace tile

#endif
