//===- UnwrittenReads.h - Reads of memory that nothing has written --------===//

#ifndef COMPILER_FRONTEND_UNWRITTENREADS_H
#define COMPILER_FRONTEND_UNWRITTENREADS_H

#include "compiler/frontend/Emitter.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace tile::frontend {

/// Warns where the first use of an `Out` tensor or of scratch is plainly a read.
void warnOfUnwrittenReads(Emitter &e, mlir::func::FuncOp function);

} // namespace tile::frontend

#endif
