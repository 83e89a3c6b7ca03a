//===- SharedLayout.h - Where an element lies in shared memory ------------===//
//
// Rows run along the inner axis, and the other axes count rows in row-major
// order. With a swizzle of W bytes the tile is cut into boxes W bytes wide,
// stored one after another, and then the number of each 16-byte chunk within
// its 128 bytes is XORed with the low bits of the number of those 128 bytes.
// Eight consecutive rows then put any one column in eight different banks.
// Bulk copies and asynchronous MMA expect exactly this pattern. Without them, a
// buffer may have a pattern of its own.
//
// Elements narrower than a byte take a whole one.
//
//===----------------------------------------------------------------------===//

#ifndef DIALECTS_LOWER_SHAREDLAYOUT_H
#define DIALECTS_LOWER_SHAREDLAYOUT_H

#include "dialects/lower/Lower.h"

namespace tile {

struct SharedLayout {
  static constexpr int chunkBytes = 16;
  static constexpr int64_t lineBytes = 128;

  SharedLayout(mlir::RankedTensorType tile, int inner, int swizzle);
  explicit SharedLayout(lower::BufferType type)
      : SharedLayout(type.getTile(), type.getInner(), type.getSwizzle()) {}

  /// The widest swizzle that divides a row, or 0.
  static int widestSwizzle(mlir::RankedTensorType tile, int inner);

  /// The offset in bytes before swizzling. It is additive over coordinates with disjoint bits.
  int64_t linear(llvm::ArrayRef<int64_t> coordinates) const;
  int64_t swizzled(int64_t offset) const;
  /// The bits of an offset that swizzling may flip.
  int64_t swizzleMask() const;
  /// The pattern repeats after this many bytes.
  int64_t period() const { return pattern ? lineBytes << pattern->size() : alignment(); }
  int64_t alignment() const { return swizzle ? 8 * swizzle : 128; }
  int64_t rowBytes() const { return shape.empty() ? elementBytes : shape[inner] * elementBytes; }

  Coordinates shape;
  int inner;
  int swizzle;
  int64_t elementBytes;
  int64_t pitch;       ///< Bytes from one row of a box to the next.
  Coordinates strides; ///< Bytes per step of each axis, inside a box.
  int64_t boxBytes;
  int64_t slotBytes;
  /// In place of the usual one: for each bit of a line's number, the bits of an offset that it
  /// flips.
  std::optional<llvm::SmallVector<int64_t>> pattern;
};

} // namespace tile

#endif
