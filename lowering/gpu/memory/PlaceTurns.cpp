//===- PlaceTurns.cpp - Let groups of warps take turns at the MMA unit ----===//
//
// Groups that start together would all multiply, and then all do arithmetic
// while the unit idles. So a group holds a turn throughout a loop, except over
// the longest stretch of arithmetic between two dots:
//
//     take; for trip: { dot; pass; await; arithmetic; take; dot; await }; pass
//
// Expects:  barriers are placed.
// Leaves:   loops in which the holder would wait for another group, which is
//           itself waiting for the turn.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using lower::AsyncDotOp;

/// The op after `op`, round the loop's back edge.
static Operation *following(Operation *op) {
  return op->getNextNode() ? op->getNextNode() : &op->getBlock()->front();
}

static int64_t arithmeticIn(Operation *op) {
  int64_t work = 0;
  op->walk([&](Operation *each) {
    if (each->hasTrait<OpTrait::Elementwise>() && isTile(each->getResult(0)))
      work += countRegisters(layoutOf(each->getResult(0)), shapeOf(each->getResult(0)));
  });
  return work;
}

static bool mayWaitForOtherGroups(Operation *op) {
  auto waits = [](Operation *each) {
    if (auto wait = dyn_cast<lower::WaitOp>(each))
      return wait.getRing().getDefiningOp<lower::RingOp>().getDepth() < 2;
    if (auto barrier = dyn_cast<lower::BarrierOp>(each))
      return !barrier.getGroup();
    // These have barriers of their own for rare cases.
    return isa<lower::TrimOp, lower::CopyOutOp, StoreOp, PrintOp, AssertOp>(each);
  };
  // Control flow could wait for more slots than a ring has.
  return llvm::any_of(collect<Operation *>(op), waits) ||
         (op->getNumRegions() > 0 && !collect<lower::WaitOp>(op).empty());
}

static bool placeIn(scf::ForOp loop) {
  SmallVector<AsyncDotOp> dots = llvm::to_vector(loop.getOps<AsyncDotOp>());
  if (dots.size() != collect<AsyncDotOp>(loop).size())
    return false;
  Operation *last = nullptr, *first = nullptr;
  int64_t most = 0;
  for (AsyncDotOp dot : dots) {
    int64_t work = 0;
    Operation *op = following(dot);
    for (; !isa<AsyncDotOp>(op); op = following(op))
      work += arithmeticIn(op);
    if (work > most)
      std::tie(most, last, first) = std::tuple(work, dot, op);
  }
  if (!first)
    return false;
  for (Operation *op = first; op != last; op = following(op))
    if (mayWaitForOtherGroups(op))
      return false;

  TileBuilder b(first);
  lower::TakeTurnOp::create(b);
  b.setInsertionPointAfter(last);
  lower::PassTurnOp::create(b);
  if (last->isBeforeInBlock(first)) {
    b.setInsertionPoint(loop);
    lower::TakeTurnOp::create(b);
    b.setInsertionPointAfter(loop);
    lower::PassTurnOp::create(b);
  }
  return true;
}

LogicalResult tile::placeTurns(Kernel &kernel) {
  if (kernel.groups() == 1 || kernel.teams() > 1 || hint(kernel.function, "turns") == 0)
    return success();
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function))
    if (!loop.getStep().getDefiningOp<lower::TripsOp>() && placeIn(loop))
      kernel.explain(loop, "loop: groups of warps take turns at its dots");
  return success();
}
