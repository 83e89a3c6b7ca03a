//===- SplitScans.cpp - Share a long scan among the warps -----------------===//
//
// A scan runs within a warp, so one of few rows would leave the other warps
// idle and fill the registers of its own. Cut into runs, it is a scan of each
// run plus a scan of the runs' totals.
//
// Leaves:   scans with a row for every warp, and short or odd ones.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include <numeric>

using namespace mlir;
using namespace tile;

/// Below this many elements per lane, the exchange between warps costs more than it saves.
static constexpr int64_t shortestPerLane = 8;

static void split(Kernel &kernel, CumSumOp scan) {
  auto axis = static_cast<int64_t>(scan.getAxis());
  Shape shape = shapeOf(scan);
  int64_t length = shape[axis], rows = scan.getType().getNumElements() / length;
  int64_t spareWarps = (int64_t{1} << kernel.warpBits()) >> llvm::Log2_64_Ceil(rows);
  if (spareWarps < 2 || length <= shortestPerLane << kernel.target.laneBits)
    return;
  int64_t runs = std::gcd(length, spareWarps);
  if (runs < spareWarps)
    kernel.explain(scan, "cumsum: some warps are idle, because its length is not a multiple of " +
                             Twine(spareWarps));
  if (runs == 1)
    return;

  TileBuilder b(scan);
  Coordinates cut(shape);
  cut[axis] = runs;
  cut.insert(cut.begin() + axis + 1, length / runs);
  Value parts = b.reshape(scan.getSource(), cut);
  Value totals = b.sum(parts, axis + 1);
  auto withRuns = [&](int64_t count) {
    Coordinates result(shapeOf(totals));
    result[axis] = count;
    return tileType(totals).clone(result);
  };
  // Shifting, unlike subtracting a run's own total, keeps a later NaN or padding out.
  Value earlier = SliceOp::create(b, withRuns(runs - 1), totals, axis, 0);
  earlier = ConcatOp::create(b, withRuns(runs), b.zeros(withRuns(1)), earlier, axis);
  Value sums = b.add(CumSumOp::create(b, parts, axis + 1),
                     b.broadcast(CumSumOp::create(b, earlier, axis), cut));
  scan.replaceAllUsesWith(b.reshape(sums, shape));
  scan.erase();
}

LogicalResult tile::splitScans(Kernel &kernel) {
  for (CumSumOp scan : collect<CumSumOp>(kernel.function))
    split(kernel, scan);
  return success();
}
