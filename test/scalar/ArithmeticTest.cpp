//===- ArithmeticTest.cpp - Operators at the edges of their domains -------===//

#include "test/scalar/ScalarProgram.h"

#include "gtest/gtest.h"

#include <bit>
#include <cmath>

using namespace mlir;

namespace tile::test {
namespace {

class ArithmeticTest : public testing::Test {
protected:
  /// Compares the op with `model` on every pair of `Byte` operands.
  template <typename Byte>
  void checkBytes(StringRef name, function_ref<int(int, int)> model) {
    ScalarFunction *code = program.compile(name, program.b.getI8Type(), 2);
    for (uint64_t x = 0; x < 256; ++x)
      for (uint64_t y = 0; y < 256; ++y)
        ASSERT_EQ(code(x, y),
                  static_cast<uint8_t>(model(static_cast<Byte>(x), static_cast<Byte>(y))))
            << name.str() << " of " << x << " and " << y;
  }

  void checkFloats(StringRef name, unsigned operandCount, function_ref<float(float, float)> model) {
    ScalarFunction *code = program.compile(name, program.b.getF32Type(), operandCount);
    std::vector<float> points;
    for (float magnitude : {0.0F, 0.1F, 0.49999997F, 0.5F, 1.0F, 1.5F, 2.5F, 7.7F, 8388607.5F,
                            8388609.0F, INFINITY, NAN})
      points.insert(points.end(), {magnitude, -magnitude});
    for (float x : points) {
      for (float y : points) {
        uint64_t actual = code(std::bit_cast<uint32_t>(x), std::bit_cast<uint32_t>(y));
        float expected = model(x, y);
        if (std::isnan(expected))
          ASSERT_TRUE(std::isnan(std::bit_cast<float>(static_cast<uint32_t>(actual))))
              << name.str() << " of " << x << " and " << y;
        else
          ASSERT_EQ(actual, std::bit_cast<uint32_t>(expected))
              << name.str() << " of " << x << " and " << y;
      }
    }
  }

  ScalarProgram program;
};

int floorOf(int x, int y) { return y ? static_cast<int>(std::floor(1.0 * x / y)) : 0; }
int ceilingOf(int x, int y) { return -floorOf(-x, y); }
int quotientOf(int x, int y) { return y ? x / y : 0; }
int remainderOf(int x, int y) { return y ? x % y : 0; }

TEST_F(ArithmeticTest, DivisionNeverTraps) {
  checkBytes<int8_t>("arith.divsi", quotientOf);
  checkBytes<int8_t>("arith.remsi", remainderOf);
  checkBytes<int8_t>("arith.floordivsi", floorOf);
  checkBytes<int8_t>("arith.ceildivsi", ceilingOf);
  checkBytes<uint8_t>("arith.divui", quotientOf);
  checkBytes<uint8_t>("arith.remui", remainderOf);
  checkBytes<uint8_t>("arith.ceildivui", ceilingOf);
}

TEST_F(ArithmeticTest, LongShiftsMoveEveryBitOut) {
  checkBytes<uint8_t>("arith.shli", [](int x, int y) { return x << std::min(y, 8); });
  checkBytes<uint8_t>("arith.shrui", [](int x, int y) { return x >> std::min(y, 8); });
  checkBytes<int8_t>("arith.shrsi", [](int x, int y) { return x >> std::min(y & 255, 8); });
}

TEST_F(ArithmeticTest, RoundingToWholeNumbersKeepsSigns) {
  checkFloats("math.floor", 1, [](float x, float) { return std::floor(x); });
  checkFloats("math.ceil", 1, [](float x, float) { return std::ceil(x); });
  checkFloats("math.trunc", 1, [](float x, float) { return std::trunc(x); });
  checkFloats("math.roundeven", 1, [](float x, float) { return std::nearbyint(x); });
}

TEST_F(ArithmeticTest, FloatRemainderIsFmod) {
  checkFloats("arith.remf", 2, [](float x, float y) { return std::fmod(x, y); });
}

TEST_F(ArithmeticTest, HalfFloatsRoundEachResultOnce) {
  using Model = APFloat (*)(const APFloat &, const APFloat &);
  const std::pair<const char *, Model> ops[] = {
      {"arith.addf", [](const APFloat &x, const APFloat &y) { return x + y; }},
      {"arith.mulf", [](const APFloat &x, const APFloat &y) { return x * y; }},
      {"arith.divf", [](const APFloat &x, const APFloat &y) { return x / y; }},
      {"arith.maximumf", [](const APFloat &x, const APFloat &y) { return llvm::maximum(x, y); }}};
  for (FloatType type : {program.b.getF16Type(), program.b.getBF16Type()}) {
    auto number = [&](uint64_t bits) { return APFloat(type.getFloatSemantics(), APInt(16, bits)); };
    for (auto [name, model] : ops) {
      ScalarFunction *code = program.compile(name, type, 2);
      for (uint64_t x = 0; x < 1 << 16; ++x) {
        uint64_t y = x * 40503 % (1 << 16);
        APFloat expected = model(number(x), number(y));
        APFloat actual = number(code(x, y));
        ASSERT_TRUE(expected.isNaN() ? actual.isNaN() : actual.bitwiseIsEqual(expected))
            << name << " of " << x << " and " << y;
      }
    }
  }
}

TEST_F(ArithmeticTest, CombinersIgnoreTheirNeutralElement) {
  ImplicitLocOpBuilder &b = program.b;
  auto check = [&](Combiner combiner, Type type, ArrayRef<uint64_t> elements) {
    ScalarFunction *code = program.compile(type, [&](Value element, Value) {
      return emitCombine(b, combiner, emitConstant(b, neutralElement(combiner, type)), element);
    });
    for (uint64_t element : elements)
      EXPECT_EQ(code(element, 0), element) << stringifyCombiner(combiner).str();
  };
  for (Combiner combiner : {Combiner::Add, Combiner::Max, Combiner::Min}) {
    check(combiner, b.getI8Type(), {0x00, 0x7f, 0x80, 0xff});
    check(combiner, b.getF16Type(), {0x0001, 0x7c00, 0xfc00, 0x7fff});
  }
  for (Combiner combiner : {Combiner::MaxUnsigned, Combiner::MinUnsigned})
    check(combiner, b.getI8Type(), {0x00, 0x7f, 0x80, 0xff});
}

} // namespace
} // namespace tile::test
