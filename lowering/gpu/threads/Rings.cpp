//===- Rings.cpp - A ring's positions and signals -------------------------===//
//
// A bulk ring has one signal per slot. The leader announces the slot's bytes,
// the engine counts them off, and every thread waits for that phase to end. The
// phase's parity flips each time the ring comes round.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

Value ThreadEmitter::signalOf(lower::RingOp ring, Value slot) {
  return advance(sharedMemory(integerAttribute(ring, "offset")), Expr(b, slot) * 8);
}

void ThreadEmitter::initialiseRings() {
  auto variable = [&]() -> Value {
    Value pointer =
        LLVM::AllocaOp::create(b, LLVM::LLVMPointerType::get(b.getContext(), machine.stackSpace()),
                               b.getI32Type(), i32(1));
    LLVM::StoreOp::create(b, i32(0), pointer);
    return pointer;
  };
  bool hasSignals = false;
  for (lower::RingOp ring : collect<lower::RingOp>(kernel.function)) {
    rings[ring] = {variable(), variable(), variable()};
    if (!ring.getBulk())
      continue;
    hasSignals = true;
    for (int slot : llvm::seq(ring.getDepth()))
      machine.bulk->initSignal(signalOf(ring, i32(slot)), isLeader);
  }
  if (!maps.empty())
    when(isLeader, [&] {
      for (Value map : maps)
        machine.bulk->prefetchMap(map);
    });
  if (hasSignals) {
    machine.bulk->publishSignals();
    machine.barrier();
  }
}

void ThreadEmitter::emit(lower::AcquireOp op) {
  auto ring = op.getRing().getDefiningOp<lower::RingOp>();
  Expr slot(b, LLVM::LoadOp::create(b, b.getI32Type(), rings[ring].head));
  Expr active = scalar(op.getActive());
  Expr next = (slot + 1).unless(slot >= ring.getDepth() - 1, 0);
  LLVM::StoreOp::create(b, slot.unless(active, next), rings[ring].head);
  values[op] = {slot};
  if (!ring.getBulk())
    return;
  int64_t bytes = 0;
  for (Value buffer : ring.getBuffers())
    bytes +=
        bufferType(buffer).getTile().getNumElements() * bitsOf(bufferType(buffer).getTile()) / 8;
  machine.bulk->expectBytes(signalOf(ring, slot), bytes, active & isLeader);
}

void ThreadEmitter::emit(lower::WaitOp op) {
  auto ring = op.getRing().getDefiningOp<lower::RingOp>();
  RingState state = rings[ring];
  Expr slot(b, LLVM::LoadOp::create(b, b.getI32Type(), state.tail));
  Expr wraps = slot >= ring.getDepth() - 1;
  LLVM::StoreOp::create(b, (slot + 1).unless(wraps, 0), state.tail);
  values[op] = {slot};
  if (!ring.getBulk()) {
    if (kernel.target.chunkCopies)
      machine.chunks->waitChunks(static_cast<int64_t>(op.getPending()));
    return;
  }
  Expr parity(b, LLVM::LoadOp::create(b, b.getI32Type(), state.parity));
  LLVM::StoreOp::create(b, parity ^ wraps.toUnsigned(32), state.parity);
  machine.bulk->waitSignal(signalOf(ring, slot), parity);
}
