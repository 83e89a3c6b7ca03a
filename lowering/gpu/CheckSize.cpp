//===- CheckSize.cpp - Refuse a kernel that would unroll too far ----------===//
//
// Each op becomes code for every value that a thread holds of its tiles, and the
// assemblers take more than linear time over that code.
//
// Expects:  the kernel has its warps. Before it has layouts, tiles count as
//           evenly spread, which is the least that they can come to.
// Rejects:  kernels past the limit, at the op that adds most.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/CheckSize.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostValues = 50'000;
static constexpr int64_t mostValuesOfTile = 2048;
static constexpr size_t mostAccesses = 500;
static constexpr size_t mostLoops = 100;

static int64_t valuesPerThread(const Kernel &kernel, Value value) {
  if (!isTile(value))
    return 1;
  if (tileType(value).getEncoding())
    return countRegisters(layoutOf(value), shapeOf(value));
  return llvm::divideCeilSigned(tileType(value).getNumElements(), kernel.threads());
}

static int64_t mostPerThread(const Kernel &kernel, ValueRange values) {
  int64_t most = 1;
  for (Value value : values)
    most = std::max(most, valuesPerThread(kernel, value));
  return most;
}

/// For each bit of its axis, a scan exchanges a value, makes two sums and chooses.
static int64_t stepsOf(Operation *op) {
  auto scan = dyn_cast<CumSumOp>(op);
  return scan ? 4 * int64_t{llvm::Log2_64_Ceil(shapeOf(scan)[scan.getAxis()])} : 1;
}

int64_t tile::unrolledValues(const Kernel &kernel) {
  int64_t total = 0;
  kernel.function->getRegion(0).walk([&](Operation *op) {
    total += stepsOf(op) * std::max(mostPerThread(kernel, op->getResults()),
                                    mostPerThread(kernel, op->getOperands()));
  });
  return total;
}

template <typename Kind>
static LogicalResult checkCount(func::FuncOp source, const Target &target, size_t most,
                                StringRef what) {
  SmallVector<Kind> ops = collect<Kind>(source);
  if (ops.size() <= most)
    return success();
  return emitError(ops[most]->getLoc())
         << "this launch is too large for " << target.name << ": with its helpers inlined it has "
         << ops.size() << " " << what << ", and the limit is " << most;
}

LogicalResult tile::checkLength(func::FuncOp source, const Target &target) {
  return success(
      succeeded(checkCount<AccessOp>(source, target, mostAccesses, "loads, stores and atomics")) &&
      succeeded(checkCount<LoopLikeOpInterface>(source, target, mostLoops, "loops")));
}

LogicalResult tile::checkSize(Kernel &kernel) {
  int64_t total = unrolledValues(kernel), largest = 0;
  Operation *largestOp = kernel.function;
  kernel.function.getBody().walk([&](Operation *op) {
    // A broadcast only renames, and what uses it is counted.
    int64_t values = mostPerThread(kernel, op->getResults());
    if (values > largest && !isa<SplatOp, BroadcastOp>(op))
      std::tie(largest, largestOp) = std::pair(values, op);
  });
  if (largest > mostValuesOfTile)
    return emitError(largestOp->getLoc())
           << "this tile is too large for " << kernel.target.name << ": each thread would hold "
           << largest << " of its elements, and the limit is " << mostValuesOfTile
           << "; loop over it with tiles()";
  if (total > mostValues)
    return emitError(kernel.function.getLoc())
           << "this launch is too large for " << kernel.target.name
           << ": unrolled, its ops compute " << total << " values in each thread, and the limit is "
           << mostValues << "; use loops, smaller tiles or more warps";
  return success();
}
