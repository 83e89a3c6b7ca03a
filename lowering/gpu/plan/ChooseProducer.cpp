//===- ChooseProducer.cpp - Give the bulk copies a warp of their own ------===//
//
// A producer runs as far ahead as the rings have room, so the other warps issue
// no copies and need no barrier to free a slot. If the block also persists,
// taking one trip after another, the next trip's copies overlap this one's end.
//
// Ensures:  `plan.producer` and `plan.persistent` are set if chosen. The body of
//           a persistent kernel is a loop over its trips.
// Leaves:   kernels with no hint, because a producer slows a short serial loop
//           down, unless a loop can leave its dots to a warp of their own too;
//           and those whose addresses need tiles, which one thread lacks.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/plan/ChooseProducer.h"

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/plan/TensorDots.h"
#include "lowering/gpu/schedule/ProducerSlice.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostConsumerWarps = 16;
static constexpr int64_t fewestRegisters = 64;

static void loopOverTrips(func::FuncOp function) {
  Block &body = function.front();
  auto b = ImplicitLocOpBuilder::atBlockBegin(function.getLoc(), &body);
  auto trips = lower::TripsOp::create(b);
  auto loop = scf::ForOp::create(b, trips.getFirst(), trips.getEnd(), trips.getStep());
  loop.getBody()->getOperations().splice(loop.getBody()->begin(), body.getOperations(),
                                         std::next(loop->getIterator()),
                                         body.getTerminator()->getIterator());
  ValueRange positions = body.getArguments().take_front(integerAttribute(function, attr::kernel));
  b.setInsertionPointToStart(loop.getBody());
  auto position = lower::PositionOp::create(b, positions.getTypes(), loop.getInductionVar());
  for (auto [argument, computed] : llvm::zip_equal(positions, position.getPositions()))
    Value(argument).replaceAllUsesWith(computed);
}

/// Why the kernel should have no producer; empty if it should.
static StringRef obstacle(const Kernel &kernel, ArrayRef<Operation *> copies) {
  int64_t warps = integerAttribute(kernel.function, plan::warps);
  if (copies.empty())
    return "no load is a bulk copy";
  if (warps < kernel.target.asyncMmaWarps || warps > mostConsumerWarps)
    return "it needs a block of 4, 8 or 16 warps";
  if (!ProducerSlice(copies).isIndependent())
    return "an address or a bound comes from a tile, a 'while' or a written tensor";
  if (kernel.producerShare().consumerRegisters < fewestRegisters)
    return "it would leave the other warps too few registers";
  if (integerAttribute(kernel.function, plan::retreats) >= lastRetreat - 1)
    return "shared memory has no room";
  return "";
}

bool tile::wantsToPersist(const Kernel &kernel) { return hint(kernel.function, "persistent") == 1; }

LogicalResult tile::chooseProducer(Kernel &kernel) {
  bool persists = wantsToPersist(kernel);
  bool hasCluster = kernel.target.clusterBlocks > 1 && hint(kernel.function, "cluster") > 1;
  bool hasTeams = kernel.target.groupsDrift && hint(kernel.function, "teams") > 1;
  bool isWanted = persists || hasTeams || hasCluster || hasStreamedDots(kernel);
  if (hint(kernel.function, "producers").value_or(isWanted ? 1 : 0) == 0)
    return success();
  SmallVector<Operation *> copies = collect<Operation *>(kernel.function);
  llvm::erase_if(copies, [](Operation *op) { return !isa<LoadOp>(op) || !isBulkCopy(op); });
  if (StringRef reason = obstacle(kernel, copies); !reason.empty()) {
    kernel.explain(kernel.function, "no producer warp, because " + reason);
    return success();
  }
  UnitAttr yes = UnitAttr::get(kernel.function.getContext());
  kernel.function->setAttr(plan::producer, yes);
  kernel.explain(kernel.function, "a producer warp starts the bulk loads");
  if (persists) {
    kernel.function->setAttr(plan::persistent, yes);
    kernel.explain(kernel.function, "each block takes one trip after another");
    loopOverTrips(kernel.function);
  }
  return success();
}
