//===- NumbersTest.cpp - The simulator's number formats against LLVM's ----===//

#include "compiler/simulator/Numbers.h"

#include <gtest/gtest.h>

#include <array>

using llvm::APFloat;

namespace tile::sim {
namespace {

TEST(Numbers, EveryCodeDecodes) {
  for (auto [format, semantics] : {std::pair{Format::F16, &APFloat::IEEEhalf()},
                                   {Format::BF16, &APFloat::BFloat()},
                                   {Format::E4M3, &APFloat::Float8E4M3FN()},
                                   {Format::E5M2, &APFloat::Float8E5M2()},
                                   {Format::E4M3FNUZ, &APFloat::Float8E4M3FNUZ()},
                                   {Format::E5M2FNUZ, &APFloat::Float8E5M2FNUZ()},
                                   {Format::E2M3, &APFloat::Float6E2M3FN()},
                                   {Format::E3M2, &APFloat::Float6E3M2FN()},
                                   {Format::E2M1, &APFloat::Float4E2M1FN()}}) {
    unsigned width = widthOf(format);
    for (uint32_t code = 0; code < 1U << width; ++code) {
      std::array<float, 8> values = {};
      decode(format, code << width, values.data());
      APFloat expected(APFloat(*semantics, llvm::APInt(width, code)).convertToFloat());
      APFloat decoded(values[1]);
      ASSERT_TRUE(expected.isNaN() ? decoded.isNaN() : decoded.bitwiseIsEqual(expected)) << code;
    }
  }
}

} // namespace
} // namespace tile::sim
