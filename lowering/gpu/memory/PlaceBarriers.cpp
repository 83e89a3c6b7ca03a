//===- PlaceBarriers.cpp - Order the threads' accesses to memory ----------===//
//
// Walks the kernel with the set of accesses made since the last barrier, and
// puts a barrier before an op that conflicts with one of them. The places are
// ranges of shared and tensor memory, and the tensors that the kernel writes,
// because a trip sees its own stores.
//
// Asynchronous work is checked where it starts and recorded where it is known
// to have ended, so only a barrier after its wait clears it. A ring's buffer is
// one place, which is what puts a barrier before each refill.
//
// Expects:  memory is allocated.
// Ensures:  also a fence after each write to memory that the bulk engine or the
//           asynchronous MMA unit may touch later, and after reads of memory that
//           the engine may fill: a copy does overtake a read that is still queued.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/GroupPart.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TensorMemory.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

namespace {

struct Access {
  Value place; ///< A buffer or a view.
  bool isWrite;
  bool isOrderedInGroup = false; ///< A barrier within each group of warps has followed it.

  bool operator==(const Access &) const = default;
};

using Accesses = SmallVector<Access>;

bool overlap(Value lhs, Value rhs) {
  auto first = lhs.getDefiningOp<lower::AllocOp>(), second = rhs.getDefiningOp<lower::AllocOp>();
  if (!first || !second)
    return lhs == rhs;
  auto endOf = [](lower::AllocOp op) { return integerAttribute(op, "offset") + sizeOfBuffer(op); };
  return first.getTensor() == second.getTensor() &&
         integerAttribute(first, "offset") < endOf(second) &&
         integerAttribute(second, "offset") < endOf(first);
}

/// Which threads a barrier has to hold together.
enum class Scope : uint8_t { None, Group, Block };

Scope conflict(const Accesses &earlier, const Accesses &later) {
  Scope scope = Scope::None;
  for (Access first : earlier)
    for (Access second : later) {
      if (!(first.isWrite || second.isWrite) || !overlap(first.place, second.place))
        continue;
      if (first.place != second.place || !partedAxis(first.place))
        return Scope::Block;
      if (!first.isOrderedInGroup)
        scope = Scope::Group;
    }
  return scope;
}

void passBarrier(Scope scope, Accesses &pending) {
  if (scope == Scope::Block)
    pending.clear();
  for (Access &access : pending)
    access.isOrderedInGroup = true;
}

void merge(Accesses &into, const Accesses &more) {
  for (Access access : more)
    if (!llvm::is_contained(into, access))
      into.push_back(access);
}

Accesses accessesTo(ValueRange places, bool isWrite) {
  Accesses accesses;
  for (Value place : places)
    if (isa<lower::BufferType>(place.getType()))
      accesses.push_back({place, isWrite});
  return accesses;
}

lower::RingOp ringOf(Value ring) { return ring.getDefiningOp<lower::RingOp>(); }

/// The accesses that `op` makes and finishes by itself.
Accesses immediateAccesses(Operation *op) {
  if (isa<LoadOp, StoreOp, AtomicOp>(op)) {
    Value view = cast<AccessOp>(op).getView();
    return isWritten(view) ? Accesses{{view, !isa<LoadOp>(op)}} : Accesses();
  }
  if (isa<lower::ReadOp, lower::WriteOp, lower::TensorLoadOp, lower::TensorStoreOp>(op))
    return accessesTo(op->getOperands(), isa<lower::WriteOp, lower::TensorStoreOp>(op));
  return {};
}

Accesses startedBy(Operation *op) {
  // A producer warp waits for releases instead.
  bool hasProducer = op->getParentOfType<func::FuncOp>()->hasAttr(plan::producer);
  if (auto acquire = dyn_cast<lower::AcquireOp>(op);
      acquire && !(hasProducer && ringOf(acquire.getRing()).getBulk()))
    return accessesTo(ringOf(acquire.getRing()).getBuffers(), true);
  if (isa<lower::AsyncDotOp, lower::TensorDotOp, lower::CopyOutOp>(op))
    return accessesTo(op->getOperands(), false);
  if (isa<lower::CopyScalesOp>(op))
    return accessesTo(op->getOperands(), true);
  return immediateAccesses(op);
}

Accesses finishedBy(Operation *op) {
  // Every thread sees a unit's signal, but waits only for its own share of the threads' copies.
  if (auto wait = dyn_cast<lower::WaitOp>(op)) {
    lower::RingOp ring = ringOf(wait.getRing());
    return accessesTo(ring.getBuffers(), !ring.getBulk() && !holdsAccumulators(ring));
  }
  if (isa<lower::AwaitOp, lower::DrainOp>(op))
    return accessesTo(op->getOperands(), false);
  return immediateAccesses(op);
}

class Hazards {
public:
  /// Without `inserts`, conflicts are only noted.
  explicit Hazards(bool inserts) : inserts(inserts) {}

  Scope widestConflict = Scope::None;

  void visit(Block &block, Accesses &pending) {
    for (Operation &op : block) {
      if (auto barrier = dyn_cast<lower::BarrierOp>(op)) {
        passBarrier(barrier.getGroup() ? Scope::Group : Scope::Block, pending);
      } else if (isa<lower::TakeTurnOp>(op)) {
        // Only teams have turns yet, and all of a team's threads wait for one together.
        pending.clear();
      } else if (isa<LoopLikeOpInterface>(op)) {
        visitLoop(&op, pending);
      } else if (isa<scf::IfOp>(op)) {
        Accesses otherwise = pending;
        visit(op.getRegion(0).front(), pending);
        if (!op.getRegion(1).empty())
          visit(op.getRegion(1).front(), otherwise);
        merge(pending, otherwise);
      } else if (!op.hasAttr(plan::issuer)) {
        if (Scope scope = conflict(pending, startedBy(&op)); scope != Scope::None)
          resolve(&op, scope, pending);
        merge(pending, finishedBy(&op));
      }
    }
  }

private:
  void resolve(Operation *op, Scope scope, Accesses &pending) {
    widestConflict = std::max(widestConflict, scope);
    passBarrier(scope, pending);
    if (inserts) {
      OpBuilder builder(op);
      lower::BarrierOp::create(builder, op->getLoc(), scope == Scope::Group);
    }
  }

  /// Returns what is pending wherever the loop may end.
  Accesses visitTrip(Operation *loop, Accesses &pending) {
    Accesses atExits;
    for (Region &region : loop->getRegions()) {
      visit(region.front(), pending);
      merge(atExits, pending);
    }
    return atExits;
  }

  void visitLoop(Operation *loop, Accesses &pending) {
    // First the barriers that the loop needs for itself. What came before it needs at most one
    // more, and that belongs outside.
    if (inserts && ordered.insert(loop).second) {
      Accesses own;
      visitTrip(loop, own);
      visitTrip(loop, own);
    }
    Hazards probe(false);
    Accesses entering = pending;
    Accesses atExits = probe.visitTrip(loop, entering);
    if (probe.widestConflict != Scope::None) {
      resolve(loop, probe.widestConflict, pending);
      entering = pending;
      atExits = probe.visitTrip(loop, entering);
    }
    merge(pending, atExits);
  }

  bool inserts;
  /// The loops that have their own barriers. To place those again would double the time with each
  /// level of nesting.
  DenseSet<Operation *> ordered;
};

/// Whether a later read of the same buffer comes before anything can be copied into it.
bool isReadAgainFirst(lower::ReadOp read) {
  for (Operation *op = read->getNextNode(); op; op = op->getNextNode()) {
    if (auto later = dyn_cast<lower::ReadOp>(op); later && later.getBuffer() == read.getBuffer())
      return true;
    if (!collect<lower::AcquireOp>(op).empty())
      return false;
  }
  return false;
}

/// Whether `second` may run after `first`. A producer keeps no order with the other warps.
bool mayFollow(const Kernel &kernel, Operation *first, Operation *second) {
  for (Operation *op = first; op != kernel.function; op = op->getParentOp()) {
    Operation *other = op->getBlock()->findAncestorOpInBlock(*second);
    if (other && (op->isBeforeInBlock(other) || op->getParentOfType<LoopLikeOpInterface>() ||
                  (op == other && isa<LoopLikeOpInterface>(op))))
      return true;
  }
  return kernel.hasProducer();
}

void placeFences(const Kernel &kernel) {
  func::FuncOp function = kernel.function;
  using Uses = SmallVector<std::pair<Value, Operation *>>;
  Uses asynchronous, filled;
  function.walk([&](Operation *op) {
    auto acquire = dyn_cast<lower::AcquireOp>(op);
    auto copyOut = dyn_cast<lower::CopyOutOp>(op);
    if (acquire && ringOf(acquire.getRing()).getBulk())
      for (Value buffer : ringOf(acquire.getRing()).getBuffers())
        asynchronous.push_back(filled.emplace_back(buffer, op));
    if (isa<lower::AsyncDotOp, lower::TensorDotOp>(op) || (copyOut && copyOut.getBulk()))
      for (Access access : accessesTo(op->getOperands(), false))
        asynchronous.emplace_back(access.place, op);
  });
  auto meets = [&](Operation *op, Value place, const Uses &uses) {
    return !isInTensorMemory(place) && llvm::any_of(uses, [&](const auto &use) {
      return overlap(place, use.first) && mayFollow(kernel, op, use.second);
    });
  };
  auto needsFence = [&](Operation *op) {
    if (auto read = dyn_cast<lower::ReadOp>(op))
      return !isReadAgainFirst(read) && meets(op, read.getBuffer(), filled);
    return llvm::any_of(finishedBy(op), [&](Access access) {
      return access.isWrite && meets(op, access.place, asynchronous);
    });
  };
  for (Operation *op : collect<Operation *>(function)) {
    if (!needsFence(op))
      continue;
    // One fence serves all the accesses before the next barrier or release.
    Operation *next = op->getNextNode();
    while (!isa<lower::BarrierOp, lower::FenceOp, lower::ReleaseOp, lower::TakeTurnOp,
                lower::PassTurnOp>(next) &&
           next->getNumRegions() == 0 && !next->hasTrait<OpTrait::IsTerminator>())
      next = next->getNextNode();
    if (!isa<lower::FenceOp>(next)) {
      OpBuilder builder(next);
      lower::FenceOp::create(builder, op->getLoc());
    }
  }
}

} // namespace

LogicalResult tile::placeBarriers(Kernel &kernel) {
  Accesses pending;
  Hazards(true).visit(kernel.function.front(), pending);
  placeFences(kernel);
  return success();
}
