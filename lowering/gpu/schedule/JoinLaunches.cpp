//===- JoinLaunches.cpp - Wait for earlier launches as late as possible ---===//
//
// Where a launch may start before earlier ones have ended, the kernel waits just
// before the first statement that touches memory which they may use. A settled
// tensor is not such memory, so what depends only on those overlaps the launch
// before. Where that statement is a branch or a plain loop, the wait goes inside,
// behind the arithmetic that leads up to it, and is repeated after it. So every
// block passes one, and the end of this launch implies the end of all earlier ones.
//
// Scalars that are loaded right after the wait usually say where the tiles are, so
// they are requested into the L2 cache before it.
//
// A call's first launch admits the next only after that, when its inputs are settled.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Analysis/TopologicalSortUtils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static bool touchesUnsettled(Operation &op) {
  return llvm::any_of(collect<AccessOp>(&op), [](AccessOp access) {
    return !argumentAttribute(access.getView(), attr::settled);
  });
}

/// A branch in each trip would get in the way of a pipeline.
static bool isPlain(scf::ForOp loop) {
  auto findPipeline = [](Operation *op) {
    return isa<lower::AcquireOp, lower::WaitOp, lower::TakeTurnOp, DotOp, DotScaledOp,
               lower::AsyncDotOp>(op)
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  return !loop->walk(findPipeline).wasInterrupted();
}

/// The first op of `block` that must wait; its terminator if there is none.
static Operation *firstToWait(Block &block) {
  Operation *first = &*llvm::find_if(block.without_terminator(), touchesUnsettled);
  // A copy stays with the `acquire` before it.
  auto copy = dyn_cast<lower::CopyInOp>(first);
  return copy ? copy.getSlot().getDefiningOp() : first;
}

/// Whether this is a persistent block's loop, whose first trip can start its copies at once.
static bool startsSettled(scf::ForOp loop) {
  if (!loop.getStep().getDefiningOp<lower::TripsOp>())
    return false;
  Block::iterator first = firstToWait(*loop.getBody())->getIterator();
  return std::any_of(loop.getBody()->begin(), first, llvm::IsaPred<lower::CopyInOp>);
}

/// Moves what `load` needs to before `first`, if that is all arithmetic on scalars.
static bool hoistAddress(LoadOp load, Operation *first) {
  llvm::SetVector<Operation *> needed;
  auto need = [&](Operation *user) {
    for (Value operand : user->getOperands())
      if (Operation *source = operand.getDefiningOp();
          source && source->getBlock() == first->getBlock() && !source->isBeforeInBlock(first))
        needed.insert(source);
  };
  need(load);
  for (size_t next = 0; next < needed.size(); ++next) {
    if (!isMemoryEffectFree(needed[next]) || llvm::any_of(needed[next]->getResults(), isTile))
      return false;
    needed[next]->walk(need);
  }
  for (Operation *source : topologicalSort(needed))
    source->moveBefore(first);
  return true;
}

static void warmScalars(Operation *first) {
  constexpr size_t mostScalars = 4;
  SmallVector<LoadOp> loads;
  for (Operation *op = first; op && loads.size() < mostScalars; op = op->getNextNode())
    if (auto load = dyn_cast<LoadOp>(op); load && shapeOf(load).empty() && touchesUnsettled(*op))
      loads.push_back(load);
  for (LoadOp load : loads)
    if (bitsOf(load.getType()) >= 8 && hoistAddress(load, first)) {
      TileBuilder b(first);
      lower::WarmOp::create(b, load.getLoc(), arith::ConstantIntOp::create(b, 1, 1), load.getType(),
                            load.getView(), load.getIndices(), load.getExtents(), load.getAxes());
    }
}

/// Makes sure that `op` has waited by its first unsettled access, and in any case by its end.
/// `loops` are those around it which need a wait in their first trip alone.
static void join(const Kernel &kernel, Operation *op, SmallVector<scf::ForOp> loops) {
  TileBuilder b(op);
  auto loop = dyn_cast<scf::ForOp>(op);
  bool goesInside = kernel.hasProducer() ? loop && startsSettled(loop)
                                         : (loop ? isPlain(loop) : isa<scf::IfOp>(op));
  if (goesInside) {
    SmallVector<scf::ForOp> inner = loops;
    if (loop)
      inner.push_back(loop);
    for (Region &region : op->getRegions())
      if (!region.empty() && llvm::any_of(region.front(), touchesUnsettled))
        join(kernel, firstToWait(region.front()), inner);
    b.setInsertionPointAfter(op);
  }
  for (scf::ForOp around : llvm::reverse(loops)) {
    Value isFirstTrip = arith::CmpIOp::create(b, arith::CmpIPredicate::eq, around.getInductionVar(),
                                              around.getLowerBound());
    b.setInsertionPointToStart(scf::IfOp::create(b, isFirstTrip).thenBlock());
  }
  lower::JoinOp::create(b);
}

LogicalResult tile::joinLaunches(Kernel &kernel) {
  if (!kernel.target.overlapsLaunches)
    return success();
  Operation *first = firstToWait(kernel.function.front());
  if (kernel.isFast() && !kernel.hasProducer())
    warmScalars(first);
  join(kernel, first, {});
  return success();
}
