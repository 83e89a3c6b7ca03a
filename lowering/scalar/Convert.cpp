//===- Convert.cpp - Conversions between element types --------------------===//
//
// A source is first widened exactly to f32 or f64 and then rounded once.
//
//===----------------------------------------------------------------------===//

#include "lowering/scalar/FloatFormats.h"
#include "lowering/scalar/Scalars.h"

#include <cmath>

using namespace mlir;

namespace tile {

static bool isNarrowFloat(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() <= 8;
}

Type registerType(Type elementType) {
  if (isNarrowFloat(elementType) || isa<IntegerType>(elementType))
    return IntegerType::get(elementType.getContext(), elementType.getIntOrFloatBitWidth());
  return elementType;
}

Value emitConstant(ImplicitLocOpBuilder &b, TypedAttr value) {
  if (isNarrowFloat(value.getType()))
    return Expr::get(b, cast<FloatAttr>(value).getValue().bitcastToAPInt());
  return arith::ConstantOp::create(b, value);
}

/// The same number as an `f32`, or as the `f64` that it is.
static Expr widen(Expr value, Type from) {
  Type f32 = value.builder().getF32Type();
  if (from.isF64())
    return value;
  if (!isNarrowFloat(from))
    return value.cast<arith::ExtFOp>(f32);
  return decodeFloat(value, FloatFormat::of(from), f32);
}

/// Rounds an `f32` or `f64`.
static Expr roundTo(Expr value, Type to) {
  if (to.isF64())
    return value.cast<arith::ExtFOp>(to);
  // Some back ends take f64 to 16 bits by way of f32, which would round twice.
  if (to.isF32() || (!isNarrowFloat(to) && value.type().isF32()))
    return value.cast<arith::TruncFOp>(to);
  return encodeFloat(value, FloatFormat::of(to)).bitcast(registerType(to));
}

static Expr floatToFloat(Expr value, Type from, Type to) {
  if (isNarrowFloat(from) && to.isF16() && !FloatFormat::of(from).isPowerOfTwo())
    return decodeFloat(value, FloatFormat::of(from), to);
  return roundTo(widen(value, from), to);
}

/// Replaces the low bits that an `f64` might not hold by one that is set if any of them was. The
/// result converts exactly, and then rounds to any narrower float as `integer` does.
static Expr roundToOdd(Expr integer, bool isUnsigned) {
  constexpr int64_t exactBelow = int64_t{1} << 53;
  constexpr int64_t lowBits = (1 << 11) - 1;
  Expr folded = (integer | ((integer & lowBits) + lowBits)) & ~lowBits;
  Expr magnitude = isUnsigned ? integer : integer.abs();
  return folded.unless(magnitude.belowUnsigned(exactBelow), integer);
}

static Expr integerToFloat(Expr integer, bool isUnsigned, Type to) {
  ImplicitLocOpBuilder &b = integer.builder();
  auto toFloat = [&](Expr source, Type type) {
    unsigned width = std::max(source.width(), 32U);
    return isUnsigned ? source.toUnsigned(width).cast<arith::UIToFPOp>(type)
                      : source.toSigned(width).cast<arith::SIToFPOp>(type);
  };
  if (to.isF32() || to.isF64())
    return toFloat(integer, to);
  // An f32 is exact up to 2^24, and formats with fewer exponent bits have overflowed by then.
  if (integer.width() <= 24 || FloatFormat::of(to).exponentBits < 8)
    return roundTo(toFloat(integer, b.getF32Type()), to);
  if (integer.width() > 53)
    integer = roundToOdd(integer, isUnsigned);
  return roundTo(toFloat(integer, b.getF64Type()), to);
}

static Expr floatToInteger(Expr value, unsigned width, bool isUnsigned) {
  ImplicitLocOpBuilder &b = value.builder();
  if (width == 1)
    return value.notEquals(0);
  double end = std::ldexp(1.0, static_cast<int>(isUnsigned ? width : width - 1));
  Expr overflows = value >= end;
  Expr inRange = value.atLeast(isUnsigned ? 0.0 : -end).unless(overflows | value.isNaN(), 0);
  Type type = b.getIntegerType(std::max(width, 32U));
  Expr integer = isUnsigned && width >= 32 ? inRange.cast<arith::FPToUIOp>(type)
                                           : inRange.cast<arith::FPToSIOp>(type);
  APInt largest = isUnsigned ? APInt::getMaxValue(width) : APInt::getSignedMaxValue(width);
  return integer.toUnsigned(width).unless(overflows, Expr::get(b, largest));
}

Value emitConvert(ImplicitLocOpBuilder &b, Value value, NumberType from, NumberType to) {
  if (from.type == to.type)
    return value;
  Expr source(b, value);
  unsigned width = to.type.getIntOrFloatBitWidth();
  if (isa<FloatType>(from.type)) {
    if (isa<FloatType>(to.type))
      return floatToFloat(source, from.type, to.type);
    return floatToInteger(widen(source, from.type), width, to.isUnsigned);
  }
  bool isUnsigned = from.isUnsigned || source.width() == 1;
  if (isa<FloatType>(to.type))
    return integerToFloat(source, isUnsigned, to.type);
  if (width == 1)
    return source.notEquals(0);
  return isUnsigned ? source.toUnsigned(width) : source.toSigned(width);
}

} // namespace tile
