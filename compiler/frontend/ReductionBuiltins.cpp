//===- ReductionBuiltins.cpp - Reductions and scans -----------------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Builtins.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace tile::frontend {
namespace {

/// The type that sums accumulate in.
ElementType sumType(Emitter &e, ElementType type) {
  if (type.bits() == 64)
    return type;
  return type.isFloat() ? e.f32 : e.i64;
}

/// A type with an order that holds every value of `type`.
ElementType orderedType(Emitter &e, ElementType type) {
  if (type.isBool())
    return e.i32;
  return type.isNarrowFloat() ? e.f32 : type;
}

Constant neutral(Combiner combiner, ElementType type) {
  if (combiner == Combiner::Add)
    return Constant::ofLiteral(0);
  if (type.isFloat())
    return Constant::ofFloat(combiner == Combiner::Max ? -INFINITY : INFINITY);
  WideInt least = type.isUnsigned ? 0 : -(WideInt{1} << (type.bits() - 1));
  return Constant::ofLiteral(combiner == Combiner::Max ? least
                                                       : least + (WideInt{1} << type.bits()) - 1);
}

/// The arguments `x, axis, keepdims`.
struct Reduction {
  static FailureOr<Reduction> of(Emitter &e, ArrayRef<Object> arguments) {
    Reduction result{TRY(e.toTile(arguments[0], "what is reduced")), {}, false};
    const auto *several = arguments[1].as<Tuple>();
    if (arguments[1].is<None>()) {
      llvm::append_range(result.axes, llvm::seq(result.tile.rank()));
    } else {
      for (const Object &axis : several ? ArrayRef(several->items) : arguments[1])
        result.axes.push_back(TRY(e.toAxisNumber(axis, result.tile.rank())));
    }
    llvm::sort(result.axes);
    if (std::ranges::adjacent_find(result.axes) != result.axes.end())
      return e.error() << "an axis is named twice";
    if (!arguments[2].is<None, Constant>())
      return e.error() << "keepdims must be True or False, not " << describe(arguments[2]);
    result.keepsAxes = arguments[2].is<Constant>() && arguments[2].as<Constant>()->isTrue();
    return result;
  }

  /// Reduces `source`, which has the tile's axes, and leaves axes of size 1.
  Numeric combine(Emitter &e, Combiner combiner, Numeric source) const {
    Value fill = e.constant(neutral(combiner, source.type), source.type).value;
    if (source.type.isUnsigned && combiner != Combiner::Add)
      combiner = combiner == Combiner::Max ? Combiner::MaxUnsigned : Combiner::MinUnsigned;
    for (int64_t axis : llvm::reverse(axes)) {
      source = e.mask(source, axis, fill);
      source.axes[axis] = Axis::constant(1);
      source.value = e.emit<ReduceOp>(Emitter::tileType(source.axes, source.type), combiner,
                                      source.value, axis);
    }
    return source;
  }

  Numeric finish(Emitter &e, const Numeric &combined) const {
    Axes kept;
    for (int64_t axis : llvm::seq(combined.rank()))
      if (keepsAxes || !llvm::is_contained(axes, axis))
        kept.push_back(combined.axes[axis]);
    return e.reshape(combined, kept);
  }

  Numeric sum(Emitter &e) const {
    return finish(e, combine(e, Combiner::Add, e.convert(tile, sumType(e, tile.type))));
  }

  Numeric tile;
  SmallVector<int64_t> axes;
  bool keepsAxes;
};

FailureOr<Object> sum(Emitter &e, ArrayRef<Object> arguments) {
  return Object(TRY(Reduction::of(e, arguments)).sum(e));
}

FailureOr<Object> mean(Emitter &e, ArrayRef<Object> arguments) {
  Reduction reduction = TRY(Reduction::of(e, arguments));
  Numeric count = e.indexScalar(e.index(1));
  for (int64_t axis : reduction.axes)
    count = integerBinary(e, Operator::Multiply, count,
                          e.indexScalar(e.extentOf(reduction.tile.axes[axis])));
  return binary(e, Operator::Divide, reduction.sum(e), count);
}

/// Of a tile this reduces. Of scalars it is Python's function.
template <Combiner combiner>
FailureOr<Object> extreme(Emitter &e, ArrayRef<Object> arguments) {
  constexpr Operator pairwise = combiner == Combiner::Max ? Operator::Maximum : Operator::Minimum;
  const auto *constant = arguments[1].as<Constant>();
  bool isOperand = arguments[1].is<Numeric>() || (constant && constant->isFloat());
  if (arguments[1].isTile() || (arguments[0].isTile() && isOperand))
    return e.error() << "this reduces a tile along an axis; " << spelling(pairwise)
                     << "() compares element by element";
  if (!arguments[0].isTile() && !arguments[1].is<None>()) {
    Object result = TRY(binary(e, pairwise, arguments[0], arguments[1]));
    return arguments[2].is<None>() ? result : binary(e, pairwise, result, arguments[2]);
  }
  Reduction reduction = TRY(Reduction::of(e, arguments));
  ElementType type = reduction.tile.type;
  Numeric source = e.convert(reduction.tile, orderedType(e, type));
  Numeric result = reduction.finish(e, reduction.combine(e, combiner, source));
  return type.isBool() ? binary(e, Operator::Greater, result, Constant::ofLiteral(0))
                       : Object(result);
}

/// The least position that holds the extreme, or a NaN. Several axes count in row-major order.
template <Combiner combiner>
FailureOr<Object> positionOfExtreme(Emitter &e, ArrayRef<Object> arguments) {
  Reduction reduction = TRY(Reduction::of(e, arguments));
  Numeric source = e.convert(reduction.tile, orderedType(e, reduction.tile.type));
  Object isBest = TRY(binary(e, Operator::Equal, source, reduction.combine(e, combiner, source)));
  if (source.type.isFloat())
    isBest =
        TRY(binary(e, Operator::BitOr, isBest, compare(e, Operator::NotEqual, source, source)));

  Object position = Constant::ofLiteral(0);
  for (int64_t axis : reduction.axes) {
    Axes line(source.rank(), Axis::constant(1));
    line[axis] = source.axes[axis];
    Numeric extent = e.convert(e.indexScalar(e.extentOf(line[axis])), e.i32);
    position = TRY(binary(e, Operator::Multiply, position, extent));
    position = TRY(binary(e, Operator::Add, position, e.reshape(e.iota(line[axis], e.i32), line)));
  }
  Numeric candidates =
      TRY(e.numeric(TRY(where(e, isBest, position, neutral(Combiner::Min, e.i32)))));
  return Object(
      e.convert(reduction.finish(e, reduction.combine(e, Combiner::Min, candidates)), e.i64));
}

/// Padding lies after every valid element, so a scan needs no mask.
FailureOr<Object> cumsum(Emitter &e, ArrayRef<Object> arguments) {
  Numeric tile = TRY(e.toTile(arguments[0], "what is summed"));
  if (arguments[1].is<None>() && tile.rank() > 1)
    return e.error() << "cumsum() of " << describe(tile) << " needs an axis";
  int64_t axis = arguments[1].is<None>() ? 0 : TRY(e.toAxisNumber(arguments[1], tile.rank()));
  tile = e.convert(tile, sumType(e, tile.type));
  return Object(tile.with(e.emit<CumSumOp>(tile.value, axis)));
}

constexpr StringLiteral parameters = "x axis? keepdims?";

constexpr auto builtins = std::to_array<Builtin>({
    {"sum", parameters, sum},
    {"mean", parameters, mean},
    {"max", parameters, extreme<Combiner::Max>},
    {"min", parameters, extreme<Combiner::Min>},
    {"argmax", parameters, positionOfExtreme<Combiner::Max>},
    {"argmin", parameters, positionOfExtreme<Combiner::Min>},
    {"cumsum", "x axis?", cumsum},
});

} // namespace

ArrayRef<Builtin> reductionBuiltins() { return builtins; }

} // namespace tile::frontend
