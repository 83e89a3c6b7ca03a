//===- Expr.h - Scalar arith ops written as formulas ----------------------===//

#ifndef LOWERING_SCALAR_EXPR_H
#define LOWERING_SCALAR_EXPR_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Builders.h"

#include <concepts>

namespace tile {

/// A scalar value together with the builder that its operators emit into. Integers wrap and are
/// signed unless a name says otherwise. Float operators never fuse.
class Expr {
public:
  /// An expression, or a number that takes the type of the other operand.
  class Operand {
  public:
    Operand(const Expr &expr) : value(expr.value) {}
    Operand(mlir::Value value) : value(value) {}
    Operand(double number) : real(number) {}
    template <std::integral T>
    Operand(T number) : real(static_cast<double>(number)), integer(static_cast<int64_t>(number)) {}

  private:
    friend class Expr;
    mlir::Value value;
    double real = 0;
    int64_t integer = 0;
  };

  Expr(mlir::ImplicitLocOpBuilder &builder, mlir::Value value) : b(&builder), value(value) {}
  /// `operand` as an expression of `type`.
  static Expr get(mlir::ImplicitLocOpBuilder &b, mlir::Type type, Operand operand);
  static Expr get(mlir::ImplicitLocOpBuilder &b, const llvm::APInt &constant);
  /// `operand` as an expression of this one's type.
  Expr like(Operand operand) const { return get(*b, type(), operand); }

  operator mlir::Value() const { return value; }
  mlir::ImplicitLocOpBuilder &builder() const { return *b; }
  mlir::Type type() const { return value.getType(); }
  unsigned width() const { return type().getIntOrFloatBitWidth(); }
  bool isFloat() const { return llvm::isa<mlir::FloatType>(type()); }

  /// Any op that takes this value and then `others`, all of one type.
  template <typename Op, typename... Operands>
  Expr apply(Operands... others) const {
    return {*b, b->createOrFold<Op>(value, like(others).value...)};
  }
  /// Any cast op.
  template <typename Op>
  Expr cast(mlir::Type to) const {
    return to == type() ? *this : Expr(*b, Op::create(*b, to, value));
  }

  Expr operator+(Operand rhs) const;
  Expr operator-(Operand rhs) const;
  Expr operator*(Operand rhs) const;
  Expr operator/(Operand rhs) const;
  Expr operator-() const;
  Expr operator&(Operand rhs) const;
  Expr operator|(Operand rhs) const;
  Expr operator^(Operand rhs) const;
  Expr operator<<(Operand rhs) const;
  /// Shifts zeros in.
  Expr operator>>(Operand rhs) const;
  Expr shiftRightSigned(Operand rhs) const;
  /// `this * factor + addend` on floats, which a target may fuse.
  Expr mulAdd(Operand factor, Operand addend) const;
  Expr abs() const;
  Expr withSignOf(Expr other) const;

  // Comparisons with NaN are false, except `notEquals`.
  Expr operator<(Operand rhs) const;
  Expr operator>(Operand rhs) const;
  Expr operator<=(Operand rhs) const;
  Expr operator>=(Operand rhs) const;
  Expr equals(Operand rhs) const;
  Expr notEquals(Operand rhs) const;
  Expr belowUnsigned(Operand rhs) const;
  Expr isNaN() const;

  /// `replacement` where `condition` holds, and this value elsewhere.
  Expr unless(Expr condition, Operand replacement) const;
  /// These two leave a NaN as it is.
  Expr atLeast(Operand bound) const;
  Expr atMost(Operand bound) const;
  Expr atMostUnsigned(Operand bound) const;

  /// A float's encoding, and back.
  Expr bits() const;
  Expr bitcast(mlir::Type to) const;
  /// An integer extended or truncated to `bitCount`.
  Expr toUnsigned(unsigned bitCount) const;
  Expr toSigned(unsigned bitCount) const;

private:
  Expr compare(mlir::arith::CmpIPredicate integers, mlir::arith::CmpFPredicate floats,
               Operand rhs) const;

  mlir::ImplicitLocOpBuilder *b;
  mlir::Value value;
};

/// `coefficients[0] + coefficients[1] * x + ...`
Expr polynomial(Expr x, llvm::ArrayRef<double> coefficients);

} // namespace tile

#endif
