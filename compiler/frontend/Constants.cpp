//===- Constants.cpp - Arithmetic on compile-time numbers -----------------===//
//
// Literals compute as in Python, with doubles and with integers that hold any
// `i64` or `u64`. Other constants have a type, and wrap as they would at run time.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Arithmetic.h"

#include <cmath>

namespace tile::frontend {
namespace {

using WideBits = unsigned __int128;

template <typename Number>
std::optional<bool> foldComparison(Operator op, Number a, Number b) {
  switch (op) {
  case Operator::Equal:
    return a == b;
  case Operator::NotEqual:
    return a != b;
  case Operator::Less:
    return a < b;
  case Operator::LessEqual:
    return a <= b;
  case Operator::Greater:
    return a > b;
  case Operator::GreaterEqual:
    return a >= b;
  default:
    return std::nullopt;
  }
}

double floatModulo(double a, double b) {
  double remainder = std::fmod(a, b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

double floatFloorDivide(double a, double b) {
  if (b == 0)
    return a / b;
  double remainder = std::fmod(a, b), truncated = std::round((a - remainder) / b);
  return remainder != 0 && (remainder < 0) != (b < 0) ? truncated - 1 : truncated;
}

std::optional<double> foldFloats(Operator op, double a, double b) {
  switch (op) {
  case Operator::Add:
    return a + b;
  case Operator::Subtract:
    return a - b;
  case Operator::Multiply:
    return a * b;
  case Operator::Divide:
    return a / b;
  case Operator::FloorDivide:
    return floatFloorDivide(a, b);
  case Operator::Modulo:
    return floatModulo(a, b);
  case Operator::Power:
    return std::pow(a, b);
  case Operator::Minimum:
    return llvm::minimum(llvm::APFloat(a), llvm::APFloat(b)).convertToDouble();
  case Operator::Maximum:
    return llvm::maximum(llvm::APFloat(a), llvm::APFloat(b)).convertToDouble();
  default:
    return std::nullopt;
  }
}

WideInt floorDivide(WideInt a, WideInt b) {
  if (b == 0)
    return 0;
  return a % b != 0 && (a < 0) != (b < 0) ? (a / b) - 1 : a / b;
}

WideInt wrappingProduct(WideInt a, WideInt b) {
  return static_cast<WideInt>(static_cast<WideBits>(a) * static_cast<WideBits>(b));
}

WideInt integerPower(WideInt base, WideInt exponent) {
  WideInt result = 1;
  for (; exponent > 0; exponent >>= 1, base = wrappingProduct(base, base))
    if ((exponent & 1) != 0)
      result = wrappingProduct(result, base);
  return result;
}

std::optional<WideInt> foldIntegers(Operator op, WideInt a, WideInt b) {
  constexpr int pastEveryBit = 65;
  int shift = b < 0 || b > pastEveryBit ? pastEveryBit : static_cast<int>(b);
  switch (op) {
  case Operator::Add:
    return a + b;
  case Operator::Subtract:
    return a - b;
  case Operator::Multiply:
    return wrappingProduct(a, b);
  case Operator::FloorDivide:
    return floorDivide(a, b);
  case Operator::CeilDivide:
    return -floorDivide(-a, b);
  case Operator::Modulo:
    return b == 0 ? 0 : a - (floorDivide(a, b) * b);
  case Operator::Power:
    return integerPower(a, b);
  case Operator::ShiftLeft:
    return shift == pastEveryBit ? 0 : wrappingProduct(a, WideInt{1} << shift);
  case Operator::ShiftRight:
    return a >> shift;
  case Operator::BitAnd:
    return a & b;
  case Operator::BitOr:
    return a | b;
  case Operator::BitXor:
    return a ^ b;
  case Operator::Minimum:
    return std::min(a, b);
  case Operator::Maximum:
    return std::max(a, b);
  default:
    return std::nullopt;
  }
}

/// Whether the exact result is one that a literal cannot hold. `folded` has its low 128 bits.
bool overflows(Operator op, const Constant &a, const Constant &b, WideInt folded) {
  double x = a.asFloat(), y = b.asFloat();
  double estimate = op == Operator::Multiply    ? x * y
                    : op == Operator::Power     ? std::pow(x, y)
                    : op == Operator::ShiftLeft ? x * std::exp2(y)
                                                : 0;
  // 2^64 itself stays, for the sake of `2**64 - 1`.
  return std::abs(estimate) >= 0x1p65 || folded < INT64_MIN || folded > WideInt{1} << 64;
}

} // namespace

std::optional<Constant> foldBinary(Emitter &e, Operator op, const Constant &a, const Constant &b,
                                   ElementType type) {
  bool isLiteral = a.isLiteral && b.isLiteral;
  if (a.isFloat() || b.isFloat() || op == Operator::Divide ||
      (op == Operator::Power && b.integer < 0)) {
    if (!isLiteral)
      return std::nullopt;
    if (std::optional<bool> holds = foldComparison(op, a.asFloat(), b.asFloat()))
      return Constant::ofBool(*holds);
    std::optional<double> result = foldFloats(op, a.asFloat(), b.asFloat());
    return result ? std::optional(Constant::ofFloat(*result)) : std::nullopt;
  }
  auto operand = [&](WideInt value) {
    return isLiteral || type.isBool() ? value : Constant::ofType(value, type).integer;
  };
  if (std::optional<bool> holds = foldComparison(op, operand(a.integer), operand(b.integer)))
    return Constant::ofBool(*holds, isLiteral);
  std::optional<WideInt> result = foldIntegers(op, operand(a.integer), operand(b.integer));
  if (!result)
    return std::nullopt;
  if (a.kind == Constant::Kind::Bool && b.kind == Constant::Kind::Bool && keepsBools(op))
    return Constant::ofBool(*result != 0, isLiteral);
  if (!isLiteral)
    return Constant::ofType(*result, type);
  if (!overflows(op, a, b, *result))
    return Constant::ofLiteral(*result);
  e.warn(e.getLoc(), "this constant does not fit 64 bits, and wraps; a float such as 2.0**100 "
                     "would not");
  return Constant::ofLiteral(static_cast<int64_t>(*result));
}

bool keepsBools(Operator op) {
  return llvm::is_contained(
      {Operator::BitAnd, Operator::BitOr, Operator::BitXor, Operator::Minimum, Operator::Maximum},
      op);
}

} // namespace tile::frontend
