//===- BuildRings.cpp - Turn copied loads into rings ----------------------===//
//
// With D slots, D - 1 trips are fetched before the loop, and each trip starts
// the copies for the slot that the trip before it has just finished with:
//
//     for trip in 0 .. D-1:  fill(trip)
//     for trip:              fill(trip + D-1); slot = wait(); ... read(slot) ...
//
// A producer warp runs ahead by itself, so for it each trip fills its own slot.
// A load that does not run ahead gets a ring of one slot, filled where the load
// stood and awaited at its first use.
//
// Ensures:  no load has `plan.copy`; each use has a `lower.read` of its own.
// Leaves:   the barrier before a slot is refilled, which hazard analysis finds.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/schedule/LoopSlice.h"

using namespace mlir;
using namespace tile;

namespace {

class RingBuilder {
public:
  /// Makes the ring and its buffers before `anchor`.
  RingBuilder(Kernel &kernel, ArrayRef<LoadOp> loads, int64_t depth, Operation *anchor)
      : loads(loads), b(anchor) {
    SmallVector<Value> buffers;
    for (LoadOp load : loads) {
      int inner = WideAccess(kernel, load).inner;
      auto type = lower::BufferType::get(b.getContext(), load.getType(), static_cast<int>(depth),
                                         inner, SharedLayout::widestSwizzle(load.getType(), inner));
      buffers.push_back(lower::AllocOp::create(b, load.getLoc(), type, IntegerAttr()));
    }
    bool isBulk = isBulkCopy(loads.front());
    ring = lower::RingOp::create(b, buffers, isBulk, IntegerAttr());
    isProduced = kernel.isProduced(ring);
  }

  void buildInPlace() {

    LoadOp load = loads.front();
    fill(arith::ConstantIntOp::create(b, 1, 1), nullptr);
    b.setInsertionPoint(firstUser(load, load->getBlock()));
    replaceLoads(lower::WaitOp::create(b, ring, 0));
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
    // refill too. The bulk engine needs none there, so it is started as early as possible.
    bool waitsFirst = !ring.getBulk() && lead > 0;
    Value slot;
    if (waitsFirst)
      slot = lower::WaitOp::create(b, ring, lead - 1);
    fillTrip(loop, loop.getInductionVar(), b.index(lead));
    if (!waitsFirst)
      slot = lower::WaitOp::create(b, ring, lead);
    replaceLoads(slot);
  }

private:
  /// Fills a slot for the trip that comes `trips` after the one at `position`.
  void fillTrip(scf::ForOp loop, Value position, Value trips) {
    Value later = b.createOrFold<arith::AddIOp>(
        position, b.createOrFold<arith::MulIOp>(trips, loop.getStep()));
    LoopSlice slice(loop, later);
    fill(arith::CmpIOp::create(b, arith::CmpIPredicate::slt, later, loop.getUpperBound()), &slice);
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
                              extents, load.getAxes());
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
};

} // namespace

LogicalResult tile::buildRings(Kernel &kernel) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function)) {
    SmallVector<LoadOp> loads = llvm::filter_to_vector(loop.getOps<LoadOp>(), [](LoadOp load) {
      return load->hasAttr(plan::copy) && load->hasAttr(plan::ahead);
    });
    if (!loads.empty())
      RingBuilder(kernel, loads, integerAttribute(loop, plan::depth, 1), loop).buildAhead(loop);
  }
  for (LoadOp load : collect<LoadOp>(kernel.function))
    if (load->hasAttr(plan::copy))
      RingBuilder(kernel, load, 1, load).buildInPlace();
  eraseDeadOps(kernel.function);
  return success();
}
