//===- Induction.h - The loop that a value counts -------------------------===//

#ifndef DIALECTS_TILE_INDUCTION_H
#define DIALECTS_TILE_INDUCTION_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {

/// The loop whose induction variable is `value`, or null. MLIR's function for this also answers
/// for the values that a loop carries, which follow neither its bounds nor its step.
inline mlir::scf::ForOp loopCountedBy(mlir::Value value) {
  mlir::scf::ForOp loop = mlir::scf::getForInductionVarOwner(value);
  return loop && loop.getInductionVar() == value ? loop : nullptr;
}

} // namespace tile

#endif
