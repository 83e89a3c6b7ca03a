//===- SharedLayout.cpp - Where an element lies in shared memory ----------===//

#include "dialects/lower/SharedLayout.h"

using namespace mlir;
using namespace tile;

static int64_t bytesPerElement(RankedTensorType tile) { return (bitsOf(tile) + 7) / 8; }

static int64_t roundUp(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

SharedLayout::SharedLayout(RankedTensorType tile, int inner, int swizzle)
    : shape(tile.getShape()), inner(inner), swizzle(swizzle), elementBytes(bytesPerElement(tile)),
      pitch(swizzle ? swizzle : rowBytes()), strides(shape.size(), elementBytes), boxBytes(pitch) {
  for (int axis : llvm::reverse(llvm::seq<int>(static_cast<int>(shape.size())))) {
    if (axis == inner)
      continue;
    strides[axis] = boxBytes;
    boxBytes *= shape[axis];
  }
  boxBytes = roundUp(boxBytes, alignment());
  slotBytes = boxBytes * (roundUp(rowBytes(), pitch) / pitch);
}

int SharedLayout::widestSwizzle(RankedTensorType tile, int inner) {
  if (tile.getRank() < 2)
    return 0;
  for (int width : {128, 64, 32})
    if (tile.getDimSize(inner) * bytesPerElement(tile) % width == 0)
      return width;
  return 0;
}

int64_t SharedLayout::swizzleMask() const {
  if (!pattern)
    return swizzle ? swizzle - chunkBytes : 0;
  int64_t all = 0;
  for (int64_t mask : *pattern)
    all |= mask;
  return all;
}

int64_t SharedLayout::swizzled(int64_t offset) const {
  if (!pattern)
    return offset ^ (offset >> 3 & swizzleMask());
  int64_t flipped = 0;
  for (auto [bit, mask] : llvm::enumerate(*pattern))
    flipped ^= offset & lineBytes << bit ? mask : 0;
  return offset ^ flipped;
}

int64_t SharedLayout::linear(ArrayRef<int64_t> coordinates) const {
  int64_t offset = 0;
  for (auto [axis, position] : llvm::enumerate(coordinates)) {
    int64_t bytes = position * strides[axis];
    offset +=
        swizzle && std::cmp_equal(axis, inner) ? bytes / pitch * boxBytes + bytes % pitch : bytes;
  }
  return offset;
}
