//===- Array.cpp - A tensor in host memory --------------------------------===//

#include "compiler/run/Array.h"

#include "llvm/Support/MathExtras.h"

using namespace llvm;

namespace tile {

/// Innermost first.
static SmallVector<int64_t> axesOf(const Array &array) {
  SmallVector<int64_t> axes;
  if (array.unitAxis >= 0)
    axes.push_back(array.unitAxis);
  for (int64_t axis = array.rank() - 1; axis >= 0; --axis)
    if (axis != array.unitAxis)
      axes.push_back(axis);
  return axes;
}

SmallVector<int64_t> Array::strides() const {
  SmallVector<int64_t> strides(shape.size());
  int64_t step = 1;
  for (int64_t axis : axesOf(*this)) {
    strides[axis] = step;
    step *= std::max<int64_t>(shape[axis], 1);
  }
  return strides;
}

void Array::setUnitAxis(int64_t axis) {
  if (axis == unitAxis)
    return;
  SmallVector<int64_t> before = strides();
  std::string source = std::move(bytes);
  unitAxis = axis;
  gatherItems(*this, source, before);
}

std::optional<int64_t> byteCount(ArrayRef<int64_t> shape, int64_t itemBytes) {
  // Sizes of 0 are left out, so that the strides of an empty array cannot overflow either.
  int64_t bytes = itemBytes;
  for (int64_t size : shape)
    if (size < 0 || MulOverflow(bytes, std::max<int64_t>(size, 1), bytes))
      return std::nullopt;
  return is_contained(shape, 0) ? 0 : bytes;
}

void gatherItems(Array &array, StringRef source, ArrayRef<int64_t> strides) {
  SmallVector<int64_t> axes = axesOf(array);
  SmallVector<int64_t> position(array.rank(), 0);
  int64_t itemBytes = array.itemBytes();
  int64_t item = 0;
  array.bytes.resize(source.size());
  for (size_t done = 0; done < source.size(); done += itemBytes) {
    memcpy(&array.bytes[done], source.data() + item * itemBytes, itemBytes);
    for (int64_t axis : axes) {
      item += strides[axis];
      if (++position[axis] < array.shape[axis])
        break;
      item -= strides[axis] * std::exchange(position[axis], 0);
    }
  }
}

} // namespace tile
