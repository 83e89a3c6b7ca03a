//===- Patterns.cpp - Canonical forms of programs over tiles --------------===//

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;
using namespace tile;

namespace {

/// `acc + dot(a, b, 0)` is `dot(a, b, acc)`: sums may be regrouped.
template <typename Add, typename Dot>
LogicalResult accumulateInDot(Add add, PatternRewriter &rewriter) {
  for (unsigned side : {1, 0}) {
    auto dot = add->getOperand(side).template getDefiningOp<Dot>();
    // Moving a dot into another block could move it into a loop.
    if (!dot || !dot->hasOneUse() || dot->getBlock() != add->getBlock())
      continue;
    Value start = dot.getAccumulator();
    if (!matchPattern(start, m_AnyZeroFloat()) && !matchPattern(start, m_Zero()))
      continue;
    rewriter.moveOpBefore(dot, add);
    rewriter.modifyOpInPlace(
        dot, [&] { dot.getAccumulatorMutable().assign(add->getOperand(1 - side)); });
    rewriter.replaceOp(add, dot.getResult());
    return success();
  }
  return failure();
}

template <typename Op>
LogicalResult moveSplat(Op op, PatternRewriter &rewriter) {
  auto splat = op.getSource().template getDefiningOp<SplatOp>();
  if (!splat)
    return failure();
  rewriter.replaceOpWithNewOp<SplatOp>(op, op.getType(), splat.getSource());
  return success();
}

/// An elementwise op of splats is a splat of that op on scalars.
struct ComputeSplatOnce : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op, PatternRewriter &rewriter) const override {
    SplatElementsAttr constant;
    auto isSplat = [&](Value operand) {
      return operand.getDefiningOp<SplatOp>() || matchPattern(operand, m_Constant(&constant));
    };
    if (op->getNumResults() != 1 || !isa<RankedTensorType>(op->getResult(0).getType()) ||
        !llvm::all_of(op->getOperands(), isSplat))
      return failure();

    SmallVector<Value> scalars;
    for (Value operand : op->getOperands()) {
      if (matchPattern(operand, m_Constant(&constant)))
        scalars.push_back(
            arith::ConstantOp::create(rewriter, op->getLoc(), constant.getSplatValue<TypedAttr>()));
      else
        scalars.push_back(operand.getDefiningOp<SplatOp>().getSource());
    }
    Type type = op->getResult(0).getType();
    Operation *scalar = rewriter.create(op->getLoc(), op->getName().getIdentifier(), scalars,
                                        getElementTypeOrSelf(type), op->getAttrs());
    rewriter.replaceOpWithNewOp<SplatOp>(op, type, scalar->getResult(0));
    return success();
  }
};

/// MLIR turns an `scf.if` into selects of whole tiles; here all operands have one shape.
LogicalResult spreadCondition(arith::SelectOp select, PatternRewriter &rewriter) {
  auto type = dyn_cast<RankedTensorType>(select.getType());
  if (!type || isa<ShapedType>(select.getCondition().getType()))
    return failure();
  Value condition = SplatOp::create(rewriter, select.getLoc(), type.clone(rewriter.getI1Type()),
                                    select.getCondition());
  rewriter.modifyOpInPlace(select, [&] { select.getConditionMutable().assign(condition); });
  return success();
}

bool fillsWithZeros(MaskOp mask) {
  return matchPattern(mask.getFill(), m_PosZeroFloat()) &&
         !isa<Float8E8M0FNUType>(getElementTypeOrSelf(mask));
}

/// A tile that is summed, and also converted for a dot, is masked once: zeros convert to zeros.
LogicalResult convertMaskedTwin(MaskOp mask, PatternRewriter &rewriter) {
  auto convert = mask.getSource().getDefiningOp<ConvertOp>();
  if (!convert || !convert->hasOneUse() || !fillsWithZeros(mask))
    return failure();
  for (Operation *user : convert.getSource().getUsers())
    if (auto twin = dyn_cast<MaskOp>(user);
        twin && twin->getBlock() == mask->getBlock() && twin->isBeforeInBlock(mask) &&
        twin.getAxis() == mask.getAxis() && twin.getExtent() == mask.getExtent() &&
        fillsWithZeros(twin)) {
      rewriter.moveOpBefore(convert, mask);
      rewriter.modifyOpInPlace(convert, [&] { convert.getSourceMutable().assign(twin); });
      rewriter.replaceOp(mask, convert);
      return success();
    }
  return failure();
}

template <typename Op>
LogicalResult dropMetRequirement(Op require, PatternRewriter &rewriter) {
  if (!matchPattern(require.getCondition(), m_One()))
    return failure();
  rewriter.eraseOp(require);
  return success();
}

} // namespace

void TileDialect::getCanonicalizationPatterns(RewritePatternSet &patterns) const {
  patterns.add(accumulateInDot<arith::AddFOp, DotOp>);
  patterns.add(accumulateInDot<arith::AddIOp, DotOp>);
  patterns.add(accumulateInDot<arith::AddFOp, DotScaledOp>);
  patterns.add(moveSplat<BroadcastOp>);
  patterns.add(moveSplat<ReshapeOp>);
  patterns.add(moveSplat<PermuteOp>);
  patterns.add(moveSplat<SliceOp>);
  patterns.add<ComputeSplatOnce>(getContext());
  patterns.add(spreadCondition);
  patterns.add(convertMaskedTwin);
  patterns.add(dropMetRequirement<RequireOp>);
  patterns.add(dropMetRequirement<AssertOp>);
}
