//===- DeferReductions.cpp - Sum across threads once, after the loop ------===//
//
// `total += sum(x)` in a loop shuffles in every trip. Carrying a total of the
// shape of `x` instead leaves one addition per element there.
//
// Leaves:   totals that the loop also reads, and tiles too large to carry.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostCarriedRegisters = 32;

static void defer(Kernel &kernel, scf::ForOp loop, BlockArgument total) {
  OpOperand *yielded = loop.getTiedLoopYieldedValue(total);
  Operation *addition = yielded->get().getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(addition) || !addition->hasOneUse() ||
      !total.hasOneUse() || *total.user_begin() != addition || !isTile(total))
    return;
  Value term = addition->getOperand(addition->getOperand(0) == total ? 1 : 0);
  if (auto reshape = term.getDefiningOp<ReshapeOp>(); reshape && term.hasOneUse())
    term = reshape.getSource();
  auto sum = term.getDefiningOp<ReduceOp>();
  if (!sum || !sum->hasOneUse() || sum.getCombiner() != Combiner::Add)
    return;
  RankedTensorType wide = tileType(sum.getSource()), narrow = tileType(total);
  if (kernel.registersFor(wide) > mostCarriedRegisters)
    return;

  TileBuilder b(loop);
  b.setLoc(sum.getLoc());
  OpOperand *init = loop.getTiedLoopInit(total);
  Value start = init->get();
  OpResult result = loop.getTiedLoopResult(total);
  init->set(b.zeros(wide));
  total.setType(wide);
  result.setType(wide);
  b.setInsertionPoint(addition);
  yielded->set(b.add(total, sum.getSource()));
  addition->erase();

  b.setInsertionPointAfter(loop);
  Value reduced = b.sum(result, static_cast<int64_t>(sum.getAxis()));
  result.replaceAllUsesExcept(b.add(start, b.reshape(reduced, narrow.getShape())),
                              reduced.getDefiningOp());
}

LogicalResult tile::deferReductions(Kernel &kernel) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function))
    for (BlockArgument total : loop.getRegionIterArgs())
      defer(kernel, loop, total);
  eraseDeadOps(kernel.function);
  return success();
}
