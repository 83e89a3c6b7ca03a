//===- Target.h - What a GPU can do ---------------------------------------===//
//
// Shared passes ask this table, never who made the chip.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_GPU_TARGET_H
#define LOWERING_GPU_TARGET_H

#include "dialects/lower/Layout.h"

#include "mlir/IR/Types.h"
#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

namespace tile {

struct Backend;

/// A warp's MMA instruction. K is as many elements as fill `depthBits`.
struct Mma {
  int64_t rows;
  int64_t columns;
  int64_t depthBits;
  /// A thread's neighbouring elements along K fill this many bits.
  int64_t runBits;
  /// The coordinate bit that each lane bit sets. Along K, shifts count from the end of a run.
  llvm::ArrayRef<Bit> lhs, rhs, accumulator;
  /// Whether `f32` operands keep all their bits. Otherwise they are rounded to tf32.
  bool keepsF32;
  /// Whether it takes the target's own 8-bit floats.
  bool takesFp8;
};

/// The elements that share a scale in a warp's scaled MMA.
inline constexpr int64_t scaleBlock = 32;

/// The 8-bit floats that a chip's instructions know.
enum class Fp8Family : uint8_t { None, Ocp, Fnuz };

struct Banks {
  int64_t forReads;
  int64_t forWrites;
  /// The lanes whose 16-byte reads are served together are every XOR of these. If there are none,
  /// and for other accesses, they are as many consecutive lanes as fill the banks.
  llvm::ArrayRef<int64_t> wideReadLanes;
};

struct Target {
  llvm::StringLiteral name;
  const Backend &backend;
  int laneBits;
  int64_t sharedPerBlock;     ///< Bytes.
  int64_t sharedPerProcessor; ///< Bytes, of which each block also takes `sharedReserved`.
  int64_t sharedReserved;
  int64_t registersPerThread;
  int64_t registersPerProcessor;
  /// The cycles that a warp's access to global memory takes, however little it moves.
  int64_t accessCycles;
  Banks banks;
  Mma mma;
  /// The warps that issue one asynchronous MMA together, or 0 if there is none.
  int asyncMmaWarps;
  int64_t asyncMmaColumns; ///< At most.
  bool chunkCopies; ///< Threads start copies of 16 bytes to shared memory, and await them later.
  bool bulkCopies;  ///< An engine copies whole tiles, described by tensor maps.
  bool matrixLoads; ///< A warp loads 8x8 matrices of 16 bits from shared memory.
  bool matrixStores;
  bool transposingLoads; ///< 16 lanes read rows of 8 or 16 bits and receive columns.
  Fp8Family fp8;
  bool widensE4M3; ///< In pairs, even if that format is not the chip's own.
  bool widensE2M1;
  bool byteDots; ///< Byte permutes, and dots of four bytes.
  bool overlapsLaunches;
  /// Each group of warps issues its own asynchronous MMA, so it may run ahead of the others.
  bool groupsDrift = false;
  /// Of tensor memory. If there is any, asynchronous MMA accumulates there and one warp issues it.
  int64_t tensorColumns = 0;
  bool convertsE2M1 = false; ///< From pairs of `f32`, and to pairs of `f16` that multiply as such.
  bool cacheHints = false;   ///< A load can say whether its data will be read again.
  /// An integer becomes a float at a small fraction of the rate of arithmetic.
  bool convertsIntegersSlowly = false;
  /// At most this many blocks run as a cluster, within which one bulk copy can serve them all.
  int64_t clusterBlocks = 1;

  /// A larger instruction for the same types as `mma`, which reads its operands half as often.
  const Mma *largeMma = nullptr;
  /// The K of a warp's MMA that takes `f8E8M0FNU` block scales, or 0. It is otherwise like `mma`.
  int64_t scaledMmaDepth = 0;
  /// Tiles are best reached by 32-bit offsets from a base that the warp shares.
  bool regionAccesses = false;
  /// If not 0, the lanes of a chunk copy write this many bytes each, side by side.
  int64_t laneCopyBytes = 0;
  /// A tile that is loaded a trip ahead into registers does as well as a ring of two slots.
  bool stagesInRegisters = false;
  /// No unit expects a certain swizzle, so each buffer can have the one that suits its accesses.
  bool freeSwizzles = false;
  /// A large tile is worth a trip through shared memory to be loaded or stored 16 bytes a lane.
  bool needsWideAccesses = false;
  /// The issue slots that the layout search charges for splitting an `f32` into two `bf16`.
  int64_t splitCost = 1;

  /// Whether MMA takes this foreign 8-bit float, for half its value.
  bool halvesInMma(mlir::Type type) const;
  int64_t asyncMmaRows() const { return mma.rows * asyncMmaWarps; }
  bool isNativeFp8(mlir::Type type) const;
  bool widensPairsOf(mlir::Type type) const;
};

llvm::ArrayRef<Target> allTargets();

/// Null if the name is unknown.
const Target *findTarget(llvm::StringRef name);

} // namespace tile

#endif
