//===- ScaledWidening.cpp - Narrow floats times block scales --------------===//

#include "lowering/gpu/threads/ScaledWidening.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tile;

void ScaledWidening::noteWidened(Value wide, Value code, Type format) {
  if (machine.widener && isa<FloatType>(format) && format.getIntOrFloatBitWidth() <= 8)
    sources[wide] = {code, format};
}

std::pair<ScaledWidening::Source, Value> ScaledWidening::factorsOf(Value value) const {
  if (auto product = value.getDefiningOp<arith::MulFOp>())
    for (unsigned side : {0, 1})
      if (Value scale = product->getOperand(side);
          isa_and_present<Float8E8M0FNUType>(sources.lookup(scale).format))
        return {sources.lookup(product->getOperand(1 - side)), scale};
  return {};
}

Values ScaledWidening::narrowPair(Value low, Value high, Type half) {
  auto [first, scale] = factorsOf(low);
  auto [second, secondScale] = factorsOf(high);
  if (!first.code || first.format != second.format || scale != secondScale ||
      !machine.widener->widensScaled(first.format, half))
    return {};
  auto [word, which] = words.packPair(first.code, second.code);
  return words.unpack(machine.widener->widenScaledPair(word, which, first.format, half, scale),
                      half, 2);
}
