//===- IssueTensorDots.cpp - Keep accumulators in tensor memory -----------===//
//
// Dots that feed only each other's accumulators form a chain, which has one
// buffer in tensor memory and a ring over it. The chain's result is awaited and
// loaded at its first use. If a loop carries it and does nothing else with it,
// it is stored before the loop and loaded after it.
//
// Where every operand of a loop's dots comes from the producer's ring, one more
// warp runs them, and the block's own warps only take the results:
//
//     producer:   for k: acquire(operands); copy; commit(operands)
//     issuer:     acquire(totals)
//                 for k: wait(operands); dot; release(operands)
//                 commit(totals)
//     the block:  wait(totals); load; release(totals); ...
//
// With two slots for the totals, the issuer starts on the next tile meanwhile.
//
// Expects:  rings are built, and their fills are where they will stay.
// Ensures:  no dot has `plan.tensor`, and no read of packed bytes is left.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/schedule/TensorOperands.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr unsigned accumulatorOperand = 2;

/// The transposes, pads and slices that fit a tile to the MMA's shape, and back.
struct Fitting {
  /// Follows `tile` back through those of its own block that nothing else uses.
  Fitting(Value tile, Block *block) : source(tile) {
    while (source.hasOneUse() && source.getParentBlock() == block) {
      Operation *op = source.getDefiningOp();
      auto slice = dyn_cast_if_present<SliceOp>(op);
      if (auto permute = dyn_cast_if_present<PermuteOp>(op))
        transposes ^= permute.getOrder()[0] == 1;
      else if (slice ? slice.getOffset() != 0 : !isa_and_present<lower::PadOp>(op))
        break;
      ops.insert(ops.begin(), op);
      source = op->getOperand(0);
    }
  }

  Value applyTo(TileBuilder &b, Value tile) const {
    for (Operation *op : ops) {
      Operation *copy = b.clone(*op);
      copy->setOperand(0, tile);
      tile = copy->getResult(0);
    }
    return tile;
  }

  Value source;
  SmallVector<Operation *> ops;
  bool transposes = false;
};

struct Chain {
  SmallVector<Operation *> dots;
  /// Set if the chain's loop carries the accumulator in tensor memory.
  BlockArgument carried = {};

  Block *block() const { return dots.front()->getBlock(); }
  Value result() const { return dots.back()->getResult(0); }
  Value initial() const { return dots.front()->getOperand(accumulatorOperand); }
  scf::ForOp loop() const { return dyn_cast<scf::ForOp>(block()->getParentOp()); }
  Fitting entry() const { return {initial(), block()}; }
  Fitting exit(BlockArgument argument) const {
    return {loop().getTiedLoopYieldedValue(argument)->get(), block()};
  }
};

/// The unit keeps two instructions on one accumulator in order only if they are of one kind.
bool areOfOneKind(Operation *first, Operation *second) {
  auto kindOf = [](Operation *dot) {
    auto scaled = dyn_cast<DotScaledOp>(dot);
    return std::pair(bitsOf(dot->getOperand(0).getType()),
                     scaled ? shapeOf(scaled.getLhs())[1] / shapeOf(scaled.getLhsScale())[1] : 0);
  };
  return kindOf(first) == kindOf(second) &&
         first->getResult(0).getType() == second->getResult(0).getType();
}

BlockArgument findCarried(const Chain &chain) {
  Fitting entry = chain.entry();
  auto argument = dyn_cast<BlockArgument>(entry.source);
  if (!chain.loop() || !argument || argument.getOwner() != chain.block() || !argument.hasOneUse())
    return {};
  Fitting exit = chain.exit(argument);
  bool returns = exit.source == chain.result() && chain.result().hasOneUse() &&
                 exit.transposes == entry.transposes;
  return returns ? argument : BlockArgument();
}

SmallVector<Chain> findChains(func::FuncOp function) {
  SmallVector<Chain> chains;
  for (Operation *dot : collect<Operation *>(function)) {
    if (!dot->hasAttr(plan::tensor))
      continue;
    Fitting link(dot->getOperand(accumulatorOperand), dot->getBlock());
    Chain *chain = llvm::find_if(chains, [&](const Chain &earlier) {
      return earlier.result() == link.source && link.source.hasOneUse() && !link.transposes &&
             earlier.block() == dot->getBlock() && areOfOneKind(earlier.dots.back(), dot);
    });
    (chain == chains.end() ? chains.emplace_back() : *chain).dots.push_back(dot);
  }
  for (Chain &chain : chains)
    chain.carried = findCarried(chain);
  return chains;
}

Value constant(TileBuilder &b, int64_t value, unsigned bits) {
  return arith::ConstantIntOp::create(b, value, bits);
}

/// Whether `loop` has had a trip before `position`.
Value hasStarted(TileBuilder &b, scf::ForOp loop, Value position) {
  return arith::CmpIOp::create(
      b, loop.getUnsignedCmp() ? arith::CmpIPredicate::ugt : arith::CmpIPredicate::sgt, position,
      loop.getLowerBound());
}

Value allocate(TileBuilder &b, RankedTensorType tile, int slots) {
  return lower::AllocOp::create(b, lower::BufferType::get(b.getContext(), tile, slots, 1, 0),
                                IntegerAttr(), true);
}

void giveToIssuer(Operation *op) { op->setAttr(plan::issuer, UnitAttr::get(op->getContext())); }

/// Whether `value` reaches nothing but dots of `chains`, through reads and transposes.
bool servesOnly(Value value, ArrayRef<Chain> chains) {
  return llvm::all_of(value.getUsers(), [&](Operation *user) {
    if (isa<lower::ReadOp, PermuteOp>(user))
      return servesOnly(user->getResult(0), chains);
    return llvm::any_of(chains,
                        [&](const Chain &chain) { return llvm::is_contained(chain.dots, user); });
  });
}

/// Rebuilds `loop` without the tiles that it only passes on.
void dropIdleArguments(scf::ForOp loop) {
  Block *body = loop.getBody();
  Operation *yield = body->getTerminator();
  SmallVector<Value> inits, results;
  for (BlockArgument argument : llvm::to_vector(loop.getRegionIterArgs())) {
    unsigned position = inits.size();
    OpResult result = loop->getResult(loop.getNumResults() - yield->getNumOperands() + position);
    if (argument.hasOneUse() && yield->getOperand(position) == argument && result.use_empty()) {
      yield->eraseOperand(position);
      body->eraseArgument(argument.getArgNumber());
    } else {
      inits.push_back(loop.getInitArgs()[result.getResultNumber()]);
      results.push_back(result);
    }
  }
  TileBuilder b(loop);
  auto shorter =
      scf::ForOp::create(b, loop.getLowerBound(), loop.getUpperBound(), loop.getStep(), inits);
  shorter->setAttrs(loop->getAttrDictionary());
  shorter.getRegion().takeBody(loop.getRegion());
  for (auto [old, result] : llvm::zip_equal(results, shorter.getResults()))
    old.replaceAllUsesWith(result);
  loop.erase();
}

using ChainsByBlock = llvm::MapVector<Block *, SmallVector<Chain>>;

class Scheduler {
public:
  Scheduler(Kernel &kernel, ArrayRef<Chain> chains) : kernel(kernel) {
    OperandStager stager;
    for (const Chain &chain : chains)
      for (Operation *dot : chain.dots)
        staged[dot] = stager.stage(dot);
  }

  void schedule(const ChainsByBlock &byBlock) {
    auto streams = llvm::map_to_vector(byBlock, [&](auto &each) { return streamOf(each.second); });
    // Each role keeps its own place in a ring, so the issuer takes all of a ring's slots or none.
    auto isIssuers = [&](Operation *user) {
      return !isa<lower::WaitOp>(user) || llvm::is_contained(streams, cast<lower::WaitOp>(user));
    };
    for (auto [chains, wait] : llvm::zip_equal(llvm::make_second_range(byBlock), streams)) {
      if (wait && llvm::all_of(wait.getRing().getUsers(), isIssuers)) {
        issueApart(chains, wait);
        continue;
      }
      if (wait)
        kernel.explain(chains.front().loop(), "loop: no warp of its own issues the dots, because "
                                              "the block's warps use its ring elsewhere");
      for (const Chain &chain : chains)
        issueInLine(chain);
    }
  }

  /// Gives the issuer a second slot for its totals wherever it has another tile to go on to.
  void doubleAccumulators() {
    int64_t spare = tensorBudget(kernel);
    for (lower::AllocOp alloc : collect<lower::AllocOp>(kernel.function))
      if (alloc.getTensor())
        spare -= static_cast<int64_t>(llvm::alignTo(sizeOfBuffer(alloc), TensorLayout::alignment));
    for (lower::RingOp ring : issuersTotals) {
      if (!ring->getParentOfType<scf::ForOp>())
        continue;
      int64_t columns = llvm::sum_of(llvm::map_range(ring.getBuffers(), sizeOfBuffer));
      if (columns > spare) {
        kernel.explain(ring, "loop: tensor memory has no room for a second accumulator");
        continue;
      }
      spare -= columns;
      for (Value buffer : ring.getBuffers())
        buffer.setType(
            lower::BufferType::get(buffer.getContext(), bufferType(buffer).getTile(), 2, 1, 0));
      kernel.explain(ring, "loop: two accumulators, so it overlaps the end of the tile before");
    }
  }

private:
  /// The wait of the producer's ring that gives these chains all their operands and serves nothing
  /// else, if there is one.
  lower::WaitOp streamOf(ArrayRef<Chain> chains) {
    Value slot = staged[chains.front().dots.front()].values.front().slot;
    auto wait = slot ? slot.getDefiningOp<lower::WaitOp>() : lower::WaitOp();
    if (!wait || !kernel.isProduced(wait.getRing().getDefiningOp<lower::RingOp>()) ||
        wait->getBlock() != chains.front().block() || !servesOnly(slot, chains))
      return {};
    for (const Chain &chain : chains)
      for (Operation *dot : chain.dots)
        for (const StagedTile &tile :
             llvm::concat<StagedTile>(staged[dot].values, staged[dot].scales))
          if (!chain.carried || tile.slot != slot)
            return {};
    return wait;
  }

  /// Starts `dot`, and adds the buffers that stay in use until it has finished to `busy`.
  void issue(TileBuilder &b, Operation *dot, Value totals, Value slot, Value accumulates,
             llvm::SetVector<Value> &busy) {
    b.setLoc(dot->getLoc());
    auto slotOf = [&](const StagedTile &tile) {
      return tile.slot ? tile.slot : constant(b, 0, 32);
    };
    const auto &[values, scales] = staged[dot];
    SmallVector<Value> targets, slots;
    for (auto [scale, operand] : llvm::zip(scales, values)) {
      lower::BufferType type = bufferType(scale.buffer);
      Shape shape = type.getTile().getShape();
      int64_t rows = shape[1 - type.getInner()], count = shape[type.getInner()];
      targets.push_back(allocate(b, type.getTile().clone({rows, count}), type.getSlots()));
      slots.push_back(slotOf(scale));
      lower::CopyScalesOp::create(b, scale.buffer, slots.back(), targets.back(),
                                  scale.count ? scale.count : b.index(count), operand.buffer,
                                  slotOf(operand));
      busy.insert(scale.buffer);
    }
    Value lhsSlot = slotOf(values[0]), rhsSlot = slotOf(values[1]);
    lower::TensorDotOp::create(b, values[0].buffer, lhsSlot, values[1].buffer, rhsSlot, totals,
                               slot, accumulates, targets, slots, values[0].isTransposed,
                               values[1].isTransposed);
    busy.insert(values[0].buffer);
    busy.insert(values[1].buffer);
    busy.insert_range(targets);
  }

  /// Returns the buffers that the chain keeps busy.
  SmallVector<Value> issueAll(const Chain &chain, Value totals, Value slot, Value accumulates) {
    llvm::SetVector<Value> busy;
    for (Operation *dot : chain.dots) {
      TileBuilder b(dot);
      issue(b, dot, totals, slot, dot == chain.dots.front() ? accumulates : constant(b, 1, 1),
            busy);
    }
    return SmallVector<Value>(busy.getArrayRef());
  }

  /// Replaces the loop's result, and leaves the chain's dots unused.
  static void takeOutOfLoop(const Chain &chain, Value result) {
    chain.loop().getTiedLoopResult(chain.carried).replaceAllUsesWith(result);
    chain.loop().getTiedLoopYieldedValue(chain.carried)->set(chain.carried);
  }

  void issueInLine(const Chain &chain) {
    scf::ForOp loop = chain.carried ? chain.loop() : scf::ForOp();
    RankedTensorType type = tileType(chain.result());
    TileBuilder b(loop ? loop : chain.dots.front());
    b.setLoc(chain.dots.front()->getLoc());
    Value totals = allocate(b, type, 1), yes = constant(b, 1, 1), first = constant(b, 0, 32);
    Value ring = lower::RingOp::create(b, totals, false, IntegerAttr());
    Value initial = loop ? loop.getTiedLoopInit(chain.carried)->get() : chain.initial();
    bool startsAtZero = isZero(initial);
    if (!startsAtZero)
      lower::TensorStoreOp::create(b, loop ? chain.entry().applyTo(b, initial) : initial, totals);

    b.setInsertionPoint(chain.dots.front());
    Value accumulates = loop && startsAtZero ? hasStarted(b, loop, loop.getInductionVar())
                                             : constant(b, startsAtZero ? 0 : 1, 1);
    Value slot = lower::AcquireOp::create(b, ring, yes);
    SmallVector<Value> busy = issueAll(chain, totals, slot, accumulates);
    b.setInsertionPoint(chain.dots.back());
    lower::CommitOp::create(b, ring);

    b.setInsertionPoint(loop ? chain.block()->getTerminator()
                             : firstUser(chain.result(), chain.block()));
    lower::WaitOp::create(b, ring, 0);
    lower::AwaitOp::create(b, TypeRange(), ValueRange(), busy, 0);
    if (!loop)
      return chain.result().replaceAllUsesWith(
          lower::TensorLoadOp::create(b, type, totals, first, yes));

    kernel.explain(loop, "loop: an accumulator stays in tensor memory, and each trip awaits it");
    b.setInsertionPointAfter(loop);
    Value isSet = startsAtZero ? hasStarted(b, loop, loop.getUpperBound()) : yes;
    Value result = lower::TensorLoadOp::create(b, type, totals, first, isSet);
    takeOutOfLoop(chain, chain.exit(chain.carried).applyTo(b, result));
  }

  void issueApart(ArrayRef<Chain> chains, lower::WaitOp wait) {
    scf::ForOp loop = chains.front().loop();
    kernel.explain(loop, "loop: a warp of its own issues the dots, into tensor memory");
    TileBuilder b(loop);
    Value yes = constant(b, 1, 1);
    SmallVector<Value> totals;
    for (const Chain &chain : chains)
      totals.push_back(allocate(b, tileType(chain.result()), 1));
    auto ring = lower::RingOp::create(b, totals, false, IntegerAttr());
    issuersTotals.push_back(ring);
    auto acquire = lower::AcquireOp::create(b, ring, yes);

    b.setInsertionPointAfter(wait);
    Value accumulates = hasStarted(b, loop, loop.getInductionVar());
    for (auto [chain, buffer] : llvm::zip_equal(chains, totals)) {
      issueAll(chain, buffer, acquire, accumulates);
      giveToIssuer(buffer.getDefiningOp());
    }
    for (Operation &op : *loop.getBody())
      if (isa<lower::CopyScalesOp, lower::TensorDotOp>(op) ||
          (isa<lower::AllocOp>(op) && isInTensorMemory(op.getResult(0))))
        giveToIssuer(&op);
    b.setInsertionPoint(loop.getBody()->getTerminator());
    Operation *release = lower::ReleaseOp::create(b, wait.getRing(), yes);
    b.setInsertionPointAfter(loop);
    Operation *commit = lower::CommitOp::create(b, ring);
    for (Operation *op : std::initializer_list<Operation *>{
             kernel.function, ring, acquire, wait.getRing().getDefiningOp(), wait, release, commit})
      giveToIssuer(op);

    Value slot = lower::WaitOp::create(b, ring, 0);
    Value isSet = hasStarted(b, loop, loop.getUpperBound());
    SmallVector<Value> results;
    for (Value buffer : totals)
      results.push_back(
          lower::TensorLoadOp::create(b, bufferType(buffer).getTile(), buffer, slot, isSet));
    lower::ReleaseOp::create(b, ring, yes);
    // The issuer cannot wait for a first value, so that is added last.
    for (auto [chain, loaded] : llvm::zip_equal(chains, results)) {
      Value sum = chain.exit(chain.carried).applyTo(b, loaded);
      Value initial = loop.getTiedLoopInit(chain.carried)->get();
      takeOutOfLoop(chain, isZero(initial) ? sum : b.add(initial, sum));
    }
  }

  Kernel &kernel;
  DenseMap<Operation *, StagedOperands> staged;
  SmallVector<lower::RingOp> issuersTotals;
};

} // namespace

LogicalResult tile::issueTensorDots(Kernel &kernel) {
  SmallVector<Chain> chains = findChains(kernel.function);
  if (chains.empty())
    return success();
  ChainsByBlock byBlock;
  llvm::SetVector<Operation *> loops;
  for (const Chain &chain : chains) {
    byBlock[chain.block()].push_back(chain);
    if (chain.carried)
      loops.insert(chain.loop());
  }
  Scheduler scheduler(kernel, chains);
  scheduler.schedule(byBlock);
  scheduler.doubleAccumulators();

  eraseDeadOps(kernel.function);
  for (Operation *loop : loops)
    dropIdleArguments(cast<scf::ForOp>(loop));
  eraseDeadOps(kernel.function);
  TileBuilder b(kernel.function.front().getTerminator());
  lower::TensorFreeOp::create(b, kernel.function.getLoc());
  return success();
}
