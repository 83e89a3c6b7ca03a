//===- Dots.cpp - MMA instructions ----------------------------------------===//

#include "lowering/gpu/layouts/MmaLayouts.h"
#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

/// The words per line (row or column) that step number `step` along K takes. Both operands
/// walk their registers along K in the same order, which is all that a dot needs.
Values ThreadEmitter::fragment(Value operand, int depthAxis, ArrayRef<int64_t> lines,
                               int64_t step) {
  Registers registers = registersOf(operand);
  int64_t perWord = 32 / bitsOf(operand.getType());
  const Mma &mma = kernel.mma();
  int64_t perLine = mma.depthBits / 32 >> llvm::popcount<uint64_t>(Layout(mma.lhs).mask(1));
  Values fragment;
  for (int64_t word : llvm::seq(perLine))
    for (int64_t line : lines) {
      Values elements;
      for (int64_t k : registers.along(depthAxis).slice((perLine * step + word) * perWord, perWord))
        elements.push_back(values[operand][registers.index(depthAxis ? Coordinates{line, k}
                                                                     : Coordinates{k, line})]);
      fragment.push_back(perWord == 1 ? machine.roundForMma(elements.front())
                                      : words.pack(elements).front());
    }
  return fragment;
}

void ThreadEmitter::emit(DotOp op) {
  MmaTypes types{getElementTypeOrSelf(op.getLhs()), op.getLhsUnsigned(), op.getRhsUnsigned()};
  const Mma &mma = kernel.mma();
  Registers own = registersOf(op), rhsRegisters = registersOf(op.getRhs());
  ArrayRef<int64_t> rows = own.along(0), columns = rhsRegisters.along(1);
  // What a thread holds of one instruction's result, if its lanes were not moved up.
  Registers held(Layout(mma.accumulator), {mma.rows, mma.columns});
  size_t height = held.along(0).size();
  int columnShift = llvm::countr_zero<uint64_t>(layoutOf(op.getRhs()).mask(1));
  int64_t steps = shapeOf(op.getLhs())[1] * bitsOf(types.element) / mma.depthBits;
  Values totals = values[op.getAccumulator()];
  auto rescale = [&](double factor) {
    if (kernel.target.halvesInMma(types.element))
      for (Value &total : totals)
        total = Expr(b, total) * factor;
  };
  rescale(0.25);
  for (int64_t step : llvm::seq(steps)) {
    SmallVector<Values> rhs;
    for (int64_t column : columns)
      rhs.push_back(fragment(op.getRhs(), 0, column, step));
    for (size_t first = 0; first < rows.size(); first += height) {
      Values lhs = fragment(op.getLhs(), 1, rows.slice(first, height), step);
      for (auto [column, rhsWords] : llvm::zip_equal(columns, rhs)) {
        SmallVector<int64_t> indices;
        for (int64_t row : rows.slice(first, height))
          for (int64_t offset : held.along(1))
            indices.push_back(own.index({row, column + (offset << columnShift)}));
        Values before = llvm::map_to_vector(indices, [&](int64_t index) { return totals[index]; });
        for (auto [index, total] :
             llvm::zip_equal(indices, machine.mma(types, lhs, rhsWords, before)))
          totals[index] = total;
      }
    }
  }
  rescale(4);
  values[op] = totals;
}

void ThreadEmitter::emit(lower::AsyncDotOp op) {
  RankedTensorType rhsType = asyncRhsType(op);
  Layout layout = layoutOf(op);
  Registers own = registersOf(op);
  ArrayRef<int64_t> rows = own.along(0);
  int64_t depth = kernel.target.mma.depthBits / bitsOf(rhsType),
          steps = rhsType.getDimSize(0) / depth;
  int64_t perInstruction = asyncMmaColumns(kernel, layout, shapeOf(op)[1]) / 4;

  // Returns where the operand's part at (line, k) starts for this group of warps.
  auto locate = [&](Value buffer, Value slot, int axis, bool isTransposed) {
    SharedLayout shared(bufferType(buffer));
    int lineAxis = isTransposed ? 1 - axis : axis;
    auto linear = [=](int64_t line, int64_t k) {
      return shared.linear(lineAxis == 0 ? Coordinates{line, k} : Coordinates{k, line});
    };
    int64_t groupExtent = axis == 0 ? kernel.target.asyncMmaRows() : kernel.target.mma.columns;
    Value base =
        advance(slotPointer(buffer, slot), weighBits(warpStart, layout, [&](Bit bit) {
                  return bit.axis == axis && bit.step() >= groupExtent ? linear(bit.step(), 0) : 0;
                }));
    return [=](int64_t line, int64_t k) {
      return SharedOperand{base, linear(line, k), shared.swizzle, shared.boxBytes,
                           shared.inner != lineAxis};
    };
  };
  auto rhsAt = locate(op.getRhs(), op.getRhsSlot(), 1, op.getRhsTransposed());
  bool lhsIsShared = !isTile(op.getLhs());
  auto lhsAt = lhsIsShared ? locate(op.getLhs(), op.getLhsSlot(), 0, op.getLhsTransposed()) : rhsAt;

  bool startsAtZero = isZero(op.getAccumulator());
  bool isInFlight = op.getAccumulator().getDefiningOp<lower::AsyncDotOp>() != nullptr;
  Values totals = values[op.getAccumulator()], inputs;
  if (!lhsIsShared)
    for (int64_t step : llvm::seq(steps))
      for (size_t first = 0; first < rows.size(); first += 2)
        llvm::append_range(inputs, fragment(op.getLhs(), 1, rows.slice(first, 2), step));
  bool fencesTotals = !startsAtZero && !isInFlight && !isa<BlockArgument>(op.getAccumulator());
  if (fencesTotals)
    llvm::append_range(inputs, totals);
  inputs = machine.async->beginAsyncMma(inputs);
  if (fencesTotals)
    totals.assign(inputs.end() - std::ssize(totals), inputs.end());

  ValueRange lhsWords = lhsIsShared ? ValueRange() : ValueRange(inputs);
  for (int64_t step : llvm::seq(steps))
    for (size_t first = 0; first < rows.size(); first += 2) {
      for (ArrayRef<int64_t> columns = own.along(1); !columns.empty();
           columns = columns.drop_front(perInstruction)) {
        SmallVector<int64_t> indices;
        for (int64_t pair = 0; pair < perInstruction; pair += 2)
          for (int64_t row : rows.slice(first, 2))
            indices.append({own.index({row, columns[pair]}), own.index({row, columns[pair + 1]})});
        Values before = llvm::map_to_vector(indices, [&](int64_t index) { return totals[index]; });
        Values after = machine.async->asyncMma(
            rhsType.getElementType(), lhsWords.take_front(4), lhsAt(rows[first], step * depth),
            rhsAt(columns.front(), step * depth), before, step > 0 || !startsAtZero);
        for (auto [index, total] : llvm::zip_equal(indices, after))
          totals[index] = total;
      }
      lhsWords = lhsWords.drop_front(lhsIsShared ? 0 : 4);
    }
  machine.async->commitAsyncMma();
  values[op] = totals;
}

void ThreadEmitter::emit(lower::AwaitOp op) {
  Values accumulators;
  for (Value tile : op.getValues())
    llvm::append_range(accumulators, values[tile]);
  accumulators = machine.async->waitAsyncMma(accumulators, static_cast<int64_t>(op.getPending()));
  ValueRange rest = accumulators;
  for (Value result : op.getResults()) {
    size_t count = registersOf(result).size();
    values[result] = rest.take_front(count);
    rest = rest.drop_front(count);
  }
}
