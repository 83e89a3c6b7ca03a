//===- Positions.cpp - Where a thread's elements lie in their tile --------===//

#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

Expr ThreadEmitter::weighBits(Value number, const Layout &layout,
                              function_ref<int64_t(Bit)> weight) {
  auto weightAt = [&](size_t position) {
    return layout.bits[position].isCopy() ? 0 : weight(layout.bits[position]);
  };
  Expr sum = i32(0);
  // Bits whose weights keep doubling are extracted as one field.
  for (size_t first = 0, end = 0; first < layout.bits.size(); first = end) {
    for (end = first + 1; end < layout.bits.size() && weightAt(end) == 2 * weightAt(end - 1);)
      ++end;
    if (weightAt(first) != 0)
      sum = sum + ((Expr(b, number) >> first) & ((1 << (end - first)) - 1)) * weightAt(first);
  }
  return sum;
}

Expr ThreadEmitter::coordinate(const Layout &layout, int axis) {
  return weighBits(thread, layout, [&](Bit bit) { return bit.axis == axis ? bit.step() : 0; });
}

Value ThreadEmitter::isFirstCopy(const Layout &layout) {
  return layout.copyMask() ? (Expr(b, thread) & layout.copyMask()).equals(0) : Value();
}

Value ThreadEmitter::both(Value lhs, Value rhs) {
  if (lhs && rhs)
    return Expr(b, lhs) & rhs;
  return lhs ? lhs : rhs;
}

Value ThreadEmitter::isInside(const Layout &layout, Shape shape, ArrayRef<int64_t> offset) {
  Value inside;
  for (int axis : llvm::seq(static_cast<int>(shape.size())))
    if (offset[axis] + layout.mask(axis) >= shape[axis])
      inside = both(inside, coordinate(layout, axis) < shape[axis] - offset[axis]);
  return inside;
}

Value ThreadEmitter::advance(Value pointer, Expr bytes) {
  if (matchPattern(bytes, m_Zero()))
    return pointer;
  return LLVM::GEPOp::create(b, pointer.getType(), b.getI8Type(), pointer,
                             ValueRange(Value(bytes)));
}

SmallVector<int64_t> ThreadEmitter::packingOrder(Value value) {
  if (!isTile(value) || shapeOf(value).empty())
    return {0};
  // Whether they come from memory or from an MMA, a thread's neighbouring elements lie along the
  // axis of the lowest lane bit that leaves room for any.
  Layout layout = layoutOf(value);
  const Bit *lowest = llvm::find_if(
      layout.bits, [&](Bit bit) { return !bit.isCopy() && layout.run(bit.axis, 2) > 1; });
  int rank = static_cast<int>(shapeOf(value).size());
  int axis = lowest != layout.bits.end() ? lowest->axis : rank - 1;
  Registers registers = registersOf(value);
  int64_t stride = 1, count = std::ssize(registers.along(axis));
  for (int later : llvm::seq(axis + 1, rank))
    stride *= std::ssize(registers.along(later));
  SmallVector<int64_t> order;
  for (int64_t outer = 0; outer < registers.size(); outer += count * stride)
    for (int64_t inner : llvm::seq(stride))
      for (int64_t position : llvm::seq(count))
        order.push_back(outer + position * stride + inner);
  return order;
}
