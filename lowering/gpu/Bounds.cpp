//===- Bounds.cpp - Which bounds of an access need no check ---------------===//

#include "lowering/gpu/Bounds.h"

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Induction.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace tile;

std::optional<int64_t> tile::sizeClass(Value argument, int64_t axis) {
  if (auto classes =
          dyn_cast_if_present<DenseI64ArrayAttr>(argumentAttribute(argument, attr::sizeClasses)))
    return classes[std::max<int64_t>(axis, 0)];
  return std::nullopt;
}

static bool isSizeOf(Value value, Value view, size_t axis) {
  while (auto assumption = value.getDefiningOp<AssumeMultipleOp>())
    value = assumption.getSource();
  int64_t known = cast<ViewType>(view.getType()).getShape()[axis];
  if (ShapedType::isStatic(known))
    return isConstantIntValue(value, known);
  auto dim = value.getDefiningOp<DimOp>();
  std::optional<int64_t> own = sizeClass(view, static_cast<int64_t>(axis));
  return own && own == (dim ? sizeClass(dim.getView(), static_cast<int64_t>(dim.getAxis()))
                            : sizeClass(value, -1));
}

/// The `n` for which `value` is known to lie in [0, 2^n), or 64. Integers wrap, so a sum or product
/// of numbers that are not negative is not negative only while it is small. No block or loop gets
/// through 2^40 trips.
static int magnitudeBits(Value value, int depth = 0) {
  constexpr int unknown = 64, tripBits = 40, deepest = 8;
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return llvm::bit_width(static_cast<uint64_t>(*constant));
  if (depth == deepest)
    return unknown;
  auto bitsOfOperand = [&](Value operand) { return magnitudeBits(operand, depth + 1); };
  if (scf::ForOp loop = loopCountedBy(value))
    return std::min(unknown, 1 + std::max(bitsOfOperand(loop.getLowerBound()),
                                          bitsOfOperand(loop.getStep()) + tripBits));
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    int64_t positions = integerAttribute(argument.getOwner()->getParentOp(), attr::kernel);
    return argument.getArgNumber() < positions ? tripBits : unknown;
  }
  Operation *op = value.getDefiningOp();
  if (isa<lower::PositionOp>(op))
    return tripBits;
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op))
    return bitsOfOperand(op->getOperand(0));
  if (!isa<arith::AddIOp, arith::MulIOp>(op))
    return unknown;
  int lhs = bitsOfOperand(op->getOperand(0)), rhs = bitsOfOperand(op->getOperand(1));
  return std::min(unknown, isa<arith::MulIOp>(op) ? lhs + rhs : 1 + std::max(lhs, rhs));
}

Bounds::Bounds(AccessOp access, size_t viewAxis) {
  Value view = access.getView(), index = access.getIndices()[viewAxis];
  int64_t axis = access.getAxes()[viewAxis], length = accessedTile(access).getDimSize(axis);
  Value extent = access.getExtents()[axis];
  startsInside = magnitudeBits(index) < 64;
  reachesEnd = isConstantIntValue(extent, length);
  // An absent tensor's sizes are 0, whatever else is said about them.
  if (argumentAttribute(view, attr::optional))
    return;

  if (auto ragged = extent.getDefiningOp<ExtentOp>()) {
    endsInside = isEqualConstantIntOrValue(ragged.getBegin(), index) &&
                 isSizeOf(ragged.getEnd(), view, viewAxis);
    reachesEnd = endsInside && std::cmp_equal(ragged.getSize(), length);
  }
  if (isConstantIntValue(index, 0) && isSizeOf(extent, view, viewAxis))
    endsInside = reachesEnd = true;
}

bool tile::mayEndEarly(AccessOp access) {
  for (auto [viewAxis, axis] : llvm::enumerate(access.getAxes()))
    if (axis >= 0 && !Bounds(access, viewAxis).reachesEnd)
      return true;
  return false;
}
