//===- LoopBounds.h - Loops that end near the largest integer -------------===//

#ifndef LOWERING_SCALAR_LOOPBOUNDS_H
#define LOWERING_SCALAR_LOOPBOUNDS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace tile {

/// Whether a position that is some steps past the loop's end may overflow.
bool mayNearLargestInteger(mlir::scf::ForOp loop);

/// Makes each such loop count from below up to 0, so that its last step cannot wrap round.
void keepLoopsFromWrapping(mlir::Operation *root);

} // namespace tile

#endif
