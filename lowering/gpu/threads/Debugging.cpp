//===- Debugging.cpp - `tile.print` and `tile.assert`, for the simulator --===//
//
// They become assembly that no chip has, which the simulator carries out:
//
//     tile.element       index, word              hands over one element of a tile
//     tile.print TEXT    kind, shape, extents     prints what has been handed over
//     tile.fail TEXT     values                   stops the launch
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/Printing.h"

using namespace mlir;
using namespace tile;

static void emitPseudoInstruction(ImplicitLocOpBuilder &b, const Twine &text, ValueRange operands) {
  SmallVector<StringRef> constraints(operands.size(), "r");
  LLVM::InlineAsmOp::create(b, TypeRange(), operands, text.str(), llvm::join(constraints, ","),
                            /*has_side_effects=*/true, /*is_align_stack=*/false,
                            LLVM::TailCallKind::None, nullptr, nullptr);
}

void ThreadEmitter::emit(PrintOp op) {
  Shape shape = printedShape(op);
  Values operands = {i64(printedKind(op))};
  for (int64_t size : shape)
    operands.push_back(i64(size));
  for (Value extent : op.getExtents())
    operands.push_back(scalar(extent));
  auto handOver = [&](Expr index, Value element) {
    emitPseudoInstruction(b, "tile.element", {index, printedWord({b, element})});
  };

  if (!shape.empty()) {
    Layout layout = layoutOf(op.getValue());
    Registers registers = registersOf(op.getValue());
    // The first thread may still be printing the last value.
    barrier();
    for (int64_t number : llvm::seq(registers.size())) {
      Coordinates offset = registers.coordinates(number);
      Expr index = i32(0);
      for (int axis : llvm::seq(static_cast<int>(shape.size())))
        index = index * shape[axis] + coordinate(layout, axis) + offset[axis];
      when(both(isInside(layout, shape, offset), isRealTrip(op)),
           [&] { handOver(index, values[op.getValue()][number]); });
    }
    barrier();
  }
  when(Expr(b, thread).equals(0) & isRealTrip(op), [&] {
    if (op.getValue() && shape.empty())
      handOver(i32(0), scalar(op.getValue()));
    emitPseudoInstruction(b, "tile.print " + op.getText(), operands);
  });
}

void ThreadEmitter::emit(AssertOp op) {
  when(scalar(op.getCondition()).equals(0), [&] {
    // Whatever comes before the assert gets printed.
    barrier();
    emitPseudoInstruction(
        b, "tile.fail " + op.getMessage(),
        llvm::map_to_vector(op.getValues(), [&](Value value) -> Value { return scalar(value); }));
  });
}
