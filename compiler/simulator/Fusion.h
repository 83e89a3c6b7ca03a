//===- Fusion.h - Fuse multiplies into additions, as a GPU's back end does ===//

#ifndef COMPILER_SIMULATOR_FUSION_H
#define COMPILER_SIMULATOR_FUSION_H

#include "llvm/IR/Function.h"

namespace tile::sim {

/// Fuses wherever the flags allow it within a block, even a product that has other uses. The host's
/// back end would fuse fewer, and hide code that counts on a product being rounded.
void fuseMultiplies(llvm::Function &function);

} // namespace tile::sim

#endif
