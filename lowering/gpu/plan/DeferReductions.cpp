//===- DeferReductions.cpp - Sum across threads once, after the loop ------===//
//
// `total += sum(x)` in a loop shuffles in every trip. Carrying a total of the
// shape of `x` instead leaves one addition per element there. The same goes for
// `total = total * factor + sum(x)`, if the total starts at zero and the factor
// is never infinite, which would turn each zero among the partial sums into NaN.
//
// Leaves:   totals that the loop also reads, and tiles too large to carry.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t mostCarriedRegisters = 32;

/// `a - maximum(a, b)`, also times a positive constant.
static bool isNeverPositive(Value value) {
  if (auto product = value.getDefiningOp<arith::MulFOp>()) {
    APFloat scale(0.0);
    return matchPattern(product.getRhs(), m_ConstantFloat(&scale)) && !scale.isNegative() &&
           isNeverPositive(product.getLhs());
  }
  auto drop = value.getDefiningOp<arith::SubFOp>();
  auto peak = drop ? drop.getRhs().getDefiningOp<arith::MaximumFOp>() : nullptr;
  return peak && llvm::is_contained(peak->getOperands(), drop.getLhs());
}

/// Constants, and the power by which a running softmax fades.
static bool isNeverInfinite(Value factor) {
  while (isa_and_present<SplatOp, BroadcastOp, ReshapeOp>(factor.getDefiningOp()))
    factor = factor.getDefiningOp()->getOperand(0);
  if (APFloat constant(0.0); matchPattern(factor, m_ConstantFloat(&constant)))
    return !constant.isInfinity();
  Operation *power = factor.getDefiningOp();
  return isa_and_present<math::ExpOp, math::Exp2Op>(power) && isNeverPositive(power->getOperand(0));
}

static void defer(Kernel &kernel, scf::ForOp loop, BlockArgument total) {
  OpOperand *yielded = loop.getTiedLoopYieldedValue(total);
  Operation *addition = yielded->get().getDefiningOp();
  if (!isa_and_present<arith::AddFOp, arith::AddIOp>(addition) || !addition->hasOneUse() ||
      !total.hasOneUse() || !isTile(total))
    return;
  auto otherOperand = [](Operation *op, Value one) {
    return op->getOperand(op->getOperand(0) == one ? 1 : 0);
  };
  OpOperand *init = loop.getTiedLoopInit(total);
  Value kept = total, factor;
  if (auto scaling = dyn_cast<arith::MulFOp>(*total.user_begin()); scaling && isZero(init->get())) {
    kept = scaling;
    factor = otherOperand(scaling, total);
  }
  if (!kept.hasOneUse() || *kept.user_begin() != addition)
    return;
  Value term = otherOperand(addition, kept);
  if (auto reshape = term.getDefiningOp<ReshapeOp>(); reshape && term.hasOneUse())
    term = reshape.getSource();
  auto sum = term.getDefiningOp<ReduceOp>();
  if (!sum || !sum->hasOneUse() || sum.getCombiner() != Combiner::Add)
    return;
  RankedTensorType wide = tileType(sum.getSource()), narrow = tileType(total);
  if (kernel.registersFor(wide) > mostCarriedRegisters)
    return;
  if (factor && !isNeverInfinite(factor))
    return kernel.explain(sum,
                          "sum: crosses threads in every trip, because the factor of its total "
                          "may be infinite");

  TileBuilder b(loop);
  b.setLoc(sum.getLoc());
  Value start = init->get();
  OpResult result = loop.getTiedLoopResult(total);
  init->set(b.zeros(wide));
  total.setType(wide);
  result.setType(wide);
  b.setInsertionPoint(addition);
  kept = total;
  if (factor)
    kept = b.multiply(total, b.broadcast(b.reshape(factor, shapeOf(sum)), wide.getShape()));
  yielded->set(b.add(kept, sum.getSource()));

  b.setInsertionPointAfter(loop);
  Value reduced = b.sum(result, static_cast<int64_t>(sum.getAxis()));
  result.replaceAllUsesExcept(b.add(start, b.reshape(reduced, narrow.getShape())),
                              reduced.getDefiningOp());
}

LogicalResult tile::deferReductions(Kernel &kernel) {
  for (scf::ForOp loop : collect<scf::ForOp>(kernel.function))
    for (BlockArgument total : loop.getRegionIterArgs())
      defer(kernel, loop, total);
  eraseDeadOps(kernel.function);
  return success();
}
