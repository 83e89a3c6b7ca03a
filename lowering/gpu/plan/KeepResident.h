//===- KeepResident.h - Tiles that a persistent block copies once ---------===//

#ifndef LOWERING_GPU_PLAN_KEEPRESIDENT_H
#define LOWERING_GPU_PLAN_KEEPRESIDENT_H

#include "llvm/ADT/StringRef.h"

namespace tile::plan {
/// Unit on a copied load, or on a loop with a ring: every trip of the grid gets the same tiles.
inline constexpr llvm::StringLiteral resident = "plan.resident";
} // namespace tile::plan

#endif
