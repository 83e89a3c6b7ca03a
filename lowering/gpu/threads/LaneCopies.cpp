//===- LaneCopies.cpp - Copies whose lanes write side by side -------------===//
//
// Such a copy cannot swizzle where it writes, so each lane reads the chunk that
// belongs in its place instead. Waits count instructions, not commits.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/layouts/SharedAccess.h"
#include "lowering/gpu/threads/Window.h"

using namespace mlir;
using namespace tile;

void ThreadEmitter::copyByLanes(lower::CopyInOp op) {
  SharedLayout shared = sharedLayoutOf(op.getBuffer());
  int64_t width = kernel.target.laneCopyBytes / shared.elementBytes;
  requireRows(op.getView(), width);
  requireWholePieces(op, width);
  Layout layout = chunkLayout(kernel, op);
  Coordinates none(shared.shape.size(), 0);
  auto distance = [&](Bit bit) { return shared.linear(offsetBy(none, bit, 1)); };
  Expr flipped = flippedBits(shared, weighBits(thread, layout, distance));
  Expr owner = Expr(b, thread) ^ flipped >> llvm::Log2_64(kernel.target.laneCopyBytes);
  SmallVector<Expr> position;
  for (int axis : llvm::seq(static_cast<int>(shared.shape.size())))
    position.push_back(
        weighBits(owner, layout, [&](Bit bit) { return bit.axis == axis ? bit.step() : 0; }));
  Window window(*this, op, position, true);

  Expr warp = Expr(b, machine.uniform(thread)) & -(1 << kernel.target.laneBits);
  Value start =
      advance(slotPointer(op.getBuffer(), op.getSlot()), weighBits(warp, layout, distance));
  when(layout.copyMask() ? (warp & layout.copyMask()).equals(0) : Value(), [&] {
    Registers registers(layout, shared.shape);
    for (int64_t index : llvm::seq(registers.size()))
      if (Coordinates first = registers.coordinates(index); first[shared.inner] % width == 0)
        window.copyLanes(window.at(first, index), advance(start, i32(shared.linear(first))));
  });
}

void ThreadEmitter::waitForLaneCopies(lower::RingOp ring, int64_t pending) {
  int64_t perFill = 0;
  for (Value buffer : ring.getBuffers()) {
    auto copy =
        cast<lower::CopyInOp>(*llvm::find_if(buffer.getUsers(), llvm::IsaPred<lower::CopyInOp>));
    if (!WideAccess(kernel, copy).startsAligned(copy))
      return;
    Layout layout = chunkLayout(kernel, copy);
    // Warps that hold copies start none.
    if (layout.copyMask() == 0)
      perFill += countRegisters(layout, accessedTile(copy).getShape()) *
                 bitsOf(accessedTile(copy)) / 8 / kernel.target.laneCopyBytes;
  }
  if (pending > 0) {
    // Near a loop's end the later fills have started nothing.
    auto slotOf = [&](Cursor cursor) {
      return Expr(b, LLVM::LoadOp::create(b, b.getI32Type(), cursor.slot));
    };
    Expr ahead = slotOf(rings[ring].filled) - slotOf(rings[ring].awaited);
    when(ahead.notEquals(pending) & ahead.notEquals(pending - ring.getDepth()),
         [&] { machine.lanes->waitCopies(0); });
  }
  machine.lanes->waitCopies(pending * perFill);
}
