//===- Facts.cpp - What is known about integers at compile time -----------===//
//
// A power of two divides a sum or product even if that wraps. An odd factor holds
// only while the arithmetic stays within 64 bits, so memory safety must not rest
// on one.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Facts.h"

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t largestFactor = int64_t{1} << 30;
constexpr unsigned searchDepth = 24;

/// A divisor of `factor` that is small enough to multiply by another. 0 stands for the value zero.
int64_t limited(int64_t factor) {
  if (factor >= 0 && factor <= largestFactor)
    return factor;
  if (factor < 0 && factor >= -largestFactor)
    return -factor;
  return int64_t{1} << std::min(llvm::countr_zero(static_cast<uint64_t>(factor)), 30);
}

class FactorSearch {
public:
  int64_t factor(Value value) {
    if (auto known = factors.find(value); known != factors.end())
      return known->second;
    if (depth == searchDepth)
      return 1;
    ++depth;
    auto argument = dyn_cast<BlockArgument>(value);
    int64_t result = limited(argument ? ofArgument(argument) : ofResult(value));
    --depth;
    return factors[value] = result;
  }

private:
  int64_t common(Value a, Value b) { return std::gcd(factor(a), factor(b)); }

  int64_t ofArgument(BlockArgument argument) {
    Operation *owner = argument.getOwner()->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(owner); loop && argument == loop.getInductionVar())
      return common(loop.getLowerBound(), loop.getStep());
    if (auto function = dyn_cast<func::FuncOp>(owner);
        function && argument.getOwner()->isEntryBlock())
      if (auto stated =
              function.getArgAttrOfType<IntegerAttr>(argument.getArgNumber(), attr::multipleOf))
        return stated.getInt();
    return 1;
  }

  int64_t ofResult(Value value) {
    APInt constant;
    if (matchPattern(value, m_ConstantInt(&constant)))
      return constant.getSExtValue();
    return TypeSwitch<Operation *, int64_t>(value.getDefiningOp())
        .Case<arith::AddIOp, arith::SubIOp, arith::MinSIOp, arith::MaxSIOp, arith::MinUIOp,
              arith::MaxUIOp>([&](auto op) { return common(op.getLhs(), op.getRhs()); })
        .Case([&](arith::SelectOp op) { return common(op.getTrueValue(), op.getFalseValue()); })
        .Case([&](arith::MulIOp op) { return factor(op.getLhs()) * factor(op.getRhs()); })
        .Case([&](arith::ShLIOp op) {
          bool known = matchPattern(op.getRhs(), m_ConstantInt(&constant));
          return factor(op.getLhs()) << (known ? constant.getLimitedValue(30) : 0);
        })
        .Case<arith::ShRSIOp, arith::DivSIOp>([&](auto op) -> int64_t {
          if (!matchPattern(op.getRhs(), m_ConstantInt(&constant)) ||
              !constant.isStrictlyPositive())
            return 1;
          int64_t divisor = isa<arith::ShRSIOp>(op) ? int64_t{1} << constant.getLimitedValue(31)
                                                    : constant.getSExtValue();
          int64_t dividend = factor(op.getLhs());
          return dividend % divisor == 0 ? dividend / divisor : 1;
        })
        .Case([&](AssumeMultipleOp op) {
          return std::lcm(factor(op.getSource()), limited(op.getFactorAttr().getInt()));
        })
        .Case([&](ExtentOp op) {
          return std::gcd(common(op.getBegin(), op.getEnd()), op.getSizeAttr().getInt());
        })
        .Case([&](DimOp op) {
          int64_t size = op.getView().getType().getShape()[op.getAxis()];
          return ShapedType::isDynamic(size) ? 1 : size;
        })
        .Default(int64_t{1});
  }

  DenseMap<Value, int64_t> factors;
  unsigned depth = 0;
};

} // namespace

int64_t tile::knownMultiple(Value value) {
  int64_t factor = FactorSearch().factor(value);
  return factor == 0 ? largestFactor : factor;
}

bool tile::isKnownMultiple(Value value, int64_t divisor) {
  return FactorSearch().factor(value) % divisor == 0;
}
