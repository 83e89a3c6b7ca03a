//===- ControlFlow.cpp - Blocks, branches and loops -----------------------===//
//
// Control flow carries narrow elements packed, as they were loaded, so that a
// prefetched tile takes no more registers than it has words.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/LoopBounds.h"
#include "lowering/scalar/Scalars.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

void ThreadEmitter::emitBlock(Block &block) {
  for (Operation &op : block.without_terminator()) {
    b.setLoc(op.getLoc());
    if (isEmitted(&op) && !emitTensorOp(&op))
      emitOp(&op);
  }
}

void ThreadEmitter::emitOp(Operation *op) {
  auto define = [&](Value value) { values[op->getResult(0)] = {value}; };
  llvm::TypeSwitch<Operation *>(op)
      .Case<scf::ForOp, scf::IfOp, scf::WhileOp, ConvertOp, IotaOp, MaskOp, lower::PadOp,
            lower::WarpReduceOp, CumSumOp, LoadOp, StoreOp, AtomicOp, lower::ReadOp, lower::WriteOp,
            lower::AcquireOp, lower::ReleaseOp, lower::TripsOp, lower::WaitOp, lower::CopyInOp,
            lower::TrimOp, lower::CopyOutOp, DotOp, lower::AsyncDotOp, lower::AwaitOp,
            lower::CodeDotOp>([&](auto typed) { emit(typed); })
      .Case<PrintOp, AssertOp, DotScaledOp, lower::RepackOp>([&](auto typed) { emit(typed); })
      .Case<SplatOp, ScalarOp, BroadcastOp, ReshapeOp, PermuteOp, SliceOp, ConcatOp>(
          [&](Operation *) { emitShapeOp(op); })
      .Case([&](arith::ConstantOp constant) { define(emitConstant(b, constant.getValue())); })
      .Case([&](DimOp dim) { define(views[dim.getView()].sizes[dim.getAxis()]); })
      .Case([&](StrideOp stride) { define(views[stride.getView()].strides[stride.getAxis()]); })
      .Case([&](PresentOp present) { define(isPresent(present.getView())); })
      .Case([&](lower::PositionOp position) {
        Expr trip = scalar(position.getTrip());
        // A look ahead may pass the last trip, and still needs a place in the grid.
        if (!isa<BlockArgument>(position.getTrip()))
          trip = trip.atMost(indices.trip(tripCount()) - 1);
        for (auto [result, value] : llvm::zip_equal(op->getResults(), placeOf(trip).positions))
          values[result] = {value};
      })
      .Case([&](AssumeMultipleOp assumption) { define(scalar(assumption.getSource())); })
      .Case([&](ExtentOp extent) {
        Expr begin = scalar(extent.getBegin()), end = scalar(extent.getEnd());
        define((end - begin).atMostUnsigned(extent.getSize()).unless(end < begin, 0));
      })
      .Case<lower::AllocOp, lower::RingOp>([](Operation *) {})
      .Case<lower::BarrierOp, lower::TakeTurnOp, lower::DrainOp, lower::WarmOp>(
          [&](auto typed) { emit(typed); })

      .Case([&](lower::PassTurnOp) { passTurn(op->hasAttr(plan::lastTurn)); })
      .Case([&](lower::JoinOp) {
        machine.launches->waitForEarlierLaunches();
        if (version.overlap != Overlap::OfSameCall)
          machine.launches->admitNextLaunch();
      })
      .Case([&](lower::FenceOp) { machine.bulk->fenceShared(); })
      .Case([&](lower::CommitOp commit) {
        if (machine.chunks && !commit.getRing().getDefiningOp<lower::RingOp>().getBulk())
          machine.chunks->commitChunks();
      })

      .Default([&](Operation *) { emitElementwiseOp(op); });
}

static bool isCarriedPacked(Value value) {
  return isTile(value) && bitsOf(value.getType()) > 1 && bitsOf(value.getType()) < 32;
}

static Type elementInRegisters(Value value) { return registerType(getElementTypeOrSelf(value)); }

SmallVector<Type> ThreadEmitter::carriedTypes(ValueRange sources) {
  SmallVector<Type> types;
  for (Value source : sources) {
    int64_t count = isTile(source) ? registersOf(source).size() : 1;
    if (isCarriedPacked(source))
      types.append(llvm::divideCeil(count * bitsOf(source.getType()), 32), b.getI32Type());
    else
      types.append(count, elementInRegisters(source));
  }
  return types;
}

Values ThreadEmitter::carry(ValueRange sources) {
  Values carried;
  for (Value source : sources) {
    Values ordered;
    for (int64_t index : packingOrder(source))
      ordered.push_back(values[source][index]);
    llvm::append_range(carried, isCarriedPacked(source) ? words.pack(ordered) : ordered);
  }
  return carried;
}

void ThreadEmitter::receive(ValueRange targets, ValueRange carried) {
  for (Value target : targets) {
    SmallVector<int64_t> order = packingOrder(target);
    size_t count = carriedTypes(target).size();
    Values ordered = carried.take_front(count);
    carried = carried.drop_front(count);
    if (isCarriedPacked(target))
      ordered = words.unpack(ordered, elementInRegisters(target), std::ssize(order));
    Values registers(order.size());
    for (auto [index, element] : llvm::zip_equal(order, ordered))
      registers[index] = element;
    values[target] = registers;
  }
}

void ThreadEmitter::emit(scf::ForOp op) {
  auto own = [&](ValueRange all) { return emitted(all, op.getResults()); };
  auto body = [&](OpBuilder &, Location, Value position, ValueRange carried) {
    values[op.getInductionVar()] = {position};
    receive(own(op.getRegionIterArgs()), carried);
    emitBlock(*op.getBody());
    // Moving a prefetched tile to its place for the next trip waits for its load.
    if (llvm::any_of(op.getYieldedValues(),
                     [](Value next) { return next.getDefiningOp<LoadOp>(); }))
      machine.keepOrder();
    scf::YieldOp::create(b, carry(own(op.getYieldedValues())));
  };
  Expr first = scalar(op.getLowerBound()), step = scalar(op.getStep());
  if (op->hasAttr(plan::teams) && !producerSlice) {
    Expr ahead = group().toUnsigned(bitsOf(step.type())) * step;
    if (mayNearLargestInteger(op))
      ahead = ahead.atMostUnsigned(scalar(op.getUpperBound()).atLeast(first) - first);
    first = first + ahead;
    step = step * kernel.teams();
  }
  auto loop = scf::ForOp::create(b, first, scalar(op.getUpperBound()), step,
                                 carry(own(op.getInitArgs())), body, op.getUnsignedCmp());
  receive(own(op.getResults()), loop.getResults());
}

void ThreadEmitter::emit(scf::IfOp op) {
  auto own = [&](ValueRange all) { return emitted(all, op.getResults()); };
  auto branch = scf::IfOp::create(b, carriedTypes(own(op.getResults())), scalar(op.getCondition()),
                                  true, !op.getElseRegion().empty());
  for (auto [source, target] : llvm::zip_equal(op->getRegions(), branch->getRegions())) {
    if (source.empty())
      continue;
    b.setInsertionPointToStart(&target.front());
    emitBlock(source.front());
    scf::YieldOp::create(b, carry(own(source.front().getTerminator()->getOperands())));
  }
  b.setInsertionPointAfter(branch);
  receive(own(op.getResults()), branch.getResults());
}

void ThreadEmitter::emit(scf::WhileOp op) {
  auto before = [&](OpBuilder &, Location, ValueRange carried) {
    receive(op.getBeforeArguments(), carried);
    emitBlock(*op.getBeforeBody());
    scf::ConditionOp::create(b, scalar(op.getConditionOp().getCondition()),
                             carry(op.getConditionOp().getArgs()));
  };
  auto after = [&](OpBuilder &, Location, ValueRange carried) {
    receive(op.getAfterArguments(), carried);
    emitBlock(*op.getAfterBody());
    scf::YieldOp::create(b, carry(op.getYieldOp().getOperands()));
  };
  auto loop =
      scf::WhileOp::create(b, carriedTypes(op.getResults()), carry(op.getInits()), before, after);
  receive(op.getResults(), loop.getResults());
}

void ThreadEmitter::when(Value condition, function_ref<void()> body) {
  OpBuilder::InsertionGuard guard(b);
  if (condition)
    b.setInsertionPointToStart(scf::IfOp::create(b, condition, false).thenBlock());
  body();
}

void ThreadEmitter::forRange(Expr begin, Expr::Operand end, int64_t step,
                             function_ref<void(Expr)> body) {
  auto loop = scf::ForOp::create(b, begin, begin.like(end), begin.like(step));
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  body({b, loop.getInductionVar()});
}
