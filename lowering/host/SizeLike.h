//===- SizeLike.h - Which host integers are about as large as sizes -------===//

#ifndef LOWERING_HOST_SIZELIKE_H
#define LOWERING_HOST_SIZELIKE_H

#include "mlir/IR/Value.h"

namespace tile {

/// What `tile.size_like` should say of an `i64`, if anything. It is only a guess, which picks the
/// ranges that are worth checking: a seed or a product of sizes must not cost a call its speed.
std::optional<int64_t> signIfSizeLike(mlir::Value value);

} // namespace tile

#endif
