//===- PrefetchLoads.cpp - Load into registers one trip early -------------===//
//
// A load marked `plan.ahead` becomes a value that the loop carries: the first
// is loaded before the loop, and each trip starts by loading the next. The load
// after the last trip is as safe as any other, and its result is dropped.
//
// Expects:  rings are built, so the addresses of their gathers are loads too.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/schedule/LoopSlice.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace tile;

/// Returns the loop that takes the place of `loop`.
static scf::ForOp prefetch(scf::ForOp loop, function_ref<bool(LoadOp)> isDue) {
  SmallVector<Value> loads;
  for (LoadOp load : loop.getOps<LoadOp>())
    if (isDue(load) && load->removeAttr(plan::ahead) && canRunAhead(loop, load))
      loads.push_back(load);
  if (loads.empty())
    return loop;

  IRRewriter rewriter(loop);
  SmallVector<Value> first = LoopSlice(loop, loop.getLowerBound()).clone(rewriter, loads);
  rewriter.setInsertionPointToStart(loop.getBody());

  Value later =
      arith::AddIOp::create(rewriter, loop.getLoc(), loop.getInductionVar(), loop.getStep());
  SmallVector<Value> next = LoopSlice(loop, later).clone(rewriter, loads);
  auto carry = [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
    rewriter.replaceAllUsesWith(loads, ValueRange(carried));
    return next;
  };
  // scf.for always accepts more values.
  return cast<scf::ForOp>(
      loop.replaceWithAdditionalYields(rewriter, first, false, carry).value_or(loop));
}

LogicalResult tile::prefetchLoads(Kernel &kernel) {
  // Outer loops first: an inner loop's first load, which lands in the outer body, is not marked.
  SmallVector<scf::ForOp> loops = collect<scf::ForOp>(kernel.function);
  for (scf::ForOp loop : llvm::reverse(loops)) {
    // Indices go second, so that those of a staged gather run a trip ahead of that.
    if (kernel.target.stagesInRegisters)
      loop = prefetch(loop, [](LoadOp load) { return isa<FloatType>(getElementTypeOrSelf(load)); });
    prefetch(loop, [](LoadOp) { return true; });
  }
  kernel.function.walk([](LoadOp load) { load->removeAttr(plan::ahead); });
  eraseDeadOps(kernel.function);
  return success();
}
