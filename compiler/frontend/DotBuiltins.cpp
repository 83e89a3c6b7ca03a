//===- DotBuiltins.cpp - Matrix products ----------------------------------===//

#include "compiler/frontend/Advice.h"
#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Builtins.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

FailureOr<Numeric> toMatrix(Emitter &e, const Object &object) {
  if (!object.isTile() || object.as<Numeric>()->rank() != 2)
    return e.error() << "a dot takes tiles of rank 2, not " << describe(object);
  return *object.as<Numeric>();
}

/// An operand in a type that a dot takes, which must have a zero to pad with.
FailureOr<Numeric> toOperand(Emitter &e, const Object &object) {
  Numeric matrix = TRY(toMatrix(e, object));
  if (matrix.type.isBool())
    return e.convert(matrix, {e.getI8Type()});
  return isa<Float8E8M0FNUType>(matrix.type.type) ? e.convert(matrix, e.f32) : matrix;
}

/// Both operands are padded, because zero times a NaN is no zero.
Value padWithZeroBits(Emitter &e, const Numeric &tile, int64_t axis) {
  TypedAttr zero = e.getIntegerAttr(e.getIntegerType(tile.type.bits()), 0);
  if (auto type = dyn_cast<FloatType>(tile.type.type))
    zero = e.getFloatAttr(type, APFloat(type.getFloatSemantics(), APInt::getZero(type.getWidth())));
  return e.mask(tile, axis, e.emit<arith::ConstantOp>(zero)).value;
}

FailureOr<Numeric> zeroAccumulator(Emitter &e, const Numeric &a, const Numeric &b,
                                   ElementType type) {
  if (!e.sameAxis(a.axes[1], b.axes[0]))
    return e.error() << "the inner axes of " << describe(a.axes) << " and " << describe(b.axes)
                     << " do not match";
  Axes axes = {a.axes[0], b.axes[1]};
  TRY(e.checkSize(axes));
  return e.broadcast(e.constant(Constant::ofLiteral(0), type), axes);
}

/// The integers as floats that meet `other` without rounding, where there are such.
Numeric widenIntegers(Emitter &e, const Numeric &operand, ElementType other) {
  if (operand.type.isFloat() || !other.isFloat())
    return operand;
  if (operand.type.bits() > 8)
    return e.convert(operand, other == e.f64 ? other : e.f32);
  return e.convert(operand, other.isNarrowFloat() ? ElementType{e.getF16Type()} : other);
}

FailureOr<Object> dot(Emitter &e, ArrayRef<Object> arguments) {
  Numeric a = TRY(toOperand(e, arguments[0]));
  Numeric b = widenIntegers(e, TRY(toOperand(e, arguments[1])), a.type);
  a = widenIntegers(e, a, b.type);
  std::optional<Precision> precision = Precision::Split;
  if (!arguments[2].is<None>())
    precision =
        arguments[2].is<Text>() ? symbolizePrecision(arguments[2].as<Text>()->value) : std::nullopt;
  if (!precision)
    return e.error() << R"(the precision is "f32" or "tf32", not )" << describe(arguments[2])
                     << (arguments[2].isTile() ? adviseOnHabit("acc") : "");

  ElementType type = a.type.isFloat() ? e.f32 : e.i32;
  if (type == e.i32 && std::max(a.type.bits(), b.type.bits()) == 64)
    e.warn(e.getLoc(), "a dot of integers wraps at 32 bits; cast its operands to i32 to mean that");
  Numeric sum = TRY(zeroAccumulator(e, a, b, a.type == e.f64 || b.type == e.f64 ? e.f64 : type));
  Value lhs = padWithZeroBits(e, a, 1);
  Value rhs = padWithZeroBits(e, b, 0);
  return Object(sum.with(e.emit<DotOp>(sum.value.getType(), lhs, rhs, sum.value, *precision,
                                       a.type.isUnsigned, b.type.isUnsigned)));
}

/// The scales of `operand`, whose axis `depth` is K. Null for `None`.
FailureOr<Value> toScales(Emitter &e, const Object &object, const Numeric &operand, int64_t depth) {
  if (operand.type.isInteger() && operand.type.bits() > 8)
    return e.error() << "dot_scaled() takes floats, or integers of at most 8 bits, not "
                     << operand.type.name();
  if (object.is<None>())
    return Value();
  Numeric scales = TRY(toMatrix(e, object));
  if (!scales.type.isFloat())
    return e.error() << "scales must be floats, not " << scales.type.name();
  for (int64_t block : {16, 32}) {
    if (operand.axes[depth].size != scales.axes[depth].size * block)
      continue;
    Axes expected = operand.axes;
    expected[depth] = blocksOf(e, operand.axes[depth], block);
    if (e.sameAxes(scales.axes, expected))
      return padWithZeroBits(e, scales, depth);
  }
  return e.error() << "scales " << describe(scales.axes)
                   << " do not hold one element per 16 or 32 along axis " << depth << " of "
                   << describe(operand.axes);
}

FailureOr<Object> dotScaled(Emitter &e, ArrayRef<Object> arguments) {
  Numeric a = TRY(toOperand(e, arguments[0]));
  Numeric b = TRY(toOperand(e, arguments[2]));
  Numeric sum = TRY(zeroAccumulator(e, a, b, e.f32));
  Value lhsScales = TRY(toScales(e, arguments[1], a, 1));
  Value rhsScales = TRY(toScales(e, arguments[3], b, 0));
  Value lhs = padWithZeroBits(e, a, 1);
  Value rhs = padWithZeroBits(e, b, 0);
  return Object(sum.with(e.emit<DotScaledOp>(sum.value.getType(), lhs, rhs, sum.value, lhsScales,
                                             rhsScales, a.type.isUnsigned, b.type.isUnsigned)));
}

constexpr auto builtins = std::to_array<Builtin>({
    {"dot", "a b precision?", dot},
    {"dot_scaled", "a a_scale b b_scale", dotScaled},
});

} // namespace

ArrayRef<Builtin> dotBuiltins() { return builtins; }

} // namespace tile::frontend
