//===- Depfile.h - What a compilation read, for build systems -------------===//

#ifndef COMPILER_DRIVER_DEPFILE_H
#define COMPILER_DRIVER_DEPFILE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/SourceMgr.h"

namespace tile {

/// A Make rule by which `output` depends on each file of `sources`, as Ninja and CMake read it too.
llvm::Expected<std::string> writeDepfile(llvm::StringRef output, const llvm::SourceMgr &sources);

} // namespace tile

#endif
