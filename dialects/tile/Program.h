//===- Program.h - Whole programs in the tile dialect ---------------------===//

#ifndef DIALECTS_TILE_PROGRAM_H
#define DIALECTS_TILE_PROGRAM_H

#include "mlir/IR/BuiltinOps.h"

namespace tile {

inline constexpr int64_t maxTileRank = 6;
inline constexpr int64_t maxTileElements = int64_t{1} << 22;
inline constexpr int64_t maxViewRank = 8;
/// With no larger step than this, a loop that starts near 0 cannot get near the end of `i64`.
inline constexpr int64_t maxLoopStep = maxTileElements;

/// A schedule hint: an integer between `least` and `most`.
struct Hint {
  llvm::StringLiteral name;
  bool onGrid; ///< Otherwise on a sequential loop.
  int64_t least;
  int64_t most;
};

/// Every hint that a program may give.
llvm::ArrayRef<Hint> scheduleHints();

/// Checks that `module`, whose ops are each valid, is a program that every back end accepts.
mlir::LogicalResult verifyProgram(mlir::ModuleOp module);

/// Folds, canonicalises and merges common subexpressions until nothing changes.
void simplifyProgram(mlir::ModuleOp module);

/// The two above as `tile-verify-program` and `tile-simplify`.
void registerTilePasses();

} // namespace tile

#endif
