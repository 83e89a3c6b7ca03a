//===- Warnings.cpp - Legal expressions that are likely mistakes ----------===//

#include "compiler/frontend/Warnings.h"

#include <cmath>

using namespace mlir;

namespace tile::frontend {

/// A literal from 2^63 on is a negative `i64`. That does no harm where only the bits matter.
static void warnOfWrappedLiteral(Emitter &e, Operator op, const Object &a, const Object &b,
                                 ElementType type) {
  bool takesBits = llvm::is_contained({Operator::Add, Operator::Subtract, Operator::Multiply,
                                       Operator::BitAnd, Operator::BitOr, Operator::BitXor},
                                      op);
  const Object &literal = a.isLiteral() ? a : b;
  if (!takesBits && type == e.i64 && a.isLiteral() != b.isLiteral() &&
      literal.as<Constant>()->integer > INT64_MAX)
    e.warn(e.getLoc(), "the constant here does not fit i64, and wraps; cast the other side to u64");
}

/// A size or a count may well be infinite as an `f16` when the result would not be.
static void warnOfNarrowedCount(Emitter &e, Operator op, const Object &a, const Object &b,
                                ElementType type) {
  constexpr int64_t largest = 65504;
  auto mayOverflow = [&](const Object &number) {
    const auto *numeric = number.as<Numeric>();
    if (!numeric)
      return number.asInteger() && std::abs(number.as<Constant>()->asFloat()) > largest;
    return !numeric->isTile() && numeric->type.isInteger() && numeric->type.bits() > 16 &&
           e.sizes.upperBound(numeric->value).value_or(INT64_MAX) > largest;
  };
  if ((op == Operator::Multiply || op == Operator::Divide) && type.type.isF16() &&
      (mayOverflow(a) || mayOverflow(b)))
    e.warn(e.getLoc(), "the integer here becomes an f16, which is infinite past 65504; cast it "
                       "to f32, or to f16 to mean that");
}

void warnOfLossyPromotion(Emitter &e, Operator op, const Object &a, const Object &b,
                          ElementType type) {
  warnOfWrappedLiteral(e, op, a, b, type);
  warnOfNarrowedCount(e, op, a, b, type);
}

void warnOfAssignedLiteral(Emitter &e, const Constant &literal) {
  if (literal.integer > INT64_MAX)
    e.warn(e.getLoc(), "this variable is an i64, in which its constant wraps; cast that to u64, "
                       "or to i64 to mean it");
  else if (literal.isFloat() && !literal.fits(e.f32))
    e.warn(e.getLoc(), "this variable is an f32, which cannot hold its constant; cast that to f64");
}

void warnOfAmbiguousExtreme(Emitter &e, StringRef name, ArrayRef<Object> positional) {
  if ((name != "max" && name != "min") || positional.size() != 2 || !positional[0].isTile())
    return;
  std::optional<int64_t> axis = positional[1].asInteger();
  if (int64_t rank = positional[0].as<Numeric>()->rank(); axis && *axis >= -rank && *axis < rank)
    e.warn(e.getLoc(), "this reduces the tile along an axis; write axis=" + Twine(*axis) +
                           " to mean that, or " + name + "imum() to compare element by element");
}

} // namespace tile::frontend
