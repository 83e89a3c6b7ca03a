//===- LoopSlice.h - The part of a loop that computes addresses -----------===//

#ifndef LOWERING_GPU_SCHEDULE_LOOPSLICE_H
#define LOWERING_GPU_SCHEDULE_LOOPSLICE_H

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

namespace tile {

/// The loop over a persistent block's trips; null if the block takes only one.
mlir::scf::ForOp loopOverTrips(mlir::Block &kernelBody);

/// Whether the operands of `op`, in the body of `loop`, can be computed for any trip at any time:
/// from the induction variable, values from outside and tensors that the kernel does not write.
bool canRunAhead(mlir::scf::ForOp loop, mlir::Operation *op);

/// Recomputes such values for the trip whose induction variable is `position`.
class LoopSlice {
public:
  LoopSlice(mlir::scf::ForOp loop, mlir::Value position);

  mlir::Value clone(mlir::OpBuilder &builder, mlir::Value value);
  llvm::SmallVector<mlir::Value> clone(mlir::OpBuilder &builder, mlir::ValueRange values);

private:
  mlir::Block *body;
  mlir::Value position;
  mlir::IRMapping clones;
};

} // namespace tile

#endif
