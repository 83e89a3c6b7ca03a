//===- HoistFills.cpp - Start the first copies of each ring early ---------===//
//
// Moves a ring, its buffers and its first fill to the top of their block, with
// the scalar arithmetic that they need, so that the copies overlap whatever the
// block does first. They stop at an earlier ring, and so stay in order.
//
// Leaves:   everything after an odd number of retreats, because early buffers
//           can share memory with nothing.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

/// The op with which the first fill of `ring` ends, if that fill comes before its loop.
static Operation *firstFillEnd(lower::RingOp ring) {
  Operation *first = firstUser(ring, ring->getBlock());
  if (isa<lower::AcquireOp>(first)) {
    while (!isa<lower::CommitOp>(first))
      first = first->getNextNode();
    return first;
  }
  return collect<lower::WaitOp>(first).empty() ? first : nullptr;
}

static bool copies(Operation *op) {
  return op->walk([](lower::CommitOp) { return WalkResult::interrupt(); }).wasInterrupted();
}

static void hoist(lower::RingOp ring, Operation *end) {
  DenseSet<Operation *> needed;
  SmallVector<Operation *> moved;
  auto take = [&](Operation *op) {
    moved.push_back(op);
    op->walk([&](Operation *inner) {
      for (Value operand : inner->getOperands())
        needed.insert(operand.getDefiningOp());
    });
  };
  Operation *op = end;
  // Other passes put ops in between, such as an await that has counted the dots before it.
  auto fills = [&](Operation *each) {
    return each == ring || needed.contains(each) ||
           llvm::any_of(ring->getUsers(), [&](Operation *user) { return each->isAncestor(user); });
  };
  for (Operation *before = ring->getPrevNode(); op != before; op = op->getPrevNode())
    if (fills(op))
      take(op);
  for (; op && !copies(op); op = op->getPrevNode()) {
    if (!needed.contains(op))
      continue;
    if (!isa<lower::AllocOp>(op) && (!isMemoryEffectFree(op) || op->getNumRegions() > 0 ||
                                     llvm::any_of(op->getOperands(), isTile)))
      break;
    take(op);
  }
  for (Operation *each : moved) {
    if (op)
      each->moveAfter(op);
    else
      each->moveBefore(&each->getBlock()->front());
  }
}

LogicalResult tile::hoistFills(Kernel &kernel) {
  if (!kernel.isFast() || integerAttribute(kernel.function, plan::retreats) % 2 != 0)
    return success();
  for (lower::RingOp ring : collect<lower::RingOp>(kernel.function))
    if (Operation *end = firstFillEnd(ring); end && !kernel.isProduced(ring))
      hoist(ring, end);
  return success();
}
