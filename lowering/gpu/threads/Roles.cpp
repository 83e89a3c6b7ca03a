//===- Roles.cpp - The producer warp, the consumers and their leader ------===//
//
// With a producer the body is emitted twice. One thread of the extra warp runs
// the slice that fills the rings, and the block's own warps run all the rest.
// An issuer of MMA is the warp after the producer, and has a third slice.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/GroupPart.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/schedule/ProducerSlice.h"
#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

/// Barriers by number. There are at most four groups.
static constexpr int64_t consumersBarrier = 1, firstGroupBarrier = 2, firstTurnBarrier = 6,
                         firstLastTurnBarrier = 10;

bool ThreadEmitter::isProducersWork(Operation *op) const {
  if (isa<lower::WarmOp>(op))
    return kernel.hasProducer();
  if (!isa<lower::AcquireOp, lower::CopyInOp, lower::CommitOp>(op))
    return false;
  Value ring = isa<lower::CopyInOp>(op) ? cast<lower::CopyInOp>(op).getRing() : op->getOperand(0);
  return kernel.isProduced(ring.getDefiningOp<lower::RingOp>());
}

bool ThreadEmitter::isEmitted(Operation *op) const {
  if (isa<lower::JoinOp>(op))
    return true;
  return producerSlice ? producerSlice->contains(op)
                       : !isProducersWork(op) && !op->hasAttr(plan::issuer);
}

Values ThreadEmitter::emitted(ValueRange values, ValueRange results) const {
  Values kept;
  for (auto [value, result] : llvm::zip_equal(values, results))
    if (!producerSlice || producerSlice->contains(result))
      kept.push_back(value);
  return kept;
}

static ProducerSlice repeatableSlice(func::FuncOp function, ArrayRef<Operation *> work) {
  ProducerSlice slice(work);
  function.walk([&](Operation *op) {
    if (slice.contains(op))
      makeRepeatable(op);
  });
  return slice;
}

void ThreadEmitter::emitRoles() {
  Block &body = kernel.function.front();
  if (!kernel.hasProducer())
    return emitBlock(body);

  SmallVector<Operation *> work = collect<Operation *>(kernel.function);
  llvm::erase_if(work,
                 [&](Operation *op) { return !isProducersWork(op) && !isa<lower::JoinOp>(op); });
  ProducerSlice slice = repeatableSlice(kernel.function, work);
  ProducerShare share = kernel.producerShare();
  auto roles = scf::IfOp::create(b, Expr(b, warpStart) >= kernel.consumerThreads(), true);
  OpBuilder::InsertionGuard guard(b);

  b.setInsertionPointToStart(roles.thenBlock());
  if (share.launchRegisters)
    machine.roles->setRegisters(share.producerRegisters, false);
  producerSlice = &slice;
  asLeaderOf(kernel.consumerThreads(), {}, [&] {
    emitBlock(body);
    awaitLastReleases();
  });
  if (kernel.function->hasAttr(plan::issuer)) {
    work = collect<Operation *>(kernel.function);
    llvm::erase_if(
        work, [](Operation *op) { return !op->hasAttr(plan::issuer) && !isa<lower::JoinOp>(op); });
    slice = repeatableSlice(kernel.function, work);
    when(Expr(b, warpStart).equals(kernel.threads() + (1 << kernel.target.laneBits)),
         [&] { emitBlock(body); });
  }
  producerSlice = nullptr;

  b.setInsertionPointToStart(roles.elseBlock());
  if (share.launchRegisters)
    machine.roles->setRegisters(share.consumerRegisters, true);
  if (!collect<lower::TakeTurnOp>(kernel.function).empty())
    when(group().equals(kernel.groups() - 1), [&] {
      passTurn(false);
      if (kernel.teams() > 1)
        passTurn(true);
    });
  emitBlock(body);
}

void ThreadEmitter::asLeaderOf(int64_t firstThread, Value condition, function_ref<void()> body) {
  when(both(Expr(b, warpStart).equals(firstThread), condition),
       [&] { when(machine.roles->electLane(), body); });
}

void ThreadEmitter::asLeader(Value condition, function_ref<void()> body) {
  if (producerSlice)
    return when(condition, body);
  asLeaderOf(0, condition, body);
}

void ThreadEmitter::barrier() {
  if (kernel.teams() > 1)
    return machine.roles->barrierAmong(group() + firstGroupBarrier, kernel.threads());
  if (kernel.hasProducer())
    return machine.roles->barrierAmong(i32(consumersBarrier), kernel.threads());
  machine.barrier();
}

Expr ThreadEmitter::group() { return Expr(b, warpStart) >> llvm::Log2_64(kernel.groupThreads()); }

void ThreadEmitter::asLeaderFor(Value buffer, function_ref<void()> body) {
  if (!partedAxis(buffer))
    return asLeader({}, body);
  when((Expr(b, warpStart) & (kernel.groupThreads() - 1)).equals(0),
       [&] { when(machine.roles->electLane(), body); });
}

void ThreadEmitter::emit(lower::BarrierOp op) {
  if (!op.getGroup())
    return barrier();
  machine.roles->barrierAmong(group() + firstGroupBarrier, kernel.groupThreads());
}

/// Zero, in a form that the assembler can compute only after every tile that is made before `op`
/// and used after it. Left alone, it moves that work down to its use, and so into the turn.
Expr ThreadEmitter::zeroAfterEarlierWork(Operation *op) {
  auto isLater = [&](Operation *user) {
    return op->isBeforeInBlock(op->getBlock()->findAncestorOpInBlock(*user));
  };
  SetVector<Value> held;
  for (Operation &earlier : llvm::make_range(op->getBlock()->begin(), op->getIterator()))
    for (Value result : earlier.getResults())
      if (isTile(result) && bitsOf(result.getType()) <= 32 &&
          llvm::any_of(result.getUsers(), isLater))
        held.insert_range(carry(result));
  Expr all = i32(0);
  for (Value word : held)
    all = all | Expr(b, word).bitcast(b.getIntegerType(bitsOf(word.getType()))).toUnsigned(32);
  return all & hiddenZero;
}

/// Teams pass tiles on with their turn. `compute-sanitizer` takes that for a race if it rests on a
/// ring of numbered barriers, or on one lane that arrives for its warp. So every thread arrives on
/// a signal.
static bool passesTiles(const Kernel &kernel, bool isLast) { return kernel.teams() > 1 && !isLast; }

Value ThreadEmitter::turnSignalOf(Expr team) {
  return advance(sharedMemory(integerAttribute(kernel.function, plan::turnSignals)), team * 8);
}

void ThreadEmitter::emit(lower::TakeTurnOp op) {
  bool isLast = op->hasAttr(plan::lastTurn);
  if (!passesTiles(kernel, isLast))
    return machine.roles->barrierAmong(group() + (isLast ? firstLastTurnBarrier : firstTurnBarrier),
                                       2 * kernel.groupThreads());
  Expr parity(b, LLVM::LoadOp::create(b, b.getI32Type(), turnParity));
  LLVM::StoreOp::create(b, parity ^ 1, turnParity);
  barrier();
  if (isa<scf::ForOp>(op->getParentOp()))
    parity = parity + zeroAfterEarlierWork(op);
  machine.bulk->waitSignal(turnSignalOf(group()), parity, false);
}

void ThreadEmitter::passTurn(bool isLast) {
  Expr next = (group() + 1).unless(group().equals(kernel.groups() - 1), 0);
  if (passesTiles(kernel, isLast))
    return machine.roles->arriveForThread(turnSignalOf(next));
  machine.roles->arriveAmong(next + (isLast ? firstLastTurnBarrier : firstTurnBarrier),
                             2 * kernel.groupThreads());
}
