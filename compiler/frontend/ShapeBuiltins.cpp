//===- ShapeBuiltins.cpp - Making tiles and rearranging them --------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Builtins.h"
#include "compiler/frontend/Indexing.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

FailureOr<Axes> toAxes(Emitter &e, ArrayRef<Object> objects) {
  if (!objects.empty())
    TRY(e.requireGrid("tiles exist"));
  Axes axes;
  for (const Object &object : objects)
    axes.push_back(TRY(e.toAxis(object)));
  TRY(e.checkSize(axes));
  return axes;
}

FailureOr<Numeric> toFill(Emitter &e, const Object &fill, ElementType type) {
  if (fill.isTile())
    return e.error() << "the fill must be a scalar, not " << describe(fill);
  return e.convert(fill, type);
}

FailureOr<Object> full(Emitter &e, ArrayRef<Object> arguments) {
  Numeric fill = TRY(toFill(e, arguments[1], TRY(e.toType(arguments[0]))));
  return Object(e.broadcast(fill, TRY(toAxes(e, arguments[2].as<Tuple>()->items))));
}

FailureOr<Object> zeros(Emitter &e, ArrayRef<Object> arguments) {
  return full(e, {arguments[0], Constant::ofLiteral(0), arguments[1]});
}

FailureOr<Object> arange(Emitter &e, ArrayRef<Object> arguments) {
  if (arguments[1].is<None>())
    return Object(e.iota(TRY(toAxes(e, arguments[0])).front(), e.i64));
  Object length = TRY(binary(e, Operator::Subtract, arguments[1], arguments[0]));
  return binary(e, Operator::Add, TRY(arange(e, {length, None()})), arguments[0]);
}

FailureOr<Object> pad(Emitter &e, ArrayRef<Object> arguments) {
  Numeric tile = TRY(e.toTile(arguments[0], "what is padded"));
  Value fill = TRY(toFill(e, arguments[1], tile.type)).value;
  int64_t only = arguments[2].is<None>() ? -1 : TRY(e.toAxisNumber(arguments[2], tile.rank()));
  for (int64_t axis : llvm::seq(tile.rank())) {
    if (only == -1 || only == axis) {
      tile = e.mask(tile, axis, fill);
      tile.axes[axis] = Axis::constant(tile.axes[axis].size);
    }
  }
  return Object(tile);
}

/// Takes constant axes off the front and returns their product.
int64_t takeConstants(ArrayRef<Axis> &axes) {
  int64_t product = 1;
  for (; !axes.empty() && !axes.front().isRagged(); axes = axes.drop_front())
    product *= axes.front().size;
  return product;
}

/// Whether both shapes have their valid elements at the same places in row-major order.
FailureOr<bool> holdSameElements(Emitter &e, ArrayRef<Axis> a, ArrayRef<Axis> b) {
  if (takeConstants(a) != takeConstants(b))
    return false;
  while (!a.empty() && !b.empty()) {
    if (a.front().size < b.front().size)
      std::swap(a, b);
    const Axis &whole = a.consume_front();
    const Axis &blocks = b.consume_front();
    int64_t block = whole.size / blocks.size;
    if (whole.size % blocks.size != 0 || takeConstants(a) * block != takeConstants(b))
      return false;
    if (!e.sizes.isMultiple(whole.length, block))
      return e.error() << "the extent of '" << whole.label << "' is not known to be a multiple of "
                       << block << "; assert that its size is one";
    if (!e.sameAxis(blocksOf(e, whole, block), blocks))
      return false;
  }
  return a.empty() && b.empty();
}

FailureOr<Object> reshape(Emitter &e, ArrayRef<Object> arguments) {
  Numeric tile = TRY(e.numeric(arguments[0]));
  std::vector<Object> shape = arguments[1].as<Tuple>()->items;
  auto inferred = llvm::find_if(shape, [](const Object &size) { return size.asInteger() == -1; });
  if (inferred != shape.end())
    *inferred = Constant::ofSize(1);
  Axes axes = TRY(toAxes(e, shape));
  if (inferred != shape.end()) {
    auto count = [&](ArrayRef<Axis> of) {
      return Emitter::tileType(of, tile.type).getNumElements();
    };
    axes[inferred - shape.begin()].size = std::max<int64_t>(count(tile.axes) / count(axes), 1);
  }
  if (!TRY(holdSameElements(e, tile.axes, axes)))
    return e.error() << "cannot reshape " << describe(tile.axes) << " to " << describe(axes);
  return Object(e.reshape(tile, axes));
}

FailureOr<Object> permuteAxes(Emitter &e, ArrayRef<Object> arguments) {
  Numeric tile = TRY(e.toTile(arguments[0], "what is permuted"));
  SmallVector<int64_t> order;
  for (const Object &axis : arguments[1].as<Tuple>()->items)
    order.push_back(TRY(e.toAxisNumber(axis, tile.rank())));
  if (!std::ranges::is_permutation(order, llvm::to_vector(llvm::seq(tile.rank()))))
    return e.error() << "permute() must name each of the " << tile.rank() << " axes once";
  return Object(permute(e, tile, order));
}

FailureOr<Numeric> join(Emitter &e, const Numeric &first, const Numeric &second, int64_t axis) {
  Axes axes = first.axes;
  Axes others = second.axes;
  bool areConstant =
      axes.size() == others.size() && !axes[axis].isRagged() && !others[axis].isRagged();
  if (areConstant)
    axes[axis].size = others[axis].size = axes[axis].size + others[axis].size;
  if (!areConstant || !e.sameAxes(axes, others))
    return e.error() << "cannot join " << describe(first.axes) << " and " << describe(second.axes)
                     << ": axis " << axis << " must be constant and the others must match";
  TRY(e.checkSize(axes));
  ElementType type = TRY(commonType(e, first, second));
  Value head = e.convert(first, type).value;
  Value tail = e.convert(second, type).value;
  return Numeric{e.emit<ConcatOp>(Emitter::tileType(axes, type), head, tail, axis), type, axes};
}

FailureOr<Object> concat(Emitter &e, ArrayRef<Object> arguments) {
  ArrayRef<Object> tiles = arguments[0].as<Tuple>()->items;
  Object axis = arguments[1];
  if (axis.is<None>())
    axis =
        !tiles.empty() && tiles.back().is<Constant>() ? tiles.consume_back() : Constant::ofSize(0);
  if (tiles.size() == 1 && tiles[0].is<Tuple>())
    tiles = tiles[0].as<Tuple>()->items;
  if (tiles.empty())
    return e.error() << "concat() needs tiles to join";
  Numeric result = TRY(e.toTile(tiles[0], "what is joined"));
  int64_t along = TRY(e.toAxisNumber(axis, result.rank()));
  for (const Object &tile : tiles.drop_front())
    result = TRY(join(e, result, TRY(e.toTile(tile, "what is joined")), along));
  return Object(result);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"zeros", "dtype *axes", zeros},
    {"full", "dtype fill *axes", full},
    {"arange", "start stop?", arange},
    {"pad", "x fill axis?", pad},
    {"reshape", "x *axes", reshape},
    {"permute", "x *order", permuteAxes},
    {"concat", "*tiles axis?", concat},
});

} // namespace

ArrayRef<Builtin> shapeBuiltins() { return builtins; }

} // namespace tile::frontend
