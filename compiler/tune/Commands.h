//===- Commands.h - `tilec tune` and `tilec bench` ------------------------===//

#ifndef COMPILER_TUNE_COMMANDS_H
#define COMPILER_TUNE_COMMANDS_H

#include "mlir/Support/LLVM.h"
#include "llvm/ADT/ArrayRef.h"

namespace tile {

class Compilation;
struct Request;

/// Runs the command that `arguments` starts with, if it is one of these, and gives its exit status.
std::optional<int> runMeasuringCommand(llvm::ArrayRef<const char *> arguments);

mlir::LogicalResult tune(Compilation &compilation, const Request &request);

} // namespace tile

#endif
