//===- Arithmetic.cpp - Approximate maths, byte moves and short dots ------===//
//
// An approximate instruction gives the host's result, which is within the device's error.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/amd/Models.h"

#include "llvm/ADT/StringSwitch.h"

#include <algorithm>

namespace tile::sim::amd {

static void requireF32(const Thread &thread) {
  if (thread.site->operands[0].bytes != sizeof(float))
    thread.fail("cannot simulate this instruction on any type but f32");
}

/// These neither take nor give subnormal numbers, whatever the mode.
static size_t bindFunction(Match match, Site &site) {
  using Function = double (*)(double);
  Function function = llvm::StringSwitch<Function>(match[1])
                          .Case("exp2", [](double x) { return std::exp2(x); })
                          .Case("log", [](double x) { return std::log2(x); })
                          .Case("rcp", [](double x) { return 1 / x; })
                          .Case("sqrt", [](double x) { return std::sqrt(x); })
                          .Default([](double x) { return 1 / std::sqrt(x); });
  site.model = [function](Thread &thread) {
    requireF32(thread);
    thread.setFloat(0, flushed(float(function(flushed(thread.getFloat(1))))));
  };
  return 2;
}

static size_t bindMedian(Match, Site &site) {
  site.model = [](Thread &thread) {
    requireF32(thread);
    float a = thread.getFloat(1);
    float b = thread.getFloat(2);
    float c = thread.getFloat(3);
    bool hasNan = std::isnan(a) || std::isnan(b) || std::isnan(c);
    thread.setFloat(0, hasNan ? std::fmin(std::fmin(a, b), c)
                              : std::clamp(c, std::min(a, b), std::max(a, b)));
  };
  return 4;
}

static uint32_t selectByte(uint64_t bytes, uint8_t selector) {
  if (selector < 8)
    return bytes >> 8 * selector & 0xFF;
  // 8 to 11 spread the signs of the four 16-bit halves.
  if (selector < 12)
    return bytes >> (16 * (selector - 8) + 15) & 1 ? 0xFF : 0;
  return selector == 12 ? 0 : 0xFF;
}

static size_t bindPermute(Match, Site &site) {
  site.model = [](Thread &thread) {
    uint64_t bytes = uint64_t(thread.getWord(1)) << 32 | thread.getWord(2);
    uint32_t result = 0;
    for (unsigned shift = 0; shift < 32; shift += 8)
      result |= selectByte(bytes, thread.getWord(3) >> shift) << shift;
    thread.set(0, result);
  };
  return 4;
}

static size_t bindIntegerDot(Match match, Site &site) {
  site.model = [isSigned = match[1] == "s", width = 32 / numberIn(match[2])](Thread &thread) {
    auto field = [&](size_t operand, unsigned shift, unsigned bits) -> int64_t {
      uint64_t value = thread.getWord(operand) >> shift & llvm::maskTrailingOnes<uint32_t>(bits);
      return isSigned ? llvm::SignExtend64(value, bits) : int64_t(value);
    };
    int64_t sum = field(3, 0, 32);
    for (unsigned shift = 0; shift < 32; shift += width)
      sum += field(1, shift, width) * field(2, shift, width);
    if (thread.getWord(4))
      sum = std::clamp<int64_t>(sum, INT32_MIN, isSigned ? INT32_MAX : UINT32_MAX);
    thread.set(0, sum);
  };
  return 5;
}

static size_t bindFloatDot(Match match, Site &site) {
  site.model = [format = match[1].empty() ? Format::F16 : Format::BF16](Thread &thread) {
    if (thread.getWord(4))
      thread.fail("cannot simulate this instruction with a clamp");
    std::array<float, 4> values;
    decode(format, {thread.getWord(1), thread.getWord(2)}, values.data());
    thread.setFloat(0, values[0] * values[2] + values[1] * values[3] + thread.getFloat(3));
  };
  return 5;
}

llvm::ArrayRef<ModelEntry> arithmeticModels() {
  static constexpr ModelEntry entries[] = {
      {"(exp2|log|rcp|sqrt|rsq)", bindFunction},
      {"fmed3", bindMedian},
      {"perm", bindPermute},
      {"([su])dot([248])", bindIntegerDot},
      {"fdot2(c?.f32.bf16)?", bindFloatDot},
  };
  return entries;
}

} // namespace tile::sim::amd
