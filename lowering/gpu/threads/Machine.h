//===- Machine.h - What a vendor's emitter supplies -----------------------===//
//
// Data travels in 32-bit words. A null `active` means always. The shared
// lowering calls a method only if the target's table says that it can.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_THREADS_MACHINE_H
#define LOWERING_GPU_THREADS_MACHINE_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/Builders.h"

namespace tile {

using Values = llvm::SmallVector<mlir::Value>;

inline constexpr unsigned globalSpace = 1;
inline constexpr unsigned sharedSpace = 3;

/// The functions that hardware approximates, on `f32`.
enum class Approximation : uint8_t { Exp2, Reciprocal, Rsqrt };

struct MmaTypes {
  mlir::Type element; ///< `f32` stands for tf32.
  bool lhsUnsigned = false;
  bool rhsUnsigned = false;
};

/// An operand of asynchronous MMA in shared memory.
struct SharedOperand {
  mlir::Value base; ///< A pointer that is the same throughout the warp.
  int64_t offset;
  int swizzleBytes;
  int64_t boxBytes;
  bool isDepthMajor;
};

/// A box that the bulk engine moves.
struct BulkCopy {
  mlir::Value map;
  Values coordinates; ///< `i32`, innermost first.
  mlir::Value shared;
};

class Machine {
public:
  virtual ~Machine() = default;

  virtual void markKernel(mlir::LLVM::LLVMFuncOp function, int64_t threads, int64_t blocks) = 0;
  virtual void markTensorMap(mlir::LLVM::LLVMFuncOp function, unsigned argument) = 0;
  virtual mlir::Value threadId() = 0;
  virtual mlir::Value blockId() = 0;
  /// Waits for the launches before this one, and lets the next one start.
  virtual void joinLaunches() = 0;
  virtual void barrier() = 0;
  virtual mlir::Value shuffleXor(mlir::Value word, int64_t laneMask) = 0;
  /// The first lane's value, in a form known to be the same throughout the warp.
  virtual mlir::Value firstLane(mlir::Value word) = 0;

  /// Global or shared memory, as the pointer says. An inactive load gives zeros.
  virtual Values load(mlir::Value pointer, int64_t bytes, mlir::Value active, bool isReadOnly) = 0;
  virtual void store(mlir::Value pointer, mlir::ValueRange words, int64_t bytes,
                     mlir::Value active) = 0;
  virtual Values loadMatrices(mlir::Value row, int64_t count, bool transposed) = 0;
  virtual void storeMatrices(mlir::Value row, mlir::ValueRange words, bool transposed) = 0;

  /// Starts to copy `validBytes` of a 16-byte chunk, and to zero the rest.
  virtual void copyChunk(mlir::Value shared, mlir::Value global, mlir::Value validBytes,
                         mlir::Value active) = 0;
  virtual void commitChunks() = 0;
  virtual void waitChunks(int64_t pending) = 0;

  // The bulk engine. One thread calls these, except `waitSignal` and `fenceShared`.
  virtual void prefetchMap(mlir::Value map) = 0;
  virtual void initSignal(mlir::Value signal, mlir::Value active) = 0;
  virtual void publishSignals() = 0;
  virtual void expectBytes(mlir::Value signal, int64_t bytes, mlir::Value active) = 0;
  virtual void waitSignal(mlir::Value signal, mlir::Value parity) = 0;
  virtual void bulkLoad(const BulkCopy &copy, mlir::Value signal) = 0;
  virtual void bulkStore(const BulkCopy &copy) = 0;
  virtual void commitBulkStores() = 0;
  virtual void waitBulkStores(bool untilWritten) = 0;
  virtual void fenceShared() = 0;

  virtual Values mma(const MmaTypes &types, mlir::ValueRange lhs, mlir::ValueRange rhs,
                     mlir::ValueRange accumulators) = 0;
  /// Returns `registers`, ordered before the dots that follow.
  virtual Values beginAsyncMma(mlir::ValueRange registers) = 0;
  /// The left operand is `lhsWords`, or `lhs` if there are none.
  virtual Values asyncMma(mlir::Type element, mlir::ValueRange lhsWords, const SharedOperand &lhs,
                          const SharedOperand &rhs, mlir::ValueRange accumulators,
                          bool accumulates) = 0;
  virtual void commitAsyncMma() = 0;
  virtual Values waitAsyncMma(mlir::ValueRange accumulators, int64_t pending) = 0;

  /// Nibble `i` of `selectors` picks byte `i` of the result from the eight given. One with its top
  /// bit set picks that byte's sign, spread over all its bits.
  virtual mlir::Value permuteBytes(mlir::Value low, mlir::Value high, mlir::Value selectors) = 0;
  /// `total` plus the dot of four signed bytes.
  virtual mlir::Value dotBytes(mlir::Value lhs, mlir::Value rhs, mlir::Value total) = 0;
  /// Two 8-bit floats in an `i16`, as two `f16` in a word.
  virtual mlir::Value widenFp8Pair(mlir::Value pair, mlir::Type format) = 0;
  /// Two `f32` as two 8-bit floats in an `i16`, saturating.
  virtual mlir::Value narrowFp8Pair(mlir::Value low, mlir::Value high, mlir::Type format) = 0;
  virtual mlir::Value roundToTf32(mlir::Value value) = 0;
  virtual mlir::Value approximate(Approximation function, mlir::Value value) = 0;
};

} // namespace tile

#endif
