//===- CacheHints.h - What a load tells the caches ------------------------===//

#ifndef LOWERING_GPU_CACHEHINTS_H
#define LOWERING_GPU_CACHEHINTS_H

#include "lowering/gpu/Kernel.h"

namespace tile {

namespace plan {
/// Boolean on a load: whether its data will be read again.
inline constexpr llvm::StringLiteral readAgain = "plan.read_again";
} // namespace plan

/// The attributes that a copy takes over from the load that it stands for.
mlir::DictionaryAttr cacheHintsOf(LoadOp load);

/// What to say, if anything, when `load` has a layout and moves `width` elements at a time.
std::optional<bool> cacheHint(const Kernel &kernel, LoadOp load, int64_t width);

} // namespace tile

#endif
