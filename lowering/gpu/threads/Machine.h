//===- Machine.h - What a vendor's emitter supplies -----------------------===//
//
// Data travels in 32-bit words. A null `active` means always. What only
// some chips have is a unit of its own, which the shared lowering uses only if
// the target's table promises it.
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
  mlir::Type element; ///< `f32` stands for what `roundForMma` gives.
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

/// `Target::matrixLoads` and `matrixStores`.
class MatrixMover {
public:
  virtual ~MatrixMover() = default;
  virtual Values loadMatrices(mlir::Value row, int64_t count, bool transposed) = 0;
  virtual void storeMatrices(mlir::Value row, mlir::ValueRange words, bool transposed) = 0;
};

/// `Target::transposingLoads`.
class TransposingLoader {
public:
  virtual ~TransposingLoader() = default;
  /// Each lane names 8 bytes. Those of 16 lanes are joined into rows of 16 elements, and each lane
  /// receives one column.
  virtual Values loadTransposed(mlir::Value pointer, int64_t elementBytes) = 0;
};

/// `Target::chunkCopies`.
class ChunkCopier {
public:
  virtual ~ChunkCopier() = default;
  /// Starts to copy `validBytes` of a 16-byte chunk, and to zero the rest.
  virtual void copyChunk(mlir::Value shared, mlir::Value global, mlir::Value validBytes,
                         mlir::Value active) = 0;
  virtual void commitChunks() = 0;
  virtual void waitChunks(int64_t pending) = 0;
};

/// `Target::bulkCopies`. One thread calls these, except `waitSignal` and `fenceShared`.
class BulkEngine {
public:
  virtual ~BulkEngine() = default;
  virtual void markTensorMap(mlir::LLVM::LLVMFuncOp function, unsigned argument) = 0;
  virtual void prefetchMap(mlir::Value map) = 0;
  virtual void initSignal(mlir::Value signal, int64_t arrivals, mlir::Value active) = 0;
  virtual void publishSignals() = 0;
  virtual void expectBytes(mlir::Value signal, int64_t bytes, mlir::Value active) = 0;
  /// A warp that `sleeps` wakes a little later, and leaves its issue slots to others until then.
  virtual void waitSignal(mlir::Value signal, mlir::Value parity, bool sleeps) = 0;
  virtual void bulkLoad(const BulkCopy &copy, mlir::Value signal, bool isReadAgain) = 0;
  virtual void bulkStore(const BulkCopy &copy) = 0;
  /// Any thread may ask for some 16-byte chunks to be fetched into the L2 cache.
  /// With `isKept`, the cache drops them last.
  virtual void warmChunks(mlir::Value global, mlir::Value bytes, bool isKept) = 0;
  virtual void commitBulkStores() = 0;
  virtual void waitBulkStores(bool untilWritten) = 0;
  virtual void fenceShared() = 0;
  virtual void fenceGlobal() = 0;
};

/// `Target::bulkCopies` too: what it takes for warps to do different work.
class WarpRoles {
public:
  virtual ~WarpRoles() = default;
  /// The first lane's value, in a form known to be the same throughout the warp.
  virtual mlir::Value firstLane(mlir::Value word) = 0;
  /// True in one lane of the warp, always the same.
  virtual mlir::Value electLane() = 0;
  /// The barrier that has this `number`, from 1 to 15, for that many threads.
  virtual void barrierAmong(mlir::Value number, int64_t threads) = 0;
  /// Counts towards such a barrier without waiting for it.
  virtual void arriveAmong(mlir::Value number, int64_t threads) = 0;
  virtual void arriveForThread(mlir::Value signal) = 0;
  /// Arrives once for the whole warp, after the accesses of all its lanes.
  virtual void arriveForWarp(mlir::Value signal, mlir::Value active) = 0;
  virtual void launchWithRegisters(mlir::LLVM::LLVMFuncOp function, int64_t count) = 0;
  virtual void setRegisters(int64_t count, bool isIncrease) = 0;
  virtual mlir::Value blockCount() = 0;
};

/// `Target::clusterBlocks`. An address stands for the same place in each block's shared memory.
class ClusterUnit {
public:
  virtual ~ClusterUnit() = default;
  virtual void markCluster(mlir::LLVM::LLVMFuncOp function, int64_t blocks) = 0;
  /// Waits for every thread of the cluster, and shows it just the signals that they have published.
  virtual void meetCluster() = 0;
  /// Like `bulkLoad`, into each of the cluster's `blocks`.
  virtual void multicastLoad(const BulkCopy &copy, mlir::Value signal, int64_t blocks) = 0;
  virtual void arriveInBlock(mlir::Value signal, mlir::Value rank, mlir::Value active) = 0;
  /// Like `arriveForWarp`, in each of the cluster's `blocks`.
  virtual void arriveInCluster(mlir::Value signal, int64_t blocks, mlir::Value active) = 0;
};

/// `Target::asyncMmaWarps`.
class AsyncMmaUnit {
public:
  virtual ~AsyncMmaUnit() = default;

  /// Returns `registers`, ordered before the dots that follow.
  virtual Values beginAsyncMma(mlir::ValueRange registers) = 0;
  /// The left operand is `lhsWords`, or `lhs` if there are none.
  virtual Values asyncMma(mlir::Type element, mlir::ValueRange lhsWords, const SharedOperand &lhs,
                          const SharedOperand &rhs, mlir::ValueRange accumulators,
                          bool accumulates) = 0;
  virtual void commitAsyncMma() = 0;
  virtual Values waitAsyncMma(mlir::ValueRange accumulators, int64_t pending) = 0;
};

/// `Target::overlapsLaunches`.
class LaunchOverlap {
public:
  virtual ~LaunchOverlap() = default;
  virtual void waitForEarlierLaunches() = 0;
  /// The next launch may start once every block has called this or ended.
  virtual void admitNextLaunch() = 0;
  /// Starts to fetch a line into the L2 cache, where it sees what earlier launches still write.
  virtual void warmLine(mlir::Value global) = 0;
};

/// `Target::cacheHints`.
class CacheHints {
public:
  virtual ~CacheHints() = default;
  /// Like `Machine::load`, from global memory that the kernel does not write.
  virtual Values loadHinted(mlir::Value pointer, int64_t bytes, mlir::Value active,
                            bool isReadAgain) = 0;
};

class TensorMemoryUnit;

/// `Target::regionAccesses`. Offsets are `i32` bytes. From `regionBytes` up, a load gives zeros and
/// a store does nothing. What is left below 2^32 is longer than any row of a tile.
class RegionAccessor {
public:
  static constexpr int64_t regionBytes = 0xff000000;

  virtual ~RegionAccessor() = default;
  /// `base` is the same throughout the warp.
  virtual mlir::Value makeRegion(mlir::Value base) = 0;
  virtual Values loadAt(mlir::Value region, mlir::Value offset, int64_t bytes) = 0;
  virtual void storeAt(mlir::Value region, mlir::Value offset, mlir::ValueRange words,
                       int64_t bytes) = 0;
};

/// `Target::laneCopyBytes`, in place of `ChunkCopier`. The bytes that a warp's lanes load go to
/// shared memory side by side from the warp's one address.
class LaneCopier {
public:
  virtual ~LaneCopier() = default;
  virtual void copyLanes(mlir::Value shared, mlir::Value global, mlir::Value active) = 0;
  virtual void copyLanesAt(mlir::Value shared, mlir::Value region, mlir::Value offset) = 0;
  /// Waits for all but the warp's last `pending` copies.
  virtual void waitCopies(int64_t pending) = 0;
};

/// A thread's part of an operand of scaled MMA.
struct ScaledFragment {
  mlir::Type element;
  Values words;
  mlir::Value scale; ///< The bits of an `f8E8M0FNU`.
};

/// `Target::scaledMmaDepth`.
class ScaledMmaUnit {
public:
  virtual ~ScaledMmaUnit() = default;
  virtual Values scaledMma(const ScaledFragment &lhs, const ScaledFragment &rhs,
                           mlir::ValueRange accumulators) = 0;
};

/// Used if the machine has one. `half` is `f16` or `bf16`.
class ScaledWidener {
public:
  virtual ~ScaledWidener() = default;
  virtual bool widensScaled(mlir::Type format, mlir::Type half) = 0;
  /// One of the pairs in `word`, times an `f32` that is a power of two or NaN, as a word.
  virtual mlir::Value widenScaledPair(mlir::Value word, int pair, mlir::Type format,
                                      mlir::Type half, mlir::Value scale) = 0;
};

class Machine {
public:
  virtual ~Machine() = default;

  MatrixMover *matrices = nullptr;
  TransposingLoader *transposer = nullptr;
  ChunkCopier *chunks = nullptr;
  BulkEngine *bulk = nullptr;
  WarpRoles *roles = nullptr;
  ClusterUnit *cluster = nullptr;
  AsyncMmaUnit *async = nullptr;
  LaunchOverlap *launches = nullptr;
  RegionAccessor *regions = nullptr;
  LaneCopier *lanes = nullptr;
  ScaledMmaUnit *scaled = nullptr;
  ScaledWidener *widener = nullptr;
  CacheHints *caches = nullptr;
  TensorMemoryUnit *tensorMemory = nullptr;

  /// The address space of a thread's own variables.
  virtual unsigned stackSpace() = 0;
  /// The scope of an atomic that the whole device sees.
  virtual llvm::StringRef deviceScope() = 0;

  virtual void markKernel(mlir::LLVM::LLVMFuncOp function, int64_t threads, int64_t blocks) = 0;
  virtual mlir::Value threadId() = 0;
  virtual mlir::Value blockId() = 0;
  virtual void barrier() = 0;
  /// Says that a value is the same throughout the warp.
  virtual mlir::Value uniform(mlir::Value value) { return value; }
  /// Keeps the back end from moving instructions past this point.
  virtual void keepOrder() {}
  virtual mlir::Value shuffleXor(mlir::Value word, int64_t laneMask) = 0;

  /// Global or shared memory, as the pointer says. An inactive load gives zeros.
  virtual Values load(mlir::Value pointer, int64_t bytes, mlir::Value active, bool isReadOnly) = 0;
  virtual void store(mlir::Value pointer, mlir::ValueRange words, int64_t bytes,
                     mlir::Value active) = 0;

  virtual Values mma(const MmaTypes &types, mlir::ValueRange lhs, mlir::ValueRange rhs,
                     mlir::ValueRange accumulators) = 0;

  /// Nibble `i` of `selectors`, below 8, picks byte `i` of the result from the eight given.
  virtual mlir::Value permuteBytes(mlir::Value low, mlir::Value high, uint32_t selectors) = 0;
  /// Four of the nibbles of `codes` as bytes of the eight given, all below 128, or as 0 from 8
  /// up. `half` 0 and 1 give all eight between them, in an order of the machine's choice.
  virtual mlir::Value lookUpNibbles(mlir::Value low, mlir::Value high, mlir::Value codes,
                                    int half) = 0;
  /// `total` plus the dot of four signed bytes.
  virtual mlir::Value dotBytes(mlir::Value lhs, mlir::Value rhs, mlir::Value total) = 0;
  /// The type that `widenPair` gives.
  virtual mlir::Type widenedType(mlir::Type format) = 0;
  /// Pair number `pair` of the 8- or 4-bit floats in a word, as words of a wider type.
  virtual Values widenPair(mlir::Value word, int pair, mlir::Type format) = 0;
  /// Two `f32` as two 8- or 4-bit floats in an `i16`, saturating.
  virtual mlir::Value narrowFp8Pair(mlir::Value low, mlir::Value high, mlir::Type format) = 0;
  /// Two `f32` as a word of two 16-bit floats; null if LLVM's own conversion is as good.
  virtual mlir::Value narrowHalfPair(mlir::Value, mlir::Value, mlir::Type) { return {}; }
  /// Two `f32` as a word of two `bf16`, each finite; see `plan::finite`.
  virtual mlir::Value narrowFinitePair(mlir::Value low, mlir::Value high) = 0;
  /// An `f32` as the word that an MMA takes.
  virtual mlir::Value roundForMma(mlir::Value value) = 0;
  virtual mlir::Value approximate(Approximation function, mlir::Value value) = 0;
};

// What every vendor's machine is made of.

bool isShared(mlir::Value pointer);
Values splitVector(mlir::ImplicitLocOpBuilder &b, mlir::Value vector);
mlir::Value joinVector(mlir::ImplicitLocOpBuilder &b, mlir::ValueRange elements);
/// A plain load or store, aligned to its size.
Values loadWords(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer, int64_t bytes);
void storeWords(mlir::ImplicitLocOpBuilder &b, mlir::Value pointer, mlir::ValueRange words,
                int64_t bytes);
Values callIntrinsic(mlir::ImplicitLocOpBuilder &b, const llvm::Twine &name, mlir::TypeRange types,
                     mlir::ValueRange operands);

} // namespace tile

#endif
