//===- Expr.cpp - Scalar arith ops written as formulas --------------------===//

#include "lowering/scalar/Expr.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace tile {

Expr Expr::get(ImplicitLocOpBuilder &b, Type type, Operand operand) {
  if (operand.value)
    return {b, operand.value};
  if (isa<FloatType>(type))
    return {b, arith::ConstantOp::create(b, b.getFloatAttr(type, operand.real))};
  APInt integer(64, operand.integer, /*isSigned=*/true);
  return get(b, integer.sextOrTrunc(type.getIntOrFloatBitWidth()));
}

Expr Expr::get(ImplicitLocOpBuilder &b, const APInt &constant) {
  Type type = b.getIntegerType(constant.getBitWidth());
  return {b, arith::ConstantOp::create(b, b.getIntegerAttr(type, constant))};
}

Expr Expr::operator+(Operand rhs) const {
  return isFloat() ? apply<arith::AddFOp>(rhs) : apply<arith::AddIOp>(rhs);
}

Expr Expr::operator-(Operand rhs) const {
  return isFloat() ? apply<arith::SubFOp>(rhs) : apply<arith::SubIOp>(rhs);
}

Expr Expr::operator*(Operand rhs) const {
  return isFloat() ? apply<arith::MulFOp>(rhs) : apply<arith::MulIOp>(rhs);
}

Expr Expr::operator/(Operand rhs) const {
  return isFloat() ? apply<arith::DivFOp>(rhs) : apply<arith::DivSIOp>(rhs);
}

Expr Expr::operator-() const { return isFloat() ? apply<arith::NegFOp>() : like(0) - *this; }
Expr Expr::operator&(Operand rhs) const { return apply<arith::AndIOp>(rhs); }
Expr Expr::operator|(Operand rhs) const { return apply<arith::OrIOp>(rhs); }
Expr Expr::operator^(Operand rhs) const { return apply<arith::XOrIOp>(rhs); }
Expr Expr::operator<<(Operand rhs) const { return apply<arith::ShLIOp>(rhs); }
Expr Expr::operator>>(Operand rhs) const { return apply<arith::ShRUIOp>(rhs); }
Expr Expr::shiftRightSigned(Operand rhs) const { return apply<arith::ShRSIOp>(rhs); }

Expr Expr::mulAdd(Operand factor, Operand addend) const {
  auto mayFuse = arith::FastMathFlags::contract;
  Value product = arith::MulFOp::create(*b, value, like(factor).value, mayFuse);
  return {*b, arith::AddFOp::create(*b, product, like(addend).value, mayFuse)};
}

Expr Expr::abs() const { return isFloat() ? apply<math::AbsFOp>() : unless(*this < 0, -*this); }
Expr Expr::withSignOf(Expr other) const { return apply<math::CopySignOp>(other); }

Expr Expr::compare(CmpIPredicate integers, CmpFPredicate floats, Operand rhs) const {
  if (isFloat())
    return {*b, arith::CmpFOp::create(*b, floats, value, like(rhs).value)};
  return {*b, arith::CmpIOp::create(*b, integers, value, like(rhs).value)};
}

Expr Expr::operator<(Operand rhs) const {
  return compare(CmpIPredicate::slt, CmpFPredicate::OLT, rhs);
}

Expr Expr::operator>(Operand rhs) const {
  return compare(CmpIPredicate::sgt, CmpFPredicate::OGT, rhs);
}

Expr Expr::operator<=(Operand rhs) const {
  return compare(CmpIPredicate::sle, CmpFPredicate::OLE, rhs);
}

Expr Expr::operator>=(Operand rhs) const {
  return compare(CmpIPredicate::sge, CmpFPredicate::OGE, rhs);
}

Expr Expr::equals(Operand rhs) const { return compare(CmpIPredicate::eq, CmpFPredicate::OEQ, rhs); }

Expr Expr::notEquals(Operand rhs) const {
  return compare(CmpIPredicate::ne, CmpFPredicate::UNE, rhs);
}

Expr Expr::belowUnsigned(Operand rhs) const {
  return compare(CmpIPredicate::ult, CmpFPredicate::OLT, rhs);
}

Expr Expr::isNaN() const { return notEquals(*this); }

Expr Expr::unless(Expr condition, Operand replacement) const {
  return {*b, arith::SelectOp::create(*b, condition.value, like(replacement).value, value)};
}

Expr Expr::atLeast(Operand bound) const {
  return isFloat() ? unless(*this < bound, bound) : apply<arith::MaxSIOp>(bound);
}

Expr Expr::atMost(Operand bound) const {
  return isFloat() ? unless(*this > bound, bound) : apply<arith::MinSIOp>(bound);
}

Expr Expr::atMostUnsigned(Operand bound) const { return apply<arith::MinUIOp>(bound); }

Expr Expr::bits() const { return bitcast(b->getIntegerType(width())); }
Expr Expr::bitcast(Type to) const { return cast<arith::BitcastOp>(to); }

Expr Expr::toUnsigned(unsigned bitCount) const {
  Type to = b->getIntegerType(bitCount);
  return bitCount > width() ? cast<arith::ExtUIOp>(to) : cast<arith::TruncIOp>(to);
}

Expr Expr::toSigned(unsigned bitCount) const {
  Type to = b->getIntegerType(bitCount);
  return bitCount > width() ? cast<arith::ExtSIOp>(to) : cast<arith::TruncIOp>(to);
}

Expr polynomial(Expr x, ArrayRef<double> coefficients) {
  Expr sum = x.like(coefficients.back());
  for (double coefficient : llvm::reverse(coefficients.drop_back()))
    sum = sum.mulAdd(x, coefficient);
  return sum;
}

} // namespace tile
