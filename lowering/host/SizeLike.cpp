//===- SizeLike.cpp - Which host integers are about as large as sizes -----===//

#include "lowering/host/SizeLike.h"

#include "dialects/tile/Induction.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t unbounded = 2, largestFactor = 1 << 12;
constexpr int deepest = 64;

struct Growth {
  int64_t degree = unbounded; ///< As a polynomial in the sizes.
  int64_t sign = -1;          ///< The least that it may have.
};

Growth either(Growth a, Growth b) {
  return {std::max(a.degree, b.degree), std::min(a.sign, b.sign)};
}

class GrowthSearch {
public:
  Growth of(Value value) {
    if (auto found = known.find(value); found != known.end())
      return found->second;
    if (depth == deepest)
      return {};
    ++depth;
    Growth growth = compute(value);
    --depth;
    return known[value] = growth;
  }

private:
  Growth compute(Value value) {
    if (std::optional<int64_t> constant = getConstantIntValue(value)) {
      bool isFactor = -largestFactor <= *constant && *constant <= largestFactor;
      int64_t degree = llvm::isInt<31>(*constant) ? 1 : unbounded;
      return {isFactor ? 0 : degree, std::clamp<int64_t>(*constant, -1, 1)};
    }
    if (scf::ForOp loop = loopCountedBy(value))
      return {either(of(loop.getLowerBound()), of(loop.getUpperBound())).degree,
              of(loop.getLowerBound()).sign};
    Operation *op = value.getDefiningOp();
    if (isa_and_present<DimOp, ExtentOp>(op))
      return {1, 0};
    if (isa_and_present<ProcessorsOp>(op))
      return {0, 1};
    if (isa_and_present<AssumeMultipleOp>(op))
      return of(op->getOperand(0));
    if (auto select = dyn_cast_if_present<arith::SelectOp>(op))
      return either(of(select.getTrueValue()), of(select.getFalseValue()));
    return op && op->getNumOperands() == 2 ? ofBinary(op) : Growth();
  }

  Growth ofBinary(Operation *op) {
    Growth lhs = of(op->getOperand(0)), rhs = of(op->getOperand(1)), both = either(lhs, rhs);
    if (isa<arith::AddIOp>(op))
      return {both.degree, both.sign < 0 ? -1 : std::max(lhs.sign, rhs.sign)};
    if (isa<arith::SubIOp>(op))
      return {both.degree, -1};
    if (isa<arith::MulIOp>(op))
      return {std::min(lhs.degree + rhs.degree, unbounded), both.sign};
    if (isa<arith::MaxSIOp>(op))
      return {both.degree, std::max(lhs.sign, rhs.sign)};
    if (isa<arith::MinSIOp>(op))
      return both.sign < 0 ? both : Growth{std::min(lhs.degree, rhs.degree), both.sign};
    if (isa<arith::DivSIOp, arith::RemSIOp, arith::ShRSIOp, arith::AndIOp>(op))
      return {lhs.degree, std::min<int64_t>(both.sign, 0)};
    return {};
  }

  DenseMap<Value, Growth> known;
  int depth = 0;
};

} // namespace

std::optional<int64_t> tile::signIfSizeLike(Value value) {
  if (!value.getType().isInteger(64))
    return std::nullopt;
  Growth growth = GrowthSearch().of(value);
  return growth.degree < unbounded ? std::optional(growth.sign) : std::nullopt;
}
