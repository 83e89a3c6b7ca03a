//===- ChooseWarps.cpp - Size the block -----------------------------------===//
//
// Ensures:  the kernel has `plan.warps`, a power of two: the hint's value, or
//           enough for its largest tile to take a moderate share of registers.
//           A long general version gets more.
// Rejects:  tiles that no block of this target could hold.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/CheckSize.h"
#include "lowering/gpu/Stages.h"

using namespace mlir;
using namespace tile;

/// Elements per thread. Beyond it a tile would live in local memory and take minutes to compile.
static constexpr int64_t mostPerThread = 1024;
static constexpr int64_t comfortablePerThread = 64;
static constexpr int64_t mostThreads = 1024;

/// Each thread's code shrinks as the threads grow, and with it the time to assemble it. A general
/// version has no use for resident blocks, and moves single elements, which more threads do sooner.
static void shortenGeneralVersion(Kernel &kernel, int64_t largest) {
  constexpr int64_t longCode = 2000, fewPerThread = 32, enoughThreads = 512;
  // More warps may need more shared memory.
  if (kernel.isFast() || integerAttribute(kernel.function, plan::retreats) > 0)
    return;
  while (kernel.threads() < enoughThreads && largest > fewPerThread * kernel.threads() &&
         unrolledValues(kernel) > longCode)
    setIntegerAttribute(kernel.function, plan::warps, int64_t{2} << kernel.warpBits());
}

LogicalResult tile::chooseWarps(Kernel &kernel) {
  int64_t largest = 1;
  Operation *largestOp = kernel.function;
  bool hasDot = false;
  kernel.function.walk([&](Operation *op) {
    hasDot |= isa<DotOp, DotScaledOp>(op);
    for (Value result : op->getResults())
      if (isTile(result) && tileType(result).getNumElements() > largest) {
        largest = tileType(result).getNumElements();
        largestOp = op;
      }
  });

  int64_t lanes = int64_t{1} << kernel.target.laneBits;
  int64_t warps = largest <= 4 * lanes && !hasDot ? 1 : 4;
  if (largest > comfortablePerThread * lanes * warps)
    warps = 8;
  if (std::optional<int64_t> wanted = hint(kernel.function, "warps")) {
    warps = static_cast<int64_t>(
        llvm::bit_floor<uint64_t>(std::clamp<int64_t>(*wanted, 1, mostThreads / lanes)));
    if (warps != *wanted)
      kernel.explain(kernel.function, "warps=" + Twine(*wanted) + " becomes " + Twine(warps) +
                                          ": a block has a power of two of warps, and at most " +
                                          Twine(mostThreads) + " threads");
  }
  while (largest > mostPerThread * lanes * warps && warps < 8)
    warps *= 2;
  if (largest > mostPerThread * lanes * warps)
    return emitError(largestOp->getLoc())
           << "a tile of " << largest << " elements is too large for " << kernel.target.name << ": "
           << warps << " warps hold at most " << mostPerThread * lanes * warps;
  // Such a tile outgrows the registers either way, and more threads make its code shorter.
  while (largest > kernel.target.registersPerThread * lanes * warps &&
         lanes * warps < mostThreads && !hasDot && !hint(kernel.function, "warps"))
    warps *= 2;
  setIntegerAttribute(kernel.function, plan::warps, warps);
  shortenGeneralVersion(kernel, largest);
  return checkSize(kernel);
}
