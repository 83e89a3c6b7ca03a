//===- Folders.cpp - Ops whose result is a constant or an existing value --===//
//
// Most of the work here removes what the front end adds for ragged edges: an
// extent that is always full, and a mask over elements that are zero already.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "dialects/tile/Facts.h"
#include "dialects/tile/Induction.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/APSInt.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

namespace {

IntegerAttr i64Attr(MLIRContext *context, int64_t value) {
  return Builder(context).getI64IntegerAttr(value);
}

/// The scalar constant, or the one element of a splat constant.
Attribute elementOf(Attribute constant) {
  if (auto splat = dyn_cast_or_null<SplatElementsAttr>(constant))
    return splat.getSplatValue<Attribute>();
  return isa_and_nonnull<IntegerAttr, FloatAttr>(constant) ? constant : Attribute();
}

/// A constant of `type` whose elements are all `element`, if there is one.
Attribute spread(Attribute element, Type type) {
  if (auto shaped = dyn_cast<ShapedType>(type); shaped && element)
    return DenseElementsAttr::get(shaped, element);
  return element;
}

/// What every op that only moves the elements of one tile folds to.
OpFoldResult foldMove(Operation *op, Attribute source, bool keepsOrder = true) {
  Type type = op->getResult(0).getType();
  if (keepsOrder && op->getOperand(0).getType() == type)
    return op->getOperand(0);
  return spread(elementOf(source), type);
}

/// Folds `op(op(x))` into `op(x)`.
template <typename Op>
OpFoldResult foldChain(Op op, Attribute source) {
  if (OpFoldResult folded = foldMove(op, source))
    return folded;
  auto inner = op.getSource().template getDefiningOp<Op>();
  if (!inner)
    return {};
  op.getSourceMutable().assign(inner.getSource());
  return op.getResult();
}

/// Null where the language's rule is not IEEE's: narrow floats saturate.
Attribute convertConstant(Attribute source, bool fromUnsigned, Type type, bool toUnsigned) {
  constexpr auto nearest = APFloat::rmNearestTiesToEven;
  auto integer = dyn_cast<IntegerAttr>(source);
  unsigned bits = type.getIntOrFloatBitWidth();
  bool isSigned = integer && !fromUnsigned && integer.getValue().getBitWidth() > 1;
  bool ignored = false;
  if (auto floatType = dyn_cast<FloatType>(type)) {
    APFloat value(floatType.getFloatSemantics());
    if (integer && (bits >= 16 || integer.getValue().isZero())) {
      if (isa<Float8E8M0FNUType>(type))
        return {};
      value.convertFromAPInt(integer.getValue(), isSigned, nearest);
      return FloatAttr::get(type, value);
    }
    if (integer || isa<Float8E8M0FNUType>(type))
      return {};
    value = cast<FloatAttr>(source).getValue();
    if (bits < 16 && !value.isFinite())
      return {};
    // `APFloat` can turn the NaN of a type without a fraction into infinity.
    if (value.isNaN())
      return FloatAttr::get(type, APFloat::getQNaN(floatType.getFloatSemantics()));
    bool exact = value.convert(floatType.getFloatSemantics(), nearest, &ignored) == APFloat::opOK;
    return bits >= 16 || exact ? FloatAttr::get(type, value) : Attribute();
  }
  if (integer) {
    APInt value = integer.getValue();
    if (bits == 1)
      return IntegerAttr::get(type, !value.isZero());
    return IntegerAttr::get(type, isSigned ? value.sextOrTrunc(bits) : value.zextOrTrunc(bits));
  }
  APFloat value = cast<FloatAttr>(source).getValue();
  if (bits == 1)
    return IntegerAttr::get(type, !value.isZero());
  APSInt result(bits, toUnsigned);
  value.convertToInteger(result, APFloat::rmTowardZero, &ignored);
  return IntegerAttr::get(type, result);
}

/// Whether the caller may leave `view` out, where that can be told.
std::optional<bool> isOptional(Value view) {
  if (view.getDefiningOp<ScratchOp>())
    return false;
  auto argument = dyn_cast<BlockArgument>(view);
  auto function = argument ? dyn_cast<func::FuncOp>(argument.getOwner()->getParentOp()) : nullptr;
  if (!function || !argument.getOwner()->isEntryBlock())
    return std::nullopt;
  return function.getArgAttr(argument.getArgNumber(), attr::optional) != nullptr;
}

bool isSame(Value a, Value b) { return isEqualConstantIntOrValue(a, b); }

/// The extent of the grid axis that `position` counts along.
Value gridExtentOf(Value position) {
  auto argument = dyn_cast<BlockArgument>(position);
  auto grid = argument ? dyn_cast<GridOp>(argument.getOwner()->getParentOp()) : nullptr;
  return grid ? grid.getExtents()[argument.getArgNumber()] : Value();
}

/// Whether `count` whole tiles of `size` fit between `first`, which is null for 0, and `end`.
bool tilesFit(Value count, int64_t size, Value first, Value end) {
  std::optional<int64_t> tiles = getConstantIntValue(count);
  std::optional<int64_t> from = first ? getConstantIntValue(first) : 0;
  std::optional<int64_t> to = getConstantIntValue(end);
  if (int64_t room = 0; tiles && from && to && !llvm::SubOverflow(*to, *from, room))
    return *tiles <= room / size;
  Value length = size == 1 ? count : Value();
  if (auto shift = count.getDefiningOp<arith::ShRSIOp>();
      shift && size > 1 && llvm::isPowerOf2_64(size) &&
      isConstantIntValue(shift.getRhs(), llvm::Log2_64(size)))
    length = shift.getLhs();
  if (auto quotient = count.getDefiningOp<arith::DivSIOp>();
      quotient && isConstantIntValue(quotient.getRhs(), size))
    length = quotient.getLhs();
  if (!length || !first)
    return length == end;
  auto difference = length.getDefiningOp<arith::SubIOp>();
  return difference && difference.getLhs() == end && isSame(difference.getRhs(), first);
}

/// Whether `begin + size <= end` on every trip of the loop or grid that `begin` comes from.
bool isWholeTile(Value begin, Value end, int64_t size) {
  if (scf::ForOp loop = loopCountedBy(begin)) {
    if (!isSame(loop.getUpperBound(), end) || loop.getUnsignedCmp())
      return false;
    return isKnownMultiple(begin, size) && isKnownMultiple(end, size);
  }
  auto sum = begin.getDefiningOp<arith::AddIOp>();
  Value offset = sum ? sum.getLhs() : begin;
  auto product = offset.getDefiningOp<arith::MulIOp>();
  if (product ? !isConstantIntValue(product.getRhs(), size) : size != 1)
    return false;
  Value count = gridExtentOf(product ? product.getLhs() : offset);
  return count && tilesFit(count, size, sum ? sum.getRhs() : Value(), end);
}

bool isZeroBits(Value value) {
  APFloat real(0.0);
  return matchPattern(value, m_Zero()) ||
         (matchPattern(value, m_ConstantFloat(&real)) && real.bitcastToAPInt().isZero());
}

/// The source's axis that is `axis` of the result, if the reshape leaves that axis whole.
std::optional<int64_t> axisBefore(ReshapeOp reshape, int64_t axis) {
  ArrayRef<int64_t> source = reshape.getSource().getType().getShape();
  ArrayRef<int64_t> result = reshape.getType().getShape();
  int64_t outer = computeProduct(result.take_front(axis));
  for (auto [index, size] : llvm::enumerate(source))
    if (size == result[axis] && computeProduct(source.take_front(index)) == outer)
      return index;
  return std::nullopt;
}

/// Whether the elements of `tile` from `extent` on along `axis` are all zero bits.
bool hasZeroPadding(Value tile, int64_t axis, Value extent) {
  while (!isZeroBits(tile)) {
    Operation *op = tile.getDefiningOp();
    if (auto load = dyn_cast_or_null<LoadOp>(op))
      return isSame(load.getExtents()[axis], extent);
    if (auto mask = dyn_cast_or_null<MaskOp>(op)) {
      if (!isZeroBits(mask.getFill()))
        return false;
      if (mask.getAxisAttr().getInt() == axis && isSame(mask.getExtent(), extent))
        return true;
    } else if (auto permute = dyn_cast_or_null<PermuteOp>(op)) {
      axis = permute.getOrder()[axis];
    } else if (auto reshape = dyn_cast_or_null<ReshapeOp>(op)) {
      std::optional<int64_t> before = axisBefore(reshape, axis);
      if (!before)
        return false;
      axis = *before;
    } else if (isa_and_nonnull<SliceOp, BroadcastOp>(op)) {
      auto size = [&](Value value) { return cast<ShapedType>(value.getType()).getDimSize(axis); };
      if (size(op->getOperand(0)) != size(tile))
        return false;
    } else if (auto convert = dyn_cast_or_null<ConvertOp>(op)) {
      // Zero bits are 2^-127 in this type.
      if (isa<Float8E8M0FNUType>(getElementTypeOrSelf(convert.getSource())) ||
          isa<Float8E8M0FNUType>(getElementTypeOrSelf(tile)))
        return false;
    } else {
      return false;
    }
    tile = op->getOperand(0);
  }
  return true;
}

} // namespace

OpFoldResult ConvertOp::fold(FoldAdaptor adaptor) {
  if (getSource().getType() == getType())
    return getSource();
  Attribute source = elementOf(adaptor.getSource());
  if (!source)
    return {};
  return spread(
      convertConstant(source, getFromUnsigned(), getElementTypeOrSelf(getType()), getToUnsigned()),
      getType());
}

OpFoldResult ReduceOp::fold(FoldAdaptor) {
  return getSource().getType() == getType() ? getSource() : Value();
}

OpFoldResult CumSumOp::fold(FoldAdaptor) {
  return getType().getDimSize(getAxis()) == 1 ? getSource() : Value();
}

OpFoldResult AssumeMultipleOp::fold(FoldAdaptor adaptor) {
  if (adaptor.getSource() || isKnownMultiple(getSource(), getFactorAttr().getInt()))
    return getSource();
  return {};
}

OpFoldResult DimOp::fold(FoldAdaptor) {
  int64_t size = getView().getType().getShape()[getAxis()];
  if (ShapedType::isStatic(size) && isOptional(getView()) == false)
    return i64Attr(getContext(), size);
  if (auto scratch = getView().getDefiningOp<ScratchOp>())
    return scratch.getSizes()[getAxis()];
  return {};
}

OpFoldResult PresentOp::fold(FoldAdaptor) {
  return isOptional(getView()) == false ? BoolAttr::get(getContext(), true) : Attribute();
}

OpFoldResult ExtentOp::fold(FoldAdaptor adaptor) {
  int64_t size = getSizeAttr().getInt();
  auto begin = dyn_cast_or_null<IntegerAttr>(adaptor.getBegin());
  auto end = dyn_cast_or_null<IntegerAttr>(adaptor.getEnd());
  if (begin && end) {
    int64_t length = end.getValue().ssub_sat(begin.getValue()).getSExtValue();
    return i64Attr(getContext(), std::clamp<int64_t>(length, 0, size));
  }
  return isWholeTile(getBegin(), getEnd(), size) ? getSizeAttr() : Attribute();
}

OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (auto scalar = getSource().getDefiningOp<ScalarOp>(); scalar && getType().getRank() == 0)
    return scalar.getSource();
  return spread(elementOf(adaptor.getSource()), getType());
}

OpFoldResult ScalarOp::fold(FoldAdaptor adaptor) {
  if (auto splat = getSource().getDefiningOp<SplatOp>())
    return splat.getSource();
  return elementOf(adaptor.getSource());
}

OpFoldResult BroadcastOp::fold(FoldAdaptor adaptor) {
  return foldChain(*this, adaptor.getSource());
}

OpFoldResult ReshapeOp::fold(FoldAdaptor adaptor) { return foldChain(*this, adaptor.getSource()); }

OpFoldResult PermuteOp::fold(FoldAdaptor adaptor) {
  if (OpFoldResult folded = foldMove(*this, adaptor.getSource(), isIdentityPermutation(getOrder())))
    return folded;
  auto inner = getSource().getDefiningOp<PermuteOp>();
  if (!inner)
    return {};
  setOrder(applyPermutation(inner.getOrder(), getOrder()));
  getSourceMutable().assign(inner.getSource());
  return getResult();
}

OpFoldResult SliceOp::fold(FoldAdaptor adaptor) { return foldMove(*this, adaptor.getSource()); }

OpFoldResult MaskOp::fold(FoldAdaptor) {
  int64_t axis = getAxisAttr().getInt();
  if (isConstantIntValue(getExtent(), getType().getDimSize(axis)) ||
      (isZeroBits(getFill()) && hasZeroPadding(getSource(), axis, getExtent())))
    return getSource();
  return {};
}
