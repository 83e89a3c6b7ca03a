//===- LoopBounds.cpp - Loops that end near the largest integer -----------===//

#include "lowering/scalar/LoopBounds.h"

#include "lowering/scalar/Expr.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace tile {

/// No loop lasts long enough to travel this far in steps of at most `maxLoopStep`.
static constexpr int64_t outOfReach = int64_t{1} << 62;

static bool isFarFromLargest(Value bound) {
  return getConstantIntValue(bound).value_or(outOfReach) < outOfReach ||
         isa_and_present<arith::ExtSIOp, arith::ExtUIOp>(bound.getDefiningOp());
}

bool mayNearLargestInteger(scf::ForOp loop) {
  return loop.getStep().getType().isInteger(64) && getConstantIntValue(loop.getStep()) &&
         !isFarFromLargest(loop.getLowerBound()) && !isFarFromLargest(loop.getUpperBound());
}

void keepLoopsFromWrapping(Operation *root) {
  root->walk([](scf::ForOp loop) {
    if (!mayNearLargestInteger(loop) || isOneInteger(loop.getStep()))
      return;
    ImplicitLocOpBuilder b(loop.getLoc(), loop);
    Expr begin(b, loop.getLowerBound());
    Expr length = (begin.atLeast(loop.getUpperBound()) - begin).atMostUnsigned(outOfReach);
    Value end = begin + length;
    loop.setLowerBound(begin.like(0) - length);
    loop.setUpperBound(begin.like(0));
    b.setInsertionPointToStart(loop.getBody());
    auto position = arith::AddIOp::create(b, end, loop.getInductionVar());
    loop.getInductionVar().replaceAllUsesExcept(position, position);
  });
}

} // namespace tile
