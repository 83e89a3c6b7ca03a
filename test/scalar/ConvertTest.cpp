//===- ConvertTest.cpp - Every pair of element types, against APFloat -----===//

#include "test/scalar/ScalarProgram.h"

#include "llvm/ADT/APSInt.h"
#include "gtest/gtest.h"

using namespace mlir;
using llvm::APSInt;

namespace tile::test {
namespace {

constexpr auto nearestEven = APFloat::rmNearestTiesToEven;

unsigned widthOf(NumberType number) { return number.type.getIntOrFloatBitWidth(); }
bool isUnsigned(NumberType number) { return number.isUnsigned || widthOf(number) == 1; }

const llvm::fltSemantics &semanticsOf(NumberType number) {
  return cast<FloatType>(number.type).getFloatSemantics();
}

APFloat rounded(APFloat value, const llvm::fltSemantics &semantics) {
  bool losesInfo = false;
  value.convert(semantics, nearestEven, &losesInfo);
  return value;
}

/// Quadruple precision holds every element, and every midpoint between two, exactly.
APFloat exact(const APFloat &value) { return rounded(value, APFloat::IEEEquad()); }

APFloat valueOf(uint64_t bits, NumberType number) {
  APInt code = APInt(64, bits).zextOrTrunc(widthOf(number));
  if (isa<FloatType>(number.type))
    return exact(APFloat(semanticsOf(number), code));
  APFloat value(APFloat::IEEEquad());
  value.convertFromAPInt(code, !isUnsigned(number), nearestEven);
  return value;
}

uint64_t expectedPowerOfTwo(const APFloat &value, NumberType to) {
  if (value.isNaN())
    return 255;
  auto codes = llvm::seq<uint64_t>(254);
  return *llvm::partition_point(codes, [&](uint64_t code) { return valueOf(code, to) < value; });
}

/// What the language makes of the number `value`, unless both types are integers.
uint64_t expectedBits(APFloat value, NumberType to) {
  if (widthOf(to) == 1)
    return !value.isZero();
  if (isa<IntegerType>(to.type)) {
    APSInt integer(widthOf(to), to.isUnsigned);
    bool isExact = false;
    value.convertToInteger(integer, APFloat::rmTowardZero, &isExact);
    return integer.getZExtValue();
  }
  if (isa<Float8E8M0FNUType>(to.type))
    return expectedPowerOfTwo(value, to);
  if (isa<Float4E2M1FNType>(to.type) && value.isNaN())
    return 0;
  APFloat largest = exact(APFloat::getLargest(semanticsOf(to)));
  if (widthOf(to) <= 8 && llvm::abs(value) > largest)
    value = APFloat::copySign(largest, value);
  return rounded(value, semanticsOf(to)).bitcastToAPInt().getZExtValue();
}

/// Every code of a type of up to 8 bits. A wider one gets every exponent, with the mantissas at
/// both ends and a few between.
std::vector<uint64_t> codesOf(NumberType number) {
  unsigned width = widthOf(number);
  if (width <= 8) {
    auto all = llvm::seq<uint64_t>(uint64_t{1} << width);
    return {all.begin(), all.end()};
  }
  std::vector<uint64_t> codes;
  for (uint64_t top = 0; top < 512; ++top)
    for (int64_t step : {-1, 0, 1, 21})
      codes.push_back((top << (width - 9)) + step);
  return codes;
}

/// The numbers at which the conversion to `to` changes its result.
std::vector<APFloat> boundariesOf(NumberType to) {
  std::vector<APFloat> boundaries;
  for (int exponent = 0; exponent <= 64; ++exponent)
    boundaries.push_back(llvm::scalbn(exact(APFloat(1.0)), exponent, nearestEven));
  if (isa<IntegerType>(to.type))
    return boundaries;
  std::vector<uint64_t> codes = codesOf(to);
  if (widthOf(to) == 16)
    llvm::append_range(codes, llvm::seq<uint64_t>(1 << 15));
  for (uint64_t code : codes) {
    APFloat value = valueOf(code, to);
    APFloat next = valueOf(code + 1, to);
    if (!next.isFinite())
      next = value + (value - valueOf(code - 1, to));
    if (!next.isFinite())
      continue;
    boundaries.push_back(llvm::scalbn(value + next, -1, nearestEven));
    if (widthOf(to) <= 8)
      boundaries.push_back(value);
  }
  return boundaries;
}

std::vector<uint64_t> inputsFor(NumberType from, NumberType to) {
  std::vector<uint64_t> inputs = codesOf(from);
  if (widthOf(from) <= 8)
    return inputs;
  bool isFloat = isa<FloatType>(from.type);
  if (widthOf(from) == 16 && isFloat && to.type.isF32())
    llvm::append_range(inputs, llvm::seq<uint64_t>(1 << 16));
  uint64_t previous = 0;
  for (const APFloat &boundary : boundariesOf(to)) {
    uint64_t nearest = expectedBits(boundary, from);
    if (std::exchange(previous, nearest) == nearest)
      continue;
    for (uint64_t code : {nearest - 1, nearest, nearest + 1})
      inputs.insert(inputs.end(),
                    {code, isFloat ? code ^ uint64_t{1} << (widthOf(from) - 1) : -code});
  }
  return inputs;
}

class ConvertTest : public testing::TestWithParam<const char *> {
protected:
  void checkPair(NumberType from, NumberType to) {
    ScalarFunction *convert = program.compile(
        from.type, [&](Value value, Value) { return emitConvert(program.b, value, from, to); });
    bool wraps = isa<IntegerType>(from.type) && isa<IntegerType>(to.type) && widthOf(to) > 1;
    for (uint64_t input : inputsFor(from, to)) {
      APSInt code(APInt(64, input).zextOrTrunc(widthOf(from)), isUnsigned(from));
      uint64_t expected = wraps || from.type == to.type
                              ? code.extOrTrunc(widthOf(to)).getZExtValue()
                              : expectedBits(valueOf(input, from), to);
      uint64_t actual = convert(input, 0);
      if (actual != expected && !(valueOf(actual, to).isNaN() && valueOf(expected, to).isNaN()))
        FAIL() << std::hex << "0x" << code.getZExtValue() << " gives 0x" << actual << ", not 0x"
               << expected;
    }
  }

  ScalarProgram program;
};

TEST_P(ConvertTest, ToEveryType) {
  for (const char *to : typeNames) {
    SCOPED_TRACE(to);
    checkPair(program.parse(GetParam()), program.parse(to));
  }
}

INSTANTIATE_TEST_SUITE_P(From, ConvertTest, testing::ValuesIn(typeNames),
                         [](const auto &info) { return std::string(info.param); });

} // namespace
} // namespace tile::test
