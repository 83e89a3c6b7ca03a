//===- NarrowFloats.cpp - To and from 8-bit and 4-bit floats --------------===//

#include "lowering/rocdl/NarrowFloats.h"

using namespace mlir;
using namespace tile;
using namespace tile::rocdl;

Type NarrowFloats::widenedType(Type format) const {
  return isa<Float8E4M3FNUZType>(format) ? b.getF32Type() : b.getF16Type();
}

Value NarrowFloats::convertScaled(Value codes, int which, Type format, Type half,
                                  Value scale) const {
  bool isFp4 = isa<Float4E2M1FNType>(format);
  return bitcast(call(Twine("cvt.scalef32.pk.") + (half.isF16() ? "f16." : "bf16.") +
                          (isFp4 ? "fp4" : fp8Name(format)),
                      VectorType::get(2, half),
                      {codes, scale, isFp4 ? i32(which) : flag(which != 0)}),
                 word);
}

Values NarrowFloats::widenPair(Value codes, int which, Type format) const {
  if (isCdna4)
    return {convertScaled(codes, which, format, b.getF16Type(), Expr::get(b, b.getF32Type(), 1))};
  if (!target.isNativeFp8(format))
    return {widenForeignPair(codes, which, format)};
  Value pair =
      call("cvt.pk.f32.fp8", VectorType::get(2, b.getF32Type()), {codes, flag(which != 0)});
  return llvm::map_to_vector(splitVector(b, pair),
                             [&](Value number) -> Value { return Expr(b, number).bits(); });
}

/// With its fields moved to their places in an `f16`, a number is too small by a power of two.
Value NarrowFloats::widenForeignPair(Value codes, int which, Type format) const {
  bool isFp4 = isa<Float4E2M1FNType>(format);
  Expr small(b, codes);
  if (isFp4) {
    Expr spread = (small >> 8 * which & 0xff) * 0x1001;
    small = (spread << 9 & 0x0e000e00) | (spread << 12 & 0x80008000U);
  } else {
    Value spread = call("perm", word, {codes, codes, i32(which ? 0x030c020c : 0x010c000c)});
    Value one = Expr::get(b, b.getI16Type(), 1), ones = joinVector(b, {one, one});
    small = Expr(b, bitcast(LLVM::AShrOp::create(b, bitcast(spread, ones.getType()), ones), word)) &
            0xbf80bf80U;
    // Only a NaN carries into the top bit of the exponent when its last place is added.
    small = small | ((small + 0x00800080) & 0x40004000);
  }
  Value factor = Expr::get(b, b.getF16Type(), isFp4 ? 16384 : 256);
  Value factors = joinVector(b, {factor, factor});
  return bitcast(LLVM::FMulOp::create(b, bitcast(small, factors.getType()), factors), word);
}

/// The instruction turns whatever is too large into NaN.
Value NarrowFloats::narrowPair(Value low, Value high, Type format) const {
  double largest =
      APFloat::getLargest(cast<FloatType>(format).getFloatSemantics()).convertToDouble();
  auto clamp = [&](Value number) { return Expr(b, number).atLeast(-largest).atMost(largest); };
  Value codes = call("cvt.pk." + fp8Name(format) + ".f32", word,
                     {clamp(low), clamp(high), i32(0), flag(false)});
  return Expr(b, codes).toUnsigned(16);
}

bool NarrowFloats::widensScaled(Type format, Type half) {
  if (isa<Float4E2M1FNType>(format))
    return isCdna4 || half.isBF16();
  return isCdna4 && target.isNativeFp8(format);
}

Value NarrowFloats::widenScaledPair(Value codes, int which, Type format, Type half, Value scale) {
  if (!isCdna4) {
    // Every such product is a `bf16`, so the high half of its `f32` needs no rounding.
    Values products = splitVector(
        b, bitcast(widenForeignPair(codes, which, format), VectorType::get(2, b.getF16Type())));
    for (Value &product : products)
      product = (Expr(b, product).cast<arith::ExtFOp>(b.getF32Type()) * scale).bits();
    return call("perm", word, {products[1], products[0], i32(0x07060302)});
  }
  // What the instruction makes of a NaN scale is not documented.
  Expr bits = Expr(b, scale).bits(), isNan = (bits & 0x7f800000).equals(0x7f800000);
  Value finite = bits.unless(isNan, 0x3f800000).bitcast(b.getF32Type());
  return Expr(b, convertScaled(codes, which, format, half, finite)) |
         bits.like(0).unless(isNan, 0x7fff7fff);
}
