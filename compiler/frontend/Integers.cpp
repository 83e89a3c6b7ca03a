//===- Integers.cpp - Python's integer operators in arith -----------------===//
//
// `arith` divides towards zero, and traps or gives poison on a zero divisor, on
// `INT_MIN / -1` and on a shift past the width. Padding holds arbitrary values,
// so each of those is guarded unless a constant operand rules it out.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Arithmetic.h"

#include "dialects/tile/Induction.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tile::frontend {
namespace {

/// The constant in every element, if there is one and it is not negative.
std::optional<int64_t> naturalConstant(Value value) {
  if (auto splat = value.getDefiningOp<SplatOp>())
    value = splat.getSource();
  APInt constant;
  if (!matchPattern(value, m_ConstantInt(&constant)) || constant.isNegative())
    return std::nullopt;
  return constant.getSExtValue();
}

/// Sums and products may wrap, so nothing is claimed for them.
bool isNonNegative(Value value, unsigned depth = 8) {
  if (naturalConstant(value))
    return true;
  if (depth == 0)
    return false;
  if (scf::ForOp loop = loopCountedBy(value))
    return isNonNegative(loop.getLowerBound(), depth - 1);
  Operation *op = value.getDefiningOp();
  if (!op)
    return isa_and_nonnull<GridOp>(value.getParentBlock()->getParentOp());
  auto holds = [&](Value operand) { return isNonNegative(operand, depth - 1); };
  if (isa<SplatOp, BroadcastOp, ReshapeOp, arith::ShRSIOp, arith::DivSIOp, arith::RemSIOp,
          arith::AndIOp, arith::MinSIOp>(op))
    return llvm::all_of(op->getOperands(), holds);
  if (isa<arith::MaxSIOp>(op))
    return llvm::any_of(op->getOperands(), holds);
  return isa<DimOp, ExtentOp, IotaOp, ProcessorsOp>(op);
}

/// As a signed number.
bool isPositive(Value value, unsigned depth = 8) {
  if (naturalConstant(value).value_or(0) > 0)
    return true;
  Operation *op = value.getDefiningOp();
  if (!op || depth == 0)
    return false;
  auto holds = [&](Value operand) { return isPositive(operand, depth - 1); };
  if (isa<SplatOp, BroadcastOp, ReshapeOp, arith::MinSIOp>(op))
    return llvm::all_of(op->getOperands(), holds);
  return isa<arith::MaxSIOp>(op) ? llvm::any_of(op->getOperands(), holds) : isa<ProcessorsOp>(op);
}

class IntegerOps {
public:
  IntegerOps(Emitter &e, const Numeric &a, const Numeric &b) : e(e), a(a), b(b) {}

  Value emit(Operator op) {
    switch (op) {
    case Operator::Add:
      return apply<arith::AddIOp>(a.value, b.value);
    case Operator::Subtract:
      return apply<arith::SubIOp>(a.value, b.value);
    case Operator::Multiply:
      return apply<arith::MulIOp>(a.value, b.value);
    case Operator::BitAnd:
      return apply<arith::AndIOp>(a.value, b.value);
    case Operator::BitOr:
      return apply<arith::OrIOp>(a.value, b.value);
    case Operator::BitXor:
      return apply<arith::XOrIOp>(a.value, b.value);
    case Operator::Minimum:
      return bySign<arith::MinSIOp, arith::MinUIOp>(a.value, b.value);
    case Operator::Maximum:
      return bySign<arith::MaxSIOp, arith::MaxUIOp>(a.value, b.value);
    case Operator::ShiftLeft:
    case Operator::ShiftRight:
      return shift(op == Operator::ShiftLeft);
    case Operator::Power:
      return power();
    case Operator::Modulo:
      return divide().remainder;
    default:
      return quotient(op == Operator::CeilDivide);
    }
  }

private:
  using Predicate = arith::CmpIPredicate;

  struct Division {
    Value quotient;
    Value remainder;
  };

  bool isSigned() const { return !a.type.isUnsigned && !a.type.isBool(); }
  Value constant(int64_t value) { return e.constantLike(value, a).value; }
  Value test(Predicate predicate, Value x, int64_t y) {
    return e.emit<arith::CmpIOp>(predicate, x, constant(y));
  }
  Value choose(Value condition, Value x, Value y) {
    return e.emit<arith::SelectOp>(condition, x, y);
  }

  template <typename Op>
  Value apply(Value x, Value y) {
    return e.emit<Op>(x, y);
  }

  template <typename Signed, typename Unsigned>
  Value bySign(Value x, Value y) {
    return isSigned() ? apply<Signed>(x, y) : apply<Unsigned>(x, y);
  }

  Value shift(bool isLeft) {
    int64_t last = a.type.bits() - 1;
    Value amount = naturalConstant(b.value).value_or(last + 1) <= last
                       ? b.value
                       : apply<arith::MinUIOp>(b.value, constant(last));
    Value shifted = isLeft ? apply<arith::ShLIOp>(a.value, amount)
                           : bySign<arith::ShRSIOp, arith::ShRUIOp>(a.value, amount);
    if (amount == b.value || (!isLeft && isSigned()))
      return shifted;
    return choose(test(Predicate::ugt, b.value, last), constant(0), shifted);
  }

  Division truncatingDivide(Value divisor) {
    return {bySign<arith::DivSIOp, arith::DivUIOp>(a.value, divisor),
            bySign<arith::RemSIOp, arith::RemUIOp>(a.value, divisor)};
  }

  Division roundDownWhere(Value isAbove, Division division) {
    return {
        choose(isAbove, apply<arith::SubIOp>(division.quotient, constant(1)), division.quotient),
        choose(isAbove, apply<arith::AddIOp>(division.remainder, b.value), division.remainder)};
  }

  Division divideByPositive() {
    if (int64_t divisor = naturalConstant(b.value).value_or(0); llvm::isPowerOf2_64(divisor))
      return {bySign<arith::ShRSIOp, arith::ShRUIOp>(a.value, constant(llvm::Log2_64(divisor))),
              apply<arith::AndIOp>(a.value, constant(divisor - 1))};
    Division division = truncatingDivide(b.value);
    if (!isSigned() || isNonNegative(a.value))
      return division;
    return roundDownWhere(test(Predicate::slt, division.remainder, 0), division);
  }

  Division divide() {
    if (isPositive(b.value))
      return divideByPositive();
    // Dividing by 1 in place of 0 or -1 leaves the right remainder.
    Value isZero = test(Predicate::eq, b.value, 0);
    Division division;
    if (!isSigned() || (isNonNegative(a.value) && isNonNegative(b.value))) {
      division = truncatingDivide(choose(isZero, constant(1), b.value));
    } else {
      Value negates = test(Predicate::eq, b.value, -1);
      division =
          truncatingDivide(choose(apply<arith::OrIOp>(isZero, negates), constant(1), b.value));
      Value isInexact = test(Predicate::ne, division.remainder, 0);
      Value signsDiffer =
          test(Predicate::slt, apply<arith::XOrIOp>(division.remainder, b.value), 0);
      division = roundDownWhere(apply<arith::AndIOp>(isInexact, signsDiffer), division);
      division.quotient =
          choose(negates, apply<arith::SubIOp>(constant(0), a.value), division.quotient);
    }
    return {choose(isZero, constant(0), division.quotient), division.remainder};
  }

  Value quotient(bool roundsUp) {
    auto [result, remainder] = divide();
    int64_t divisor = !a.isTile() && a.type == e.i64 ? naturalConstant(b.value).value_or(0) : 0;
    bool isExact = divisor != 0 && e.sizes.isMultiple(a.value, divisor) &&
                   (llvm::isPowerOf2_64(divisor) || isNonNegative(a.value));
    if (roundsUp && !isExact) {
      Value isInexact = test(Predicate::ne, remainder, 0);
      result = choose(isInexact, apply<arith::AddIOp>(result, constant(1)), result);
    }
    if (divisor != 0)
      e.sizes.noteQuotient(result, a.value, divisor, roundsUp);
    return result;
  }

  /// By squaring. A negative exponent gives the fraction truncated: 0, unless the base is 1 or -1.
  Value power() {
    auto step = [&](OpBuilder &, Location, Value, ValueRange state) {
      Value isOdd = test(Predicate::ne, apply<arith::AndIOp>(state[2], constant(1)), 0);
      e.emit<scf::YieldOp>(ValueRange{
          choose(isOdd, apply<arith::MulIOp>(state[0], state[1]), state[0]),
          apply<arith::MulIOp>(state[1], state[1]), apply<arith::ShRUIOp>(state[2], constant(1))});
    };
    Value result = e.emit<scf::ForOp>(e.index(0), e.index(a.type.bits()), e.index(1),
                                      ValueRange{constant(1), a.value, b.value}, step)
                       .getResult(0);
    if (!isSigned())
      return result;
    Value isLarge = test(Predicate::ugt, apply<arith::AddIOp>(a.value, constant(1)), 2);
    Value vanishes = apply<arith::AndIOp>(isLarge, test(Predicate::slt, b.value, 0));
    return choose(vanishes, constant(0), result);
  }

  Emitter &e;
  const Numeric &a;
  const Numeric &b;
};

} // namespace

Numeric integerBinary(Emitter &e, Operator op, const Numeric &a, const Numeric &b) {
  return a.with(IntegerOps(e, a, b).emit(op));
}

Value ceilDivide(Emitter &e, Value dividend, int64_t divisor) {
  return integerBinary(e, Operator::CeilDivide, e.indexScalar(dividend),
                       e.indexScalar(e.index(divisor)))
      .value;
}

Value countTrips(Emitter &e, Value begin, Value end, Value step) {
  using Predicate = arith::CmpIPredicate;
  if ((naturalConstant(begin) == 0 && naturalConstant(step)) ||
      (isNonNegative(begin) && isNonNegative(end))) {
    Value length = e.createOrFold<arith::SubIOp>(end, begin);
    if (naturalConstant(step) == 1)
      return length;
    return integerBinary(e, Operator::CeilDivide, e.indexScalar(length), e.indexScalar(step)).value;
  }
  // The distance between two signed numbers always fits an unsigned one.
  Value zero = e.index(0), one = e.index(1);
  Value descends = e.emit<arith::CmpIOp>(Predicate::slt, step, zero);
  Value low = e.emit<arith::SelectOp>(descends, end, begin);
  Value high = e.emit<arith::SelectOp>(descends, begin, end);
  Value stride = e.emit<arith::SelectOp>(descends, e.emit<arith::SubIOp>(zero, step), step);
  Value later = e.emit<arith::DivUIOp>(e.emit<arith::SubIOp>(e.emit<arith::SubIOp>(high, low), one),
                                       e.emit<arith::MaxUIOp>(stride, one));
  Value trips = e.emit<arith::MinUIOp>(e.emit<arith::AddIOp>(later, one), e.index(INT64_MAX));
  Value runs = e.emit<arith::AndIOp>(e.emit<arith::CmpIOp>(Predicate::slt, low, high),
                                     e.emit<arith::CmpIOp>(Predicate::ne, step, zero));
  return e.emit<arith::SelectOp>(runs, trips, zero);
}

Axis blocksOf(Emitter &e, const Axis &axis, int64_t size) {
  if (!axis.isRagged())
    return Axis::constant(axis.size / size);
  return {axis.size / size, ceilDivide(e, axis.extent, size), ceilDivide(e, axis.length, size),
          axis.label + " // " + std::to_string(size)};
}

} // namespace tile::frontend
