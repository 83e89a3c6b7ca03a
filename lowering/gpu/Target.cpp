//===- Target.cpp - What a GPU can do -------------------------------------===//

#include "lowering/gpu/Target.h"

using namespace tile;

static constexpr int64_t kib = 1024;

static constexpr Target targets[] = {
    {.name = "sm_80",
     .laneBits = 5,
     .sharedPerBlock = 163 * kib,
     .sharedPerProcessor = 164 * kib,
     .sharedReserved = kib,
     .registersPerThread = 255,
     .registersPerProcessor = 64 * kib,
     .mma = {16, 8, 256},
     .asyncMmaWarps = 0,
     .asyncMmaColumns = 0,
     .bulkCopies = false,
     .matrixLoads = true,
     .matrixStores = false,
     .fp8Conversions = false,
     .byteDots = true,
     .overlapsLaunches = false},
    {.name = "sm_90a",
     .laneBits = 5,
     .sharedPerBlock = 227 * kib,
     .sharedPerProcessor = 228 * kib,
     .sharedReserved = kib,
     .registersPerThread = 255,
     .registersPerProcessor = 64 * kib,
     .mma = {16, 8, 256},
     .asyncMmaWarps = 4,
     .asyncMmaColumns = 256,
     .bulkCopies = true,
     .matrixLoads = true,
     .matrixStores = true,
     .fp8Conversions = true,
     .byteDots = true,
     .overlapsLaunches = true},
};

llvm::ArrayRef<Target> tile::allTargets() { return targets; }

const Target *tile::findTarget(llvm::StringRef name) {
  for (const Target &target : targets)
    if (target.name == name)
      return &target;
  return nullptr;
}
