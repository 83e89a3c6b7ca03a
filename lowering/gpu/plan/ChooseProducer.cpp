//===- ChooseProducer.cpp - Give the bulk copies a warp of their own ------===//
//
// A producer runs as far ahead as the rings have room, so the other warps issue
// no copies and need no barrier to free a slot. If the block also persists,
// taking one trip after another, the next trip's copies overlap this one's end.
//
// Without hints, that is chosen for a loop of large dots whose block has its
// processor to itself. Where two blocks fit they overlap each other, and do it
// better; and a producer slows a short serial loop down.
//
// Ensures:  `plan.producer` and `plan.persistent` are set if chosen. The body of
//           a persistent kernel is a loop over its trips.
// Leaves:   kernels whose addresses need tiles, which one thread lacks.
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
/// Multiply-adds in one trip of a loop. With fewer, a lone block cannot hide the trip's waits.
static constexpr int64_t fewestProducts = int64_t{64} * 256 * 64;
/// What a thread needs at least beside its accumulators.
static constexpr int64_t otherRegisters = 32;
static constexpr int64_t enoughSlots = 3;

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

static SmallVector<Operation *> bulkLoadsOf(Operation *root) {
  return llvm::filter_to_vector(collect<Operation *>(root),
                                [](Operation *op) { return isa<LoadOp>(op) && isBulkCopy(op); });
}

/// The loop's dots that the MMA unit runs by itself, straight from its ring.
static SmallVector<DotOp> streamedDots(scf::ForOp loop) {
  return llvm::filter_to_vector(collect<DotOp>(loop), [&](DotOp dot) {
    return (dot->hasAttr(plan::async) || dot->hasAttr(plan::tensor)) &&
           dot->getParentOfType<scf::ForOp>() == loop && isStreamed(dot.getRhs());
  });
}

static bool hasLargeDots(scf::ForOp loop) {
  int64_t products = 0;
  for (DotOp dot : streamedDots(loop))
    products += dot.getType().getNumElements() * shapeOf(dot.getRhs())[0];
  return products >= fewestProducts;
}

/// Whether the loop's ring or its accumulators leave no room for a second block.
static bool fillsProcessor(const Kernel &kernel, scf::ForOp loop) {
  int64_t slotBytes = 0, registers = 0;
  for (Operation *load : bulkLoadsOf(loop))
    if (RankedTensorType tile = cast<LoadOp>(load).getType(); load->hasAttr(plan::ahead))
      slotBytes += tile.getNumElements() * bitsOf(tile) / 8;
  for (DotOp dot : streamedDots(loop))
    if (dot->hasAttr(plan::async) && !dot.getAccumulator().getDefiningOp<DotOp>())
      registers += kernel.registersFor(dot.getType());
  const Target &target = kernel.target;
  int64_t bytes = slotBytes * integerAttribute(loop, plan::depth) + target.sharedReserved;
  return 2 * bytes > target.sharedPerProcessor ||
         2 * (registers + otherRegisters) * kernel.threads() >= target.registersPerProcessor;
}

static bool hintsDecide(const Kernel &kernel) {
  return hint(kernel.function, "persistent") || hint(kernel.function, "producers") == 0 ||
         hint(kernel.function, "teams") > 1;
}

/// Why persistent blocks are not known to pay; empty if they are.
static StringRef reasonNotToPersist(const Kernel &kernel) {
  SmallVector<scf::ForOp> loops =
      llvm::filter_to_vector(collect<scf::ForOp>(kernel.function), hasLargeDots);
  if (loops.empty())
    return "no loop has large dots that read straight from its ring";
  if (kernel.residentBlocks() > 1 ||
      llvm::none_of(loops, [&](scf::ForOp loop) { return fillsProcessor(kernel, loop); }))
    return "several fit on a processor, and overlap each other";
  // A persistent block's rings share memory with nothing. After an odd retreat, the next takes a
  // slot.
  bool isAboutToShrink = integerAttribute(kernel.function, plan::retreats) % 2 == 1;
  if (llvm::any_of(loops, [&](scf::ForOp loop) {
        return integerAttribute(loop, plan::depth) <= (isAboutToShrink ? enoughSlots : 1);
      }))
    return "that would leave the ring too few slots";
  return obstacle(kernel, bulkLoadsOf(kernel.function));
}

bool tile::wantsToPersist(const Kernel &kernel) {
  return hintsDecide(kernel) ? hint(kernel.function, "persistent") == 1
                             : reasonNotToPersist(kernel).empty();
}

LogicalResult tile::chooseProducer(Kernel &kernel) {
  SmallVector<Operation *> copies = bulkLoadsOf(kernel.function);
  bool persists = wantsToPersist(kernel);
  if (!hintsDecide(kernel) && !copies.empty())
    kernel.explain(kernel.function,
                   persists ? "blocks persist, because one loop of large dots fills a processor"
                            : "blocks do not persist, because " + reasonNotToPersist(kernel).str());
  bool hasTeams = kernel.target.groupsDrift && hint(kernel.function, "teams") > 1;
  bool hasCluster = kernel.target.clusterBlocks > 1 && hint(kernel.function, "cluster") > 1;
  bool isWanted = persists || hasTeams || hasCluster || hasStreamedDots(kernel);
  if (hint(kernel.function, "producers").value_or(isWanted ? 1 : 0) == 0)
    return success();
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
