//===- SharedAccess.h - The best way between registers and shared memory --===//

#ifndef LOWERING_GPU_LAYOUTS_SHAREDACCESS_H
#define LOWERING_GPU_LAYOUTS_SHAREDACCESS_H

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Target.h"

namespace tile {

/// A tile in registers that is read from, or written to, part of a buffer.
struct Transfer {
  Layout layout;
  Shape shape;
  bool isWrite = false;
  /// The part starts on a multiple of this along the buffer's inner axis; 0 divides by anything.
  int64_t originMultiple = 0;
  /// The axis whose registers should be neighbours, because an MMA wants them so; or -1.
  int neighbourAxis = -1;
};

/// One instruction, repeated for every register whose `packed` bits are zero.
struct SharedAccess {
  enum class Kind : uint8_t { Vector, Matrix, TransposedMatrix, Transposing };

  Kind kind = Kind::Vector;
  /// The elements whose addresses the threads supply. For matrices they are not their own.
  Layout addressing;
  /// The register bits that number the elements of one instruction, lowest first.
  llvm::SmallVector<Bit> packed;
  /// Issue slots and memory cycles of one warp, bank conflicts included.
  int64_t cost = 0;
};

SharedAccess planSharedAccess(const Target &target, const SharedLayout &shared,
                              const Transfer &transfer);

/// That of a buffer whose order is decided, with its own pattern if it has one.
SharedLayout sharedLayoutOf(mlir::Value buffer);

/// Every order and swizzle worth trying for a buffer of `tile`.
llvm::SmallVector<SharedLayout> sharedLayoutChoices(mlir::RankedTensorType tile);

/// Those that all users of `buffer` can work with; one, if it is decided already.
llvm::SmallVector<SharedLayout> sharedLayoutChoices(mlir::Value buffer);

/// What the `lower.read` or `lower.write` op `op` transfers, if its tile has `layout`.
Transfer describeTransfer(mlir::Operation *op, const Layout &layout, const SharedLayout &shared);

/// The buffer as `op` sees it, which differs for a flat read.
SharedLayout seenBy(mlir::Operation *op, const SharedLayout &shared);

} // namespace tile

#endif
