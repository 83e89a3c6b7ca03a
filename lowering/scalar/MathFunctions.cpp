//===- MathFunctions.cpp - Exponentials, logarithms and their kin ---------===//
//
// One algorithm serves f32 and f64, with more terms for the wider type. Each is
// a reduction to a short interval followed by a polynomial.
//
//===----------------------------------------------------------------------===//

#include "lowering/scalar/MathFunctions.h"

#include "lowering/scalar/FloatFormats.h"

#include <cmath>
#include <limits>
#include <numbers>

using namespace mlir;
using std::numbers::ln2;
using std::numbers::log2e;
using std::numbers::sqrt2;

namespace tile {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// ln 2 in two parts. The first is so short that its product with any exponent is exact.
struct SplitLn2 {
  double high;
  double low;
};

/// A whole number, as a float and as an integer of the same width.
struct WholeNumber {
  Expr real;
  Expr integer;
};

/// `2^exponent * (1 + excess)`
struct ScaledExcess {
  Expr exponent;
  Expr excess;
};

/// A logarithm: `exponent * ln 2 + ofMantissa`.
struct SplitLogarithm {
  Expr exponent;
  Expr ofMantissa;
};

} // namespace

static bool isDouble(Expr x) { return x.type().isF64(); }

static SplitLn2 splitLn2(Expr x) {
  if (isDouble(x))
    return {0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
  return {0x1.62e4p-1, 0x1.7f7d1cf79abcap-20};
}

/// Adding a number whose last place is 1 rounds `x`, and leaves the integer in the low bits.
static WholeNumber nearestWhole(Expr x) {
  Expr anchor = x.like(std::ldexp(1.5, static_cast<int>(FloatFormat::of(x.type()).mantissaBits)));
  Expr sum = x + anchor;
  return {sum - anchor, sum.bits() - anchor.bits()};
}

/// `2^exponent`, which must be normal.
static Expr powerOfTwo(Expr exponent, Type type) {
  FloatFormat format = FloatFormat::of(type);
  return ((exponent + format.bias) << format.mantissaBits).bitcast(type);
}

/// `e^r - 1` for |r| up to ln(2) / 2, by its Taylor series.
static Expr expm1NearZero(Expr r) {
  SmallVector<double> terms = {0.5};
  for (int power = 3; power <= (isDouble(r) ? 13 : 7); ++power)
    terms.push_back(terms.back() / power);
  return (r * r).mulAdd(polynomial(r, terms), r);
}

static ScaledExcess splitExp(Expr x) {
  WholeNumber n = nearestWhole(x * log2e);
  SplitLn2 step = splitLn2(x);
  return {n.integer, expm1NearZero(n.real.mulAdd(-step.low, n.real.mulAdd(-step.high, x)))};
}

/// Scales in two steps, so that the result may overflow or be subnormal.
static Expr join(ScaledExcess parts) {
  Type type = parts.excess.type();
  Expr half = parts.exponent.shiftRightSigned(1);
  return (parts.excess + 1) * powerOfTwo(half, type) * powerOfTwo(parts.exponent - half, type);
}

/// A power of two past which every result is zero or infinite.
static double exponentLimit(Expr x) { return isDouble(x) ? 1100 : 160; }

Expr emitExp(Expr x) {
  double limit = exponentLimit(x) * ln2;
  return join(splitExp(x.atLeast(-limit).atMost(limit)));
}

Expr emitExp2(Expr x) {
  x = x.atLeast(-exponentLimit(x)).atMost(exponentLimit(x));
  WholeNumber n = nearestWhole(x);
  return join({n.integer, expm1NearZero((x - n.real) * ln2)});
}

/// For a positive and finite `x`. The mantissa lies between sqrt(1/2) and sqrt(2).
static SplitLogarithm splitLog(Expr x) {
  FloatFormat format = FloatFormat::of(x.type());
  constexpr int boost = 64;
  Expr isSubnormal = x < std::ldexp(1.0, 1 - format.bias);
  Expr bits = x.unless(isSubnormal, x * std::ldexp(1.0, boost)).bits();
  Expr exponent = (bits - x.like(sqrt2 / 2).bits()).shiftRightSigned(format.mantissaBits);
  Expr f = (bits - (exponent << format.mantissaBits)).bitcast(x.type()) - 1;
  exponent = exponent.unless(isSubnormal, exponent - boost);

  // log(1 + f) = 2 atanh(s) = 2s + s * rest, and 2s = f - f^2/2 + s * f^2/2 keeps the division's
  // error out of the leading terms.
  Expr s = f / (f + 2);
  Expr square = s * s;
  SmallVector<double> terms;
  for (int power = 3; power <= (isDouble(x) ? 21 : 9); power += 2)
    terms.push_back(2.0 / power);
  Expr halfSquare = f * f * 0.5;
  Expr correction = halfSquare - s * square.mulAdd(polynomial(square, terms), halfSquare);
  return {exponent.toSigned(32).cast<arith::SIToFPOp>(x.type()), f - correction};
}

static Expr withLogSpecials(Expr logarithm, Expr x) {
  Expr special = x.unless(x < 0, NAN).unless(x.equals(0), -infinity);
  return special.unless((x > 0) & (x < infinity), logarithm);
}

Expr emitLog(Expr x) {
  auto [exponent, ofMantissa] = splitLog(x);
  SplitLn2 step = splitLn2(x);
  return withLogSpecials(exponent.mulAdd(step.high, exponent.mulAdd(step.low, ofMantissa)), x);
}

Expr emitLog2(Expr x) {
  auto [exponent, ofMantissa] = splitLog(x);
  return withLogSpecials(ofMantissa.mulAdd(log2e, exponent), x);
}

Expr emitTanh(Expr x) {
  constexpr double roundsToOne = 20;
  auto [exponent, excess] = splitExp(x.abs().atMost(roundsToOne) * 2);
  Expr scale = powerOfTwo(exponent, x.type());
  Expr expm1 = scale.mulAdd(excess, scale - 1);
  return (expm1 / (expm1 + 2)).withSignOf(x);
}

/// `erf(x)` for |x| up to 1. The tables are Chebyshev fits of `erf(x) / x - 1`, in `x^2`.
static Expr erfNearZero(Expr x) {
  static constexpr double forSingle[] = {0.128379166,   -0.376126267,  0.112835947,
                                         -0.026854212,  0.00518908742, -0.000801686429,
                                         7.87587506e-05};
  static constexpr double forDouble[] = {
      0.12837916709551256,     -0.37612638903183543,   0.11283791670945006,
      -0.02686617064323777,    0.0052239776071164225,  -0.0008548325975389692,
      0.00012055294904839707,  -1.492473690741966e-05, 1.6447424703317362e-06,
      -1.6208483801871705e-07, 1.3720064546777686e-08, -7.795898827002142e-10};
  return x.mulAdd(polynomial(x * x, isDouble(x) ? ArrayRef(forDouble) : ArrayRef(forSingle)), x);
}

/// `erfc(x) * e^(x^2)` for `x` from 0 to where `erfc` underflows. The tables are Chebyshev fits of
/// that times `x + pivot`, in `(x - pivot) / (x + pivot)`.
static Expr scaledErfc(Expr x) {
  static constexpr double forSingle[] = {
      1.0215827,     -0.687160965,  0.279472539,     -0.0364350826,   -0.0215122431,
      0.00642893504, 0.00307095855, -0.000706247843, -0.000555535731, -6.82099542e-05};
  static constexpr double forDouble[] = {
      1.095995661000491,       -0.976548729080882,      0.7732087022652447,
      -0.5408538313132358,     0.33085158787759567,     -0.1740109372400729,
      0.07638151491814321,     -0.026370053335044292,   0.006112055560310095,
      -0.00028095894235236437, -0.00045505209422397325, 0.00017681340298725465,
      -3.6373673231797127e-06, -1.8863471119694955e-05, 4.699347438526199e-06,
      1.4310763508529521e-06,  -8.524844332457512e-07,  -8.640569831701434e-08,
      1.2770365612890532e-07,  1.0257167711219558e-08,  -1.505320012020432e-08,
      -3.2744015103629463e-09};
  double pivot = isDouble(x) ? 4 : 2;
  Expr inverse = x.like(1) / (x + pivot);
  Expr u = (x - pivot) * inverse;
  return polynomial(u, isDouble(x) ? ArrayRef(forDouble) : ArrayRef(forSingle)) * inverse;
}

static double erfcUnderflows(Expr x) { return isDouble(x) ? 27.5 : 10.5; }

Expr emitErf(Expr x) {
  Expr magnitude = x.abs().atMost(erfcUnderflows(x));
  Expr far = x.like(1) - emitExp(-(magnitude * magnitude)) * scaledErfc(magnitude);
  return far.withSignOf(x).unless(magnitude < 1, erfNearZero(x));
}

/// The standard normal distribution function. Going through `erfc` keeps the lower tail from
/// cancelling to zero.
static Expr normalDistribution(Expr x) {
  Expr magnitude = x.abs().atMost(erfcUnderflows(x) * sqrt2);
  Expr tail = emitExp(magnitude * magnitude * -0.5) * (scaledErfc(magnitude * (sqrt2 / 2)) * 0.5);
  return tail.unless(x > 0, x.like(1) - tail);
}

static Expr sigmoid(Expr x) {
  Expr decay = emitExp(-x.abs());
  return decay.unless(x > 0, 1) / (decay + 1);
}

Expr emitActivation(Activation activation, Expr x) {
  // The bound changes no finite result, and keeps -infinity from meeting a factor of zero.
  auto scaled = [&](Expr factor) { return x.atLeast(-exponentLimit(x)) * factor; };
  switch (activation) {
  case Activation::Sigmoid:
    return sigmoid(x);
  case Activation::Silu:
    return scaled(sigmoid(x));
  case Activation::Gelu:
    return scaled(normalDistribution(x));
  case Activation::Exp:
    break;
  }
  return emitExp(x);
}

} // namespace tile
