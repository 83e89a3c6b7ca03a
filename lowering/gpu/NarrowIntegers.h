//===- NarrowIntegers.h - 32-bit arithmetic where values fit --------------===//

#ifndef LOWERING_GPU_NARROWINTEGERS_H
#define LOWERING_GPU_NARROWINTEGERS_H

#include "llvm/ADT/StringRef.h"

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace tile {

/// `i32 (i32 value, i32 least, i32 most)` returns `value`, and claims that it lies between the two
/// constants. It also hides where the value came from, which keeps LLVM from widening it.
inline constexpr llvm::StringLiteral rangeClaim = "tile.within";

/// Restates the claims as LLVM's attributes, for its own passes.
void exposeRangeClaims(llvm::Module &module);
/// Leaves the bare values, for the back end.
void dropRangeClaims(llvm::Module &module);

void narrowIntegers(llvm::Function &function);

} // namespace tile

#endif
