//===- Debugging.h - A kernel's `print` and `assert` ----------------------===//

#ifndef COMPILER_SIMULATOR_DEBUGGING_H
#define COMPILER_SIMULATOR_DEBUGGING_H

#include "compiler/simulator/SiteBuilder.h"

namespace tile::sim {

/// Turns the assembly that lowering/gpu/threads/Debugging.cpp describes into sites.
void rewriteDebugCalls(SiteBuilder &builder, llvm::Function &function);

} // namespace tile::sim

#endif
