//===- FloatFormats.cpp - Float encodings as integer code -----------------===//

#include "lowering/scalar/FloatFormats.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;

namespace tile {

using Specials = FloatFormat::Specials;

FloatFormat FloatFormat::of(Type type) {
  using F = FloatFormat;
  return TypeSwitch<Type, F>(type)
      .Case([](Float64Type) { return F{11, 52, 1023, Specials::IEEE}; })
      .Case([](Float32Type) { return F{8, 23, 127, Specials::IEEE}; })
      .Case([](BFloat16Type) { return F{8, 7, 127, Specials::IEEE}; })
      .Case([](Float16Type) { return F{5, 10, 15, Specials::IEEE}; })
      .Case([](Float8E5M2Type) { return F{5, 2, 15, Specials::IEEE}; })
      .Case([](Float8E4M3FNType) { return F{4, 3, 7, Specials::NaNIsAllOnes}; })
      .Case([](Float8E4M3FNUZType) { return F{4, 3, 8, Specials::NaNIsNegativeZero}; })
      .Case([](Float8E8M0FNUType) { return F{8, 0, 127, Specials::NaNIsAllOnes}; })
      .Case([](Float4E2M1FNType) { return F{2, 1, 1, Specials::None}; })
      .DefaultUnreachable("the verifier admits only the language's floats");
}

uint64_t FloatFormat::largestFinite() const {
  if (specials == Specials::IEEE)
    return infinity() - 1;
  return magnitudeMask() - (specials == Specials::NaNIsAllOnes ? 1 : 0);
}

uint64_t FloatFormat::nan() const {
  if (specials == Specials::None)
    return 0;
  return specials == Specials::NaNIsNegativeZero ? signBit() : magnitudeMask();
}

static Expr decodePowerOfTwo(Expr code, const FloatFormat &format, Type carrier) {
  FloatFormat wide = FloatFormat::of(carrier);
  // Code 0 is half the carrier's smallest normal number.
  Expr bits = (code.toUnsigned(wide.width()) << wide.mantissaBits)
                  .atLeast(uint64_t{1} << (wide.mantissaBits - 1));
  return bits.unless(code.equals(format.nan()), wide.nan()).bitcast(carrier);
}

// With its exponent and mantissa moved to the low end of the carrier's exponent and the high end of
// its mantissa, a code reads as its value times a power of two, subnormal codes included.
Expr decodeFloat(Expr code, const FloatFormat &format, Type carrier) {
  if (format.isPowerOfTwo())
    return decodePowerOfTwo(code, format, carrier);
  FloatFormat wide = FloatFormat::of(carrier);
  unsigned shift = wide.mantissaBits - format.mantissaBits;
  if (format.exponentBits == wide.exponentBits)
    return (code.toUnsigned(wide.width()) << shift).bitcast(carrier);

  uint64_t fields = wide.signBit() | format.magnitudeMask() << shift;
  Expr placed = (code.toSigned(wide.width()) << shift) & fields;
  Expr value = placed.bitcast(carrier) * std::ldexp(1.0, wide.bias - format.bias);
  switch (format.specials) {
  case Specials::IEEE: {
    Expr isSpecial = (placed & format.infinity() << shift).equals(format.infinity() << shift);
    return value.unless(isSpecial, (placed | wide.infinity()).bitcast(carrier));
  }
  case Specials::NaNIsAllOnes:
    return value.unless((code & format.nan()).equals(format.nan()), NAN);
  case Specials::NaNIsNegativeZero:
    return value.unless(code.equals(format.nan()), NAN);
  case Specials::None:
    break;
  }
  return value;
}

static Expr encodePowerOfTwo(Expr value, const FloatFormat &format) {
  FloatFormat wide = FloatFormat::of(value.type());
  Expr exponent = (value.bits() + wide.mantissaMask()) >> wide.mantissaBits;
  return (exponent - (wide.bias - format.bias))
      .atMost(format.largestFinite())
      .unless(value <= std::ldexp(1.0, -format.bias), 0);
}

static Expr encodeSigned(Expr value, const FloatFormat &format) {
  FloatFormat wide = FloatFormat::of(value.type());
  unsigned shift = wide.mantissaBits - format.mantissaBits;
  uint64_t rebias = wide.powerOfTwo(-format.bias);
  uint64_t limit = format.width() <= 8 ? format.largestFinite() : format.infinity();
  Expr magnitude = (value.bits() & wide.magnitudeMask()).atMost((limit << shift) + rebias);

  // Just under half a step, and one more if the result would be odd, rounds to nearest even.
  uint64_t underHalf = (uint64_t{1} << (shift - 1)) - 1;
  Expr code = (magnitude + ((magnitude >> shift) & 1) + (underHalf - rebias)) >> shift;
  if (format.bias != wide.bias) {
    // The last place of `anchor` is the subnormals' step, so the float adder does their rounding.
    Expr anchor = magnitude.like(wide.powerOfTwo(1 - format.bias + static_cast<int>(shift)));
    Expr sum = magnitude.bitcast(value.type()) + anchor.bitcast(value.type());
    code = code.unless(magnitude < wide.powerOfTwo(1 - format.bias), sum.bits() - anchor);
  }

  Expr sign = (value.bits() >> (wide.width() - format.width())) & format.signBit();
  if (format.specials == Specials::NaNIsNegativeZero)
    sign = sign.unless(code.equals(0), 0);
  return code | sign;
}

Expr encodeFloat(Expr value, const FloatFormat &format) {
  Expr code = format.isPowerOfTwo() ? encodePowerOfTwo(value, format) : encodeSigned(value, format);
  return code.unless(value.isNaN(), format.nan()).toUnsigned(format.width());
}

} // namespace tile
