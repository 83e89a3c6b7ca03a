//===- Layout.cpp - Which thread holds which element ----------------------===//

#include "dialects/lower/Layout.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

using namespace llvm;
using namespace tile;

Coordinates tile::offsetBy(Coordinates origin, ArrayRef<Bit> bits, int64_t number) {
  for (auto [position, bit] : enumerate(bits))
    if (!bit.isCopy() && (number >> position & 1))
      origin[bit.axis] += bit.step();
  return origin;
}

int64_t Layout::mask(int axis) const {
  int64_t result = 0;
  for (Bit bit : bits)
    if (bit.axis == axis)
      result |= bit.step();
  return result;
}

int64_t Layout::copyMask() const {
  int64_t result = 0;
  for (auto [position, bit] : enumerate(bits))
    if (bit.isCopy())
      result |= int64_t{1} << position;
  return result;
}

int64_t Layout::run(int axis, int64_t most) const {
  int64_t taken = mask(axis) | most;
  return taken & -taken;
}

bool Layout::overhangs(int axis, int64_t size) const {
  int64_t threads = mask(axis);
  int64_t last = size - 1;
  while (last & threads)
    --last;
  return last + threads >= size;
}

Layout Layout::without(int axis) const {
  Layout result = *this;
  for (Bit &bit : result.bits)
    if (bit.axis == axis)
      bit = {};
  return result;
}

Layout Layout::permuted(ArrayRef<int64_t> order) const {
  Layout result = *this;
  for (Bit &bit : result.bits)
    if (!bit.isCopy())
      bit.axis = static_cast<int>(find(order, bit.axis) - order.begin());
  return result;
}

/// The stride of each axis in a row-major tile.
static Coordinates rowMajorStrides(Shape shape) {
  Coordinates strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * shape[axis];
  return strides;
}

std::optional<Layout> Layout::reshaped(Shape from, Shape to) const {
  Coordinates fromStrides = rowMajorStrides(from), toStrides = rowMajorStrides(to);
  auto reshapeBit = [&](Bit bit) -> std::optional<Bit> {
    int64_t stride = fromStrides[bit.axis], size = from[bit.axis];
    int64_t weight = stride * bit.step();
    for (int axis : seq<int>(static_cast<int>(to.size()))) {
      if (size > 1 && to[axis] == size && toStrides[axis] == stride)
        return Bit{axis, bit.shift};
      // Otherwise the bit must halve both axes evenly, so that setting it carries nowhere, or
      // they must end together, so that padding stays padding.
      int64_t step = weight / toStrides[axis];
      if (weight % toStrides[axis] != 0 || !isPowerOf2_64(step))
        continue;
      bool halves = size % (2 * bit.step()) == 0 && to[axis] % (2 * step) == 0;
      bool endTogether = to[axis] * toStrides[axis] == size * stride && bit.step() < size;
      if (halves || endTogether)
        return Bit{axis, countr_zero(static_cast<uint64_t>(step))};
    }
    return std::nullopt;
  };
  Layout result = *this;
  for (Bit &bit : result.bits) {
    if (bit.isCopy())
      continue;
    std::optional<Bit> moved = reshapeBit(bit);
    if (!moved)
      return std::nullopt;
    bit = *moved;
  }
  return result;
}

Layout tile::blockedLayout(Shape shape, const Blocking &blocking, int laneBits, int warpBits) {
  Layout layout;
  int rank = static_cast<int>(shape.size());
  SmallVector<int> next(rank, 0), others;
  for (int axis : reverse(seq<int>(rank)))
    if (axis != blocking.inner)
      others.push_back(axis);
  if (rank > 0)
    next[blocking.inner] = countr_zero(static_cast<uint64_t>(blocking.vector));

  // Takes bits of `axes` until the layout has `count`: first those that add no padding.
  auto take = [&](ArrayRef<int> axes, int count, bool allowPadding) {
    for (int axis : axes) {
      auto fits = [&](int64_t step) {
        return allowPadding ? step < shape[axis] : shape[axis] % (2 * step) == 0;
      };
      while (std::ssize(layout.bits) < count && fits(int64_t{1} << next[axis]))
        layout.bits.push_back({axis, next[axis]++});
    }
  };
  int total = laneBits + warpBits;
  if (rank > 0) {
    take(blocking.inner, blocking.innerLaneBits, true);
    for (bool allowPadding : {false, true}) {
      take(others, laneBits, allowPadding);
      take(blocking.inner, blocking.warpsInner ? total : laneBits, allowPadding);
      take(others, total, allowPadding);
      take(blocking.inner, total, allowPadding);
    }
  }
  layout.bits.resize(total);
  return layout;
}

/// The next number after `offset` that has no bit of `mask`.
static int64_t nextOffset(int64_t offset, int64_t mask) { return ((offset | mask) + 1) & ~mask; }

Registers::Registers(const Layout &layout, Shape shape) {
  for (auto [axis, size] : enumerate(shape)) {
    int64_t mask = layout.mask(static_cast<int>(axis));
    SmallVector<int64_t> &list = offsets.emplace_back();
    for (int64_t offset = 0; offset < size; offset = nextOffset(offset, mask))
      list.push_back(offset);
    count *= std::ssize(list);
  }
}

Coordinates Registers::coordinates(int64_t index) const {
  Coordinates result(offsets.size());
  for (size_t axis = offsets.size(); axis-- > 0;) {
    result[axis] = offsets[axis][index % std::ssize(offsets[axis])];
    index /= std::ssize(offsets[axis]);
  }
  return result;
}

int64_t Registers::index(ArrayRef<int64_t> coordinates) const {
  int64_t index = 0;
  for (auto [list, offset] : zip_equal(offsets, coordinates)) {
    const int64_t *found = lower_bound(list, offset);
    assert(found != list.end() && *found == offset && "thread 0 does not hold this element");
    index = index * std::ssize(list) + (found - list.begin());
  }
  return index;
}

int64_t tile::countRegisters(const Layout &layout, Shape shape) {
  int64_t count = 1;
  for (auto [axis, size] : enumerate(shape)) {
    int64_t mask = layout.mask(static_cast<int>(axis)), along = 0;
    for (int64_t offset = 0; offset < size; offset = nextOffset(offset, mask))
      ++along;
    count *= along;
  }
  return count;
}
