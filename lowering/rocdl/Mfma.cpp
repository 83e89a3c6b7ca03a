//===- Mfma.cpp - AMD's matrix instructions -------------------------------===//
//
// The target's layouts are those of each instruction with its operands exchanged.
//
//===----------------------------------------------------------------------===//

#include "lowering/rocdl/Mfma.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace tile;
using namespace tile::rocdl;
using llvm::formatv;

struct MatrixUnit::Instruction {
  std::string name;
  Type operand;
  size_t words; ///< Of each operand. Several instructions may be needed to use up a fragment.
};

MatrixUnit::Instruction MatrixUnit::choose(Type element, bool isLarge) const {
  auto make = [&](const Twine &suffix, Type operand, size_t words) {
    size_t side = isLarge ? 32 : 16,
           depth = 64 / side * words * 32 / element.getIntOrFloatBitWidth();
    return Instruction{formatv("mfma.{0}32.{1}x{1}x{2}{3}", element.isInteger() ? "i" : "f", side,
                               depth, suffix.str()),
                       operand, words};
  };
  if (element.isF32())
    return make("f32", element, 1);
  if (element.isF16())
    return isCdna4 ? make(".f16", VectorType::get(8, element), 4)
                   : make("f16", VectorType::get(4, element), 2);
  if (element.isBF16())
    return isCdna4 ? make(".bf16", VectorType::get(8, element), 4)
                   : make("bf16.1k", VectorType::get(4, b.getI16Type()), 2);
  if (element.isInteger())
    return isCdna4 ? make(".i8", VectorType::get(4, word), 4) : make(".i8", b.getI64Type(), 2);
  return make("." + fp8Name(element) + "." + fp8Name(element), b.getI64Type(), 2);
}

Values MatrixUnit::multiply(const MmaTypes &types, ValueRange lhs, ValueRange rhs,
                            ValueRange accumulators) {
  if (types.lhsUnsigned || types.rhsUnsigned)
    return multiplyUnsigned(types, lhs, rhs, accumulators);
  if (target.halvesInMma(types.element))
    return multiply({b.getType<Float8E4M3FNUZType>()}, halveAsFnuz(lhs), halveAsFnuz(rhs),
                    accumulators);
  Instruction mfma = choose(types.element, accumulators.size() > 4);
  auto operand = [&](ValueRange words) {
    return bitcast(mfma.words == 1 ? words.front() : joinVector(b, words.take_front(mfma.words)),
                   mfma.operand);
  };
  Value totals = joinVector(b, accumulators);
  for (size_t first = 0; first < lhs.size(); first += mfma.words)
    totals = call(mfma.name, totals.getType(),
                  {operand(rhs.drop_front(first)), operand(lhs.drop_front(first)), totals, i32(0),
                   i32(0), i32(0)});
  return splitVector(b, totals);
}

/// MFMA takes signed bytes only. An unsigned one is its low seven bits, less its top bit read as a
/// signed byte.
Values MatrixUnit::multiplyUnsigned(MmaTypes types, ValueRange lhs, ValueRange rhs,
                                    ValueRange accumulators) {
  bool splitsLhs = types.lhsUnsigned;
  (splitsLhs ? types.lhsUnsigned : types.rhsUnsigned) = false;
  auto multiplyPart = [&](uint32_t mask, ValueRange start) {
    Values part = llvm::map_to_vector(splitsLhs ? lhs : rhs,
                                      [&](Value bytes) -> Value { return Expr(b, bytes) & mask; });
    return splitsLhs ? multiply(types, part, rhs, start) : multiply(types, lhs, part, start);
  };
  Values totals = multiplyPart(0x7f7f7f7f, accumulators);
  for (auto [total, top] :
       llvm::zip_equal(totals, multiplyPart(0x80808080, Values(totals.size(), i32(0)))))
    total = Expr(b, total) - top;
  return totals;
}

/// An OCP byte means half as much in FNUZ, but for three: -0 is NaN there, and both NaNs are
/// numbers. Adding to a magnitude carries into its top bit unless it is 0, or only if it is NaN.
Values MatrixUnit::halveAsFnuz(ValueRange words) const {
  return llvm::map_to_vector(words, [&](Value codes) -> Value {
    Expr magnitudes = Expr(b, codes) & 0x7f7f7f7f;
    Expr signs = (magnitudes + 0x7f7f7f7f) & codes & 0x80808080U;
    Expr isNan = (magnitudes + 0x01010101) >> 7 & 0x01010101;
    return (magnitudes + isNan) | signs;
  });
}

Values MatrixUnit::scaledMma(const ScaledFragment &lhs, const ScaledFragment &rhs,
                             ValueRange accumulators) {
  auto format = [&](Type element) {
    return i32(isa<Float4E2M1FNType>(element) ? 4 : isa<Float8E5M2Type>(element) ? 1 : 0);
  };
  // LLVM takes two constant zeros for no scales at all. Only the lowest byte is read.
  Value lhsScale = Expr(b, lhs.scale).toUnsigned(32) | 0x100;
  Value totals = joinVector(b, accumulators);
  return splitVector(
      b, call("mfma.scale.f32.16x16x128.f8f6f4", totals.getType(),
              {joinVector(b, rhs.words), joinVector(b, lhs.words), totals, format(rhs.element),
               format(lhs.element), i32(0), Expr(b, rhs.scale).toUnsigned(32), i32(0), lhsScale}));
}
