//===- Conversions.cpp - To and from 8-bit and 4-bit floats ---------------===//
//
// A selector picks which one or two narrow elements of a word an instruction reads or replaces.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/amd/Models.h"

#include <algorithm>

namespace tile::sim::amd {

ChipFormat::ChipFormat(llvm::StringRef name) : onGfx942(formatNamed(name)), onGfx950(onGfx942) {
  if (name == "fp8" || name == "bf8") {
    onGfx942 = name == "fp8" ? Format::E4M3FNUZ : Format::E5M2FNUZ;
    onGfx950 = name == "fp8" ? Format::E4M3 : Format::E5M2;
  } else if (name == "fp4") {
    onGfx942 = onGfx950 = Format::E2M1;
  } else if (name == "xf32" || name == "i8") {
    onGfx942 = onGfx950 = name == "i8" ? Format::S8 : Format::TF32;
  }
}

/// Only a scale's exponent field counts.
static int exponentOfScale(const Thread &thread, size_t operand) {
  int field = int(thread.getWord(operand) >> 23 & 0xFF);
  if (field == 0xFF)
    thread.fail("unspecified result: the scale is not finite");
  return field - 127;
}

static size_t bindWiden(Match match, Site &site) {
  bool isScaled = !match[1].empty();
  unsigned count = match[2].empty() ? 1 : 2;
  Format to = formatNamed(match[3]);
  ChipFormat from(match[4]);
  size_t selector = isScaled ? 3 : 2;
  site.model = [=](Thread &thread) {
    Format format = from.in(thread);
    std::array<float, 8> values;
    decode(format, thread.getWord(1), values.data());
    unsigned first = thread.getWord(selector) * count % (32 / widthOf(format));
    int exponent = isScaled ? exponentOfScale(thread, 2) : 0;
    uint64_t bits = 0;
    for (unsigned index = 0; index < count; ++index) {
      float value = std::ldexp(values[first + index], exponent);
      uint64_t code = to == Format::F32 ? llvm::bit_cast<uint32_t>(value) : encode(to, value);
      bits |= code << index * widthOf(to);
    }
    thread.set(0, bits);
  };
  return selector + 1;
}

static uint32_t withPair(uint32_t old, uint32_t selector, Format format, uint32_t low,
                         uint32_t high) {
  unsigned width = widthOf(format);
  unsigned shift = selector * 2 * width % 32;
  uint32_t kept = old & ~(llvm::maskTrailingOnes<uint32_t>(2 * width) << shift);
  return kept | (low | high << width) << shift;
}

/// Does not saturate.
static size_t bindNarrow(Match match, Site &site) {
  site.model = [to = ChipFormat(match[1])](Thread &thread) {
    Format format = to.in(thread);
    thread.set(0, withPair(thread.getWord(3), thread.getWord(4), format,
                           encode(format, thread.getFloat(1)), encode(format, thread.getFloat(2))));
  };
  return 5;
}

static uint32_t narrowScaled(const Thread &thread, Format format, float value, int exponent) {
  float scaled = std::ldexp(value, -exponent);
  if (format == Format::E2M1) {
    if (std::isnan(value))
      thread.fail("unspecified result: fp4 has no NaN");
    return encode(format, std::clamp(scaled, -6.0F, 6.0F));
  }
  uint32_t code = encode(format, scaled);
  if (code != encode(format, scaled, llvm::RoundingMode::NearestTiesToEven, /*saturate=*/true))
    thread.fail("unspecified result: the scaled value overflows, so clamp it first");
  return code;
}

static size_t bindNarrowScaled(Match match, Site &site) {
  ChipFormat to(match[1]);
  Format from = formatNamed(match[2]);
  size_t scale = from == Format::F32 ? 4 : 3;
  site.model = [=](Thread &thread) {
    std::array<float, 2> pair = {thread.getFloat(2), thread.getFloat(3)};
    if (from != Format::F32)
      decode(from, thread.getWord(2), pair.data());
    Format format = to.in(thread);
    int exponent = exponentOfScale(thread, scale);
    thread.set(0, withPair(thread.getWord(1), thread.getWord(scale + 1), format,
                           narrowScaled(thread, format, pair[0], exponent),
                           narrowScaled(thread, format, pair[1], exponent)));
  };
  return scale + 2;
}

static size_t bindTruncatePair(Match, Site &site) {
  site.model = [](Thread &thread) {
    auto half = [&](size_t operand) {
      return encode(Format::F16, thread.getFloat(operand), llvm::RoundingMode::TowardZero);
    };
    thread.set(0, half(1) | half(2) << 16);
  };
  return 3;
}

llvm::ArrayRef<ModelEntry> conversionModels() {
  static constexpr ModelEntry entries[] = {
      {"cvt(.scalef32)?(.pk)?.(f32).(fp8|bf8|fp4)", bindWiden},
      {"cvt(.scalef32)(.pk).(b?f16).(fp8|bf8|fp4)", bindWiden},
      {"cvt.pk.(fp8|bf8).f32", bindNarrow},
      {"cvt.scalef32.pk.(fp8|bf8|fp4).(f32|b?f16)", bindNarrowScaled},
      {"cvt.pkrtz", bindTruncatePair},
  };
  return entries;
}

} // namespace tile::sim::amd
