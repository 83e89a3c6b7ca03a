//===- LongFunctions.h - Call maths that is too long to repeat ------------===//

#ifndef LOWERING_GPU_THREADS_LONGFUNCTIONS_H
#define LOWERING_GPU_THREADS_LONGFUNCTIONS_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// `emitElementwise`, or a call of the same code if `callLongFunctions` has marked `op`.
mlir::Value emitInlineOrCall(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                             mlir::ValueRange operands);

} // namespace tile

#endif
