//===- ScaledDots.cpp - A warp's MMA with block scales --------------------===//

#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

/// Each instruction takes one of a thread's scales, and as many of its elements as a block has.
/// The layouts see to it that the hardware pairs them up as the op does.
void ThreadEmitter::emit(DotScaledOp op) {
  auto fragmentsOf = [&](Value operand, Value scales, int depthAxis, int64_t step) {
    Registers registers = registersOf(operand), scaleRegisters = registersOf(scales);
    auto place = [&](int64_t line, int64_t k) {
      return depthAxis ? Coordinates{line, k} : Coordinates{k, line};
    };
    SmallVector<ScaledFragment> fragments;
    for (int64_t line : registers.along(1 - depthAxis)) {
      Values elements;
      for (int64_t k : registers.along(depthAxis).slice(step * scaleBlock, scaleBlock))
        elements.push_back(values[operand][registers.index(place(line, k))]);
      int64_t scale = scaleRegisters.index(place(line, scaleRegisters.along(depthAxis)[step]));
      fragments.push_back(
          {getElementTypeOrSelf(operand), words.pack(elements), values[scales][scale]});
    }
    return fragments;
  };

  const Mma &mma = kernel.target.mma;
  Registers own = registersOf(op), rhsRegisters = registersOf(op.getRhs());
  Registers held(Layout(mma.accumulator), {mma.rows, mma.columns});
  Values totals = values[op.getAccumulator()];
  for (int64_t step : llvm::seq(shapeOf(op.getLhs())[1] / kernel.target.scaledMmaDepth)) {
    auto lhs = fragmentsOf(op.getLhs(), op.getLhsScale(), 1, step);
    auto rhs = fragmentsOf(op.getRhs(), op.getRhsScale(), 0, step);
    for (auto [row, left] : llvm::zip_equal(own.along(0), lhs))
      for (auto [column, right] : llvm::zip_equal(rhsRegisters.along(1), rhs)) {
        int64_t first = own.index({row, column});
        MutableArrayRef<Value> part = MutableArrayRef(totals).slice(first, held.size());
        llvm::copy(machine.scaled->scaledMma(left, right, Values(part)), part.begin());
      }
  }
  values[op] = totals;
}
