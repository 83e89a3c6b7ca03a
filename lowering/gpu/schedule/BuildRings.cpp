//===- BuildRings.cpp - Turn copied loads into rings ----------------------===//
//
// With D slots, D - 1 trips are fetched before the loop, and each trip starts
// the copies for the slot that the trip before it has just finished with:
//
//     for trip in 0 .. D-1:  fill(trip)
//     for trip:              fill(trip + D-1); slot = wait(); ... read(slot) ...
//
// A producer warp runs ahead by itself, so for it each trip fills its own slot.
// Each dot that reads its operands from shared memory then has a ring of its own,
// which it releases as soon as it is done, and a later loop over the same tiles
// goes on with the earlier one's rings.
// A load that does not run ahead gets a ring of one slot, filled where the load
// stood and awaited at its first use. Resident tiles are filled and awaited once,
// before the block's first trip.
//
// Ensures:  no load has `plan.copy`; each use has a `lower.read` of its own.
// Leaves:   the barrier before a slot is refilled, which hazard analysis finds.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/CacheHints.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/plan/KeepResident.h"
#include "lowering/gpu/schedule/LoopSlice.h"
#include "lowering/scalar/Expr.h"
#include "lowering/scalar/LoopBounds.h"

using namespace mlir;
using namespace tile;

namespace {

using Loads = SmallVector<LoadOp>;

/// This many bytes on their way to each processor keep memory busy.
constexpr int64_t plentyInFlight = int64_t{64} * 1024;

Operation *earliestUser(ArrayRef<LoadOp> loads) {
  auto users =
      llvm::map_to_vector(loads, [](LoadOp load) { return firstUser(load, load->getBlock()); });
  return *llvm::min_element(
      users, [](Operation *lhs, Operation *rhs) { return lhs->isBeforeInBlock(rhs); });
}

/// The loads by the sum of dots that they come before, in the order of those.
SmallVector<Loads> groupByDot(scf::ForOp loop, ArrayRef<LoadOp> loads) {
  SmallVector<Loads> groups(1);
  for (Operation &op : *loop.getBody()) {
    for (LoadOp load : loads)
      if (firstUser(load, loop.getBody()) == &op)
        groups.back().push_back(load);
    bool isSummedOn = op.hasOneUse() && isa<DotOp>(*op.user_begin()) &&
                      cast<DotOp>(*op.user_begin()).getAccumulator().getDefiningOp() == &op;
    // Operands that go to registers are all read early, and then one signal is cheaper.
    bool holdsSlot =
        llvm::any_of(groups.back(), [](LoadOp load) { return bitsOf(load.getType()) <= 16; });
    if (isa<DotOp>(op) && !isSummedOn && holdsSlot)
      groups.emplace_back();
  }
  llvm::erase_if(groups, [](const Loads &group) { return group.empty(); });
  return groups;
}

/// Four-bit elements are copied as bytes, and only for an MMA that reads them so.
RankedTensorType storedAs(RankedTensorType tile, int inner) {
  if (bitsOf(tile) >= 8)
    return tile;
  Coordinates shape(tile.getShape());
  shape[inner] /= 2;
  return tile.clone(shape, IntegerType::get(tile.getContext(), 8));
}

class RingBuilder {
public:
  /// Makes the ring and its buffers before `anchor`.
  RingBuilder(Kernel &kernel, ArrayRef<LoadOp> loads, int64_t depth, Operation *anchor)
      : loads(loads), b(anchor) {
    SmallVector<Value> buffers;
    for (LoadOp load : loads) {
      int inner = WideAccess(kernel, load).inner;
      RankedTensorType tile = storedAs(load.getType(), inner);
      auto type = lower::BufferType::get(b.getContext(), tile, static_cast<int>(depth), inner,
                                         SharedLayout::widestSwizzle(tile, inner));
      bytesPerSlot += kernel.residentBlocks() * SharedLayout(type).slotBytes;
      buffers.push_back(lower::AllocOp::create(b, load.getLoc(), type, IntegerAttr()));
    }
    bool isBulk = isBulkCopy(loads.front());
    ring = lower::RingOp::create(b, buffers, isBulk, IntegerAttr());
    isProduced = kernel.isProduced(ring);
  }

  RingBuilder(ArrayRef<LoadOp> loads, lower::RingOp produced, Operation *anchor)
      : loads(loads), b(anchor), ring(produced), isProduced(true) {}

  lower::RingOp getRing() const { return ring; }

  void buildInPlace() {

    LoadOp load = loads.front();
    fill(arith::ConstantIntOp::create(b, 1, 1), nullptr);
    b.setInsertionPoint(firstUser(load, load->getBlock()));
    replaceLoads(lower::WaitOp::create(b, ring, 0));
  }

  void buildResident() {
    fill(arith::ConstantIntOp::create(b, 1, 1), nullptr);
    replaceLoads(lower::WaitOp::create(b, ring, 0));
  }

  /// Each trip of `loop` has a slot of its own.
  void buildResident(scf::ForOp loop) {
    auto forEachSlot = [&] {
      return scf::ForOp::create(b, b.index(0), b.index(ring.getDepth()), b.index(1));
    };
    scf::ForOp fills = forEachSlot(), waits = forEachSlot();
    b.setInsertionPointToStart(fills.getBody());
    fillTrip(loop, loop.getLowerBound(), fills.getInductionVar());
    b.setInsertionPointToStart(waits.getBody());
    lower::WaitOp::create(b, ring, 0);
    b.setInsertionPointToStart(loop.getBody());
    Expr done = Expr(b, loop.getInductionVar()) - loop.getLowerBound();
    replaceLoads(done.apply<arith::DivUIOp>(loop.getStep()).toUnsigned(32));
  }

  void buildAhead(scf::ForOp loop) {
    int64_t lead = isProduced ? 0 : ring.getDepth() - 1;
    if (lead > 0) {
      auto prologue = scf::ForOp::create(b, b.index(0), b.index(lead), b.index(1));
      b.setInsertionPointToStart(prologue.getBody());
      fillTrip(loop, loop.getLowerBound(), prologue.getInductionVar());
    }
    b.setInsertionPointToStart(loop.getBody());
    // Threads see each other's copies only after a barrier, and one after the wait serves the
    // refill too. The bulk engine needs none there, so it is started as early as possible, unless
    // enough is in flight already: more would only delay the tiles that are needed first.
    bool waitsFirst = lead > 0 && (!ring.getBulk() || lead * bytesPerSlot >= plentyInFlight);
    Value slot;
    if (waitsFirst)
      slot = lower::WaitOp::create(b, ring, lead - 1);
    fillTrip(loop, loop.getInductionVar(), b.index(lead));
    if (isProduced)
      b.setInsertionPoint(earliestUser(loads));
    if (!waitsFirst)
      slot = lower::WaitOp::create(b, ring, lead);
    replaceLoads(slot);
  }

private:
  /// Fills a slot for the trip that comes `trips` after the one at `position`.
  void fillTrip(scf::ForOp loop, Value position, Value trips) {
    Expr here(b, position), end(b, loop.getUpperBound());
    Expr distance = Expr(b, trips) * loop.getStep(), later = here + distance;
    LoopSlice slice(loop, later);
    if (!mayNearLargestInteger(loop))
      return fill(later < end, &slice);
    // `later` may have wrapped round. Before the first trip, the end may also lie behind.
    Expr left = (position == loop.getInductionVar() ? end : end.atLeast(here)) - here;
    fill(distance.belowUnsigned(left), &slice);
  }

  void fill(Value active, LoopSlice *slice) {
    auto operands = [&](ValueRange values) {
      return slice ? slice->clone(b, values) : SmallVector<Value>(values);
    };
    Value slot = lower::AcquireOp::create(b, ring, active);
    for (auto [load, buffer] : llvm::zip_equal(loads, ring.getBuffers())) {
      SmallVector<Value> indices = operands(load.getIndices());
      SmallVector<Value> extents = operands(load.getExtents());
      lower::CopyInOp::create(b, load.getLoc(), buffer, slot, ring, active, load.getView(), indices,
                              extents, load.getAxes())
          ->setDiscardableAttrs(cacheHintsOf(load));
    }
    lower::CommitOp::create(b, ring);
  }

  void replaceLoads(Value slot) {
    for (auto [load, buffer] : llvm::zip_equal(loads, ring.getBuffers())) {
      b.setLoc(load.getLoc());
      Block *block = load->getBlock();
      if (ring.getBulk() && mayEndEarly(load)) {
        b.setInsertionPoint(firstUser(load, block));
        lower::TrimOp::create(b, buffer, slot, load.getView(), load.getIndices(), load.getExtents(),
                              load.getAxes());
      }
      for (OpOperand &use : llvm::make_early_inc_range(load->getUses())) {
        b.setInsertionPoint(block->findAncestorOpInBlock(*use.getOwner()));
        use.set(lower::ReadOp::create(b, load.getType(), buffer, slot, ValueRange(), false));
      }
    }
    for (LoadOp load : loads)
      load.erase();
  }

  SmallVector<LoadOp> loads;
  TileBuilder b;
  lower::RingOp ring;
  bool isProduced;
  int64_t bytesPerSlot = 0; ///< Over all the blocks of a processor.
};

/// An earlier loop's ring in the same block that holds such tiles of the same tensors.
lower::RingOp findLikeRing(const Kernel &kernel, ArrayRef<lower::RingOp> rings, scf::ForOp loop,
                           ArrayRef<LoadOp> loads) {
  auto holds = [&](Value buffer, LoadOp load) {
    return bufferType(buffer).getTile() == load.getType() &&
           bufferType(buffer).getInner() == WideAccess(kernel, load).inner &&
           llvm::any_of(buffer.getUsers(), [&](Operation *user) {
             auto copy = dyn_cast<lower::CopyInOp>(user);
             return copy && copy.getView() == load.getView();
           });
  };
  for (lower::RingOp ring : rings)
    if (ring->getBlock() == loop->getBlock() &&
        ring.getDepth() >= integerAttribute(loop, plan::depth, 1) &&
        llvm::equal(ring.getBuffers(), loads, holds))
      return ring;
  return nullptr;
}

void buildProduced(Kernel &kernel, scf::ForOp loop, ArrayRef<LoadOp> loads,
                   SmallVector<lower::RingOp> &rings) {
  SmallVector<lower::RingOp> earlier = rings;
  // Each fill goes to the top of the body, and the producer must follow the consumers' order.
  SmallVector<Loads> groups = groupByDot(loop, loads);
  for (const Loads &group : llvm::reverse(groups)) {
    if (lower::RingOp like = findLikeRing(kernel, earlier, loop, group)) {
      llvm::erase(earlier, like);
      RingBuilder(group, like, loop).buildAhead(loop);
      continue;
    }
    RingBuilder builder(kernel, group, integerAttribute(loop, plan::depth, 1), loop);
    builder.buildAhead(loop);
    rings.push_back(builder.getRing());
  }
}

} // namespace

LogicalResult tile::buildRings(Kernel &kernel) {
  SmallVector<lower::RingOp> produced;
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function)) {
    SmallVector<LoadOp> loads = llvm::filter_to_vector(loop.getOps<LoadOp>(), [](LoadOp load) {
      return load->hasAttr(plan::copy) && load->hasAttr(plan::ahead);
    });
    if (loads.empty())
      continue;
    if (loop->hasAttr(plan::resident))
      RingBuilder(kernel, loads, integerAttribute(loop, plan::depth), loop->getParentOp())
          .buildResident(loop);
    else if (kernel.hasProducer() && isBulkCopy(loads.front()))
      buildProduced(kernel, loop, loads, produced);
    else
      RingBuilder(kernel, loads, integerAttribute(loop, plan::depth, 1), loop).buildAhead(loop);
  }
  for (LoadOp load : collect<LoadOp>(kernel.function))
    if (load->hasAttr(plan::resident))
      RingBuilder(kernel, load, 1, load->getParentOp()).buildResident();
    else if (load->hasAttr(plan::copy))
      RingBuilder(kernel, load, 1, load).buildInPlace();
  eraseDeadOps(kernel.function);
  return success();
}
