//===- Emitter.cpp - Typed values as ops: constants, conversions and axes -===//

#include "compiler/frontend/Emitter.h"

#include "dialects/tile/Program.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/SetVector.h"

#include <cmath>

using namespace mlir;

namespace tile::frontend {

Emitter::Emitter(MLIRContext *context)
    : ImplicitLocOpBuilder(UnknownLoc::get(context), context), boolean{getI1Type()},
      i32{getI32Type()}, i64{getI64Type()}, f32{getF32Type()}, f64{getF64Type()} {
  setListener(this);
}

InFlightDiagnostic Emitter::error() { return error(getLoc()); }

InFlightDiagnostic Emitter::error(Location where) {
  InFlightDiagnostic diagnostic = mlir::emitError(where);
  for (Location call : llvm::reverse(calls))
    diagnostic.attachNote(call) << "called from here";
  return diagnostic;
}

void Emitter::warn(Location where, const Twine &text) {
  if (mayWarn() && warned.insert(where).second)
    mlir::emitWarning(where, text);
}

LogicalResult Emitter::requireGrid(StringRef what) {
  if (grid)
    return success();
  return error() << what << " only inside a grid loop, not on the host";
}

LogicalResult Emitter::hoist(Value value, Operation *op) {
  // Each op follows its operands. The flag says that those have been visited.
  SetVector<Operation *> needed;
  SmallVector<std::pair<Value, bool>> pending = {{value, false}};
  for (; !pending.empty(); ++operations) {
    auto [next, isReady] = pending.pop_back_val();
    Operation *definition = next.getDefiningOp();
    if (isReady)
      needed.insert(definition);
    if (needed.contains(definition) || !op->isAncestor(next.getParentBlock()->getParentOp()))
      continue;
    if (!definition || definition->getNumRegions() != 0 || !isMemoryEffectFree(definition) ||
        isa<ShapedType>(next.getType()) || (op == grid && ofTrips.contains(next))) {
      for (auto [user, needsThis] : pending)
        if (needsThis && op == grid)
          ofTrips.insert(user);
      return failure();
    }
    pending.emplace_back(next, true);
    for (Value operand : llvm::reverse(definition->getOperands()))
      pending.emplace_back(operand, false);
  }
  for (Operation *definition : needed)
    definition->moveBefore(op);
  return success();
}

Value Emitter::index(int64_t value) { return emit<arith::ConstantOp>(getI64IntegerAttr(value)); }

Numeric Emitter::constant(const Constant &value, ElementType type) {
  // The widest type holds the constant exactly, so converting it rounds once.
  TypedAttr exact = getI64IntegerAttr(static_cast<int64_t>(value.integer));
  if (value.isFloat() || (value.integer > UINT64_MAX && !type.isInteger()))
    exact = getF64FloatAttr(value.asFloat());
  ElementType exactType{exact.getType(), isa<IntegerAttr>(exact) && value.integer > INT64_MAX};
  return convert(Numeric{emit<arith::ConstantOp>(exact), exactType, {}}, type);
}

Numeric Emitter::roundLiteral(const Constant &literal) {
  Numeric rounded = constant(literal, f32);
  if (literal.fits(f32) && std::abs(static_cast<float>(literal.real) - literal.real) > 0)
    roundedLiterals.insert(rounded.value);
  return rounded;
}

Numeric Emitter::constantLike(int64_t value, const Numeric &like) {
  return broadcast(constant(Constant::ofLiteral(value), like.type), like.axes);
}

FailureOr<ElementType> Emitter::typeOf(const Object &number) {
  if (const auto *numeric = number.as<Numeric>())
    return numeric->type;
  if (const auto *constant = number.as<Constant>()) {
    if (constant->kind == Constant::Kind::Bool)
      return boolean;
    return constant->isFloat() ? f32 : constant->type.value_or(i64);
  }
  InFlightDiagnostic diagnostic = error()
                                  << "expected a scalar or a tile, not " << describe(number);
  if (number.is<TileIndex>())
    diagnostic << "; its positions are '.index'";
  if (number.is<Tensor>())
    diagnostic << "; a subscript loads from it, and there are no pointers";
  return diagnostic;
}

FailureOr<Numeric> Emitter::numeric(const Object &number) {
  return convert(number, TRY(typeOf(number)));
}

FailureOr<Numeric> Emitter::convert(const Object &number, ElementType type) {
  TRY(typeOf(number));
  if (const auto *known = number.as<Constant>())
    return constant(*known, type);
  if (type == f64 && roundedLiterals.contains(number.as<Numeric>()->value))
    warn(getLoc(), "a variable here has rounded its constant to f32; cast that to f64 where it is "
                   "assigned, or define it at the top of the file");
  return convert(*number.as<Numeric>(), type);
}

Numeric Emitter::convert(const Numeric &number, ElementType type) {
  if (number.type.type == type.type)
    return {number.value, type, number.axes};
  Type result = number.isTile() ? tileType(number.axes, type) : type.type;
  return {createOrFold<ConvertOp>(result, number.value, number.type.isUnsigned, type.isUnsigned),
          type, number.axes};
}

FailureOr<Value> Emitter::toIndex(const Object &object, StringRef what) {
  if (object.asInteger())
    return index(TRY(toInteger(object, what)));
  const auto *number = object.as<Numeric>();
  if (!number || number->isTile() || !number->type.isInteger())
    return error() << what << " must be an integer scalar, not " << describe(object);
  return convert(*number, i64).value;
}

FailureOr<int64_t> Emitter::toInteger(const Object &object, StringRef what) {
  std::optional<int64_t> known = object.asInteger();
  if (!known)
    return error() << what << " must be an integer constant, not " << describe(object);
  if (object.as<Constant>()->integer > INT64_MAX)
    return error() << what << " must be below 2**63";
  return *known;
}

FailureOr<Numeric> Emitter::toTile(const Object &object, StringRef what) {
  if (object.isTile())
    return *object.as<Numeric>();
  return error() << what << " must be a tile, not " << describe(object);
}

FailureOr<ElementType> Emitter::toType(const Object &object) {
  if (const auto *type = object.as<ElementType>())
    return *type;
  return error() << "expected an element type such as f32, not " << describe(object);
}

FailureOr<Axis> Emitter::toAxis(const Object &object) {
  if (const auto *tileIndex = object.as<TileIndex>())
    return tileIndex->axis;
  Value length = TRY(toIndex(object, "an axis that is no tile index"));
  if (std::optional<int64_t> size = sizes.constantValue(length)) {
    if (*size <= 0)
      return error() << "an axis must have a positive size, not " << *size;
    return Axis::constant(*size);
  }
  if (auto measured = measuredAxes.find(length); measured != measuredAxes.end())
    return measured->second;
  // `x[i : i + K]` has an axis that outlives the loop or branch which computed `i`.
  length = sizes.plainest(length);
  std::string name = sizeLabels.lookup(length).str();
  std::optional<int64_t> bound = sizes.upperBound(length);
  if (!bound)
    return error() << "the size of this axis" << (name.empty() ? "" : ", " + name + ",")
                   << " has no bound; loop over it with tiles(), or bound it in a @variant";
  int64_t size = std::max<int64_t>(*bound, 1);
  return Axis{size, emit<ExtentOp>(index(0), length, size), length,
              name.empty() ? "at most " + std::to_string(size) : name};
}

FailureOr<int64_t> Emitter::toAxisNumber(const Object &object, int64_t rank) {
  int64_t axis = TRY(toInteger(object, "the number of an axis"));
  if (axis < -rank || axis >= rank)
    return error() << "axis " << axis << " is out of range for rank " << rank;
  return axis < 0 ? axis + rank : axis;
}

bool Emitter::sameAxis(const Axis &a, const Axis &b) {
  return a.size == b.size && a.isRagged() == b.isRagged() &&
         (!a.isRagged() || sizes.areEqual(a.length, b.length));
}

bool Emitter::sameAxes(ArrayRef<Axis> a, ArrayRef<Axis> b) {
  return std::ranges::equal(a, b, [&](const Axis &x, const Axis &y) { return sameAxis(x, y); });
}

Value Emitter::extentOf(const Axis &axis) {
  return axis.isRagged() ? axis.extent : index(axis.size);
}

LogicalResult Emitter::checkSize(ArrayRef<Axis> axes) {
  if (std::ssize(axes) > maxTileRank)
    return error() << "a tile has at most " << maxTileRank << " axes, not " << axes.size();
  int64_t room = maxTileElements;
  for (const Axis &axis : axes)
    room /= axis.size;
  if (room == 0)
    return error() << "a tile " << describe(axes) << " is larger than the limit of "
                   << maxTileElements << " elements";
  return success();
}

RankedTensorType Emitter::tileType(ArrayRef<Axis> axes, ElementType type) {
  return RankedTensorType::get(
      llvm::map_to_vector(axes, [](const Axis &axis) { return axis.size; }), type.type);
}

FailureOr<Axes> Emitter::commonAxes(ArrayRef<Axis> a, ArrayRef<Axis> b) {
  Axes result(a.size() >= b.size() ? a : b);
  for (auto [axis, other] :
       llvm::zip(llvm::reverse(result), llvm::reverse(a.size() >= b.size() ? b : a))) {
    if (axis.isUnit())
      axis = other;
    else if (!other.isUnit() && !sameAxis(axis, other))
      return error() << "axes " << describe(a) << " and " << describe(b) << " do not match";
  }
  TRY(checkSize(result));
  return result;
}

Numeric Emitter::broadcast(const Numeric &number, ArrayRef<Axis> axes) {
  if (axes.empty())
    return number;
  RankedTensorType type = tileType(axes, number.type);
  if (!number.isTile())
    return {emit<SplatOp>(type, number.value), number.type, Axes(axes)};
  Axes extended(axes.size() - number.axes.size(), Axis::constant(1));
  extended.append(number.axes);
  Value tile = reshape(number, extended).value;
  return {tile.getType() == type ? tile : emit<BroadcastOp>(type, tile), number.type, Axes(axes)};
}

Numeric Emitter::reshape(const Numeric &number, ArrayRef<Axis> axes) {
  RankedTensorType type = tileType(axes, number.type);
  Value tile = asTileValue(number);
  return fromTileValue(tile.getType() == type ? tile : emit<ReshapeOp>(type, tile), number.type,
                       axes);
}

Value Emitter::asTileValue(const Numeric &number) {
  return number.isTile() ? number.value : emit<SplatOp>(tileType({}, number.type), number.value);
}

Numeric Emitter::fromTileValue(Value tile, ElementType type, ArrayRef<Axis> axes) {
  return {axes.empty() ? emit<ScalarOp>(type.type, tile) : tile, type, Axes(axes)};
}

Numeric Emitter::mask(const Numeric &tile, int64_t axis, Value fill) {
  if (!tile.axes[axis].isRagged())
    return tile;
  return tile.with(
      emit<MaskOp>(tile.value.getType(), tile.value, axis, tile.axes[axis].extent, fill));
}

Numeric Emitter::iota(const Axis &axis, ElementType type) {
  return {emit<IotaOp>(tileType(axis, type)), type, {axis}};
}

} // namespace tile::frontend
