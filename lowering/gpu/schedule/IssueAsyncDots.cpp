//===- IssueAsyncDots.cpp - Start dots early and await them late ----------===//
//
// Each dot marked `plan.async` becomes `lower.async_dot`. An operand that is in
// shared memory is read from there; a computed right operand is written there,
// and a computed left one stays in registers unless it is too large.
//
// The result is awaited at its first use. A loop that only accumulates keeps
// one trip's dots in flight while it issues the next trip's, and refills its
// ring after that, when the older dots have finished with their slot.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;
using lower::AsyncDotOp;

namespace {

/// An operand in shared memory.
struct Shared {
  Value buffer = {};
  Value slot = {};
  bool isTransposed = false;
};

/// `tile` without the transposes that made it, and whether their number is odd.
std::pair<Value, bool> untransposed(Value tile) {
  bool isTransposed = false;
  while (auto permute = tile.getDefiningOp<PermuteOp>()) {
    isTransposed ^= permute.getOrder()[0] == 1;
    tile = permute.getSource();
  }
  return {tile, isTransposed};
}

/// The slot that already holds `operand` in a form that the MMA unit reads, if there is one.
Shared findShared(Value operand, int depthAxis) {
  auto [source, isTransposed] = untransposed(operand);
  auto read = source.getDefiningOp<lower::ReadOp>();
  if (!read || !read.getOrigin().empty() || read.getFlat())
    return {};
  if (auto isOperand = read.getBuffer().getDefiningOp()->getAttrOfType<BoolAttr>(plan::baton))
    return isOperand.getValue() ? Shared{read.getBuffer()} : Shared();
  lower::BufferType type = read.getBuffer().getType();
  bool isDepthMajor = (type.getInner() == depthAxis) != isTransposed;
  if (type.getTile() != source.getType() || type.getSwizzle() == 0 ||
      (!isDepthMajor && bitsOf(source.getType()) != 16))
    return {};
  return {read.getBuffer(), read.getSlot(), isTransposed};
}

class Issuer {
public:
  explicit Issuer(Kernel &kernel) : kernel(kernel) {}

  void issue(DotOp dot) {
    Shared rhs = findShared(dot.getRhs(), 0), lhs = findShared(dot.getLhs(), 1);
    if (!rhs.buffer)
      rhs = share(dot.getRhs());
    if (!lhs.buffer && 2 * lhsRegisters(dot) > kernel.registerBudget())
      lhs = share(dot.getLhs());
    TileBuilder b(dot);
    dot.replaceAllUsesWith(AsyncDotOp::create(b, dot.getType(),
                                              lhs.buffer ? lhs.buffer : dot.getLhs(), lhs.slot,
                                              rhs.buffer, rhs.slot, dot.getAccumulator(),
                                              lhs.isTransposed, rhs.isTransposed)
                               .getResult());
    dot.erase();
  }

private:
  /// Groups of warps that share rows each hold a copy of them.
  int64_t lhsRegisters(DotOp dot) const {
    RankedTensorType type = tileType(dot.getLhs());
    int64_t covered = kernel.target.mma.rows << kernel.warpBits();
    return kernel.registersFor(type) * std::max<int64_t>(1, covered / type.getDimSize(0));
  }

  /// Writes the operand where it is defined, which may be outside the dot's loop.
  Shared share(Value operand) {
    Shared &shared = written[operand];
    if (!shared.buffer) {
      TileBuilder b(kernel.function);
      b.setLoc(operand.getLoc());
      b.setInsertionPointAfterValue(operand);
      shared.buffer = b.share(operand);
    }
    return shared;
  }

  Kernel &kernel;
  DenseMap<Value, Shared> written;
};

/// The dot of the same block that takes the result of `dot` as its accumulator and only use.
AsyncDotOp successor(Value value) {
  auto next = value.hasOneUse() ? dyn_cast<AsyncDotOp>(*value.user_begin()) : AsyncDotOp();
  bool continues =
      next && next.getAccumulator() == value && next->getBlock() == value.getParentBlock();
  return continues ? next : AsyncDotOp();
}

/// The dots that accumulate into `last` without a wait, `last` included.
SmallVector<AsyncDotOp> chainOf(AsyncDotOp last) {
  SmallVector<AsyncDotOp> chain = {last};
  while (auto earlier = chain.back().getAccumulator().getDefiningOp<AsyncDotOp>())
    chain.push_back(earlier);
  return chain;
}

SmallVector<Value> buffersOf(ArrayRef<AsyncDotOp> dots) {
  llvm::SetVector<Value> buffers;
  for (AsyncDotOp dot : dots) {
    if (!isTile(dot.getLhs()))
      buffers.insert(dot.getLhs());
    buffers.insert(dot.getRhs());
  }
  return SmallVector<Value>(buffers.getArrayRef());
}

void await(TileBuilder &b, Value value, ValueRange buffers, int64_t pending) {
  auto wait = lower::AwaitOp::create(b, value.getType(), value, buffers, pending);
  value.replaceAllUsesExcept(wait.getResult(0), wait);
}

/// Leaves the dots of `loop` in flight across its back edge, if that is safe.
bool keepInFlight(const Kernel &kernel, scf::ForOp loop) {
  SmallVector<AsyncDotOp> dots = collect<AsyncDotOp>(loop);
  auto acquires = llvm::to_vector(loop.getOps<lower::AcquireOp>());
  if (dots.empty() || acquires.size() != 1)
    return false;
  auto ring = acquires.front().getRing().getDefiningOp<lower::RingOp>();
  auto carried = dyn_cast<BlockArgument>(dots.front().getAccumulator());
  if (ring.getDepth() < 3 || !carried || carried.getOwner() != loop.getBody())
    return false;
  Value value = carried;
  for (AsyncDotOp dot : dots) {
    if (successor(value) != dot || isTile(dot.getLhs()))
      return false;
    value = dot;
  }
  SmallVector<Value> buffers = buffersOf(dots);
  if (!value.hasOneUse() || loop.getTiedLoopYieldedValue(carried)->get() != value ||
      !llvm::all_of(buffers, [&](Value buffer) { return loop.isDefinedOutsideOfLoop(buffer); }))
    return false;

  TileBuilder b(loop.getBody()->getTerminator());
  b.setLoc(dots.back().getLoc());
  lower::AwaitOp::create(b, TypeRange(), ValueRange(), buffers, dots.size());
  auto releaseIfStarted = [&](Value position) {
    lower::ReleaseOp::create(
        b, ring,
        arith::CmpIOp::create(b, arith::CmpIPredicate::sgt, position, loop.getLowerBound()));
  };
  if (kernel.isProduced(ring)) {
    releaseIfStarted(loop.getInductionVar());
  } else {
    for (Operation &op : llvm::make_early_inc_range(*loop.getBody()))
      if (isa<lower::AcquireOp, lower::CopyInOp, lower::CommitOp>(op) &&
          op.isBeforeInBlock(dots.back()))
        op.moveBefore(loop.getBody()->getTerminator());
    for (lower::WaitOp wait : loop.getOps<lower::WaitOp>())
      wait.setPending(ring.getDepth() - 2);
  }
  b.setInsertionPointAfter(loop);
  await(b, loop.getTiedLoopResult(carried), buffers, 0);
  if (kernel.isProduced(ring))
    releaseIfStarted(loop.getUpperBound());
  return true;
}

/// Control flow may copy registers and a team reads them before its turn, neither of which may
/// happen to an accumulator in flight.
bool mayTouchAnyRegister(Operation *op) {
  return op->getNumRegions() > 0 || isa<lower::TakeTurnOp>(op);
}

void awaitAtFirstUse(AsyncDotOp dot) {
  Block *block = dot->getBlock();
  Operation *user = firstUser(dot, block);
  int64_t pending = 0;

  for (Operation *op = dot->getNextNode(); op != user; op = op->getNextNode()) {
    if (mayTouchAnyRegister(op) || op == block->getTerminator()) {
      user = op;
      break;
    }
    pending += isa<AsyncDotOp>(op) ? 1 : 0;
  }
  TileBuilder b(user);
  b.setLoc(dot.getLoc());
  await(b, dot, buffersOf(chainOf(dot)), pending);
}

/// Whether the next dot of a chain follows with no control flow in between.
bool chainsDirectly(AsyncDotOp dot) {
  AsyncDotOp next = successor(dot);
  for (Operation *op = dot; next && op != next; op = op->getNextNode())
    if (mayTouchAnyRegister(op))
      return false;
  return next != nullptr;
}

} // namespace

LogicalResult tile::issueAsyncDots(Kernel &kernel) {
  Issuer issuer(kernel);
  for (DotOp dot : collect<DotOp>(kernel.function))
    if (dot->hasAttr(plan::async))
      issuer.issue(dot);
  eraseDeadOps(kernel.function);

  DenseSet<Operation *> inFlight;
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function))
    if (keepInFlight(kernel, loop)) {
      inFlight.insert(loop);
      kernel.explain(loop, "loop: its dots stay in flight from one trip to the next");
    }
  for (AsyncDotOp dot : collect<AsyncDotOp>(kernel.function))
    if (!inFlight.contains(dot->getParentOp()) && !chainsDirectly(dot))
      awaitAtFirstUse(dot);
  return success();
}
