//===- TensorOperands.h - Bring a dot's operands to shared memory ---------===//

#ifndef LOWERING_GPU_SCHEDULE_TENSOROPERANDS_H
#define LOWERING_GPU_SCHEDULE_TENSOROPERANDS_H

#include "lowering/gpu/TensorMemory.h"

namespace tile {

/// A tile in shared memory, in a form that the MMA unit takes.
struct StagedTile {
  mlir::Value buffer = {};
  mlir::Value slot = {}; ///< Null unless the buffer is a ring's.
  bool isTransposed = false;
  /// Of scales: how many of each row are valid, or null if all are.
  mlir::Value count = {};
};

/// The left operand, then the right one.
struct StagedOperands {
  llvm::SmallVector<StagedTile, 2> values;
  llvm::SmallVector<StagedTile, 2> scales;
};

/// Finds each operand in a ring, or writes it to a buffer.
class OperandStager {
public:
  StagedOperands stage(mlir::Operation *dot);

private:
  StagedTile stageValues(mlir::Operation *dot, int side);

  llvm::DenseMap<mlir::Value, StagedTile> written;
};

} // namespace tile

#endif
