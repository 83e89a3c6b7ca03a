//===- Target.cpp - What a GPU can do -------------------------------------===//

#include "lowering/gpu/Target.h"

#include "lowering/gpu/Backend.h"

#include "mlir/IR/BuiltinTypes.h"

using namespace tile;

static constexpr int64_t kib = 1024;

static constexpr Bit m16n8Lhs[] = {{1, 0}, {1, 1}, {0, 0}, {0, 1}, {0, 2}};
static constexpr Bit m16n8Rhs[] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}, {1, 2}};
static constexpr Bit m16n8Accumulator[] = {{1, 1}, {1, 2}, {0, 0}, {0, 1}, {0, 2}};
static constexpr Mma m16n8 = {16, 8, 256, 32, m16n8Lhs, m16n8Rhs, m16n8Accumulator, false, false};

// MFMA leaves a thread four rows of one column. It is issued with its operands exchanged, which
// gives four columns of one row: those are stored at once, and can feed the next dot as they are.
static constexpr Bit mfmaLhs[] = {{0, 0}, {0, 1}, {0, 2}, {0, 3}, {1, 0}, {1, 1}};
static constexpr Bit mfmaRhs[] = {{1, 0}, {1, 1}, {1, 2}, {1, 3}, {0, 0}, {0, 1}};
static constexpr Bit mfmaAccumulator[] = {{0, 0}, {0, 1}, {0, 2}, {0, 3}, {1, 2}, {1, 3}};
static constexpr Mma mfma16x16(int64_t depthBits) {
  return {16, 16, depthBits, depthBits / 4, mfmaLhs, mfmaRhs, mfmaAccumulator, true, true};
}

static constexpr Bit largeMfmaLhs[] = {{0, 0}, {0, 1}, {0, 2}, {0, 3}, {0, 4}, {1, 0}};
static constexpr Bit largeMfmaRhs[] = {{1, 0}, {1, 1}, {1, 2}, {1, 3}, {1, 4}, {0, 0}};
static constexpr Bit largeMfmaAccumulator[] = {{0, 0}, {0, 1}, {0, 2}, {0, 3}, {0, 4}, {1, 2}};
template <int64_t DepthBits>
static constexpr Mma mfma32x32 = {
    32, 32, DepthBits, DepthBits / 2, largeMfmaLhs, largeMfmaRhs, largeMfmaAccumulator, true, true};

static constexpr int64_t gfx942WideReadLanes[] = {1, 2, 20};
static constexpr int64_t gfx950WideReadLanes[] = {1, 2, 12, 20};

static constexpr Target targets[] = {
    {.name = "sm_80",
     .backend = nvvmBackend,
     .laneBits = 5,
     .sharedPerBlock = 163 * kib,
     .sharedPerProcessor = 164 * kib,
     .sharedReserved = kib,
     .registersPerThread = 255,
     .registersPerProcessor = 64 * kib,
     .accessCycles = 3,
     .banks = {32, 32, {}},
     .mma = m16n8,
     .asyncMmaWarps = 0,
     .asyncMmaColumns = 0,
     .chunkCopies = true,
     .bulkCopies = false,
     .matrixLoads = true,
     .matrixStores = false,
     .transposingLoads = false,
     .fp8 = Fp8Family::None,
     .widensE4M3 = false,
     .widensE2M1 = false,
     .byteDots = true,
     .overlapsLaunches = false,
     .convertsIntegersSlowly = true},
    {.name = "sm_90a",
     .backend = nvvmBackend,
     .laneBits = 5,
     .sharedPerBlock = 227 * kib,
     .sharedPerProcessor = 228 * kib,
     .sharedReserved = kib,
     .registersPerThread = 255,
     .registersPerProcessor = 64 * kib,
     .accessCycles = 3,
     .banks = {32, 32, {}},
     .mma = m16n8,
     .asyncMmaWarps = 4,
     .asyncMmaColumns = 256,
     .chunkCopies = true,
     .bulkCopies = true,
     .matrixLoads = true,
     .matrixStores = true,
     .transposingLoads = false,
     .fp8 = Fp8Family::Ocp,
     .widensE4M3 = true,
     .widensE2M1 = false,
     .byteDots = true,
     .overlapsLaunches = true,
     .groupsDrift = true,
     .convertsIntegersSlowly = true,
     .clusterBlocks = 8},
    {.name = "sm_100a",
     .backend = nvvmBackend,
     .laneBits = 5,
     .sharedPerBlock = 227 * kib,
     .sharedPerProcessor = 228 * kib,
     .sharedReserved = kib,
     .registersPerThread = 255,
     .registersPerProcessor = 64 * kib,
     .accessCycles = 3,
     .banks = {32, 32, {}},
     .mma = m16n8,
     .asyncMmaWarps = 4,
     .asyncMmaColumns = 256,
     .chunkCopies = true,
     .bulkCopies = true,
     .matrixLoads = true,
     .matrixStores = true,
     .transposingLoads = false,
     .fp8 = Fp8Family::Ocp,
     .widensE4M3 = true,
     .widensE2M1 = true,
     .byteDots = true,
     .overlapsLaunches = true,
     .tensorColumns = 512,
     .convertsE2M1 = true,
     .cacheHints = true,
     .convertsIntegersSlowly = true,
     .clusterBlocks = 8},
    {.name = "gfx942",
     .backend = rocdlBackend,
     .laneBits = 6,
     .sharedPerBlock = 64 * kib,
     .sharedPerProcessor = 64 * kib,
     .sharedReserved = 0,
     .registersPerThread = 512,
     .registersPerProcessor = 128 * kib,
     .accessCycles = 32,
     .banks = {32, 32, gfx942WideReadLanes},
     .mma = mfma16x16(256),
     .asyncMmaWarps = 0,
     .asyncMmaColumns = 0,
     .chunkCopies = true,
     .bulkCopies = false,
     .matrixLoads = false,
     .matrixStores = false,
     .transposingLoads = false,
     .fp8 = Fp8Family::Fnuz,
     .widensE4M3 = true,
     .widensE2M1 = true,
     .byteDots = true,
     .overlapsLaunches = false,
     .largeMma = &mfma32x32<128>,
     .regionAccesses = true,
     .laneCopyBytes = 4,
     .stagesInRegisters = true,
     .freeSwizzles = true,
     .needsWideAccesses = true,
     .splitCost = 10},
    {.name = "gfx950",
     .backend = rocdlBackend,
     .laneBits = 6,
     .sharedPerBlock = 160 * kib,
     .sharedPerProcessor = 160 * kib,
     .sharedReserved = 0,
     .registersPerThread = 512,
     .registersPerProcessor = 128 * kib,
     .accessCycles = 32,
     .banks = {64, 32, gfx950WideReadLanes},
     .mma = mfma16x16(512),
     .asyncMmaWarps = 0,
     .asyncMmaColumns = 0,
     .chunkCopies = true,
     .bulkCopies = false,
     .matrixLoads = false,
     .matrixStores = false,
     .transposingLoads = true,
     .fp8 = Fp8Family::Ocp,
     .widensE4M3 = true,
     .widensE2M1 = true,
     .byteDots = true,
     .overlapsLaunches = false,
     .largeMma = &mfma32x32<256>,
     .scaledMmaDepth = 128,
     .regionAccesses = true,
     .laneCopyBytes = 16,
     .stagesInRegisters = true,
     .freeSwizzles = true,
     .needsWideAccesses = true,
     .splitCost = 10},
};

bool Target::widensPairsOf(mlir::Type type) const {
  return isNativeFp8(type) || (widensE4M3 && mlir::isa<mlir::Float8E4M3FNType>(type)) ||
         (widensE2M1 && mlir::isa<mlir::Float4E2M1FNType>(type));
}

bool Target::halvesInMma(mlir::Type type) const {
  return fp8 == Fp8Family::Fnuz && mlir::isa<mlir::Float8E4M3FNType>(type);
}

bool Target::isNativeFp8(mlir::Type type) const {
  if (fp8 == Fp8Family::Fnuz)
    return mlir::isa<mlir::Float8E4M3FNUZType>(type);
  return fp8 == Fp8Family::Ocp && mlir::isa<mlir::Float8E4M3FNType, mlir::Float8E5M2Type>(type);
}

llvm::ArrayRef<Target> tile::allTargets() { return targets; }

const Target *tile::findTarget(llvm::StringRef name) {
  for (const Target &target : targets)
    if (target.name == name)
      return &target;
  return nullptr;
}
