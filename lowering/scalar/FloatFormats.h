//===- FloatFormats.h - Float encodings as integer code -------------------===//

#ifndef LOWERING_SCALAR_FLOATFORMATS_H
#define LOWERING_SCALAR_FLOATFORMATS_H

#include "lowering/scalar/Expr.h"

namespace tile {

/// How a float type spends its bits.
struct FloatFormat {
  enum class Specials : uint8_t {
    IEEE,              ///< The largest exponent holds infinity and NaNs.
    NaNIsAllOnes,      ///< No infinity.
    NaNIsNegativeZero, ///< No infinity, and one zero.
    None,
  };

  unsigned exponentBits;
  unsigned mantissaBits;
  int bias;
  Specials specials;

  /// `type` must be one of the language's floats.
  static FloatFormat of(mlir::Type type);

  /// Whether this is E8M0, whose codes are bare exponents: no sign, no zero.
  bool isPowerOfTwo() const { return mantissaBits == 0; }
  unsigned magnitudeBits() const { return exponentBits + mantissaBits; }
  unsigned width() const { return magnitudeBits() + (isPowerOfTwo() ? 0 : 1); }
  uint64_t magnitudeMask() const { return (uint64_t{1} << magnitudeBits()) - 1; }
  uint64_t mantissaMask() const { return (uint64_t{1} << mantissaBits) - 1; }
  uint64_t signBit() const { return uint64_t{1} << magnitudeBits(); }
  /// The code of 2^`exponent`, which must be normal.
  uint64_t powerOfTwo(int exponent) const {
    return static_cast<uint64_t>(exponent + bias) << mantissaBits;
  }
  uint64_t largestFinite() const;
  uint64_t infinity() const { return magnitudeMask() - mantissaMask(); }
  /// What converting a NaN gives.
  uint64_t nan() const;
};

/// The value of `code`, an integer of the width of `format`. The result is a `carrier`, which must
/// have at least as many exponent and mantissa bits.
Expr decodeFloat(Expr code, const FloatFormat &format, mlir::Type carrier);

/// Rounds an `f32` or `f64` to the narrower `format` as `tile.convert` does, and gives its code.
Expr encodeFloat(Expr value, const FloatFormat &format);

} // namespace tile

#endif
