//===- WarmCache.cpp - Fetch the next trip's loads into the L2 cache ------===//
//
// A persistent block knows which trip it runs next, and requests that trip's
// large tiles while this one computes. If a loop of a known length follows the
// load, each of its trips requests some rows, which keeps memory evenly busy and
// the lines young.
//
// Leaves:   copied loads with no such loop, which the producer starts as early.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/schedule/LoopSlice.h"
#include "lowering/gpu/schedule/ProducerSlice.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t smallestBytes = 8192;

static bool isWorthWarming(const Kernel &kernel, scf::ForOp trips, LoadOp load) {
  RankedTensorType tile = load.getType();
  return tile.getNumElements() * bitsOf(tile) >= 8 * smallestBytes && bitsOf(tile) >= 8 &&
         takesWholeRows(kernel, load) && canRunAhead(trips, load) &&
         ProducerSlice({load}).isIndependent() &&
         !llvm::all_of(load.getIndices(),
                       [&](Value index) { return trips.isDefinedOutsideOfLoop(index); });
}

/// The first loop after `load` whose trips can share `rows` evenly, and its number of trips.
static std::pair<scf::ForOp, int64_t> loopAfter(LoadOp load, int64_t rows) {
  for (Operation *op = load; op; op = op->getNextNode())
    if (auto loop = dyn_cast<scf::ForOp>(op))
      if (std::optional<APInt> count = loop.getStaticTripCount();
          count && !count->isZero() && rows % count->getSExtValue() == 0)
        return {loop, count->getSExtValue()};
  return {nullptr, 1};
}

static void warm(Kernel &kernel, scf::ForOp trips, LoadOp load) {
  int axis = WideAccess(kernel, load).inner == 0 ? 1 : 0;
  Coordinates shape(load.getType().getShape());
  auto [loop, count] = loopAfter(load, shape[axis]);
  if (count == 1 && load->hasAttr(plan::copy))
    return;

  TileBuilder b(load->getNextNode());
  b.setLoc(load.getLoc());
  Value later = arith::AddIOp::create(b, trips.getInductionVar(), trips.getStep());
  Value active = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, later, trips.getUpperBound());
  LoopSlice next(trips, later);
  SmallVector<Value> indices = next.clone(b, load.getIndices());
  SmallVector<Value> extents = next.clone(b, load.getExtents());

  if (count > 1) {
    shape[axis] /= count;
    b.setInsertionPointToStart(loop.getBody());
    Value done = arith::SubIOp::create(b, loop.getInductionVar(), loop.getLowerBound());
    Value first = b.multiply(arith::DivUIOp::create(b, done, loop.getStep()), b.index(shape[axis]));
    Value &index = indices[llvm::find(load.getAxes(), axis) - load.getAxes().begin()];
    index = b.add(index, first);
    extents[axis] = ExtentOp::create(b, first, extents[axis], shape[axis]);
  }
  lower::WarmOp::create(b, active, load.getType().clone(shape), load.getView(), indices, extents,
                        load.getAxes());
  kernel.explain(load, "load: the next trip's tile is fetched into the L2 cache");
}

LogicalResult tile::warmCache(Kernel &kernel) {
  if (!kernel.function->hasAttr(plan::persistent))
    return success();
  scf::ForOp trips = *kernel.function.getOps<scf::ForOp>().begin();
  for (LoadOp load : llvm::to_vector(trips.getOps<LoadOp>()))
    if (isWorthWarming(kernel, trips, load))
      warm(kernel, trips, load);
  return success();
}
