//===- Layout.h - Which thread holds which element ------------------------===//
//
// A layout is a linear map over GF(2) from a thread's number to coordinates, in
// which each bit of the number sets one bit of one coordinate, or none. The
// coordinate bits that no thread bit sets count the thread's registers. They
// repeat as often as the axis needs, so 576 takes 9 x 64 and not 1024.
//
// The accumulator of a 16x8 MMA has the lanes [1:2, 1:4, 0:1, 0:2, 0:4]. Lane 5
// (bits 0 and 2) starts at row 1, column 2. Bit 0 of the column and bit 3 of
// the row are free, so it holds (1,2), (1,3), (9,2) and (9,3).
//
// Registers have no order: they are SSA values, and renaming them is free. A
// layout does not depend on the tile's shape. Where it reaches past the shape,
// threads hold padding of unspecified value.
//
//===----------------------------------------------------------------------===//

#ifndef DIALECTS_LOWER_LAYOUT_H
#define DIALECTS_LOWER_LAYOUT_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Hashing.h"
#include "llvm/ADT/SmallVector.h"

#include <optional>

namespace tile {

using Shape = llvm::ArrayRef<int64_t>;
using Coordinates = llvm::SmallVector<int64_t, 4>;

/// Bit `shift` of the coordinate along `axis`. The default sets none: threads hold copies.
struct Bit {
  int axis = -1;
  int shift = 0;

  bool isCopy() const { return axis < 0; }
  int64_t step() const { return int64_t{1} << shift; }
  bool operator==(const Bit &) const = default;
};

// NOLINTNEXTLINE(readability-identifier-naming): the name that LLVM's hashing looks for.
inline llvm::hash_code hash_value(Bit bit) { return llvm::hash_combine(bit.axis, bit.shift); }

/// `origin` plus the steps of those `bits` that are set in `number`.
Coordinates offsetBy(Coordinates origin, llvm::ArrayRef<Bit> bits, int64_t number);

struct Layout {
  /// Lanes first, then warps.
  llvm::SmallVector<Bit, 10> bits;

  Layout() = default;
  explicit Layout(llvm::ArrayRef<Bit> bits) : bits(bits) {}
  bool operator==(const Layout &) const = default;

  /// The bits of the coordinate along `axis` that threads set.
  int64_t mask(int axis) const;
  /// The bits of the thread's number that set nothing.
  int64_t copyMask() const;
  bool isRegister(Bit bit) const { return !llvm::is_contained(bits, bit); }
  /// How many consecutive elements along `axis` a thread holds, up to the power of two `most`.
  int64_t run(int axis, int64_t most) const;
  /// Whether some thread holds padding along `axis`.
  bool overhangs(int axis, int64_t size) const;

  /// The layout of a tile reduced along `axis`, or about to be broadcast along it.
  Layout without(int axis) const;
  /// Axis `i` of the result is axis `order[i]` of this layout.
  Layout permuted(llvm::ArrayRef<int64_t> order) const;
  /// The layout in which each thread holds the same elements after a reshape, if there is one.
  std::optional<Layout> reshaped(Shape from, Shape to) const;
};

/// How `blockedLayout` spreads threads.
struct Blocking {
  int inner;              ///< The axis along which neighbouring lanes lie.
  int64_t vector;         ///< Consecutive elements per thread, a power of two.
  int innerLaneBits;      ///< At most this many lane bits go along `inner` before other axes.
  bool warpsInner = true; ///< Whether warps continue along `inner` or take other axes first.
};

/// A layout that covers `shape` with as few copies and as little padding as it can.
Layout blockedLayout(Shape shape, const Blocking &blocking, int laneBits, int warpBits);

/// The elements of a tile that thread 0 holds, numbered in row-major order. Any other thread holds
/// the same ones, shifted by its own coordinates.
class Registers {
public:
  Registers(const Layout &layout, Shape shape);

  int64_t size() const { return count; }
  llvm::ArrayRef<int64_t> along(int axis) const { return offsets[axis]; }
  Coordinates coordinates(int64_t index) const;
  /// The inverse of `coordinates`.
  int64_t index(llvm::ArrayRef<int64_t> coordinates) const;

private:
  llvm::SmallVector<llvm::SmallVector<int64_t>, 4> offsets;
  int64_t count = 1;
};

/// `Registers(layout, shape).size()`, without the tables.
int64_t countRegisters(const Layout &layout, Shape shape);

} // namespace tile

#endif
