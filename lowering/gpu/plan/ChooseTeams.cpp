//===- ChooseTeams.cpp - Let several teams of warps relay a serial loop ---===//
//
// In a recurrence, much of a trip does not depend on the trip before: reading
// and converting operands, working out addresses, storing results. With the
// `teams` hint a block has several copies of its warps, which take the trips in
// turn, so that only what depends on the carried values is serial.
//
// Expects:  a producer, which feeds all the teams through one ring.
// Ensures:  `plan.teams` is on the kernel and on its loop, if chosen. Every team
//           runs the code outside the loop, and stores the same values.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostConsumerWarps = 16;

/// The loop of the outermost block that holds every bulk load and runs them ahead, if one does.
static scf::ForOp findLoop(func::FuncOp function) {
  SmallVector<LoadOp> copies = llvm::filter_to_vector(
      collect<LoadOp>(function), [](LoadOp load) { return load->hasAttr(plan::copy); });
  for (scf::ForOp loop : function.getOps<scf::ForOp>())
    if (llvm::all_of(copies, [&](LoadOp load) {
          return load->getParentOp() == loop && load->hasAttr(plan::ahead) && isBulkCopy(load);
        }))
      return loop;
  return nullptr;
}

/// Whether it would matter how many teams run `op`, or in which order.
static bool mustRunOnce(Operation *op) {
  if (auto store = dyn_cast<StoreOp>(op))
    return bitsOf(store.getValue().getType()) == 4 ||
           llvm::count_if(store.getView().getUsers(), llvm::IsaPred<AccessOp>) > 1;
  return isa<AtomicOp>(op) ||
         (isa<TileDialect>(op->getDialect()) && !isa<LoadOp>(op) && !isMemoryEffectFree(op));
}

static StringRef obstacle(const Kernel &kernel, scf::ForOp loop) {
  if (!kernel.target.groupsDrift || !kernel.hasProducer())
    return "they need a producer warp, and groups of warps that issue their own MMA";
  if (!loop)
    return "the copied loads are not all in one outermost loop";
  if (loop.getNumResults() == 0 || !llvm::all_of(loop.getResults(), isTile))
    return "the loop does not carry tiles alone";
  if (llvm::any_of(collect<Operation *>(kernel.function), mustRunOnce))
    return "there is an atomic, a print, an assert, or a store that other accesses must see";
  auto repeatsInEachTeam = [&](StoreOp store) {
    return !loop->isAncestor(store) && store->getParentOfType<LoopLikeOpInterface>();
  };
  if (llvm::any_of(collect<StoreOp>(kernel.function), repeatsInEachTeam))
    return "another loop stores, and the teams would overtake each other there";
  return "";
}

LogicalResult tile::chooseTeams(Kernel &kernel) {
  int64_t teams = hint(kernel.function, "teams").value_or(1);
  if (teams == 1 || !kernel.isFast())
    return success();
  scf::ForOp loop = findLoop(kernel.function);
  if (StringRef reason = obstacle(kernel, loop); !reason.empty()) {
    kernel.explain(kernel.function, "no teams, because " + reason);
    return success();
  }
  int64_t fitting =
      std::min(integerAttribute(loop, plan::depth), mostConsumerWarps >> kernel.warpBits());
  if (fitting < teams)
    kernel.explain(loop, "loop: fewer teams, because each needs a slot and its own warps");
  teams = std::min(teams, fitting);
  if (teams == 1)
    return success();

  setIntegerAttribute(kernel.function, plan::teams, teams);
  setIntegerAttribute(loop, plan::teams, teams);
  kernel.explain(loop, "loop: " + Twine(teams) + " teams of warps take its trips in turn");
  // A team has other teams' trips to wait through, and no leader for bulk stores.
  kernel.function.walk([](StoreOp store) { store->removeAttr(plan::copy); });
  for (LoadOp load : loop.getOps<LoadOp>())
    if (!load->hasAttr(plan::copy))
      load->removeAttr(plan::ahead);
  return success();
}
