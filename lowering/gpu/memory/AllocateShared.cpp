//===- AllocateShared.cpp - Place buffers in shared and tensor memory -----===//
//
// First fit, largest first, over live ranges. A range reaches to the last op
// that names the buffer or its ring, which for asynchronous work is the wait,
// and over the whole of any loop that it enters. Reusing memory costs a barrier,
// so buffers are kept apart where no fewer blocks fit on a processor that way.
//
// Ensures:  buffers and bulk rings have offsets, and the kernel has
//           `plan.shared_bytes`, and `plan.tensor_columns` if it needs any.
// Leaves:   whether that fits the target, so that the plan can retreat.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TensorMemory.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t signalBytes = 8;
constexpr int64_t roomForSignals = 128;
constexpr int64_t smallBytes = 512;
constexpr int64_t enoughBlocks = 4;
constexpr int64_t fewestColumns = 32;

struct Allocation {
  lower::AllocOp op;
  int64_t first, last;
  int64_t size, alignment; ///< In bytes, or in columns of tensor memory.
  int64_t offset = 0;

  void liveThroughout() {
    first = 0;
    last = std::numeric_limits<int64_t>::max();
  }
};

class LiveRanges {
public:
  explicit LiveRanges(Operation *root) {
    int64_t next = 0;
    root->walk([&](Operation *op) { positions[op] = next++; });
  }

  int64_t position(Operation *op) const { return positions.lookup(op); }

  int64_t lastUse(Value value, Operation *definition) const {
    int64_t last = position(definition);
    for (Operation *user : value.getUsers()) {
      if (auto ring = dyn_cast<lower::RingOp>(user))
        last = std::max(last, lastUse(ring, definition));
      // An op is numbered after everything inside it.
      for (Operation *op = user; !op->isAncestor(definition); op = op->getParentOp())
        if (op == user || isa<LoopLikeOpInterface>(op))
          last = std::max(last, position(op));
    }
    return last;
  }

private:
  DenseMap<Operation *, int64_t> positions;
};

int64_t alignUp(int64_t offset, int64_t alignment) { return (offset + alignment - 1) & -alignment; }

/// Returns the size used.
int64_t firstFit(MutableArrayRef<Allocation> allocations) {
  int64_t end = 0;
  SmallVector<const Allocation *> byOffset;
  for (Allocation &next : allocations) {
    for (const Allocation *other : byOffset)
      if (other->first <= next.last && next.first <= other->last &&
          other->offset < next.offset + next.size)
        next.offset = std::max(next.offset, alignUp(other->offset + other->size, next.alignment));
    auto isBelow = [&](const Allocation *other) { return other->offset < next.offset; };
    byOffset.insert(llvm::partition_point(byOffset, isBelow), &next);
    end = std::max(end, next.offset + next.size);
  }
  return end;
}

/// The same allocations, where the buffers of one loop, and small ones anywhere, share nothing.
SmallVector<Allocation> keptApart(SmallVector<Allocation> allocations, const LiveRanges &ranges) {
  for (Allocation &allocation : allocations) {
    if (auto loop = allocation.op->getParentOfType<LoopLikeOpInterface>())
      allocation.last = std::max(allocation.last, ranges.position(loop));
    if (allocation.size <= smallBytes)
      allocation.liveThroughout();
  }
  return allocations;
}

/// Returns the columns that the block has to take.
int64_t placeInTensorMemory(Kernel &kernel, MutableArrayRef<Allocation> allocations) {
  int64_t columns =
      std::max(fewestColumns, static_cast<int64_t>(llvm::PowerOf2Ceil(firstFit(allocations))));
  for (Allocation &allocation : allocations)
    allocation.op.setOffset(allocation.offset);
  kernel.explain(
      kernel.function,
      "it takes " + Twine(columns) + " columns of tensor memory" +
          (columns > tensorBudget(kernel) ? ", so fewer blocks run at once than it asks for" : ""));
  return columns;
}

} // namespace

LogicalResult tile::allocateShared(Kernel &kernel) {
  LiveRanges ranges(kernel.function);
  SmallVector<Allocation> tight, inColumns;
  kernel.function.walk([&](lower::AllocOp op) {
    if (op->hasAttr(plan::overlay))
      return;
    Allocation allocation{
        op, ranges.position(op), ranges.lastUse(op, op), sizeOfBuffer(op) * kernel.copiesOf(op),
        op.getTensor() ? TensorLayout::alignment : SharedLayout(op.getType()).alignment()};
    // A producer, an issuer or another team may be anywhere ahead.
    if (op->hasAttr(plan::issuer) || kernel.teams() > 1)
      allocation.liveThroughout();
    for (Operation *user : op->getUsers())
      if (auto ring = dyn_cast<lower::RingOp>(user); ring && kernel.isProduced(ring))
        allocation.liveThroughout();
    (op.getTensor() ? inColumns : tight).push_back(allocation);
  });
  for (SmallVector<Allocation> *allocations : {&tight, &inColumns})
    llvm::stable_sort(*allocations, [](auto &lhs, auto &rhs) { return lhs.size > rhs.size; });
  SmallVector<Allocation> apart = keptApart(tight, ranges);
  int64_t tightEnd = firstFit(tight), apartEnd = firstFit(apart);

  auto blocksFor = [&](int64_t bytes) {
    const Target &target = kernel.target;
    int64_t fitting = target.sharedPerProcessor / (bytes + roomForSignals + target.sharedReserved);
    return std::min(fitting,
                    hint(kernel.function, "blocks") ? kernel.residentBlocks() : enoughBlocks);
  };
  bool isApart = blocksFor(apartEnd) > 0 && blocksFor(apartEnd) == blocksFor(tightEnd);
  for (Allocation &allocation : isApart ? apart : tight)
    allocation.op.setOffset(allocation.offset);
  int64_t end = isApart ? apartEnd : tightEnd;
  // Signals keep their phase for the whole kernel, so nothing shares their place.
  kernel.function.walk([&](lower::RingOp ring) {
    if (auto last = ring.getBuffers().back().getDefiningOp<lower::AllocOp>();
        last->hasAttr(plan::overlay))
      last.setOffset(ring.getBuffers().front().getDefiningOp<lower::AllocOp>().getOffset());
    if (!ring.getBulk() && !holdsAccumulators(ring))
      return;
    ring.setOffset(end);
    end += signalBytes * ring.getDepth() *
           (kernel.isProduced(ring) || ring->hasAttr(plan::issuer) ? 2 : 1);
  });
  if (kernel.teams() > 1) {
    setIntegerAttribute(kernel.function, plan::turnSignals, end);
    end += signalBytes * kernel.teams();
  }
  if (!inColumns.empty()) {
    setIntegerAttribute(kernel.function, plan::tensorColumns,
                        placeInTensorMemory(kernel, inColumns));
    setIntegerAttribute(kernel.function, plan::tensorAddress, end);
    end += signalBytes;
  }
  setIntegerAttribute(kernel.function, plan::sharedBytes, end);
  return success();
}
