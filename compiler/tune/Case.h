//===- Case.h - One call to measure, from its NAME=VALUE list -------------===//

#ifndef COMPILER_TUNE_CASE_H
#define COMPILER_TUNE_CASE_H

#include "compiler/driver/Compilation.h"
#include "compiler/run/Arguments.h"
#include "compiler/tune/Request.h"

namespace tile {

struct Range {
  double low = 0;
  double high = 0;
};

struct Case {
  size_t variant = 0; ///< The one that takes the call.
  std::vector<Argument> arguments;
  Inputs inputs;
  std::vector<Range> ranges; ///< By parameter, for the inputs that are random.
  std::vector<std::pair<std::string, int64_t>> sizes;
};

/// The function to measure, and the calls of it.
struct Cases {
  Export entry;
  std::vector<Case> calls;
};

/// Needs no device: the host code alone, run here, says which variant fits or why none does.
mlir::FailureOr<Cases> planCases(Compilation &compilation, mlir::ModuleOp program,
                                 llvm::ArrayRef<Bindings> shapes);

} // namespace tile

#endif
