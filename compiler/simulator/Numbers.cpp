//===- Numbers.cpp - The number formats of GPU registers ------------------===//

#include "compiler/simulator/Numbers.h"

#include "llvm/ADT/StringSwitch.h"

#include <array>
#include <cmath>
#include <cstring>

using llvm::APFloat;
using llvm::bit_cast;

namespace tile::sim {

static constexpr unsigned tf32SpareBits = 13;

Format formatNamed(llvm::StringRef name) {
  name.consume_back("x2");
  return llvm::StringSwitch<Format>(name)
      .Case("tf32", Format::TF32)
      .Case("f16", Format::F16)
      .Case("bf16", Format::BF16)
      .Case("e4m3", Format::E4M3)
      .Case("e5m2", Format::E5M2)
      .Case("e2m1", Format::E2M1)
      .Case("s8", Format::S8)
      .Case("u8", Format::U8)
      .Default(Format::F32);
}

unsigned widthOf(Format format) {
  if (format == Format::F32 || format == Format::TF32)
    return 32;
  if (format == Format::E2M3 || format == Format::E3M2)
    return 6;
  if (format == Format::E2M1)
    return 4;
  return format == Format::F16 || format == Format::BF16 ? 16 : 8;
}

static const llvm::fltSemantics &semanticsOf(Format format) {
  switch (format) {
  case Format::TF32:
    return APFloat::FloatTF32();
  case Format::F16:
    return APFloat::IEEEhalf();
  case Format::BF16:
    return APFloat::BFloat();
  case Format::E4M3:
    return APFloat::Float8E4M3FN();
  case Format::E5M2:
    return APFloat::Float8E5M2();
  case Format::E4M3FNUZ:
    return APFloat::Float8E4M3FNUZ();
  case Format::E5M2FNUZ:
    return APFloat::Float8E5M2FNUZ();
  case Format::E2M3:
    return APFloat::Float6E2M3FN();
  case Format::E3M2:
    return APFloat::Float6E3M2FN();
  case Format::E2M1:
    return APFloat::Float4E2M1FN();
  default:
    return APFloat::IEEEsingle();
  }
}

// The decoders take four elements at once, each in the low bits of its word.
using Words = uint32_t __attribute__((vector_size(16)));
using Integers = int32_t __attribute__((vector_size(16)));
using Floats = float __attribute__((vector_size(16)));

static Floats toFloats(Integers values) { return __builtin_convertvector(values, Floats); }

static Floats fromHalves(Words bits) {
  auto magnitude = bit_cast<Integers>(bits & 0x7FFF);
  Integers normal = (magnitude << 13) + (112 << 23) + ((magnitude >= 0x7C00) & 112 << 23);
  auto subnormal = bit_cast<Integers>(toFloats(magnitude) * 0x1p-24F);
  return bit_cast<Floats>(bit_cast<Words>(magnitude < 0x400 ? subnormal : normal) | (bits & 0x8000)
                                                                                        << 16);
}

static Floats fromE4M3(Words bits) {
  // Shifted into place, it is a half whose exponent has a bias 8 too large.
  Words isNan = bit_cast<Words>((bits & 0x7F) == 0x7F) & 0x7E00;
  return fromHalves((bits & 0x80) << 8 | (bits & 0x7F) << 7 | isNan) * 256;
}

template <typename Element, typename Decoder>
static void unpack(llvm::ArrayRef<uint32_t> words, float *values, Decoder decoder) {
  using Elements = Element __attribute__((ext_vector_type(4)));
  const auto *source = reinterpret_cast<const char *>(words.data());
  size_t count = words.size() * sizeof(uint32_t) / sizeof(Element);
  auto convert = [&](size_t first, size_t size) __attribute__((always_inline)) {
    Elements elements = {};
    std::memcpy(&elements, source + first * sizeof(Element), size * sizeof(Element));
    Floats results = decoder(__builtin_convertvector(elements, Words));
    std::memcpy(values + first, &results, size * sizeof(float));
  };
  for (size_t first = 0; first + 4 <= count; first += 4)
    convert(first, 4);
  if (count % 4 != 0)
    convert(count - count % 4, count % 4);
}

template <Format Small>
static void lookUp(llvm::ArrayRef<uint32_t> words, float *values) {
  unsigned width = widthOf(Small);
  static const std::vector<float> table = [width] {
    std::vector<float> all(size_t(1) << width);
    for (auto [code, value] : llvm::enumerate(all))
      value = APFloat(semanticsOf(Small), llvm::APInt(width, code)).convertToFloat();
    return all;
  }();
  uint64_t bits = 0;
  unsigned held = 0;
  for (uint64_t word : words) {
    bits |= word << held;
    for (held += 32; held >= width; held -= width, bits >>= width)
      *values++ = table[bits & (table.size() - 1)];
  }
}

void decode(Format format, llvm::ArrayRef<uint32_t> words, float *values) {
  switch (format) {
  case Format::F32:
    return unpack<uint32_t>(words, values, [](Words bits) { return bit_cast<Floats>(bits); });
  case Format::TF32:
    return unpack<uint32_t>(words, values, [](Words bits) {
      return bit_cast<Floats>(bits >> tf32SpareBits << tf32SpareBits);
    });
  case Format::F16:
    return unpack<uint16_t>(words, values, [](Words bits) { return fromHalves(bits); });
  case Format::BF16:
    return unpack<uint16_t>(words, values, [](Words bits) { return bit_cast<Floats>(bits << 16); });
  case Format::E4M3:
    return unpack<uint8_t>(words, values, [](Words bits) { return fromE4M3(bits); });
  case Format::E5M2:
    return unpack<uint8_t>(words, values, [](Words bits) { return fromHalves(bits << 8); });
  case Format::E4M3FNUZ:
    return lookUp<Format::E4M3FNUZ>(words, values);
  case Format::E5M2FNUZ:
    return lookUp<Format::E5M2FNUZ>(words, values);
  case Format::E2M3:
    return lookUp<Format::E2M3>(words, values);
  case Format::E3M2:
    return lookUp<Format::E3M2>(words, values);
  case Format::E2M1:
    return lookUp<Format::E2M1>(words, values);
  case Format::S8:
    return unpack<int8_t>(words, values,
                          [](Words bits) { return toFloats(bit_cast<Integers>(bits)); });
  case Format::U8:
    return unpack<uint8_t>(words, values,
                           [](Words bits) { return toFloats(bit_cast<Integers>(bits)); });
  }
}

uint32_t encode(Format format, float value, llvm::RoundingMode rounding, bool saturate) {
  unsigned spareBits = format == Format::TF32 ? tf32SpareBits : 0;
  if (std::isnan(value) && (format == Format::E4M3FNUZ || format == Format::E5M2FNUZ))
    return 0x80;
  if (std::isnan(value))
    return llvm::maskTrailingOnes<uint32_t>(widthOf(format) - 1) >> spareBits << spareBits;
  APFloat number(value);
  bool losesInfo = false;
  number.convert(semanticsOf(format), rounding, &losesInfo);
  if (saturate && !number.isFinite())
    number = APFloat::getLargest(semanticsOf(format), std::signbit(value));
  return number.bitcastToAPInt().getZExtValue() << spareBits;
}

void transpose(const float *source, size_t rows, size_t columns, float *result) {
  for (size_t row = 0; row < rows; ++row)
    for (size_t column = 0; column < columns; ++column)
      result[column * rows + row] = source[row * columns + column];
}

void multiplyAdd(float *d, const float *a, const float *b, size_t m, size_t n, size_t k) {
  // Four rows of eight sums stay in the host's registers.
  using Lanes = float __attribute__((vector_size(32)));
  constexpr size_t rows = 4;
  constexpr size_t columns = sizeof(Lanes) / sizeof(float);
  for (size_t row = 0; row < m; row += rows) {
    for (size_t column = 0; column < n; column += columns) {
      std::array<Lanes, rows> sums;
#pragma unroll
      for (size_t r = 0; r < rows; ++r)
        std::memcpy(&sums[r], d + (row + r) * n + column, sizeof(Lanes));
      for (size_t step = 0; step < k; ++step) {
        Lanes right;
        std::memcpy(&right, b + step * n + column, sizeof right);
#pragma unroll
        for (size_t r = 0; r < rows; ++r)
          sums[r] += a[(row + r) * k + step] * right;
      }
#pragma unroll
      for (size_t r = 0; r < rows; ++r)
        std::memcpy(d + (row + r) * n + column, &sums[r], sizeof(Lanes));
    }
  }
}

} // namespace tile::sim
