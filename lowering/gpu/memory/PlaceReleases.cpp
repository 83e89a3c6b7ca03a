//===- PlaceReleases.cpp - Give slots back to the producer ----------------===//
//
// A slot is released right after the last op that names one of its buffers.
//
// Expects:  layouts are assigned, so no read will move again.
// Leaves:   rings whose dots stay in flight, which have their releases already.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

using namespace mlir;
using namespace tile;

LogicalResult tile::placeReleases(Kernel &kernel) {
  for (lower::WaitOp wait : collect<lower::WaitOp>(kernel.function)) {
    auto ring = wait.getRing().getDefiningOp<lower::RingOp>();
    auto isOfRing = [&](lower::ReleaseOp release) { return release.getRing() == ring; };
    if (!kernel.isProduced(ring) ||
        llvm::any_of(wait->getBlock()->getOps<lower::ReleaseOp>(), isOfRing))
      continue;
    Operation *last = wait;
    for (Value buffer : ring.getBuffers())
      for (Operation *user : buffer.getUsers())
        if (Operation *holder = wait->getBlock()->findAncestorOpInBlock(*user);
            holder && last->isBeforeInBlock(holder))
          last = holder;
    TileBuilder b(last->getNextNode());
    b.setLoc(wait.getLoc());
    lower::ReleaseOp::create(b, ring, arith::ConstantIntOp::create(b, 1, 1));
  }
  return success();
}
