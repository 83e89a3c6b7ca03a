//===- Branches.h - From structured control flow to branches --------------===//

#ifndef LOWERING_SCALAR_BRANCHES_H
#define LOWERING_SCALAR_BRANCHES_H

#include "mlir/IR/Operation.h"

namespace tile {

/// Lowers each `scf.for`, `scf.if` and `scf.while` under `root` to `cf`, in linear time.
mlir::LogicalResult lowerToBranches(mlir::Operation *root);

} // namespace tile

#endif
