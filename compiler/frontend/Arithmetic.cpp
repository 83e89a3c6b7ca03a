//===- Arithmetic.cpp - Promotion and elementwise operations --------------===//

#include "compiler/frontend/Arithmetic.h"

#include "compiler/frontend/Warnings.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace tile::frontend {
namespace {

bool isComparison(Operator op) { return op >= Operator::Equal && op <= Operator::GreaterEqual; }

FailureOr<ElementType> promote(Emitter &e, ElementType a, ElementType b) {
  if (a == b || b.isBool())
    return a;
  if (a.isBool())
    return b;
  if (a.isFloat() != b.isFloat())
    return a.isFloat() ? a : b;
  TRY(checkArithmetic(e, a));
  TRY(checkArithmetic(e, b));
  if (a.isFloat() && a.bits() == b.bits())
    return e.f32;
  ElementType wider = a.bits() > b.bits() ? a : b;
  if (a.isUnsigned != b.isUnsigned && (wider.isUnsigned || a.bits() == b.bits()))
    return e.error() << "neither " << a.name() << " nor " << b.name()
                     << " holds the other; cast one of them";
  return wider;
}

/// A ratio that has rounded up to a whole number leaves a remainder of nearly the divisor.
Numeric undoRoundingUp(Emitter &e, const Numeric &quotient, const Numeric &ratio,
                       const Numeric &remainder, const Numeric &divisor) {
  auto size = [&](const Numeric &value) { return value.with(e.emit<math::AbsFOp>(value.value)); };
  Numeric twice = remainder.with(e.emit<arith::AddFOp>(remainder.value, remainder.value));
  Numeric isAbove = integerBinary(e, Operator::BitAnd, compare(e, Operator::Equal, quotient, ratio),
                                  compare(e, Operator::Greater, size(twice), size(divisor)));
  Value below = e.emit<arith::SubFOp>(quotient.value, e.constantLike(1, quotient).value);
  return select(e, isAbove, quotient.with(below), quotient);
}

/// Python's `//` or `%`, which round the quotient down where C's `fmod` truncates it.
Numeric floatDivide(Emitter &e, Operator op, const Numeric &a, const Numeric &b) {
  auto is = [&](Operator test, const Numeric &value) {
    return compare(e, test, value, e.constantLike(0, value));
  };
  auto opposesDivisor = [&](const Numeric &value) {
    return select(e, is(Operator::Less, b), is(Operator::Greater, value),
                  is(Operator::Less, value));
  };
  if (op == Operator::Modulo) {
    Numeric rest = a.with(e.emit<arith::RemFOp>(a.value, b.value));
    Numeric size = a.with(e.emit<math::CopySignOp>(rest.value, b.value));
    return select(e, opposesDivisor(rest), a.with(e.emit<arith::AddFOp>(rest.value, b.value)),
                  size);
  }
  // In `f64` a quotient of narrower floats cannot round up to a whole number below 2^29.
  Numeric x = e.convert(a, e.f64);
  Value ratio = e.emit<arith::DivFOp>(x.value, e.convert(b, e.f64).value);
  Numeric quotient = e.convert(x.with(e.emit<math::FloorOp>(ratio)), a.type);
  if (a.type == e.f64)
    quotient =
        undoRoundingUp(e, quotient, x.with(ratio), floatDivide(e, Operator::Modulo, a, b), b);
  Numeric underflowed =
      integerBinary(e, Operator::BitAnd, is(Operator::Equal, quotient), opposesDivisor(a));
  quotient = select(e, underflowed, e.constantLike(-1, quotient), quotient);
  // An infinite dividend leaves no remainder, and so has no quotient either.
  auto filled = [&](double value) {
    return e.broadcast(e.constant(Constant::ofFloat(value), a.type), a.axes);
  };
  Numeric isInfinite = compare(e, Operator::Equal, a.with(e.emit<math::AbsFOp>(a.value)),
                               filled(std::numeric_limits<double>::infinity()));
  return select(e, integerBinary(e, Operator::BitAnd, isInfinite, is(Operator::NotEqual, b)),
                filled(std::numeric_limits<double>::quiet_NaN()), quotient);
}

Numeric floatPower(Emitter &e, const Numeric &a, const Numeric &b) {
  ElementType wide = a.type == e.f64 ? e.f64 : e.f32;
  Numeric x = e.convert(a, wide);
  Numeric y = e.convert(b, wide);
  auto is = [&](Operator op, const Numeric &value, int64_t other) {
    return compare(e, op, value, e.constantLike(other, x));
  };
  Value logarithm = e.emit<math::Log2Op>(e.emit<math::AbsFOp>(x.value));
  Numeric size = x.with(e.emit<math::Exp2Op>(e.emit<arith::MulFOp>(y.value, logarithm)));
  // A negative base has a power only where the exponent is whole.
  Value half = e.emit<arith::DivFOp>(y.value, e.constantLike(2, x).value);
  Numeric fraction = x.with(e.emit<arith::SubFOp>(half, e.emit<math::FloorOp>(half)));
  Numeric parity = x.with(e.emit<arith::AddFOp>(fraction.value, fraction.value));
  Numeric nan = e.broadcast(e.constant(Constant::ofFloat(NAN), wide), x.axes);
  Numeric odd =
      select(e, is(Operator::Equal, parity, 1), x.with(e.emit<arith::NegFOp>(size.value)), nan);
  Numeric negative = select(e, is(Operator::Equal, parity, 0), size, odd);
  Numeric result = select(e, is(Operator::Less, x, 0), negative, size);
  Numeric isOne =
      integerBinary(e, Operator::BitOr, is(Operator::Equal, y, 0), is(Operator::Equal, x, 1));
  return e.convert(select(e, isOne, e.constantLike(1, x), result), a.type);
}

FailureOr<Numeric> floatBinary(Emitter &e, Operator op, const Numeric &a, const Numeric &b) {
  switch (op) {
  case Operator::Add:
    return a.with(e.emit<arith::AddFOp>(a.value, b.value));
  case Operator::Subtract:
    return a.with(e.emit<arith::SubFOp>(a.value, b.value));
  case Operator::Multiply:
    return a.with(e.emit<arith::MulFOp>(a.value, b.value));
  case Operator::Divide:
    return a.with(e.emit<arith::DivFOp>(a.value, b.value));
  case Operator::Minimum:
    return a.with(e.emit<arith::MinimumFOp>(a.value, b.value));
  case Operator::Maximum:
    return a.with(e.emit<arith::MaximumFOp>(a.value, b.value));
  case Operator::FloorDivide:
  case Operator::Modulo:
    return floatDivide(e, op, a, b);
  case Operator::Power:
    return floatPower(e, a, b);
  default:
    return e.error() << "'" << spelling(op) << "' needs integers, not " << a.type.name();
  }
}

/// A whole exponent multiplies, and one half takes a root.
FailureOr<Object> constantPower(Emitter &e, Numeric base, double exponent) {
  if (std::abs(exponent) == 0.5)
    return Object(base.with(exponent > 0 ? Value(e.emit<math::SqrtOp>(base.value))
                                         : e.emit<math::RsqrtOp>(base.value)));
  Object one = e.constantLike(1, base);
  Object result = one;
  Object square = std::move(base);
  for (auto rest = static_cast<unsigned>(std::abs(exponent)); rest != 0; rest /= 2) {
    if (rest % 2 != 0)
      result = TRY(binary(e, Operator::Multiply, result, square));
    square = TRY(binary(e, Operator::Multiply, square, square));
  }
  return exponent < 0 ? binary(e, Operator::Divide, one, result) : result;
}

FailureOr<Object> tileIndexBinary(Emitter &e, Operator op, const TileIndex &index,
                                  const Object &other) {
  if (op != Operator::FloorDivide) {
    Numeric shift = e.indexScalar(TRY(e.toIndex(other, "the shift of a tile index")));
    return Object(TileIndex{
        index.axis, integerBinary(e, op, e.indexScalar(index.begin), shift).value, index.id});
  }
  int64_t block = TRY(e.toInteger(other, "the divisor of a tile index"));
  if (block <= 0 || index.axis.size % block != 0)
    return e.error() << block << " does not divide the tile size " << index.axis.size;
  if (!e.sizes.isMultiple(index.begin, block))
    return e.error() << "'" << index.axis.label << "' is not known to begin at a multiple of "
                     << block;
  Numeric begin = integerBinary(e, op, e.indexScalar(index.begin), e.indexScalar(e.index(block)));
  return Object(TileIndex{blocksOf(e, index.axis, block), begin.value, index.id});
}

FailureOr<Object> isNone(Emitter &e, const Object &object) {
  const auto *tensor = object.as<Tensor>();
  if (!tensor)
    return Object(Constant::ofBool(object.is<None>()));
  if (tensor->isPresent)
    return Object(Constant::ofFlag(!*tensor->isPresent));
  return unary(e, Operator::Not, Numeric{e.emit<PresentOp>(tensor->view), e.boolean, {}});
}

/// `is`, and `==` on what is not a number.
FailureOr<Object> areIdentical(Emitter &e, const Object &a, const Object &b) {
  if (a.is<None>() || b.is<None>())
    return isNone(e, a.is<None>() ? b : a);
  if (a.is<ElementType>() && b.is<ElementType>())
    return Object(Constant::ofBool(*a.as<ElementType>() == *b.as<ElementType>()));
  if (a.is<Text>() && b.is<Text>())
    return Object(Constant::ofBool(a.as<Text>()->value == b.as<Text>()->value));
  return e.error() << "cannot tell whether " << describe(a) << " is " << describe(b);
}

/// The type in which `op` computes.
FailureOr<ElementType> operandType(Emitter &e, Operator op, const Object &a, const Object &b) {
  if (op == Operator::Divide && !TRY(e.typeOf(a)).isFloat() && !TRY(e.typeOf(b)).isFloat())
    return e.f32;
  ElementType type = TRY(commonType(e, a, b));
  TRY(checkArithmetic(e, type));
  if (op == Operator::Power && !type.isFloat() && b.is<Constant>() && b.as<Constant>()->integer < 0)
    return e.f32;
  return type.isBool() && !keepsBools(op) && !isComparison(op) ? e.i64 : type;
}

FailureOr<Object> numberBinary(Emitter &e, Operator op, const Object &a, const Object &b) {
  const auto *known = b.as<Constant>();
  ElementType type = TRY(operandType(e, op, a, b));
  warnOfLossyPromotion(e, op, a, b, type);
  if (known && a.is<Constant>())
    if (std::optional<Constant> folded = foldBinary(e, op, *a.as<Constant>(), *known, type))
      return Object(*folded);
  if (op == Operator::Power && known) {
    double size = std::abs(known->asFloat());
    if (size == 0.5 || (size <= 64 && size == std::floor(size)))
      return constantPower(e, TRY(e.convert(a, type)), known->asFloat());
  }
  auto [x, y] = TRY(align(e, a, b, type));
  if (isComparison(op))
    return Object(compare(e, op, x, y));
  return Object(type.isFloat() ? TRY(floatBinary(e, op, x, y)) : integerBinary(e, op, x, y));
}

} // namespace

FailureOr<ElementType> commonType(Emitter &e, const Object &a, const Object &b) {
  ElementType first = TRY(e.typeOf(a));
  ElementType second = TRY(e.typeOf(b));
  if (a.isLiteral() == b.isLiteral())
    return promote(e, first, second);
  const Constant &literal = *(a.isLiteral() ? a : b).as<Constant>();
  ElementType other = a.isLiteral() ? second : first;
  if (literal.fits(other))
    return other;
  // An integer that is too large for a float type would become infinite in it.
  if (other.isFloat() && !other.isNarrowFloat())
    return promote(e, other, e.f32);
  return promote(e, first, second);
}

LogicalResult checkArithmetic(Emitter &e, ElementType type) {
  if (!type.isNarrowFloat())
    return success();
  return e.error() << "arithmetic on " << type.name() << " needs a cast, such as f32(...)";
}

FailureOr<std::pair<Numeric, Numeric>> align(Emitter &e, const Object &a, const Object &b,
                                             ElementType type) {
  Numeric x = TRY(e.convert(a, type));
  Numeric y = TRY(e.convert(b, type));
  Axes axes = TRY(e.commonAxes(x.axes, y.axes));
  return std::pair{e.broadcast(x, axes), e.broadcast(y, axes)};
}

Numeric compare(Emitter &e, Operator op, const Numeric &a, const Numeric &b) {
  using Float = arith::CmpFPredicate;
  using Int = arith::CmpIPredicate;
  static constexpr std::array floats = {Float::OEQ, Float::UNE, Float::OLT,
                                        Float::OLE, Float::OGT, Float::OGE};
  static constexpr std::array signeds = {Int::eq, Int::ne, Int::slt, Int::sle, Int::sgt, Int::sge};
  static constexpr std::array unsigneds = {Int::eq,  Int::ne,  Int::ult,
                                           Int::ule, Int::ugt, Int::uge};
  size_t row = static_cast<size_t>(op) - static_cast<size_t>(Operator::Equal);
  if (a.type.isFloat())
    return {e.emit<arith::CmpFOp>(floats[row], a.value, b.value), e.boolean, a.axes};
  Int predicate = a.type.isUnsigned || a.type.isBool() ? unsigneds[row] : signeds[row];
  return {e.emit<arith::CmpIOp>(predicate, a.value, b.value), e.boolean, a.axes};
}

Numeric select(Emitter &e, const Numeric &condition, const Numeric &a, const Numeric &b) {
  return a.with(e.emit<arith::SelectOp>(condition.value, a.value, b.value));
}

FailureOr<Object> binary(Emitter &e, Operator op, const Object &a, const Object &b) {
  bool comparesNames = a.is<None, ElementType, Text>() || b.is<None, ElementType, Text>();
  if (op == Operator::Is || (op == Operator::Equal && comparesNames))
    return areIdentical(e, a, b);
  if (op == Operator::IsNot || (op == Operator::NotEqual && comparesNames))
    return unary(e, Operator::Not, TRY(areIdentical(e, a, b)));
  if (a.is<TileIndex>() &&
      llvm::is_contained({Operator::Add, Operator::Subtract, Operator::FloorDivide}, op))
    return tileIndexBinary(e, op, *a.as<TileIndex>(), b);
  if (b.is<TileIndex>() && op == Operator::Add)
    return tileIndexBinary(e, op, *b.as<TileIndex>(), a);
  return numberBinary(e, op, a, b);
}

FailureOr<Object> unary(Emitter &e, Operator op, const Object &operand) {
  ElementType type = TRY(e.typeOf(operand));
  if (op == Operator::Not || (op == Operator::Invert && type.isBool()))
    return binary(e, Operator::BitXor, TRY(truth(e, operand)), Constant::ofBool(true));
  TRY(checkArithmetic(e, type));
  const auto *known = operand.as<Constant>();
  if (op == Operator::Plus)
    return operand;
  if (op == Operator::Invert) {
    if (type.isFloat())
      return e.error() << "'~' needs integers, not " << type.name();
    return binary(
        e, Operator::BitXor, operand,
        known ? Object(known->isLiteral ? Constant::ofLiteral(-1) : Constant::ofType(-1, type))
              : e.constant(Constant::ofLiteral(-1), type));
  }
  if (!type.isFloat())
    return binary(e, Operator::Subtract, Constant::ofLiteral(0), operand);
  if (known)
    return Object(Constant::ofFloat(-known->real));
  return Object(operand.as<Numeric>()->with(e.emit<arith::NegFOp>(operand.as<Numeric>()->value)));
}

FailureOr<Object> truth(Emitter &e, const Object &number) {
  if (const auto *known = number.as<Constant>())
    return Object(Constant::ofBool(known->isTrue(), known->isLiteral));
  return Object(TRY(e.convert(number, e.boolean)));
}

FailureOr<Object> where(Emitter &e, const Object &condition, const Object &a, const Object &b) {
  if (condition.is<Constant>() && a.is<Constant>() && b.is<Constant>() &&
      a.as<Constant>()->kind == b.as<Constant>()->kind) {
    const Constant &chosen = *(condition.as<Constant>()->isTrue() ? a : b).as<Constant>();
    if (condition.isLiteral() && a.isLiteral() && b.isLiteral())
      return Object(chosen);
    // Otherwise it has the type that it would have at run time.
    if (chosen.kind == Constant::Kind::Bool)
      return Object(Constant::ofFlag(chosen.isTrue()));
    if (chosen.kind == Constant::Kind::Integer)
      return Object(Constant::ofType(chosen.integer, TRY(commonType(e, a, b))));
  }
  Numeric holds = TRY(e.convert(condition, e.boolean));
  auto [x, y] = TRY(align(e, a, b, TRY(commonType(e, a, b))));
  Axes axes = TRY(e.commonAxes(holds.axes, x.axes));
  holds = e.broadcast(holds, axes);
  x = e.broadcast(x, axes);
  return Object(select(e, holds, x, e.broadcast(y, axes)));
}

} // namespace tile::frontend
