//===- Rings.cpp - A ring's positions and signals -------------------------===//
//
// A bulk ring has one signal per slot. The leader announces the slot's bytes,
// the engine counts them off, and every thread waits for that phase to end. The
// phase's parity flips each time the ring comes round. With a producer a slot has
// a second signal, on which each consumer warp arrives to release it.
//
// In a cluster a multicast copy fills the slot in every block, so the warps
// release it in every block too.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Cluster.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

Value ThreadEmitter::signalOf(lower::RingOp ring, Value slot) {
  return advance(sharedMemory(integerAttribute(ring, "offset")), Expr(b, slot) * 8);
}

/// A block's slot must not be full before every producer of the cluster has seen it free, or its
/// next release could come a phase early. A share of a copy says so; without one, they arrive.
static int64_t arrivingProducers(lower::RingOp ring) {
  auto isMulticast = [](Operation *copy) { return copy->hasAttr(plan::multicast); };
  bool hasOwnFill = llvm::any_of(ring->getUsers(), [&](Operation *user) {
    return isa<lower::AcquireOp>(user) && llvm::none_of(user->getUsers(), isMulticast);
  });
  return hasOwnFill ? clusterBlocks(ring) : 1;
}

Value ThreadEmitter::makeVariable(Value first) {
  Value pointer = LLVM::AllocaOp::create(
      b, LLVM::LLVMPointerType::get(b.getContext(), machine.stackSpace()), b.getI32Type(), i32(1));
  LLVM::StoreOp::create(b, first, pointer);
  return pointer;
}

void ThreadEmitter::initialiseRings() {
  auto cursor = [&](int64_t stride) {
    return Cursor{makeVariable(stride > 1 ? group() : i32(0)), makeVariable(i32(0)), stride};
  };
  bool hasSignals = false;
  Value isFirst = Expr(b, machine.threadId()).equals(0);
  for (lower::RingOp ring : collect<lower::RingOp>(kernel.function)) {
    rings[ring] = {cursor(1), cursor(kernel.teams()), cursor(kernel.teams())};
    if (!ring.getBulk() && !holdsAccumulators(ring))
      continue;
    hasSignals = true;
    bool hasIssuer = ring->hasAttr(plan::issuer);
    int64_t releases = clusterBlocks(ring) << (hasIssuer && ring.getBulk() ? 0 : kernel.warpBits());
    for (int slot : llvm::seq(ring.getDepth())) {
      machine.bulk->initSignal(signalOf(ring, i32(slot)), arrivingProducers(ring), isFirst);
      if (kernel.isProduced(ring) || hasIssuer)
        machine.bulk->initSignal(releaseSignalOf(ring, i32(slot)), releases, isFirst);
    }
  }
  if (kernel.teams() > 1) {
    turnParity = makeVariable(i32(0));
    for (int64_t team : llvm::seq(kernel.teams()))
      machine.bulk->initSignal(turnSignalOf(i32(team)), kernel.threads(), isFirst);
  }
  if (!maps.empty())
    asLeader({}, [&] {
      for (Value map : maps)
        machine.bulk->prefetchMap(map);
    });
  if (hasSignals) {
    machine.bulk->publishSignals();
    machine.barrier();
  }
  if (clusterBlocks(kernel.function) > 1)
    machine.cluster->meetCluster();
}

/// The producer keeps its block alive until no other block will signal it again.
void ThreadEmitter::awaitLastReleases() {
  for (lower::RingOp ring : collect<lower::RingOp>(kernel.function))
    if (clusterBlocks(ring) > 1)
      forRange(i32(0), ring.getDepth(), 1, [&](Expr) {
        auto [slot, parity] = step(ring, rings[ring].filled, boolean(true));
        machine.bulk->waitSignal(releaseSignalOf(ring, slot), parity ^ 1, true);
      });
}

std::pair<Expr, Expr> ThreadEmitter::step(lower::RingOp ring, Cursor cursor, Expr active) {
  Expr slot(b, LLVM::LoadOp::create(b, b.getI32Type(), cursor.slot));
  Expr parity(b, LLVM::LoadOp::create(b, b.getI32Type(), cursor.parity));
  Expr wraps = slot >= ring.getDepth() - cursor.stride, next = slot + cursor.stride;
  next = next.unless(wraps, cursor.stride == 1 ? i32(0) : next - ring.getDepth());
  LLVM::StoreOp::create(b, slot.unless(active, next), cursor.slot);
  LLVM::StoreOp::create(b, parity ^ (wraps & active).toUnsigned(32), cursor.parity);
  return {slot, parity};
}

void ThreadEmitter::emit(lower::AcquireOp op) {
  auto ring = op.getRing().getDefiningOp<lower::RingOp>();
  Expr active = scalar(op.getActive());
  auto [slot, parity] = step(ring, rings[ring].filled, active);
  values[op] = {slot};
  if (!ring.getBulk())
    return;
  int64_t bytes = 0;
  for (Operation *copy : op->getUsers()) {
    RankedTensorType tile = accessedTile(cast<lower::CopyInOp>(copy));
    bytes += tile.getNumElements() * bitsOf(tile) / 8;
  }
  // On the first turn, the phase before the signal's first counts as over.
  if (producerSlice)
    when(active, [&] { machine.bulk->waitSignal(releaseSignalOf(ring, slot), parity ^ 1, true); });
  Value isLeader = producerSlice ? Value() : Expr(b, thread).equals(0);
  machine.bulk->expectBytes(signalOf(ring, slot), bytes, both(active, isLeader));
  for (int64_t other : llvm::seq<int64_t>(1, arrivingProducers(ring)))
    machine.cluster->arriveInBlock(signalOf(ring, slot), rankInCluster() ^ other, active);
}

void ThreadEmitter::emit(lower::WaitOp op) {
  auto ring = op.getRing().getDefiningOp<lower::RingOp>();
  auto [slot, parity] = step(ring, rings[ring].awaited, boolean(true));
  values[op] = {slot};
  if (ring.getBulk())
    machine.bulk->waitSignal(signalOf(ring, slot), parity, kernel.teams() > 1);
  else if (kernel.target.laneCopyBytes != 0)
    waitForLaneCopies(ring, static_cast<int64_t>(op.getPending()));
  else if (kernel.target.chunkCopies)
    machine.chunks->waitChunks(static_cast<int64_t>(op.getPending()));
}

void ThreadEmitter::emit(lower::ReleaseOp op) {
  auto ring = op.getRing().getDefiningOp<lower::RingOp>();
  Expr active = scalar(op.getActive());
  Value signal = releaseSignalOf(ring, step(ring, rings[ring].released, active).first);
  if (clusterBlocks(ring) > 1)
    machine.cluster->arriveInCluster(signal, clusterBlocks(ring), active);
  else
    machine.roles->arriveForWarp(signal, active);
}
