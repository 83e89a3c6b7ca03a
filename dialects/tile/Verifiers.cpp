//===- Verifiers.cpp - The rules of each op that ODS cannot state ---------===//

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace tile;

namespace {

ArrayRef<int64_t> shapeOf(Value tile) { return cast<ShapedType>(tile.getType()).getShape(); }

unsigned bitsOf(Value value) { return getElementTypeOrSelf(value).getIntOrFloatBitWidth(); }

bool isFloat(Value value) { return isa<FloatType>(getElementTypeOrSelf(value)); }

LogicalResult verifyAxis(Operation *op, uint64_t axis, size_t rank) {
  if (axis < rank)
    return success();
  return op->emitOpError() << "axis " << static_cast<int64_t>(axis) << " is out of range for rank "
                           << rank;
}

LogicalResult verifyShape(Operation *op, StringRef role, Value tile, ArrayRef<int64_t> expected) {
  if (shapeOf(tile) == expected)
    return success();
  return op->emitOpError() << role << " must have shape [" << expected << "], not ["
                           << shapeOf(tile) << "]";
}

/// `shape` with another size along one axis.
SmallVector<int64_t> resized(ArrayRef<int64_t> shape, uint64_t axis, int64_t size) {
  SmallVector<int64_t> result(shape);
  result[axis] = size;
  return result;
}

LogicalResult verifyUnsigned(Operation *op, bool isUnsigned, Value value) {
  if (isUnsigned && isFloat(value))
    return op->emitOpError() << "only integers can be unsigned, not " << value.getType();
  return success();
}

LogicalResult verifyArithmetic(Operation *op, Combiner combiner, Value value) {
  if (isFloat(value) && bitsOf(value) < 16)
    return op->emitOpError() << "needs floats of at least 16 bits, not " << value.getType();
  return verifyUnsigned(op, combiner == Combiner::MaxUnsigned || combiner == Combiner::MinUnsigned,
                        value);
}

template <typename Dot>
LogicalResult verifyProduct(Dot op) {
  ArrayRef<int64_t> lhs = shapeOf(op.getLhs());
  ArrayRef<int64_t> rhs = shapeOf(op.getRhs());
  if (lhs.size() != 2 || rhs.size() != 2)
    return op.emitOpError() << "needs operands of rank 2, not " << lhs.size() << " and "
                            << rhs.size();
  return success(succeeded(verifyShape(op, "the right operand", op.getRhs(), {lhs[1], rhs[1]})) &&
                 succeeded(verifyShape(op, "the result", op.getResult(), {lhs[0], rhs[1]})) &&
                 succeeded(verifyUnsigned(op, op.getLhsUnsigned(), op.getLhs())) &&
                 succeeded(verifyUnsigned(op, op.getRhsUnsigned(), op.getRhs())));
}

LogicalResult verifyScale(DotScaledOp op, Value operand, Value scale, unsigned reducedAxis) {
  if (!isFloat(operand) && bitsOf(operand) > 8)
    return op.emitOpError() << "needs integers of at most 8 bits, not " << operand.getType();
  if (!scale)
    return success();
  int64_t depth = shapeOf(operand)[reducedAxis];
  for (int64_t block : {16, 32})
    if (isFloat(scale) && depth % block == 0 &&
        llvm::equal(shapeOf(scale), resized(shapeOf(operand), reducedAxis, depth / block)))
      return success();
  return op.emitOpError() << "needs one float scale per 16 or 32 elements along K of "
                          << operand.getType() << ", not " << scale.getType();
}

LogicalResult verifyAccess(AccessOp op, Value tile) {
  ViewType view = op.getView().getType();
  ArrayRef<int64_t> shape = shapeOf(tile);
  Type element = view.getElementType();
  if (auto integer = dyn_cast<IntegerType>(element))
    element = IntegerType::get(op->getContext(), integer.getWidth());
  if (element != getElementTypeOrSelf(tile))
    return op.emitOpError() << "needs a tile of " << element << ", not " << tile.getType();
  size_t rank = view.getShape().size();
  if (op.getIndices().size() != rank || op.getAxes().size() != rank)
    return op.emitOpError() << "needs one index and one entry of axes per axis of " << view;
  if (op.getExtents().size() != shape.size())
    return op.emitOpError() << "needs one extent per axis of " << tile.getType();

  SmallVector<bool> used(shape.size());
  for (auto [index, axis] : llvm::zip_equal(op.getIndices(), op.getAxes())) {
    if (isa<ShapedType>(index.getType())) {
      if (axis != -1)
        return op.emitOpError() << "a tile of indices must have axis -1, not " << axis;
      if (failed(verifyShape(op, "a tile of indices", index, shape)))
        return failure();
    } else if (axis != -1) {
      if (failed(verifyAxis(op, axis, shape.size())))
        return failure();
      if (std::exchange(used[axis], true))
        return op.emitOpError() << "names tile axis " << axis << " twice";
    }
  }
  return success();
}

} // namespace

LogicalResult ConvertOp::verify() {
  if (isa<ShapedType>(getSource().getType()) != isa<ShapedType>(getType()))
    return emitOpError() << "cannot convert between a scalar and a tile";
  return success(succeeded(verifyUnsigned(*this, getFromUnsigned(), getSource())) &&
                 succeeded(verifyUnsigned(*this, getToUnsigned(), getResult())));
}

LogicalResult DotOp::verify() {
  if (failed(verifyProduct(*this)))
    return failure();
  if (isFloat(getLhs()) != isFloat(getRhs()))
    return emitOpError() << "cannot multiply integers by floats";
  Builder builder(getContext());
  Type expected = builder.getI32Type();
  if (isFloat(getLhs()))
    expected = std::max(bitsOf(getLhs()), bitsOf(getRhs())) == 64 ? Type(builder.getF64Type())
                                                                  : builder.getF32Type();
  if (getElementTypeOrSelf(getResult()) != expected)
    return emitOpError() << "must accumulate in " << expected << ", not " << getType();
  return success();
}

LogicalResult DotScaledOp::verify() {
  if (!getElementTypeOrSelf(getResult()).isF32())
    return emitOpError() << "must accumulate in 'f32', not " << getType();
  return success(succeeded(verifyProduct(*this)) &&
                 succeeded(verifyScale(*this, getLhs(), getLhsScale(), 1)) &&
                 succeeded(verifyScale(*this, getRhs(), getRhsScale(), 0)));
}

LogicalResult ReduceOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getSource());
  return success(
      succeeded(verifyAxis(*this, getAxis(), shape.size())) &&
      succeeded(verifyShape(*this, "the result", getResult(), resized(shape, getAxis(), 1))) &&
      succeeded(verifyArithmetic(*this, getCombiner(), getSource())));
}

LogicalResult CumSumOp::verify() {
  return success(succeeded(verifyAxis(*this, getAxis(), shapeOf(getSource()).size())) &&
                 succeeded(verifyArithmetic(*this, Combiner::Add, getSource())));
}

LogicalResult GridOp::verify() {
  if (!llvm::equal(getRegion().getArgumentTypes(), getExtents().getTypes()))
    return emitOpError() << "needs one i64 block argument for each of its " << getExtents().size()
                         << " extents";
  if ((*this)->getParentOfType<GridOp>())
    return emitOpError() << "cannot be inside another grid";
  return success();
}

LogicalResult LaunchOp::verify() {
  if ((*this)->getParentOfType<GridOp>())
    return emitOpError() << "cannot be inside a grid";
  return success();
}

LogicalResult ScratchOp::verify() {
  ArrayRef<int64_t> shape = getType().getShape();
  if (getSizes().size() != shape.size())
    return emitOpError() << "needs one size per axis of " << getType();
  for (auto [stated, size] : llvm::zip_equal(shape, getSizes())) {
    APInt constant;
    if (ShapedType::isStatic(stated) &&
        !(matchPattern(size, m_ConstantInt(&constant)) && constant == stated))
      return emitOpError() << "needs the constant " << stated << " for the static size of "
                           << getType();
  }
  return success();
}

LogicalResult RequireOp::verify() {
  for (StringRef rest = getMessage(); !rest.empty();) {
    rest = rest.split('{').second;
    size_t number = 0;
    if (!rest.consumeInteger(10, number) && rest.starts_with("}") && number >= getValues().size())
      return emitOpError() << "message refers to value " << number << " of " << getValues().size();
  }
  return success();
}

LogicalResult DimOp::verify() {
  return verifyAxis(*this, getAxis(), getView().getType().getShape().size());
}

LogicalResult StrideOp::verify() {
  return verifyAxis(*this, getAxis(), getView().getType().getShape().size());
}

LogicalResult LoadOp::verify() { return verifyAccess(*this, getResult()); }

LogicalResult StoreOp::verify() { return verifyAccess(*this, getValue()); }

LogicalResult AtomicOp::verify() {
  if (!isFloat(getValue()) && bitsOf(getValue()) < 32)
    return emitOpError() << "needs integers of 32 or 64 bits, not " << getType();
  return success(succeeded(verifyArithmetic(*this, getCombiner(), getValue())) &&
                 succeeded(verifyAccess(*this, getValue())));
}

LogicalResult ScalarOp::verify() { return verifyShape(*this, "the source", getSource(), {}); }

LogicalResult IotaOp::verify() {
  if (getType().getRank() != 1)
    return emitOpError() << "makes a tile of rank 1, not " << getType();
  return success();
}

LogicalResult BroadcastOp::verify() {
  auto repeats = [](int64_t from, int64_t to) { return from == 1 || from == to; };
  ArrayRef<int64_t> source = shapeOf(getSource());
  ArrayRef<int64_t> result = shapeOf(getResult());
  if (!std::equal(source.begin(), source.end(), result.begin(), result.end(), repeats))
    return emitOpError() << "can only repeat axes of size 1: [" << source << "] to [" << result
                         << "]";
  return success();
}

LogicalResult ReshapeOp::verify() {
  int64_t count = getSource().getType().getNumElements();
  if (count != getType().getNumElements())
    return emitOpError() << "must keep all " << count << " elements, not "
                         << getType().getNumElements();
  return success();
}

LogicalResult PermuteOp::verify() {
  ArrayRef<int64_t> shape = shapeOf(getSource());
  auto axes = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shape)));
  if (!std::ranges::is_permutation(getOrder(), axes))
    return emitOpError() << "order [" << getOrder() << "] must name each of " << shape.size()
                         << " axes once";
  return verifyShape(*this, "the result", getResult(), applyPermutation(shape, getOrder()));
}

LogicalResult SliceOp::verify() {
  ArrayRef<int64_t> source = shapeOf(getSource());
  ArrayRef<int64_t> result = shapeOf(getResult());
  if (failed(verifyAxis(*this, getAxis(), std::min(source.size(), result.size()))))
    return failure();
  int64_t length = result[getAxis()];
  int64_t offset = getOffsetAttr().getInt();
  if (offset < 0 || offset > source[getAxis()] - length)
    return emitOpError() << length << " elements from " << offset << " do not fit in an axis of "
                         << source[getAxis()];
  return verifyShape(*this, "the result", getResult(), resized(source, getAxis(), length));
}

LogicalResult ConcatOp::verify() {
  ArrayRef<int64_t> first = shapeOf(getFirst());
  ArrayRef<int64_t> second = shapeOf(getSecond());
  uint64_t axis = getAxis();
  if (failed(verifyAxis(*this, axis, std::min(first.size(), second.size()))) ||
      failed(
          verifyShape(*this, "the second tile", getSecond(), resized(first, axis, second[axis]))))
    return failure();
  return verifyShape(*this, "the result", getResult(),
                     resized(first, axis, first[axis] + second[axis]));
}

LogicalResult MaskOp::verify() { return verifyAxis(*this, getAxis(), shapeOf(getSource()).size()); }
