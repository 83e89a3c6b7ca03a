//===- Elementwise.cpp - One element of an arith, math or tile op ---------===//
//
// Padding holds arbitrary values, so nothing here may trap or give poison,
// whatever its operands are.
//
//===----------------------------------------------------------------------===//

#include "lowering/scalar/MathFunctions.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tile {

static Type elementTypeOf(Value value) { return getElementTypeOrSelf(value.getType()); }

static bool isFloatBelow(Type type, unsigned width) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < width;
}

/// `op` itself on scalars, without the flags that let it give poison.
static Value cloneOnScalars(ImplicitLocOpBuilder &b, Operation *op, ValueRange operands,
                            Type type) {
  OperationState state(b.getLoc(), op->getName(), operands, type);
  for (NamedAttribute attribute : op->getAttrs())
    if (attribute.getName() == "predicate")
      state.attributes.push_back(attribute);
  if (isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(op))
    state.addAttribute("fastmath",
                       b.getAttr<arith::FastMathFlagsAttr>(arith::FastMathFlags::contract));
  return static_cast<OpBuilder &>(b).create(state)->getResult(0);
}

/// A divisor of 0 gives 0, and the most negative number over -1 wraps.
static Expr divideSigned(Operation *op, Expr lhs, Expr rhs) {
  Expr byZero = rhs.equals(0);
  Expr byMinusOne = rhs.equals(-1);
  Expr divisor = rhs.unless(byZero | byMinusOne, 1);
  Expr quotient = lhs / divisor;
  Expr remainder = lhs - quotient * divisor;
  if (isa<arith::RemSIOp>(op))
    return remainder;
  Expr isExact = remainder.equals(0);
  Expr signs = remainder ^ divisor;
  if (isa<arith::FloorDivSIOp>(op))
    quotient = quotient.unless(signs < 0, quotient - 1).unless(isExact, quotient);
  else if (isa<arith::CeilDivSIOp>(op))
    quotient = quotient.unless(signs >= 0, quotient + 1).unless(isExact, quotient);
  return quotient.unless(byMinusOne, -lhs).unless(byZero, 0);
}

static Expr divideUnsigned(Operation *op, Expr lhs, Expr rhs) {
  Expr byZero = rhs.equals(0);
  Expr divisor = rhs.unless(byZero, 1);
  Expr quotient = lhs.apply<arith::DivUIOp>(divisor);
  Expr remainder = lhs - quotient * divisor;
  if (isa<arith::RemUIOp>(op))
    return remainder;
  if (isa<arith::CeilDivUIOp>(op))
    quotient = quotient.unless(remainder.notEquals(0), quotient + 1);
  return quotient.unless(byZero, 0);
}

/// A count that is negative or at least the width shifts every bit out.
static Expr shift(Operation *op, Expr value, Expr count) {
  Expr bounded = count.atMostUnsigned(value.width() - 1);
  if (isa<arith::ShRSIOp>(op))
    return value.shiftRightSigned(bounded);
  Expr shifted = isa<arith::ShLIOp>(op) ? value << bounded : value >> bounded;
  return shifted.unless(bounded.notEquals(count), 0);
}

/// `x - a * b` in `f64`, by halves of the factors, whose products do not round if `a` has 26 bits.
static Expr subtractProduct(Expr x, Expr a, Expr b) {
  auto upperHalf = [](Expr value) {
    return (value.bitcast(value.builder().getI64Type()) & -(int64_t{1} << 27))
        .bitcast(value.type());
  };
  Expr aHigh = upperHalf(a), bHigh = upperHalf(b), aLow = a - aHigh, bLow = b - bHigh;
  return x - aHigh * bHigh - aHigh * bLow - aLow * bHigh - aLow * bLow;
}

/// C's `fmod`, by way of `f64` quotients. One below 2^29 times an `f32` is exact, so an `f32`
/// quotient, which is below 2^277, is taken 28 bits at a time.
static Expr floatRemainder(Expr lhs, Expr rhs) {
  Type f64 = lhs.builder().getF64Type();
  Expr dividend = lhs.abs().cast<arith::ExtFOp>(f64);
  Expr divisor = rhs.abs().cast<arith::ExtFOp>(f64);
  Expr rest = dividend, inverse = divisor.like(1) / divisor;
  for (int bits = lhs.type() == f64 ? 0 : 9 * 28; bits > 0; bits -= 28) {
    Expr digits = (rest * inverse * std::ldexp(1, -bits)).apply<math::FloorOp>();
    rest = rest - digits * std::ldexp(1, bits) * divisor;
  }
  Expr quotient = (rest / divisor).apply<math::FloorOp>();
  if (lhs.type() == f64) {
    // Where the quotient of finite numbers overflows, any remainder is within the stated error.
    Expr overflows = (quotient >= HUGE_VAL) & (dividend < HUGE_VAL) & (divisor > 0);
    rest = subtractProduct(rest, quotient, divisor).unless(overflows, 0);
  } else {
    rest = rest - quotient * divisor;
  }
  rest = rest.unless(rest < 0, rest + divisor).atLeast(0);
  rest = rest.unless(rest >= divisor, 0).unless(dividend < divisor, dividend);
  return rest.cast<arith::TruncFOp>(lhs.type()).withSignOf(lhs);
}

/// `op` on operands of a type that it can compute in.
static Value compute(ImplicitLocOpBuilder &b, Operation *op, ValueRange operands, Type type) {
  Expr x(b, operands.front());
  Expr y(b, operands.back());
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](math::ExpOp) { return emitExp(x); })
      .Case([&](math::Exp2Op) { return emitExp2(x); })
      .Case([&](math::LogOp) { return emitLog(x); })
      .Case([&](math::Log2Op) { return emitLog2(x); })
      .Case([&](math::SinOp) { return emitSin(x); })
      .Case([&](math::CosOp) { return emitCos(x); })
      .Case([&](math::TanhOp) { return emitTanh(x); })
      .Case([&](math::ErfOp) { return emitErf(x); })
      .Case([&](math::RsqrtOp) { return x.like(1) / x.apply<math::SqrtOp>(); })
      .Case([&](math::FmaOp) { return x.mulAdd(operands[1], y); })
      .Case([&](math::AbsIOp) { return x.abs(); })
      .Case([&](GateOp gate) { return x * emitActivation(gate.getActivation(), y); })
      .Case([&](arith::RemFOp) { return floatRemainder(x, y); })
      .Case<arith::DivSIOp, arith::RemSIOp, arith::FloorDivSIOp, arith::CeilDivSIOp>(
          [&](Operation *) { return divideSigned(op, x, y); })
      .Case<arith::DivUIOp, arith::RemUIOp, arith::CeilDivUIOp>(
          [&](Operation *) { return divideUnsigned(op, x, y); })
      .Case<arith::ShLIOp, arith::ShRSIOp, arith::ShRUIOp>(
          [&](Operation *) { return shift(op, x, y); })
      .Default([&](Operation *) { return cloneOnScalars(b, op, operands, type); });
}

/// Floats narrower than this are widened to `f32` for `op`.
static unsigned narrowestFloatOf(Operation *op) {
  bool existsOnHalves = isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp,
                            arith::CmpFOp, arith::MaximumFOp, arith::MinimumFOp, math::AbsFOp>(op);
  return existsOnHalves ? 16 : 32;
}

Value emitElementwise(ImplicitLocOpBuilder &b, Operation *op, ValueRange operands) {
  Type type = elementTypeOf(op->getResult(0));
  if (auto constant = dyn_cast<arith::ConstantOp>(op)) {
    auto splat = dyn_cast<SplatElementsAttr>(constant.getValue());
    return emitConstant(b, splat ? splat.getSplatValue<TypedAttr>() : constant.getValue());
  }
  Type source = elementTypeOf(op->getOperand(0));
  if (auto convert = dyn_cast<ConvertOp>(op))
    return emitConvert(b, operands[0], {source, convert.getFromUnsigned()},
                       {type, convert.getToUnsigned()});
  if (isa<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp, arith::UIToFPOp, arith::FPToSIOp,
          arith::FPToUIOp>(op))
    return emitConvert(b, operands[0], {source, isa<arith::UIToFPOp>(op)},
                       {type, isa<arith::FPToUIOp>(op)});
  if (isa<arith::BitcastOp>(op))
    return Expr(b, operands[0]).bitcast(registerType(type));
  if (isa<arith::SelectOp>(op))
    return arith::SelectOp::create(b, operands[0], operands[1], operands[2]);
  if (!isFloatBelow(source, narrowestFloatOf(op)))
    return compute(b, op, operands, registerType(type));

  Type f32 = b.getF32Type();
  auto widened = llvm::map_to_vector(
      operands, [&](Value operand) { return emitConvert(b, operand, {source}, {f32}); });
  Type wideType = type == source ? f32 : type;
  return emitConvert(b, compute(b, op, widened, wideType), {wideType}, {type});
}

Value emitCombine(ImplicitLocOpBuilder &b, Combiner combiner, Value lhs, Value rhs) {
  Expr x(b, lhs);
  switch (combiner) {
  case Combiner::Max:
    return x.isFloat() ? x.apply<arith::MaximumFOp>(rhs) : x.atLeast(rhs);
  case Combiner::Min:
    return x.isFloat() ? x.apply<arith::MinimumFOp>(rhs) : x.atMost(rhs);
  case Combiner::MaxUnsigned:
    return x.apply<arith::MaxUIOp>(rhs);
  case Combiner::MinUnsigned:
    return x.atMostUnsigned(rhs);
  case Combiner::Add:
    break;
  }
  return x + rhs;
}

TypedAttr neutralElement(Combiner combiner, Type elementType) {
  if (combiner == Combiner::Add || combiner == Combiner::MaxUnsigned)
    return Builder(elementType.getContext()).getZeroAttr(elementType);
  bool isMax = combiner == Combiner::Max;
  if (auto type = dyn_cast<FloatType>(elementType))
    return FloatAttr::get(type, APFloat::getInf(type.getFloatSemantics(), /*Negative=*/isMax));
  unsigned width = elementType.getIntOrFloatBitWidth();
  if (combiner == Combiner::MinUnsigned)
    return IntegerAttr::get(elementType, APInt::getMaxValue(width));
  return IntegerAttr::get(elementType, isMax ? APInt::getSignedMinValue(width)
                                             : APInt::getSignedMaxValue(width));
}

} // namespace tile
