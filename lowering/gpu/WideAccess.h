//===- WideAccess.h - How wide the pieces of an access can be -------------===//

#ifndef LOWERING_GPU_WIDEACCESS_H
#define LOWERING_GPU_WIDEACCESS_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// The widest piece that a thread moves at once.
inline constexpr int64_t widestBits = 128;

/// From this size up, a tile must move in such pieces on a target that `needsWideAccesses`.
inline constexpr int64_t bulkBits = 8192;

/// The bits that an element takes in global memory.
inline int64_t memoryBits(mlir::Type type) { return bitsOf(type) == 1 ? 8 : bitsOf(type); }

/// The axis of a view that has stride 1 in the fast version.
int unitAxis(mlir::Value view);

/// A kernel argument or a `tile.dim`, which counts `perElement` for each element of the tile.
struct End {
  mlir::Value value;
  int64_t perElement;
};

/// What is known about an access along its view's unit-stride axis. Counts are in elements, and
/// are powers of two that fill at most `widestBits`.
struct WideAccess {
  WideAccess(const Kernel &kernel, AccessOp access);

  /// The tile axis that runs along memory, or -1.
  int inner = -1;
  /// Every row of the tile starts on a multiple of this.
  int64_t start = 1;
  /// Pieces of this size are also either wholly valid or wholly invalid, provided that the host
  /// checks the row's length to be a multiple of it, and likewise `ends`.
  int64_t whole = 1;
  /// What decides where the tile's valid part ends.
  llvm::SmallVector<End, 2> ends;
  /// Why the pieces are narrower than they could be; empty if they are not.
  llvm::StringRef limit;

  bool startsAligned(AccessOp access) const {
    return start * memoryBits(accessedTile(access)) == widestBits;
  }
};

/// The layout in which each warp's chunks lie side by side in a ring's buffer, if there is one.
std::optional<Layout> sideBySideLayout(const Kernel &kernel, AccessOp access);

/// Whether the access takes aligned, whole and consecutive rows, which a dense tensor has in one
/// run.
bool takesWholeRows(const Kernel &kernel, AccessOp access);

/// How the threads share an asynchronous copy, 16 bytes at a time.
Layout chunkLayout(const Kernel &kernel, AccessOp access);

} // namespace tile

#endif
