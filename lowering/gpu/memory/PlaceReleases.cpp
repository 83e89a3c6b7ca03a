//===- PlaceReleases.cpp - Give slots back to the producer ----------------===//
//
// A slot is released right after the last op that names one of its buffers,
// before the ring is next used.
//
// Expects:  layouts are assigned, so no read will move again.
// Leaves:   rings whose dots stay in flight, which have their releases already.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

using namespace mlir;
using namespace tile;

/// The last op that uses the slot of `wait`; null if a release follows already.
static Operation *lastUseOfSlot(lower::WaitOp wait, lower::RingOp ring) {
  Operation *last = wait;
  for (Operation *op = wait->getNextNode(); op; op = op->getNextNode()) {
    if (auto release = dyn_cast<lower::ReleaseOp>(op); release && release.getRing() == ring)
      return nullptr;
    auto isInside = [&](Operation *user) { return op->isAncestor(user); };
    if (llvm::any_of(ring->getUsers(), isInside))
      break;
    for (Value buffer : ring.getBuffers())
      if (llvm::any_of(buffer.getUsers(), isInside))
        last = op;
  }
  return last;
}

LogicalResult tile::placeReleases(Kernel &kernel) {
  for (lower::WaitOp wait : collect<lower::WaitOp>(kernel.function)) {
    auto ring = wait.getRing().getDefiningOp<lower::RingOp>();
    Operation *last = kernel.isProduced(ring) ? lastUseOfSlot(wait, ring) : nullptr;
    if (!last)
      continue;
    TileBuilder b(last->getNextNode());
    b.setLoc(wait.getLoc());
    lower::ReleaseOp::create(b, ring, arith::ConstantIntOp::create(b, 1, 1));
  }
  return success();
}
