//===- ExpandForHost.cpp - What baseline x86-64 has no instruction for ----===//
//
// LLVM would call libm for floor and its kin, and libgcc for 16-bit floats. It
// does so even for some moves of those, which is why their types must go too.
//
// Expects:  arithmetic on scalars, as Scalars.h emits it.
// Ensures:  no f16 or bf16 value, and no op that rounds to a whole number.
//
//===----------------------------------------------------------------------===//

#include "lowering/scalar/FloatFormats.h"
#include "lowering/scalar/ToLLVM.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/IRMapping.h"

#include <cmath>

using namespace mlir;

namespace tile {

static bool isHalf(Type type) { return isa<Float16Type, BFloat16Type>(type); }

static bool computesOnHalves(Operation *op) {
  if (!isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<arith::ConstantOp, arith::BitcastOp, arith::SelectOp>(op))
    return false;
  return llvm::any_of(op->getOperandTypes(), isHalf) || llvm::any_of(op->getResultTypes(), isHalf);
}

/// An f32 has more than twice the precision of either half type, so rounding a sum, product,
/// quotient or root first to it changes nothing.
static Value expandHalves(ImplicitLocOpBuilder &b, Operation *op) {
  Type f32 = b.getF32Type();
  IRMapping widened;
  for (Value operand : op->getOperands())
    if (isHalf(operand.getType()))
      widened.map(operand, Value(decodeFloat(Expr(b, operand).bits(),
                                             FloatFormat::of(operand.getType()), f32)));

  Type type = op->getResult(0).getType();
  Value first = widened.lookupOrDefault(op->getOperand(0));
  if (isa<arith::ExtFOp>(op))
    return Expr(b, first).cast<arith::ExtFOp>(type);
  Value result = isa<arith::TruncFOp>(op) ? first : b.clone(*op, widened)->getResult(0);
  if (!isHalf(type))
    return result;
  if (result.getType() == type)
    result.setType(f32);
  return encodeFloat(Expr(b, result), FloatFormat::of(type)).bitcast(type);
}

static bool roundsToWhole(Operation *op) {
  return isa<math::RoundEvenOp, math::FloorOp, math::CeilOp, math::TruncOp>(op);
}

static Value expandRounding(ImplicitLocOpBuilder &b, Operation *op) {
  Expr x(b, op->getOperand(0));
  // From this number on every float is whole, so adding it rounds to nearest even.
  double whole = std::ldexp(1.0, static_cast<int>(FloatFormat::of(x.type()).mantissaBits));
  Expr magnitude = x.abs();
  Expr nearest = magnitude.unless(magnitude < whole, magnitude + whole - whole);
  if (isa<math::TruncOp>(op))
    nearest = nearest.unless(nearest > magnitude, nearest - 1);
  nearest = nearest.withSignOf(x);
  if (isa<math::FloorOp>(op))
    return nearest.unless(nearest > x, nearest - 1);
  if (isa<math::CeilOp>(op))
    return nearest.unless(nearest < x, nearest + 1).withSignOf(x);
  return nearest;
}

static void expandEach(Operation *root, function_ref<bool(Operation *)> matches,
                       function_ref<Value(ImplicitLocOpBuilder &, Operation *)> expand) {
  root->walk([&](Operation *op) {
    if (!matches(op))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    op->getResult(0).replaceAllUsesWith(expand(b, op));
    op->erase();
  });
}

static void replaceHalfTypes(Operation *root) {
  Type i16 = IntegerType::get(root->getContext(), 16);
  AttrTypeReplacer replacer;
  replacer.addReplacement([&](FloatType type) { return isHalf(type) ? i16 : Type(type); });
  replacer.addReplacement([&](FloatAttr number) -> Attribute {
    if (!isHalf(number.getType()))
      return number;
    return IntegerAttr::get(i16, number.getValue().bitcastToAPInt());
  });
  replacer.recursivelyReplaceElementsIn(root, /*replaceAttrs=*/true, /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

void expandForHost(Operation *root) {
  expandEach(root, computesOnHalves, expandHalves);
  expandEach(root, roundsToWhole, expandRounding);
  replaceHalfTypes(root);
}

} // namespace tile
