//===- Reductions.cpp - Reductions and running sums -----------------------===//

#include "lowering/cpu/Values.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tile::cpu {

/// Combines the elements along the op's axis, starting from `neutral`, in a register.
static Value reduceRow(Values &values, ReduceOp op, Position at, Value neutral) {
  ImplicitLocOpBuilder &b = values.b;
  int64_t size = tileType(op.getSource()).getDimSize(op.getAxis());
  auto loop = scf::ForOp::create(b, values.index(0), values.index(size), values.index(1), neutral);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBody());
  at[op.getAxis()] = loop.getInductionVar();
  Value element = values.element(op.getSource(), at);
  Value total = loop.getRegionIterArg(0);
  // LLVM vectorises a float sum only if it may regroup it.
  if (op.getCombiner() == Combiner::Add && isa<FloatType>(total.getType()))
    total = arith::AddFOp::create(b, total, element, arith::FastMathFlags::reassoc);
  else
    total = emitCombine(b, op.getCombiner(), total, element);
  scf::YieldOp::create(b, total);
  return loop.getResult(0);
}

void lowerReduce(Values &values, ReduceOp op) {
  RankedTensorType source = tileType(op.getSource());
  Value neutral = emitConstant(values.b, neutralElement(op.getCombiner(), source.getElementType()));
  bool isInnermost = llvm::product_of(source.getShape().drop_front(op.getAxis() + 1)) == 1;
  Buffer totals = values.generate(op.getType(), [&](const Position &at) {
    return isInnermost ? reduceRow(values, op, at, neutral) : neutral;
  });
  values.bind(op.getResult(), totals);
  if (isInnermost)
    return;

  values.forEach(source.getShape(), [&](const Position &at) {
    Position target = at;
    target[op.getAxis()] = values.index(0);
    Value element = values.element(op.getSource(), at);
    values.store(totals, target,
                 emitCombine(values.b, op.getCombiner(), values.load(totals, target), element));
  });
}

void lowerCumSum(Values &values, CumSumOp op) {
  Buffer sums = values.duplicate(op.getSource());
  SmallVector<int64_t> steps(sums.type.getShape());
  --steps[op.getAxis()];
  values.forEach(steps, [&](const Position &previous) {
    Position at = previous;
    at[op.getAxis()] = values.expr(at[op.getAxis()]) + 1;
    Expr sum = values.expr(values.load(sums, previous));
    values.store(sums, at, sum + values.load(sums, at));
  });
  values.bind(op.getResult(), sums);
}

} // namespace tile::cpu
