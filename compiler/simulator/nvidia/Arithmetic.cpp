//===- Arithmetic.cpp - Conversions, approximate maths and byte operations ===//
//
// An approximate instruction gives the host's result, which is within the device's error.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Numbers.h"
#include "compiler/simulator/nvidia/Models.h"

#include "llvm/ADT/StringSwitch.h"

#include <cmath>

using llvm::RoundingMode;

namespace tile::sim::nvidia {

static size_t bindFunction(Match match, Site &site) {
  using Function = float (*)(float);
  Function function = llvm::StringSwitch<Function>(match[1])
                          .Case("ex2", [](float x) { return std::exp2(x); })
                          .Case("lg2", [](float x) { return std::log2(x); })
                          .Case("rcp", [](float x) { return 1 / x; })
                          .Case("sqrt", [](float x) { return std::sqrt(x); })
                          .Case("rsqrt", [](float x) { return float(1 / std::sqrt(double(x))); })
                          .Case("sin", [](float x) { return std::sin(x); })
                          .Case("cos", [](float x) { return std::cos(x); })
                          .Default([](float x) { return std::tanh(x); });
  bool flushes = !match[3].empty();
  Format format = formatNamed(match[4]);
  auto apply = [=](float x) { return flushed(function(flushed(x, flushes)), flushes); };
  if (format == Format::F32) {
    site.model = [apply](Thread &thread) { thread.setFloat(0, apply(thread.getFloat(1))); };
    return 2;
  }
  site.model = [apply, format](Thread &thread) {
    std::array<float, 2> pair;
    decode(format, thread.getWord(1), pair.data());
    thread.set(0, encode(format, apply(pair[0])) | encode(format, apply(pair[1])) << 16);
  };
  return 2;
}

static size_t bindDivide(Match match, Site &site) {
  site.model = [isApproximate = match[1] == "approx", flushes = !match[2].empty()](Thread &thread) {
    float divisor = flushed(thread.getFloat(2), flushes);
    // It multiplies by the reciprocal, which it flushes to zero.
    if (isApproximate && std::abs(divisor) > 0x1p126F)
      divisor *= INFINITY;
    thread.setFloat(0, flushed(flushed(thread.getFloat(1), flushes) / divisor, flushes));
  };
  return 3;
}

static size_t bindConvert(Match match, Site &site) {
  RoundingMode rounding = llvm::StringSwitch<RoundingMode>(match[1])
                              .Case(".rna", RoundingMode::NearestTiesToAway)
                              .Case(".rz", RoundingMode::TowardZero)
                              .Default(RoundingMode::NearestTiesToEven);
  bool saturates = !match[2].empty();
  Format to = formatNamed(match[3]);
  Format from = formatNamed(match[4]);
  bool givesPair = match[3].ends_with("x2");
  bool takesTwo = givesPair && !match[4].ends_with("x2");
  site.model = [=](Thread &thread) {
    std::array<float, 8> values = {};
    decode(from, thread.getWord(1), values.data());
    // Of two sources, the first goes to the high half.
    if (takesTwo)
      values = {thread.getFloat(2), thread.getFloat(1)};
    // This format has no infinity to saturate from.
    if (to == Format::E2M1)
      for (float &value : values)
        value = std::clamp(value, -6.0F, 6.0F);
    uint64_t bits = encode(to, values[0], rounding, saturates);
    if (givesPair)
      bits |= uint64_t(encode(to, values[1], rounding, saturates)) << widthOf(to);
    thread.set(0, bits);
  };
  return takesTwo ? 3 : 2;
}

static size_t bindPermute(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint64_t bytes = uint64_t(thread.getWord(2)) << 32 | thread.getWord(1);
    uint32_t selectors = thread.getWord(3);
    uint32_t result = 0;
    for (unsigned position = 0; position < 4; ++position, selectors >>= 4) {
      uint32_t byte = bytes >> 8 * (selectors & 7) & 0xFF;
      if (selectors & 8)
        byte = byte & 0x80 ? 0xFF : 0;
      result |= byte << 8 * position;
    }
    thread.set(0, result);
  };
  return 4;
}

static size_t bindExtractField(Match, Site &site) {
  site.model = [](Thread &thread) {
    auto clamped = [&](size_t operand) { return std::min(thread.getWord(operand) & 0xFF, 32U); };
    thread.set(0, uint64_t(thread.getWord(1)) >> clamped(2) & ((uint64_t(1) << clamped(3)) - 1));
  };
  return 4;
}

static size_t bindDotProduct(Match match, Site &site) {
  site.model = [signedA = match[1] == "s", signedB = match[2] == "s"](Thread &thread) {
    auto extend = [](uint8_t byte, bool isSigned) {
      return byte - (isSigned ? byte & 0x80 : 0) * 2;
    };
    uint32_t a = thread.getWord(1);
    uint32_t b = thread.getWord(2);
    uint32_t sum = thread.getWord(3);
    for (unsigned shift = 0; shift < 32; shift += 8)
      sum += extend(a >> shift, signedA) * extend(b >> shift, signedB);
    thread.set(0, sum);
  };
  return 4;
}

llvm::ArrayRef<ModelEntry> arithmeticModels() {
  static constexpr ModelEntry entries[] = {
      {"(ex2|lg2|rcp|sqrt|rsqrt|sin|cos|tanh).(approx|rn)(.ftz)?.(f32|b?f16|b?f16x2)",
       bindFunction},
      {"div.(approx|full|rn)(.ftz)?.f32", bindDivide},
      {"cvt(.rna|.rn|.rz)?(.satfinite)?.(t?f32|b?f16|b?f16x2|e4m3x2|e5m2x2|e2m1x2)"
       ".(f32|b?f16|f16x2|e4m3x2|e5m2x2|e2m1x2)",
       bindConvert},
      {"prmt.b32", bindPermute},
      {"bfe.u32", bindExtractField},
      {"dp4a.([su])32.([su])32", bindDotProduct},
  };
  return entries;
}

} // namespace tile::sim::nvidia
