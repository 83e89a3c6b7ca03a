//===- Rewrite.h - Turn a device module into one that the host can run ----===//

#ifndef COMPILER_SIMULATOR_REWRITE_H
#define COMPILER_SIMULATOR_REWRITE_H

#include "compiler/simulator/Site.h"

#include <deque>

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace tile::sim {

/// The function `void(void **parameters)` that runs one thread of the kernel.
constexpr llvm::StringLiteral entrySymbol = "tile.simulator.entry";

/// Rewrites the module of `kernel`, which is its only one, for `host`. The code refers to the sites
/// that this appends to `sites`.
llvm::Error rewriteForHost(llvm::Function &kernel, const InstructionSet &instructions,
                           const llvm::TargetMachine &host, std::deque<Site> &sites);

} // namespace tile::sim

#endif
