//===- Trigonometry.cpp - Sine and cosine of any finite number ------------===//
//
// The argument is reduced in fixed point, after Payne and Hanek. With x = m * 2^e
// for an integer m, only the fraction of x / 2pi matters. The first e bits of
// 1 / 2pi add whole turns, so m is multiplied by a window of the bits after them,
// and the product is left to wrap.
//
//===----------------------------------------------------------------------===//

#include "lowering/scalar/FloatFormats.h"
#include "lowering/scalar/MathFunctions.h"

#include <cmath>

using namespace mlir;

namespace tile {
namespace {

constexpr unsigned wordBits = 32;

/// 1 / 2pi, with `leadingBits` before the binary point.
constexpr uint32_t turnsPerRadian[] = {
    0x00000000, 0x00000000, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410,
    0x7f9458ea, 0xf7aef158, 0x6dc91b8e, 0x909374b8, 0x01924bba, 0x82746487, 0x3f877ac7, 0x2c4a69cf,
    0xba208d7d, 0x4baed121, 0x3a671c09, 0xad17df90, 0x4e64758e, 0x60d4ce7d, 0x272117e2, 0xef7e4a0e,
    0xc7fe25ff, 0xf7816603, 0xfbcbc462, 0xd6829b47, 0xdb4d9fb3, 0xc9f2c26d, 0xd3d18fd9, 0xa797fa8b,
    0x5d49eeb1, 0xfaf97c5e, 0xcf41ce7d, 0xe294a4ba, 0x9afed7ec, 0x47e35742, 0x1580cc11, 0xbf1edaea};
constexpr int leadingBits = 64;

/// pi / 4, with the binary point in front.
constexpr llvm::StringLiteral quarterPi = "c90fdaa22168c234c4c6628b80dc1cd1";

/// `quadrant * pi/2 + remainder`, with the remainder within pi/4 of zero.
struct ReducedAngle {
  Expr quadrant;
  Expr remainder;
};

} // namespace

/// The `width` bits of `turnsPerRadian` from `offset` on, which is at most `maxOffset`. A tree of
/// selects picks the words, so the code needs no table in memory.
static Expr readWindow(Expr offset, unsigned maxOffset, unsigned width) {
  SmallVector<Expr> words;
  for (uint32_t word : turnsPerRadian)
    words.push_back(offset.like(word));
  unsigned count = width / wordBits;
  for (unsigned skip = llvm::bit_floor(maxOffset / wordBits); skip > 0; skip /= 2) {
    Expr skips = (offset & skip * wordBits).notEquals(0);
    for (unsigned i = 0; i < count + skip && i + skip < words.size(); ++i)
      words[i] = words[i].unless(skips, words[i + skip]);
  }

  Expr shift = (offset & (wordBits - 1)).toUnsigned(64);
  Expr window = Expr::get(offset.builder(), APInt(width, 0));
  for (unsigned i = 0; i < count; ++i) {
    Expr pair = (words[i].toUnsigned(64) << wordBits) | words[i + 1].toUnsigned(64);
    window = (window << wordBits) | ((pair << shift) >> wordBits).toUnsigned(width);
  }
  return window;
}

/// Converts a fraction of pi/4, of 64 or 128 bits, to radians.
static Expr toRadians(Expr fraction, Type type) {
  unsigned width = fraction.width();
  APInt factor = APInt(128, quarterPi, 16).extractBits(width, 128 - width).zext(2 * width);
  Expr product = fraction.toUnsigned(2 * width) * Expr::get(fraction.builder(), factor);
  auto word = [&](unsigned position) {
    Expr bits = (product >> (2 * width - position)).toUnsigned(64);
    return bits.cast<arith::UIToFPOp>(type) * std::ldexp(1.0, -static_cast<int>(position));
  };
  return width == 64 ? word(64) : word(64) + word(128);
}

static ReducedAngle reduce(Expr magnitude) {
  FloatFormat format = FloatFormat::of(magnitude.type());
  // Room for the mantissa, for the result, and for the bits that cancel at the float that is
  // nearest to a multiple of pi/2: about 30 in f32 and 62 in f64.
  unsigned width = 3 * format.width();
  unsigned keptBits = 2 * format.width();

  Expr bits = magnitude.bits();
  Expr mantissa = (bits & format.mantissaMask()) | (format.mantissaMask() + 1);
  int toOffset = leadingBits - format.bias - static_cast<int>(format.mantissaBits);
  Expr offset = (bits >> format.mantissaBits).toUnsigned(wordBits) + toOffset;
  unsigned maxOffset = (1 << format.exponentBits) + toOffset;
  Expr turns = mantissa.toUnsigned(width) * readWindow(offset, maxOffset, width);

  // The two leading bits count quadrants; the rest, read as signed, is the way from the nearest.
  Expr quadrant = (((turns >> (width - 3)).toUnsigned(wordBits) + 1) >> 1);
  Expr rest = (turns >> (width - 2 - keptBits)).toUnsigned(keptBits);
  Expr isNegative = rest < 0;
  Expr distance = rest ^ rest.shiftRightSigned(keptBits - 1);
  Expr remainder = toRadians(distance << 1, magnitude.type());
  remainder = remainder.unless(isNegative, -remainder);

  Expr isSmall = magnitude < 0.75;
  return {quadrant.unless(isSmall, 0), remainder.unless(isSmall, magnitude)};
}

/// The Taylor coefficients, in `r^2`, of the terms from `r^firstPower` on.
static SmallVector<double> taylorTerms(int firstPower, double firstTerm, Type type) {
  SmallVector<double> terms = {firstTerm};
  for (int power = firstPower + 2; power <= (type.isF64() ? 18 : 10); power += 2)
    terms.push_back(-terms.back() / (power * (power - 1)));
  return terms;
}

/// `sin(magnitude + quadrants * pi/2)`
static Expr shiftedSine(Expr magnitude, int quadrants) {
  auto [quadrant, r] = reduce(magnitude);
  quadrant = quadrant + quadrants;
  Expr square = r * r;
  Expr sine = (r * square).mulAdd(polynomial(square, taylorTerms(3, -1.0 / 6, r.type())), r);
  Expr cosine = square.mulAdd(polynomial(square, taylorTerms(2, -0.5, r.type())), 1);
  Expr value = sine.unless((quadrant & 1).notEquals(0), cosine);
  value = value.unless((quadrant & 2).notEquals(0), -value);
  return value.like(NAN).unless(magnitude < INFINITY, value);
}

Expr emitSin(Expr x) {
  Expr value = shiftedSine(x.abs(), 0);
  return value.unless(x.bits() < 0, -value);
}

Expr emitCos(Expr x) { return shiftedSine(x.abs(), 1); }

} // namespace tile
