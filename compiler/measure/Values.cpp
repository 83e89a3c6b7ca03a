//===- Values.cpp - Making inputs and comparing outputs -------------------===//

#include "compiler/measure/Values.h"

#include "compiler/measure/Worker.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <random>

namespace tile::measure {
namespace {

/// A prime number of eight-byte words, so that no tile or row lines up with the repeats.
constexpr size_t mostRandomBytes = size_t{8} * 524287;

bool isFloat(tile_dtype type) {
  return type.code != TILE_CODE_INT && type.code != TILE_CODE_UINT && type.code != TILE_CODE_BOOL;
}

int fractionBits(tile_dtype type) {
  switch (type.code) {
  case TILE_CODE_FLOAT:
    return type.bits == 16 ? 10 : type.bits == 32 ? 23 : 52;
  case TILE_CODE_BFLOAT:
    return 7;
  case TILE_CODE_F8E5M2:
    return 2;
  case TILE_CODE_F4E2M1:
    return 1;
  case TILE_CODE_F8E8M0:
    return 0;
  default:
    return 3;
  }
}

/// Of a float of 16 bits or fewer.
double valueOfCode(tile_dtype type, unsigned code) {
  if (type.code == TILE_CODE_F8E8M0)
    return code == 255 ? NAN : std::ldexp(1, int(code) - 127);
  int places = fractionBits(type);
  unsigned sign = 1U << (type.bits - 1);
  int exponent = int((code & (sign - 1)) >> places);
  int largest = int((sign - 1) >> places);
  unsigned fraction = code & ((1U << places) - 1);
  bool hasInfinity = type.bits == 16 || type.code == TILE_CODE_F8E5M2;
  bool hasOneZero = type.code == TILE_CODE_F8E4M3FNUZ;
  if ((hasOneZero && code == sign) || (type.code == TILE_CODE_F8E4M3 && (code | sign) == 255))
    return NAN;
  double magnitude = std::ldexp(exponent ? fraction + (1U << places) : fraction,
                                std::max(exponent, 1) - largest / 2 - hasOneZero - places);
  if (hasInfinity && exponent == largest)
    magnitude = fraction ? NAN : INFINITY;
  return code & sign ? -magnitude : magnitude;
}

/// Reads the elements of one float type.
class Floats {
public:
  explicit Floats(tile_dtype type) : bits(type.bits) {
    for (unsigned code = 0; bits <= 16 && code < 1U << bits; ++code)
      byCode.push_back(valueOfCode(type, code));
  }

  size_t count(const std::string &bytes) const { return bytes.size() * 8 / bits; }

  double at(const std::string &bytes, size_t index) const {
    switch (bits) {
    case 4:
      return byCode[load<uint8_t>(bytes, index / 2) >> (index % 2 * 4) & 15];
    case 8:
      return byCode[load<uint8_t>(bytes, index)];
    case 16:
      return byCode[load<uint16_t>(bytes, index)];
    case 32:
      return load<float>(bytes, index);
    default:
      return load<double>(bytes, index);
    }
  }

  /// The bits of the nearest finite value.
  uint64_t encode(double value) {
    if (bits > 16)
      return bits == 32 ? std::bit_cast<uint32_t>(float(value)) : std::bit_cast<uint64_t>(value);
    if (byValue.empty()) {
      for (unsigned code = 0; code < byCode.size(); ++code)
        if (std::isfinite(byCode[code]))
          byValue.emplace_back(byCode[code], code);
      std::ranges::sort(byValue);
    }
    auto above = std::lower_bound(byValue.begin() + 1, byValue.end() - 1, std::pair(value, 0U));
    return above->first - value < value - above[-1].first ? above->second : above[-1].second;
  }

private:
  template <typename Element>
  static Element load(const std::string &bytes, size_t index) {
    Element element;
    std::memcpy(&element, bytes.data() + index * sizeof element, sizeof element);
    return element;
  }

  unsigned bits;
  std::vector<double> byCode;
  std::vector<std::pair<double, unsigned>> byValue;
};

/// One step of the type. A result in f32 has often been through f16 on its way.
double usualTolerance(tile_dtype type) {
  return type.bits == 64 ? 1e-10 : std::ldexp(1, -std::min(fractionBits(type), 10));
}

std::string describe(const char *format, const Parameter &tensor, double first, double second) {
  std::string text(200, '\0');
  text.resize(std::snprintf(text.data(), text.size(), format, first, second));
  return "'" + tensor.name + "' " + text;
}

} // namespace

std::string initialBytes(const Parameter &tensor, uint64_t seed) {
  if (!tensor.file.empty()) {
    std::string bytes = readFile(tensor.file);
    if (bytes.size() != tensor.bytes)
      fail("'" + tensor.file + "' is damaged; prepare the folder again");
    return bytes;
  }
  std::string bytes(std::min(tensor.bytes, mostRandomBytes), '\0');
  std::mt19937_64 random(seed);
  std::optional<Floats> floats;
  if (isFloat(tensor.dtype))
    floats.emplace(tensor.dtype);
  size_t bits = tensor.dtype.bits;
  for (size_t index = 0; index < bytes.size() * 8 / bits; ++index) {
    double share = std::ldexp(double(random() >> 11), -53);
    double width = tensor.high - tensor.low;
    uint64_t code = floats ? floats->encode(tensor.low + share * width)
                           : int64_t(tensor.low) + int64_t(share * (width + 1));
    if (bits == 4)
      bytes[index / 2] = char(bytes[index / 2] | (code & 15) << (index % 2 * 4));
    else
      std::memcpy(&bytes[index * bits / 8], &code, bits / 8);
  }
  return bytes;
}

bool hasFiniteValues(const Parameter &tensor, const std::string &bytes) {
  if (!isFloat(tensor.dtype) || bytes.empty())
    return true;
  Floats floats(tensor.dtype);
  for (size_t index = 0; index < floats.count(bytes); ++index)
    if (std::isfinite(floats.at(bytes, index)))
      return true;
  return false;
}

std::optional<std::string> findDifference(const Parameter &tensor, const std::string &expected,
                                          const std::string &actual, double tolerance) {
  if (expected == actual)
    return std::nullopt;
  if (!isFloat(tensor.dtype) || tolerance == 0)
    return "'" + tensor.name + "' has other bits";
  if (tolerance < 0)
    tolerance = usualTolerance(tensor.dtype);

  constexpr double outlier = 16;
  Floats floats(tensor.dtype);
  double finite = 0;
  double energy = 0;
  double error = 0;
  // The element that goes furthest past the part of its bound that is its own.
  double excess = 0;
  size_t worst = 0;
  for (size_t index = 0; index < floats.count(expected); ++index) {
    double wanted = floats.at(expected, index);
    double got = floats.at(actual, index);
    if (!std::isfinite(wanted) || !std::isfinite(got)) {
      if (wanted != got && !(std::isnan(wanted) && std::isnan(got)))
        return describe("has %g in place of %g", tensor, got, wanted);
      continue;
    }
    finite += 1;
    energy += wanted * wanted;
    error += (got - wanted) * (got - wanted);
    if (double over = std::abs(got - wanted) - outlier * tolerance * std::abs(wanted);
        over > excess) {
      excess = over;
      worst = index;
    }
  }
  if (error > tolerance * tolerance * energy)
    return describe("is off by %.2g of its norm, and %.2g is allowed", tensor,
                    std::sqrt(error / energy), tolerance);
  if (excess > outlier * tolerance * std::sqrt(energy / finite))
    return describe("has %g in place of %g", tensor, floats.at(actual, worst),
                    floats.at(expected, worst));
  return std::nullopt;
}

} // namespace tile::measure
