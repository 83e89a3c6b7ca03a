//===- Indexing.cpp - Subscripts of tensors and tiles ---------------------===//

#include "compiler/frontend/Indexing.h"

#include "compiler/frontend/Arithmetic.h"

using namespace mlir;

namespace tile::frontend {
namespace {

int64_t countAxesUsed(ArrayRef<Object> indices) {
  return llvm::count_if(indices, [](const Object &index) { return !index.is<None>(); });
}

/// The axes over which the integer tiles among `indices` pair up.
FailureOr<Axes> gatheredAxes(Emitter &e, ArrayRef<Object> indices) {
  Axes axes;
  for (const Object &index : indices) {
    if (!index.isTile())
      continue;
    if (!index.as<Numeric>()->type.isInteger())
      return e.error() << "a tile of indices must hold integers, and this is " << describe(index);
    axes = TRY(e.commonAxes(axes, index.as<Numeric>()->axes));
  }
  return axes;
}

/// The positions that an index selects from a constant axis, by Python's rules.
FailureOr<std::pair<int64_t, int64_t>> selectedRange(Emitter &e, const Object &index,
                                                     int64_t size) {
  const auto *slice = index.as<Slice>();
  if (!slice) {
    int64_t position = TRY(e.toInteger(index, "an index into a tile"));
    if (position < -size || position >= size)
      return e.error() << "index " << position << " is outside an axis of " << size;
    position = llvm::mod(position, size);
    return std::pair{position, position + 1};
  }
  auto bound = [&](const Object &given, int64_t omitted) -> FailureOr<int64_t> {
    int64_t value =
        given.is<None>() ? omitted : TRY(e.toInteger(given, "a bound of a tile's slice"));
    return std::clamp<int64_t>(value < 0 ? value + size : value, 0, size);
  };
  std::pair range{TRY(bound(slice->bounds[0], 0)), TRY(bound(slice->bounds[1], size))};
  if (range.first >= range.second)
    return e.error() << "this slice of an axis of " << size << " is empty";
  return range;
}

/// A slice such as `-1:63` is a shifted window, and does not.
bool countsFromEnd(const Object &index) {
  const auto *slice = index.as<Slice>();
  if (!slice)
    return index.asInteger().value_or(0) < 0;
  return slice->bounds[0].asInteger().value_or(0) < 0 &&
         (slice->bounds[1].is<None>() || slice->bounds[1].asInteger().value_or(1) <= 0);
}

bool isWholeSlice(const Object &index) {
  const auto *slice = index.as<Slice>();
  return slice && slice->bounds[0].is<None>() && slice->bounds[1].is<None>();
}

} // namespace

FailureOr<Place> Place::of(Emitter &e, const Tensor &tensor, ArrayRef<Object> indices) {
  TRY(e.requireGrid("tensor data can be reached"));
  if (countAxesUsed(indices) != std::ssize(tensor.sizes))
    return e.error() << "'" << tensor.name << "' has rank " << tensor.sizes.size()
                     << ", so it takes as many indices, not " << countAxesUsed(indices);
  Axes gathered = TRY(gatheredAxes(e, indices));
  Place place;
  place.tensor = tensor;
  SmallVector<std::pair<size_t, Numeric>> gathers;
  size_t gatheredEnd = 0;
  for (const Object &index : indices) {
    if (index.is<None>()) {
      place.visibleAxes.push_back(Axis::constant(1));
    } else if (!index.isTile()) {
      TRY(place.addIndex(e, index, tensor.sizes[place.indices.size()]));
    } else {
      if (gathers.empty()) {
        place.axes.append(gathered);
        place.visibleAxes.append(gathered);
        gatheredEnd = place.axes.size();
      }
      gathers.emplace_back(place.indices.size(), e.convert(*index.as<Numeric>(), e.i64));
      place.indices.emplace_back();
      place.tileAxes.push_back(-1);
    }
  }
  TRY(e.checkSize(place.visibleAxes));
  for (const auto &[position, tile] : gathers) {
    Axes aligned = tile.axes;
    aligned.append(place.axes.size() - gatheredEnd, Axis::constant(1));
    place.indices[position] = e.broadcast(e.reshape(tile, aligned), place.axes).value;
  }
  for (const Axis &axis : place.axes)
    place.extents.push_back(e.extentOf(axis));
  return place;
}

LogicalResult Place::addIndex(Emitter &e, const Object &index, const Object &size) {
  if (countsFromEnd(index))
    e.warn(e.getLoc(), "a negative index is outside a tensor, and does not count from its end");
  if (const auto *tileIndex = index.as<TileIndex>()) {
    addAxis(tileIndex->begin, tileIndex->axis);
  } else if (const auto *slice = index.as<Slice>()) {
    const Object &lower = slice->bounds[0];
    const Object &upper = slice->bounds[1].is<None>() ? size : slice->bounds[1];
    Value begin = lower.is<None>() ? e.index(0) : TRY(e.toIndex(lower, "the start of a slice"));
    Numeric length = e.indexScalar(TRY(e.toIndex(upper, "the end of a slice")));
    if (!lower.is<None>())
      length = integerBinary(e, Operator::Subtract, length, e.indexScalar(begin));
    addAxis(begin, TRY(e.toAxis(length)));
  } else {
    indices.push_back(TRY(e.toIndex(index, "an index that is no tile index, slice or tile")));
    tileAxes.push_back(-1);
  }
  return success();
}

void Place::addAxis(Value begin, const Axis &axis) {
  indices.push_back(begin);
  tileAxes.push_back(std::ssize(axes));
  axes.push_back(axis);
  visibleAxes.push_back(axis);
}

Numeric Place::load(Emitter &e) const {
  Value tile =
      e.emit<LoadOp>(Emitter::tileType(axes, tensor.type), tensor.view, indices, extents, tileAxes);
  return e.reshape(e.fromTileValue(tile, tensor.type, axes), visibleAxes);
}

FailureOr<Value> Place::written(Emitter &e, const Object &value) const {
  if (!tensor.isWritable)
    return e.error() << "'" << tensor.name << "' is an input; declare it Out or InOut to write it";
  Numeric number = TRY(e.convert(value, tensor.type));
  ArrayRef<Axis> given = number.axes;
  while (given.size() > visibleAxes.size() && given.front().isUnit())
    given = given.drop_front();
  auto fits = [&](const Axis &from, const Axis &to) {
    return from.isUnit() || e.sameAxis(from, to);
  };
  if (given.size() > visibleAxes.size() ||
      !std::ranges::equal(given, ArrayRef(visibleAxes).take_back(given.size()), fits))
    return e.error() << "cannot write axes " << describe(number.axes) << " to axes "
                     << describe(visibleAxes) << " of '" << tensor.name << "'";
  return e.asTileValue(e.reshape(e.broadcast(e.reshape(number, given), visibleAxes), axes));
}

LogicalResult Place::store(Emitter &e, const Object &value) const {
  e.emit<StoreOp>(TRY(written(e, value)), tensor.view, indices, extents, tileAxes);
  return success();
}

FailureOr<Numeric> Place::update(Emitter &e, Combiner combiner, const Object &value) const {
  if (tensor.type.bits() < (tensor.type.isFloat() ? 16 : 32))
    return e.error() << "atomics need integers of at least 32 bits or floats of at least 16, not "
                     << tensor.type.name();
  if (tensor.type.isUnsigned && combiner != Combiner::Add)
    combiner = combiner == Combiner::Max ? Combiner::MaxUnsigned : Combiner::MinUnsigned;
  Value tile = TRY(written(e, value));
  Value old =
      e.emit<AtomicOp>(tile.getType(), combiner, tile, tensor.view, indices, extents, tileAxes);
  return e.reshape(e.fromTileValue(old, tensor.type, axes), visibleAxes);
}

FailureOr<Numeric> subscriptTile(Emitter &e, Numeric tile, ArrayRef<Object> indices) {
  if (countAxesUsed(indices) > tile.rank())
    return e.error() << "too many indices for " << describe(tile);
  Axes result;
  int64_t position = 0;
  for (const Object &index : indices) {
    if (index.is<None>()) {
      result.push_back(Axis::constant(1));
      continue;
    }
    Axis &axis = tile.axes[position];
    if (!isWholeSlice(index)) {
      if (axis.isRagged())
        return e.error() << "only a constant axis can be sliced, and '" << axis.label
                         << "' is none; pad() makes it one";
      auto [begin, end] = TRY(selectedRange(e, index, axis.size));
      axis.size = end - begin;
      tile.value =
          e.emit<SliceOp>(Emitter::tileType(tile.axes, tile.type), tile.value, position, begin);
    }
    if (index.is<Slice>())
      result.push_back(axis);
    ++position;
  }
  result.append(tile.axes.begin() + position, tile.axes.end());
  if (!result.empty())
    TRY(e.requireGrid("tiles exist"));
  TRY(e.checkSize(result));
  return e.reshape(tile, result);
}

Numeric permute(Emitter &e, const Numeric &tile, ArrayRef<int64_t> order) {
  Axes axes;
  for (int64_t axis : order)
    axes.push_back(tile.axes[axis]);
  return {e.emit<PermuteOp>(Emitter::tileType(axes, tile.type), tile.value, order), tile.type,
          axes};
}

} // namespace tile::frontend
