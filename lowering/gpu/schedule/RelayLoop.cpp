//===- RelayLoop.cpp - Pass a loop's carried tiles from team to team ------===//
//
// Sorts the body of the loop that has `plan.teams` into three parts:
//
//     what needs no carried tile
//     take_turn; read the batons; what leads to the next ones; write; pass_turn
//     take_turn {last}; stores, and what only they need; pass_turn {last}
//
// The second round of turns keeps the stores of different trips in order. An
// asynchronous dot's operand that needs only carried tiles gets a baton too, so
// the team before prepares it and the dot starts as soon as the turn comes.
//
// Ensures:  the loop carries nothing. Its batons have `plan.baton`: they are the
//           only buffers outside rings that the teams share.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace tile;

namespace {

SetVector<Value> inputsOf(Operation *op) {
  SetVector<Value> inputs(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), inputs);
  return inputs;
}

/// What later ops may depend on: the results, and the buffers that `op` changes.
SmallVector<Value> outputsOf(Operation *op) {
  SmallVector<Value> outputs(op->getResults());
  op->walk([&](lower::WriteOp write) { outputs.push_back(write.getBuffer()); });
  op->walk([&](lower::TrimOp trim) { outputs.push_back(trim.getBuffer()); });
  return outputs;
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
        dependent.insert_range(outputsOf(&op));
    }
    DenseSet<Value> needed(llvm::from_range, loop.getYieldedValues());
    for (Operation *op : llvm::reverse(rest)) {
      bool leadsOn =
          llvm::any_of(outputsOf(op), [&](Value output) { return needed.contains(output); });
      (leadsOn ? serial : late).push_back(op);
      if (leadsOn)
        needed.insert_range(inputsOf(op));
    }
    std::ranges::reverse(serial);
    std::ranges::reverse(late);
    orderAroundLoads();
  }

private:
  /// Moves the early ops that are `chosen`, and all that depend on them, behind the others.
  void defer(function_ref<bool(Operation *)> isChosen) {
    DenseSet<Value> waiting;
    SmallVector<Operation *> deferred;
    llvm::erase_if(early, [&](Operation *op) {
      if (!isChosen(op) &&
          llvm::none_of(inputsOf(op), [&](Value input) { return waiting.contains(input); }))
        return false;
      waiting.insert_range(outputsOf(op));
      deferred.push_back(op);
      return true;
    });
    llvm::append_range(early, deferred);
  }

  /// The wait for the ring's slot, and the work on it, hide the latency of loads from global
  /// memory.
  void orderAroundLoads() {
    defer(llvm::IsaPred<lower::WaitOp>);
    // The ring's own ops keep their order, even where a copy's address is loaded.
    DenseSet<Operation *> fillsRing;
    for (Operation *op : llvm::reverse(early))
      if (isa<lower::AcquireOp, lower::CopyInOp>(op) || fillsRing.contains(op)) {
        fillsRing.insert(op);
        for (Value input : inputsOf(op))
          fillsRing.insert(input.getDefiningOp());
      }
    defer([&](Operation *op) {
      return !fillsRing.contains(op) &&
             llvm::any_of(inputsOf(op), [](Value input) { return input.getDefiningOp<LoadOp>(); });
    });
  }
};

/// Makes `value` again from other carried tiles. Null if it needs anything else from the loop.
Value remake(TileBuilder &b, scf::ForOp loop, Value value, IRMapping &carried) {
  if (loop.isDefinedOutsideOfLoop(value) || carried.contains(value))
    return carried.lookupOrDefault(value);
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumRegions() > 0 || !isMemoryEffectFree(op) || isa<DotOp>(op) ||
      !llvm::all_of(op->getOperands(),
                    [&](Value operand) { return remake(b, loop, operand, carried); }))
    return nullptr;
  b.clone(*op, carried);
  return carried.lookup(value);
}

/// Returns a loop that also carries the right operands of serial asynchronous dots, where it can.
scf::ForOp carryOperands(scf::ForOp loop) {
  IRMapping first, next;
  first.map(loop.getRegionIterArgs(), loop.getInitArgs());
  next.map(loop.getRegionIterArgs(), loop.getYieldedValues());
  TileBuilder before(loop), atEnd(loop.getBody()->getTerminator());
  llvm::MapVector<Value, SmallVector<DotOp>> operands;
  for (Operation *op : Parts(loop).serial)
    if (auto dot = dyn_cast<DotOp>(op); dot && dot->hasAttr(plan::async) &&
                                        !loop.isDefinedOutsideOfLoop(dot.getRhs()) &&
                                        remake(before, loop, dot.getRhs(), first))
      operands[dot.getRhs()].push_back(dot);
  SmallVector<Value> inits, yields;
  for (Value operand : operands.keys()) {
    inits.push_back(first.lookup(operand));
    yields.push_back(remake(atEnd, loop, operand, next));
  }
  auto carry = [&](OpBuilder &, Location, ArrayRef<BlockArgument> carried) {
    for (auto [entry, argument] : llvm::zip_equal(operands, carried))
      for (DotOp dot : entry.second)
        dot.getRhsMutable().assign(argument);
    return yields;
  };
  DictionaryAttr attributes = loop->getDiscardableAttrDictionary();
  IRRewriter rewriter(loop);
  // scf.for always accepts more values.
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(rewriter, inits, false, carry));
  loop->setDiscardableAttrs(attributes);
  return loop;
}

void relay(scf::ForOp loop) {
  size_t firstOperand = loop.getNumResults();
  loop = carryOperands(loop);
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
    for (auto [index, first] : llvm::enumerate(loop.getInitArgs())) {
      batons.push_back(b.share(first));
      batons.back().getDefiningOp()->setAttr(plan::baton, b.getBoolAttr(index >= firstOperand));
    }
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
  eraseDeadOps(kernel.function);
  return success();
}
