//===- Facts.h - What is known about integers at compile time -------------===//

#ifndef DIALECTS_TILE_FACTS_H
#define DIALECTS_TILE_FACTS_H

#include "mlir/IR/Value.h"

namespace tile {

/// A positive number that always divides the `i64` scalar `value`; 1 if nothing is known.
int64_t knownMultiple(mlir::Value value);

/// Whether the positive `divisor` always divides the `i64` scalar `value`.
bool isKnownMultiple(mlir::Value value, int64_t divisor);

} // namespace tile

#endif
