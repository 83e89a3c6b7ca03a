//===- Values.cpp - Stored and deferred tiles -----------------------------===//

#include "lowering/cpu/Values.h"

#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tile::cpu {

/// Bounds the recursion of `element`, and the size of a loop's body.
constexpr unsigned maxDeferredDepth = 24;

/// Whether `op` only changes where elements are.
static bool isMove(Operation *op) { return isa<BroadcastOp, PermuteOp, SliceOp>(op); }

/// Whether an element of the result costs no more to compute again than to load.
static bool isFree(Operation *op) {
  return isMove(op) || isa<SplatOp, IotaOp, arith::ConstantOp>(op);
}

bool Values::isPointwise(Operation *op) {
  if (auto constant = dyn_cast<arith::ConstantOp>(op))
    return isa<IntegerAttr, FloatAttr, SplatElementsAttr>(constant.getValue());
  bool isArithmetic = isa_and_present<arith::ArithDialect, math::MathDialect>(op->getDialect());
  return isFree(op) || isa<ConvertOp, GateOp, MaskOp>(op) ||
         (isArithmetic && op->getNumResults() == 1);
}

void Values::lowerPointwise(Operation *op) {
  Value result = op->getResult(0);
  if (!isTile(result))
    return bind(result, compute(op, {}));

  unsigned depth = 1;
  for (Value operand : op->getOperands())
    depth = std::max(depth, depths.lookup(operand) + 1);
  Operation *user = result.hasOneUse() ? *result.user_begin() : nullptr;
  bool isReadOnce = user && user->getBlock() == op->getBlock() && !isMove(user);
  if (depth <= maxDeferredDepth && (isFree(op) || isReadOnce))
    depths[result] = depth;
  else
    bind(result, duplicate(result));
}

Value Values::compute(Operation *op, Position at) {
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](SplatOp splat) { return scalar(splat.getSource()); })
      .Case([&](IotaOp iota) {
        return expr(at[0]).toSigned(iota.getType().getElementTypeBitWidth());
      })
      .Case([&](BroadcastOp broadcast) {
        for (auto [size, coordinate] :
             llvm::zip_equal(tileType(broadcast.getSource()).getShape(), at))
          if (size == 1)
            coordinate = index(0);
        return element(broadcast.getSource(), at);
      })
      .Case([&](PermuteOp permute) {
        Position source(at.size());
        for (auto [axis, coordinate] : llvm::zip_equal(permute.getOrder(), at))
          source[axis] = coordinate;
        return element(permute.getSource(), source);
      })
      .Case([&](SliceOp slice) {
        at[slice.getAxis()] = expr(at[slice.getAxis()]) + slice.getOffset();
        return element(slice.getSource(), at);
      })
      .Case([&](MaskOp mask) {
        Expr isPadding = scalar(mask.getExtent()) <= at[mask.getAxis()];
        return element(mask.getSource(), at).unless(isPadding, scalar(mask.getFill()));
      })
      .Default([&](Operation *) {
        auto operands = llvm::map_to_vector(
            op->getOperands(), [&](Value operand) -> Value { return element(operand, at); });
        Location outer = b.getLoc();
        b.setLoc(op->getLoc());
        Value result = emitElementwise(b, op, operands);
        b.setLoc(outer);
        return result;
      });
}

Expr Values::element(Value value, const Position &at) {
  if (!isTile(value))
    return scalar(value);
  std::optional<Buffer> buffer = findBuffer(value);
  return expr(buffer ? load(*buffer, at) : compute(value.getDefiningOp(), at));
}

std::optional<Buffer> Values::findBuffer(Value tile) const {
  auto found = buffers.find(tile);
  return found == buffers.end() ? std::nullopt : std::optional(found->second);
}

Buffer Values::stored(Value tile) {
  std::optional<Buffer> buffer = findBuffer(tile);
  return buffer ? *buffer : duplicate(tile);
}

void Values::copyInto(Buffer to, Value tile) {
  if (std::optional<Buffer> from = findBuffer(tile))
    copy(to, *from);
  else
    fill(to, [&](const Position &at) { return element(tile, at); });
}

Buffer Values::duplicate(Value tile) {
  Buffer buffer = allocate(tileType(tile));
  copyInto(buffer, tile);
  return buffer;
}

Expr Values::viewWord(Value view, int64_t position) const {
  return read(advance(scalar(view), b.getI64Type(), index(position)), b.getI64Type());
}

Expr Values::viewStride(Value view, int64_t axis) const {
  return viewWord(view, 1 + cast<ViewType>(view.getType()).getRank() + axis);
}

} // namespace tile::cpu
