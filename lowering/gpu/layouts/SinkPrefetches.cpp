//===- SinkPrefetches.cpp - Reload the registers that a trip has emptied --===//
//
// A prefetched tile that only passes through registers, on its way to shared
// memory, frees them early in the trip. Its next load goes right there, so one
// set of registers serves, and the load still has a whole trip to arrive in:
//
//     for trip:  write(staged); staged = load(trip + 1); barrier; dot(read())
//
// Expects:  layouts, which decide what goes through shared memory.
// Leaves:   tiles that a dot takes from these registers, loops without dots,
//           and targets whose assembler orders the loads itself.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static bool isDot(Operation *op) { return isa<DotOp, DotScaledOp>(op); }

/// Whether a dot multiplies `tile` as it is in these registers, or just widened.
static bool isMultipliedInPlace(Value tile) {
  return llvm::any_of(tile.getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    if (isDot(user))
      return use.getOperandNumber() != 2;
    return isa<ConvertOp, PermuteOp, ReshapeOp, SliceOp, MaskOp, lower::PadOp>(user) &&
           bitsOf(user->getResult(0).getType()) >= bitsOf(tile.getType()) &&
           isMultipliedInPlace(user->getResult(0));
  });
}

/// The last op of `body` that needs the registers of `tile`.
static Operation *lastUser(Value tile, Block *body) {
  Operation *last = nullptr;
  for (Operation *user : tile.getUsers()) {
    Operation *end = body->findAncestorOpInBlock(*user);
    if (isa<PermuteOp, ReshapeOp, SliceOp, BroadcastOp, lower::RepackOp>(end))
      end = lastUser(end->getResult(0), body);
    if (end && (!last || last->isBeforeInBlock(end)))
      last = end;
  }
  return last;
}

LogicalResult tile::sinkPrefetches(Kernel &kernel) {
  if (!kernel.target.stagesInRegisters)
    return success();
  kernel.function.walk([](scf::ForOp loop) {
    if (llvm::none_of(llvm::make_pointer_range(*loop.getBody()), isDot))
      return;
    for (auto [carried, next] :
         llvm::zip_equal(loop.getRegionIterArgs(), loop.getYieldedValues())) {
      auto load = next.getDefiningOp<LoadOp>();
      if (!load || load->getParentOp() != loop || !load->hasOneUse() || isWritten(load.getView()) ||
          isMultipliedInPlace(carried))
        continue;
      Operation *last = lastUser(carried, loop.getBody());
      if (last && load->isBeforeInBlock(last) && !last->hasTrait<OpTrait::IsTerminator>())
        load->moveAfter(last);
    }
  });
  return success();
}
