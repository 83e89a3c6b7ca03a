//===- Ptxas.h - NVIDIA's assembler, and where its output runs ------------===//

#ifndef COMPILER_DRIVER_PTXAS_H
#define COMPILER_DRIVER_PTXAS_H

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tile {

/// Compute capabilities, written as 90 for 9.0.
struct Architecture {
  int64_t number;
  int64_t lastForCubin;
  int64_t lastForPtx;
};

/// Of a target such as `sm_80` or `sm_90a`.
Architecture architectureOf(llvm::StringRef target);

/// The program to run, given the value of `--ptxas`. Empty if there is none.
std::string findPtxas(llvm::StringRef option);

struct Assembled {
  std::string cubin;
  std::vector<std::string> notices; ///< Spills and lost performance, in the assembler's words.
};

/// With `isVerbose` the notices also give each kernel's registers.
llvm::Expected<Assembled> runPtxas(llvm::StringRef program, llvm::StringRef ptx,
                                   llvm::StringRef target, bool lineInfo, bool isVerbose = false);

} // namespace tile

#endif
