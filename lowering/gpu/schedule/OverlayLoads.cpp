//===- OverlayLoads.cpp - Send a huge load through a later loop's ring ----===//
//
// A tile that is too large for a buffer of its own would go straight to
// registers, and its warps would wait for memory. With a producer it can travel
// in pieces through the slots of the ring that the next loop uses, which a
// persistent block starts to fill while its last trip ends.
//
// Ensures:  the pieces' buffer has `plan.overlay`, and lies over the ring's first.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/CacheHints.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/schedule/LoopSlice.h"
#include "lowering/gpu/schedule/ProducerSlice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static constexpr int widestSwizzle = 128;
static constexpr int64_t largestBoxSide = 256, mostBulkAxes = 5;

static bool canBeCut(const Kernel &kernel, LoadOp load) {
  RankedTensorType tile = load.getType();
  WideAccess wide(kernel, load);
  return tile.getRank() == 2 && wide.inner == 1 && wide.startsAligned(load) && bitsOf(tile) >= 8 &&
         llvm::is_contained(load.getAxes(), 0) && tile.getDimSize(0) <= largestBoxSide &&
         load.getView().getType().getRank() <= mostBulkAxes && !isWritten(load.getView()) &&
         ProducerSlice({load}).isIndependent();
}

/// The first ring after `load`, if it has one buffer of several slots.
static lower::RingOp ringAfter(const Kernel &kernel, LoadOp load) {
  for (Operation *op = load; op; op = op->getNextNode())
    if (auto ring = dyn_cast<lower::RingOp>(op))
      return kernel.isProduced(ring) && ring.getDepth() > 1 && ring.getBuffers().size() == 1
                 ? ring
                 : nullptr;
  return nullptr;
}

/// The most columns that divide `tile` and fit in a slot, in whole boxes; 0 if there are none.
static int64_t pieceColumns(RankedTensorType tile, const SharedLayout &slot) {
  int64_t box = 8 * widestSwizzle / bitsOf(tile), best = 0;
  for (int64_t columns = box; columns < tile.getDimSize(1); columns += box) {
    SharedLayout piece(tile.clone({tile.getDimSize(0), columns}), 1, widestSwizzle);
    if (tile.getDimSize(1) % columns == 0 && piece.slotBytes <= slot.slotBytes &&
        piece.alignment() <= slot.alignment())
      best = columns;
  }
  return best;
}

static void overlay(Kernel &kernel, LoadOp load, lower::RingOp ring) {
  Value host = ring.getBuffers().front();
  SharedLayout slot(bufferType(host));
  RankedTensorType tile = load.getType();
  int64_t columns = pieceColumns(tile, slot);
  if (columns == 0 || tile.getNumElements() * bitsOf(tile) / 8 <= slot.slotBytes)
    return;

  host.getDefiningOp()->moveBefore(load);
  TileBuilder b(load);
  RankedTensorType piece = tile.clone({tile.getDimSize(0), columns});
  auto buffer = lower::AllocOp::create(
      b, lower::BufferType::get(b.getContext(), piece, ring.getDepth(), 1, widestSwizzle),
      IntegerAttr());
  setIntegerAttribute(buffer, plan::overlay, slot.slotBytes);
  ring->moveBefore(load);
  ring.getBuffersMutable().append(buffer.getResult());

  Value always = arith::ConstantIntOp::create(b, 1, 1), whole;
  for (int64_t first = 0; first < tile.getDimSize(1); first += columns) {
    SmallVector<Value> indices(load.getIndices()), extents(load.getExtents());
    Value &index = indices[unitAxis(load.getView())];
    index = b.createOrFold<arith::AddIOp>(index, b.index(first));
    extents[1] = b.createOrFold<ExtentOp>(b.index(first), extents[1], columns);
    auto copy = lower::CopyInOp::create(b, buffer, lower::AcquireOp::create(b, ring, always), ring,
                                        always, load.getView(), indices, extents, load.getAxes());
    copy->setDiscardableAttrs(cacheHintsOf(load));
    lower::CommitOp::create(b, ring);
    Value filled = lower::WaitOp::create(b, ring, 0);
    if (mayEndEarly(copy))
      lower::TrimOp::create(b, buffer, filled, load.getView(), indices, extents, load.getAxes());
    Value part = lower::ReadOp::create(b, piece, buffer, filled, ValueRange(), false);
    whole = whole ? ConcatOp::create(b, tile.clone({tile.getDimSize(0), first + columns}), whole,
                                     part, 1)
                  : part;
  }
  kernel.explain(load, "load: copied in pieces through the next loop's ring");
  load.replaceAllUsesWith(whole);
  load.erase();
}

LogicalResult tile::overlayLoads(Kernel &kernel) {
  if (!kernel.function->hasAttr(plan::persistent) || !kernel.target.groupsDrift)
    return success();
  scf::ForOp trips = loopOverTrips(kernel.function.front());
  for (LoadOp load : llvm::to_vector(trips.getOps<LoadOp>()))
    if (lower::RingOp ring = ringAfter(kernel, load); ring && canBeCut(kernel, load))
      overlay(kernel, load, ring);
  return success();
}
