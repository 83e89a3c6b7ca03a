//===- Diagnostics.h - Messages with their source line and a caret --------===//

#ifndef COMPILER_DRIVER_DIAGNOSTICS_H
#define COMPILER_DRIVER_DIAGNOSTICS_H

#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

namespace tile {

/// Prints the message and its notes. Unlike MLIR's own handler, this draws a caret under lines that
/// are not ASCII too, and shows only part of a long line. A location may give just the last part
/// of its file's path.
void printDiagnostic(llvm::raw_ostream &out, llvm::SourceMgr &sources,
                     const mlir::Diagnostic &diagnostic);

} // namespace tile

#endif
