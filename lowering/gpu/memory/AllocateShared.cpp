//===- AllocateShared.cpp - Place buffers in shared memory ----------------===//
//
// First fit, largest first, over live ranges. A range reaches to the last op
// that names the buffer or its ring, which for asynchronous work is the wait,
// and over the whole of any loop that it enters.
//
// Ensures:  buffers and bulk rings have offsets, and the kernel has
//           `plan.shared_bytes`.
// Leaves:   whether that fits the target, so that the plan can retreat.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Stages.h"

#include "mlir/Interfaces/LoopLikeInterface.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t signalBytes = 8;

struct Allocation {
  lower::AllocOp op;
  int64_t first, last;
  int64_t bytes, alignment;
  int64_t offset = 0;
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

} // namespace

LogicalResult tile::allocateShared(Kernel &kernel) {
  LiveRanges ranges(kernel.function);
  SmallVector<Allocation> allocations;
  kernel.function.walk([&](lower::AllocOp op) {
    SharedLayout layout(op.getType());
    allocations.push_back({op, ranges.position(op), ranges.lastUse(op, op),
                           layout.slotBytes * op.getType().getSlots(), layout.alignment()});
  });
  llvm::stable_sort(allocations, [](auto &lhs, auto &rhs) { return lhs.bytes > rhs.bytes; });

  int64_t end = 0;
  SmallVector<const Allocation *> byOffset;
  for (Allocation &next : allocations) {
    for (const Allocation *other : byOffset)
      if (other->first <= next.last && next.first <= other->last &&
          other->offset < next.offset + next.bytes)
        next.offset = std::max(next.offset, alignUp(other->offset + other->bytes, next.alignment));
    byOffset.insert(
        llvm::partition_point(byOffset,
                              [&](const Allocation *other) { return other->offset < next.offset; }),
        &next);
    next.op.setOffset(next.offset);
    end = std::max(end, next.offset + next.bytes);
  }
  // Signals keep their phase for the whole kernel, so nothing shares their place.
  kernel.function.walk([&](lower::RingOp ring) {
    if (!ring.getBulk())
      return;
    ring.setOffset(end);
    end += signalBytes * ring.getDepth();
  });
  setIntegerAttribute(kernel.function, plan::sharedBytes, end);
  return success();
}
