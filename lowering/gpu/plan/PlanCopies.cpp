//===- PlanCopies.cpp - Decide how each access travels --------------------===//
//
// A load goes straight to registers, or is copied to shared memory by the bulk
// engine or by the threads. In a loop it may run ahead: copies through a ring
// of several slots, other loads by one trip. A store may leave through the bulk
// engine. Every second retreat takes a slot from the rings, and the last one
// gives up the copies.
//
// Ensures:  `plan.copy`, `plan.ahead` and `plan.depth` are set, and the copies
//           that run ahead in one loop use one engine.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/plan/ChooseProducer.h"
#include "lowering/gpu/plan/TensorDots.h"
#include "lowering/gpu/schedule/LoopSlice.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t defaultDepth = 3;
constexpr int64_t deepestRing = lastRetreat / 2;
/// Below this a copy's signalling costs more than it saves.
constexpr int64_t smallestCopyBytes = 1024;
constexpr int64_t mostWideStoreRegisters = 32;
constexpr int64_t mostPrefetchedRegisters = 48;
constexpr int64_t mostUnrolled = 8;
constexpr int64_t largestBoxSide = 256;
constexpr int64_t mostBulkAxes = 5;

/// Whether elements of the op's operands reach its result one by one.
bool passesElements(Operation *op) {
  return op->hasTrait<OpTrait::Elementwise>() ||
         isa<PermuteOp, ReshapeOp, SliceOp, MaskOp, lower::PadOp>(op);
}

bool feedsDot(Value tile) {
  llvm::SetVector<Value> reached;
  reached.insert(tile);
  for (size_t next = 0; next < reached.size(); ++next)
    for (OpOperand &use : reached[next].getUses()) {
      if (isa<DotOp, DotScaledOp>(use.getOwner()) && use.getOperandNumber() != 2)
        return true;
      if (passesElements(use.getOwner()))
        reached.insert(use.getOwner()->getResult(0));
    }
  return false;
}

bool comesFromDot(Value tile) {
  llvm::SetVector<Value> reached;
  reached.insert(tile);
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *op = reached[next].getDefiningOp();
    if (isa_and_present<DotOp, DotScaledOp>(op))
      return true;
    if (auto loop = dyn_cast_if_present<scf::ForOp>(op))
      reached.insert(loop.getYieldedValues()[cast<OpResult>(reached[next]).getResultNumber()]);
    else if (op && passesElements(op))
      reached.insert_range(op->getOperands());
  }
  return false;
}

int64_t bytesOf(AccessOp access) {
  RankedTensorType tile = accessedTile(access);
  return tile.getNumElements() * bitsOf(tile) / 8;
}

/// Whether the trip's other accesses to the same tensor must see this one, or it them.
bool isOrdered(AccessOp access) {
  return llvm::any_of(access.getView().getUsers(), [&](Operation *other) {
    return other != access && isa<AccessOp>(other) && (isa<StoreOp>(access) || !isa<LoadOp>(other));
  });
}

class CopyPlanner {
public:
  explicit CopyPlanner(Kernel &kernel)
      : kernel(kernel), retreats(integerAttribute(kernel.function, plan::retreats)) {}

  void planLoop(scf::ForOp loop) {
    SmallVector<LoadOp> ahead;
    for (LoadOp load : loop.getOps<LoadOp>()) {
      if (isWritten(load.getView()))
        kernel.explain(load, "load: does not run ahead, because the kernel writes this tensor");
      else if (!canRunAhead(loop, load))
        kernel.explain(
            load,
            "load: does not run ahead, because its address needs the last trip or a sum of floats");
      else
        ahead.push_back(load);
    }
    std::optional<int64_t> wanted = hint(loop, "stages");
    int64_t depth = std::clamp<int64_t>(wanted.value_or(defaultDepth), 1, deepestRing);
    int64_t slots = std::max<int64_t>(1, depth - retreats / 2);
    bool shunsCopies = hasNarrowCopies() && slots <= defaultDepth;
    bool isStaged = kernel.target.stagesInRegisters && (slots == 1 || shunsCopies) &&
                    llvm::any_of(*loop.getBody(), llvm::IsaPred<DotOp, DotScaledOp>);
    if (isStaged)
      kernel.explain(loop, "loop: the next trip's tiles are staged in registers");
    else if (!shunsCopies)
      planRing(loop, ahead, slots, depth);
    if ((depth > 1 || isStaged) && kernel.isFast())
      planPrefetches(ahead);
  }

  void planLoad(LoadOp load) {
    if (load->hasAttr(plan::copy))
      return;
    // Wider elements are converted before any MMA, so they pass through registers in any case.
    if (!load->hasAttr(plan::ahead) && bitsOf(load.getType()) <= 16 && feedsDot(load) &&
        !hasNarrowCopies() && copyObstacle(load).empty())
      return markCopy(load, explainedBulk(load), "when it is needed");
    if (isCopiedATripAhead(load))
      return markCopy(load, true, "while the last trip computes");
    if (!load->hasAttr(plan::ahead) && isWorthALoop(load))
      return markCopy(load, false, "an element at a time");
    explainDirect(load, "load");
  }

  void planStore(StoreOp store) {
    // MMA leaves each thread pairs of elements, which fill memory sectors from 32 bits up. Whole
    // lines are still a little better, where later trips of a loop hide the wait for them.
    auto loop = dyn_cast<scf::ForOp>(store->getParentOp());
    bool isHidden = loop && loop.getNumResults() == 0 && retreats == 0 &&
                    kernel.registersFor(accessedTile(store)) <= mostWideStoreRegisters;
    if (kernel.target.bulkCopies && bitsOf(store.getValue().getType()) <= (isHidden ? 32 : 16) &&
        comesFromDot(store.getValue()) && bytesOf(store) >= smallestCopyBytes) {
      StringRef obstacle = copyObstacle(store);
      if (obstacle.empty())
        obstacle = bulkObstacle(store);
      if (obstacle.empty())
        return markCopy(store, true, "in the background");
      kernel.explain(store, "store: no bulk copy, because " + obstacle);
    }
    if (isWorthALoop(store))
      return markCopy(store, false, "an element at a time");
    explainDirect(store, "store");
  }

private:
  void planRing(scf::ForOp loop, ArrayRef<LoadOp> ahead, int64_t depth, int64_t wanted) {
    SmallVector<LoadOp> copies;
    bool isBulk = true;
    for (LoadOp load : ahead) {
      if (!feedsDot(load))
        continue;
      if (StringRef obstacle = copyObstacle(load); !obstacle.empty()) {
        kernel.explain(load, "load: no ring, because " + obstacle);
        continue;
      }
      copies.push_back(load);
      isBulk &= explainedBulk(load);
    }
    if (copies.empty())
      return;
    // Threads do not copy packed tiles, which get bulk rings of their own.
    if (!isBulk)
      llvm::erase_if(copies, [](LoadOp load) { return bitsOf(load.getType()) < 8; });
    for (LoadOp load : ahead)
      if (!llvm::is_contained(copies, load) && bytesOf(load) >= smallestCopyBytes &&
          copyObstacle(load).empty() &&
          (isBulk ? bulkObstacle(load).empty() : bitsOf(load.getType()) >= 8))
        copies.push_back(load);
    for (LoadOp load : copies) {
      markCopy(load, isBulk, "through the loop's ring");
      load->setAttr(plan::ahead, UnitAttr::get(load.getContext()));
    }
    setIntegerAttribute(loop, plan::depth, depth);
    kernel.explain(loop, "loop: a ring of " + Twine(depth) + (depth == 1 ? " slot" : " slots") +
                             (depth < wanted ? ", because more do not fit in shared memory" : ""));
  }

  /// Such copies take four times the instructions of loads into registers, so they serve only
  /// a loop that asks for a deep ring.
  bool hasNarrowCopies() const {
    return kernel.target.laneCopyBytes != 0 &&
           kernel.target.laneCopyBytes < SharedLayout::chunkBytes;
  }

  void planPrefetches(ArrayRef<LoadOp> ahead) {
    int64_t registers = 0;
    for (LoadOp load : ahead)
      if (!load->hasAttr(plan::copy))
        registers += kernel.registersFor(load.getType());
    // Where there are no copies, the registers take the place of a ring.
    bool allFit =
        registers <= std::max(mostPrefetchedRegisters,
                              kernel.target.stagesInRegisters ? kernel.registerBudget() / 3 : 0);
    for (LoadOp load : ahead) {
      if (load->hasAttr(plan::copy))
        continue;
      if (allFit || kernel.registersFor(load.getType()) == 1)
        load->setAttr(plan::ahead, UnitAttr::get(load.getContext()));
      else
        kernel.explain(load, "load: does not run ahead, because that takes too many registers");
    }
  }

  /// A persistent block's producer fetches a tile for the next trip as soon as this one has read
  /// it.
  bool isCopiedATripAhead(LoadOp load) const {
    return kernel.target.bulkCopies && wantsToPersist(kernel) &&
           load->getParentOp() == kernel.function && retreats % 2 == 0 &&
           bytesOf(load) >= 4 * smallestCopyBytes &&
           3 * bytesOf(load) <= 2 * kernel.sharedBudget() && copyObstacle(load).empty() &&
           bulkObstacle(load).empty();
  }

  /// The general version keeps its code small: it copies large tiles in a loop.
  bool isWorthALoop(AccessOp access) const {
    RankedTensorType tile = accessedTile(access);
    return !kernel.isFast() && retreats < lastRetreat && bitsOf(tile) >= 8 &&
           tile.getNumElements() > mostUnrolled * kernel.threads() &&
           2 * bytesOf(access) < kernel.target.sharedPerBlock && !isOrdered(access) &&
           llvm::none_of(access.getIndices(), isTile) && WideAccess(kernel, access).inner >= 0;
  }

  /// Whether the bulk engine can bring 4-bit floats to an MMA that reads them two to a byte.
  bool staysPacked(AccessOp access) const {
    auto load = dyn_cast<LoadOp>(*access);
    int inner = WideAccess(kernel, access).inner;
    return load && inner >= 0 && feedsPackedOperand(load, inner) && !mayEndEarly(access) &&
           bulkObstacle(access).empty();
  }

  /// Why an access cannot be an asynchronous copy; empty if it can.
  StringRef copyObstacle(AccessOp access) const {
    WideAccess wide(kernel, access);
    if (!kernel.isFast())
      return "this version takes any strides";
    if (!kernel.target.chunkCopies)
      return "this target stages tiles in registers";
    if (bitsOf(accessedTile(access)) < 8 && !staysPacked(access))
      return "its elements are narrower than a byte";
    if (!wide.startsAligned(access))
      return wide.limit;
    if (kernel.target.laneCopyBytes != 0 && wide.whole != wide.start)
      return "its rows may end inside a chunk";
    if (kernel.target.laneCopyBytes != 0 && !sideBySideLayout(kernel, access))
      return "a warp's chunks of it cannot lie side by side in shared memory";
    if (kernel.target.stagesInRegisters && bitsOf(accessedTile(access)) > 16)
      return "its elements are narrowed in registers first";
    if (retreats >= lastRetreat)
      return "shared memory has no room";
    if (isOrdered(access))
      return "it must stay in order with other accesses to this tensor";
    return "";
  }

  /// Why a copy cannot use the bulk engine; empty if it can.
  StringRef bulkObstacle(AccessOp access) const {
    RankedTensorType tile = accessedTile(access);
    int inner = WideAccess(kernel, access).inner;
    if (llvm::any_of(access.getIndices(), isTile))
      return "its rows are gathered";
    if (access.getView().getType().getRank() > mostBulkAxes)
      return "the tensor has more than five axes";
    for (auto [axis, size] : llvm::enumerate(tile.getShape())) {
      if (!llvm::is_contained(access.getAxes(), static_cast<int64_t>(axis)))
        return "an axis of the tile is not one of the tensor's";
      bool isCut = std::cmp_equal(axis, inner) && SharedLayout::widestSwizzle(tile, inner) > 0;
      if (size > largestBoxSide && !isCut)
        return "the tile is longer than 256 along an axis";
    }
    return "";
  }

  bool explainedBulk(LoadOp load) {
    if (!kernel.target.bulkCopies)
      return false;
    StringRef obstacle = bulkObstacle(load);
    if (!obstacle.empty())
      kernel.explain(load, "load: no bulk copy, because " + obstacle);
    return obstacle.empty();
  }

  void markCopy(Operation *op, bool isBulk, StringRef when) {
    op->setAttr(plan::copy, StringAttr::get(op->getContext(), isBulk ? plan::bulk : plan::threads));
    kernel.explain(op, op->getName().stripDialect() + ": copied by the " +
                           (isBulk ? "bulk engine " : "threads ") + when);
  }

  void explainDirect(AccessOp access, StringRef kind) {
    StringRef limit = WideAccess(kernel, access).limit;
    if (!limit.empty() && bytesOf(access) >= smallestCopyBytes)
      kernel.explain(access, kind + ": narrower than 16 bytes, because " + limit);
  }

  Kernel &kernel;
  int64_t retreats;
};

} // namespace

LogicalResult tile::planCopies(Kernel &kernel) {
  CopyPlanner planner(kernel);
  kernel.function.walk([&](scf::ForOp loop) { planner.planLoop(loop); });
  kernel.function.walk([&](LoadOp load) { planner.planLoad(load); });
  kernel.function.walk([&](StoreOp store) { planner.planStore(store); });
  return success();
}
