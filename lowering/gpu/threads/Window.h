//===- Window.h - Addresses and bounds of an access to a view -------------===//

#ifndef LOWERING_GPU_THREADS_WINDOW_H
#define LOWERING_GPU_THREADS_WINDOW_H

#include "lowering/gpu/threads/ThreadEmitter.h"

namespace tile {

/// The 64-bit work is done once per access. What is left for each element is a 32-bit comparison
/// per axis, shared by all the elements of a row or column, and a constant step from `start`.
struct ThreadEmitter::Window {
  /// `position` is the thread's own coordinates in the tile. With `unitStride`, the view's
  /// unit-stride axis is known to be that.
  Window(ThreadEmitter &emitter, AccessOp access, llvm::ArrayRef<Expr> position, bool unitStride);
  Window(ThreadEmitter &emitter, AccessOp access, const Layout &layout, bool unitStride);

  struct Element {
    mlir::Value pointer;
    mlir::Value isValid;
    /// For single four-bit elements: 1 if the element is the high half of its byte.
    mlir::Value nibble;
    /// Where `pointer` is a region: the bytes from its start, and a constant to add to those.
    mlir::Value offset = {};
    int64_t along = 0;
  };

  /// The element that is `offset` from the thread's position. `index` is its register, for gathers.
  Element at(llvm::ArrayRef<int64_t> offset, int64_t index);
  Values load(const Element &element, int64_t bytes, bool isReadOnly);
  void store(const Element &element, mlir::ValueRange words, int64_t bytes, mlir::Value active);
  void copyLanes(const Element &element, mlir::Value shared);
  Expr validCount(int axis) const { return axes[axis].span; }
  /// How many valid elements lie along `axis` from a valid one at `offset`, itself included.
  Expr validFrom(int axis, int64_t offset) const {
    return axes[axis].span - axes[axis].own - offset;
  }

private:
  struct Axis {
    Expr own;  ///< The thread's position, counted from the first valid element.
    Expr span; ///< The number of valid elements.
    Expr stride;
    bool startsInside = true; ///< So that `own` is not negative.
    std::map<int64_t, mlir::Value> checks = {};
  };

  void useRegion(Expr corner, Expr moving);
  Expr isInside(llvm::ArrayRef<int64_t> offset);
  Element inRegion(llvm::ArrayRef<int64_t> offset);
  mlir::Value offsetOf(const Element &element, mlir::Value active);

  ThreadEmitter &emitter;
  AccessOp access;
  View view;
  llvm::SmallVector<Axis, 4> axes;
  /// In elements, from the view's pointer to the thread's position.
  Expr start;
  /// The axis along which a thread has most pieces.
  size_t longest = 0;
  Expr scalarsValid;
  bool countsPairs;
  /// Starts at the tile's first valid element. Null if the access uses plain pointers.
  mlir::Value region;
  bool rowsStartInside = true;
};

} // namespace tile

#endif
