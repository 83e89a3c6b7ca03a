//===- RelayLoop.cpp - Pass a loop's carried tiles from team to team ------===//
//
// Sorts the body of the loop that has `plan.teams` into three parts:
//
//     what needs no carried tile
//     take_turn; read the batons; what leads to the next ones; write; pass_turn
//     take_turn {last}; stores, and what only they need; pass_turn {last}
//
// The second round of turns keeps the stores of different trips in order.
//
// Ensures:  the loop carries nothing. Its batons have `plan.baton`: they are the
//           only buffers outside rings that the teams share.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace tile;

namespace {

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

struct Parts {
  SmallVector<Operation *> early, serial, late;

  explicit Parts(scf::ForOp loop) {
    DenseSet<Value> dependent(loop.getRegionIterArgs().begin(), loop.getRegionIterArgs().end());
    SmallVector<Operation *> rest;
    for (Operation &op : loop.getBody()->without_terminator()) {
      bool waits = !collect<StoreOp>(&op).empty() || llvm::any_of(inputsOf(&op), [&](Value input) {
        return dependent.contains(input);
      });
      (waits ? rest : early).push_back(&op);
      if (waits)
        dependent.insert_range(op.getResults());
    }
    DenseSet<Value> needed(llvm::from_range, loop.getYieldedValues());
    for (Operation *op : llvm::reverse(rest)) {
      bool leadsOn =
          llvm::any_of(op->getResults(), [&](Value result) { return needed.contains(result); });
      (leadsOn ? serial : late).push_back(op);
      if (leadsOn)
        needed.insert_range(inputsOf(op));
    }
    std::ranges::reverse(serial);
    std::ranges::reverse(late);
  }
};

void relay(scf::ForOp loop) {
  TileBuilder b(loop);
  SmallVector<Value> batons;
  auto inTurn = [&](bool isLast, function_ref<void()> body) {
    Operation *take = lower::TakeTurnOp::create(b);
    body();
    for (Operation *op : {take, lower::PassTurnOp::create(b).getOperation()})
      if (isLast)
        op->setAttr(plan::lastTurn, b.getUnitAttr());
  };
  auto append = [&](ArrayRef<Operation *> ops) {
    for (Operation *op : ops)
      op->moveBefore(b.getBlock(), b.getInsertionPoint());
  };
  auto readInto = [&](ValueRange tiles) {
    for (auto [tile, baton] : llvm::zip_equal(tiles, batons))
      Value(tile).replaceAllUsesWith(b.read(tile.getType(), baton));
  };

  Parts parts(loop);
  inTurn(false, [&] {
    for (Value first : loop.getInitArgs())
      batons.emplace_back(b.share(first)).getDefiningOp()->setAttr(plan::baton, b.getUnitAttr());
  });
  auto relayed = scf::ForOp::create(b, loop.getLowerBound(), loop.getUpperBound(), loop.getStep());
  relayed->setDiscardableAttrs(loop->getDiscardableAttrDictionary());
  inTurn(false, [&] { readInto(loop.getResults()); });

  loop.getInductionVar().replaceAllUsesWith(relayed.getInductionVar());
  b.setInsertionPointToStart(relayed.getBody());
  append(parts.early);
  inTurn(false, [&] {
    readInto(loop.getRegionIterArgs());
    append(parts.serial);
    for (auto [next, baton] : llvm::zip_equal(loop.getYieldedValues(), batons))
      lower::WriteOp::create(b, next, baton, ValueRange());
  });
  inTurn(true, [&] { append(parts.late); });
  loop.erase();
}

} // namespace

LogicalResult tile::relayLoop(Kernel &kernel) {
  for (scf::ForOp loop : llvm::to_vector(kernel.function.getOps<scf::ForOp>()))
    if (loop->hasAttr(plan::teams))
      relay(loop);
  return success();
}
