//===- Arithmetic.h - Promotion and elementwise operations ----------------===//

#ifndef COMPILER_FRONTEND_ARITHMETIC_H
#define COMPILER_FRONTEND_ARITHMETIC_H

#include "compiler/frontend/Emitter.h"

namespace tile::frontend {

/// The type in which two numbers meet.
FailureOr<ElementType> commonType(Emitter &e, const Object &a, const Object &b);

/// Fails for the floats that only store numbers.
LogicalResult checkArithmetic(Emitter &e, ElementType type);

/// Both numbers in `type` and with the same axes.
FailureOr<std::pair<Numeric, Numeric>> align(Emitter &e, const Object &a, const Object &b,
                                             ElementType type);

/// Any binary operator but `and`, `or` and `@`. The result is constant where the operands are.
FailureOr<Object> binary(Emitter &e, Operator op, const Object &a, const Object &b);
FailureOr<Object> unary(Emitter &e, Operator op, const Object &operand);
FailureOr<Object> where(Emitter &e, const Object &condition, const Object &a, const Object &b);

/// The number as a `bool`, which is constant if the number is.
FailureOr<Object> truth(Emitter &e, const Object &number);

/// `op` on two constants that promote to `type`, unless that takes the rounding of a run-time type.
std::optional<Constant> foldBinary(Emitter &e, Operator op, const Constant &a, const Constant &b,
                                   ElementType type);

/// Whether `op` on two `bool`s gives one. Other operators count them as `i64`.
bool keepsBools(Operator op);

/// A comparison operator on aligned operands.
Numeric compare(Emitter &e, Operator op, const Numeric &a, const Numeric &b);
Numeric select(Emitter &e, const Numeric &condition, const Numeric &a, const Numeric &b);

/// An operator on aligned integers, defined for every value of both.
Numeric integerBinary(Emitter &e, Operator op, const Numeric &a, const Numeric &b);

/// `cdiv` of an `i64` by a positive constant.
mlir::Value ceilDivide(Emitter &e, mlir::Value dividend, int64_t divisor);

/// How many trips `range(begin, end, step)` makes; 0 or less if none. It is exact for all `i64`s,
/// except that it stops at the largest.
mlir::Value countTrips(Emitter &e, mlir::Value begin, mlir::Value end, mlir::Value step);

/// The axis that counts the blocks of `size` elements along `axis`; `size` divides its size.
Axis blocksOf(Emitter &e, const Axis &axis, int64_t size);

} // namespace tile::frontend

#endif
