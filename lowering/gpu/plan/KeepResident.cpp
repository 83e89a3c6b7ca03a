//===- KeepResident.cpp - Copy once what every trip reads -----------------===//
//
// A persistent block keeps a tile in shared memory if every trip would copy it
// again. So it does with all the tiles of a loop whose ring has a slot for each.
// Neither takes more room, because a producer's rings share memory with nothing.
//
// Ensures:  such loads and loops have `plan.resident`, and what their addresses
//           need from the body of the trips is computed before it.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/plan/KeepResident.h"

#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/schedule/LoopSlice.h"

using namespace mlir;
using namespace tile;

/// Whether `values` are the same in every trip. If so, moves their arithmetic before `trips`,
/// except what is in `loop`, whose induction variable counts as the same.
static bool hoistIfInvariant(scf::ForOp trips, ValueRange values, scf::ForOp loop = {}) {
  llvm::SetVector<Value> needed(values.begin(), values.end());
  DenseSet<Operation *> sources;
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (trips.isDefinedOutsideOfLoop(value) || (loop && value == loop.getInductionVar()))
      continue;
    Operation *source = value.getDefiningOp();
    if (!source || !isPure(source) || source->getNumRegions() > 0 || isTile(value))
      return false;
    sources.insert(source);
    needed.insert_range(source->getOperands());
  }
  for (Operation &op : llvm::make_early_inc_range(*trips.getBody()))
    if (sources.contains(&op))
      op.moveBefore(trips);
  return true;
}

static bool isWholeBulkCopy(LoadOp load) { return isBulkCopy(load) && !mayEndEarly(load); }

/// An MMA into tensor memory rearranges scales in their slot, and may negate 4-bit values in
/// theirs.
static bool isChangedInSlot(Value tile) {
  return llvm::any_of(tile.getUsers(), [&](Operation *user) {
    if (isa<PermuteOp>(user))
      return isChangedInSlot(user->getResult(0));
    auto dot = dyn_cast<DotScaledOp>(user);
    return dot && dot->hasAttr(plan::tensor) &&
           (tile == dot.getLhsScale() || tile == dot.getRhsScale() || bitsOf(tile.getType()) == 4);
  });
}

static void keepLoad(Kernel &kernel, LoadOp load) {
  if (isChangedInSlot(load))
    return kernel.explain(load, "load: every trip of the grid copies it again, because its dot "
                                "changes the copy");
  load->setAttr(plan::resident, UnitAttr::get(load.getContext()));
  kernel.explain(load, "load: stays in shared memory for all of a block's trips");
}

static void keepLoop(Kernel &kernel, scf::ForOp trips, scf::ForOp loop) {
  SmallVector<Value> operands = {loop.getLowerBound(), loop.getUpperBound(), loop.getStep()};
  bool hasRing = false;
  for (LoadOp load : loop.getOps<LoadOp>()) {
    if (!load->hasAttr(plan::copy) || !load->hasAttr(plan::ahead))
      continue;
    if (!isWholeBulkCopy(load))
      return;
    hasRing = true;
    llvm::append_range(operands, load->getOperands());
  }
  std::optional<APInt> count = loop.getStaticTripCount();
  if (!hasRing || !count || count->isZero() || !hoistIfInvariant(trips, operands, loop))
    return;
  if (count->ugt(integerAttribute(loop, plan::depth, 1)))
    return kernel.explain(loop, "loop: every trip of the grid copies its tiles again, because its "
                                "ring has fewer slots than it has trips");
  setIntegerAttribute(loop, plan::depth, count->getSExtValue());
  loop->setAttr(plan::resident, UnitAttr::get(loop.getContext()));
  kernel.explain(loop, "loop: its tiles stay in shared memory for all of a block's trips");
}

LogicalResult tile::keepResident(Kernel &kernel) {
  if (!kernel.function->hasAttr(plan::persistent) || kernel.teams() > 1)
    return success();
  scf::ForOp trips = loopOverTrips(kernel.function.front());
  for (LoadOp load : llvm::to_vector(trips.getOps<LoadOp>()))
    if (isWholeBulkCopy(load) && hoistIfInvariant(trips, load->getOperands()))
      keepLoad(kernel, load);
  // Where accumulators are in tensor memory, the MMA unit releases a loop's slots by itself.
  if (kernel.target.tensorColumns == 0)
    for (scf::ForOp loop : llvm::to_vector(trips.getOps<scf::ForOp>()))
      keepLoop(kernel, trips, loop);
  return success();
}
