//===- Attributes.h - What the tile dialect notes on other dialects' ops --===//

#ifndef DIALECTS_TILE_ATTRIBUTES_H
#define DIALECTS_TILE_ATTRIBUTES_H

#include "llvm/ADT/StringRef.h"

namespace tile::attr {

// On a host function. Functions that export one name are its variants, tried in module order.

/// String: the C function's name.
inline constexpr llvm::StringLiteral exported = "tile.export";
/// String: the only target that this variant serves.
inline constexpr llvm::StringLiteral target = "tile.target";
/// String: the docstring.
inline constexpr llvm::StringLiteral doc = "tile.doc";
/// Array of strings: the signature's size names, which are the symbols of each `shape`.
inline constexpr llvm::StringLiteral sizes = "tile.sizes";

// On a kernel.

/// Integer: marks a kernel, and says how many leading arguments are grid positions.
inline constexpr llvm::StringLiteral kernel = "tile.kernel";
/// Dictionary: schedule hints. Also on `scf.for`.
inline constexpr llvm::StringLiteral hints = "tile.hints";

// On an argument of either.

/// String: the name in the source.
inline constexpr llvm::StringLiteral name = "tile.name";
/// String: "in", "out" or "inout".
inline constexpr llvm::StringLiteral access = "tile.access";
/// Unit: the tensor may be absent.
inline constexpr llvm::StringLiteral optional = "tile.optional";
/// Unit: an integer scalar is unsigned in C.
inline constexpr llvm::StringLiteral isUnsigned = "tile.unsigned";
/// Affine map from the function's `sizes` to the tensor's shape, to allocate outputs by.
inline constexpr llvm::StringLiteral shape = "tile.shape";
/// Integer: the axis whose stride a `tile.require` of the function holds to 1.
inline constexpr llvm::StringLiteral unitAxis = "tile.unit_axis";

// On an argument of a kernel.

/// Unit: the view is scratch, so its rows are contiguous and 16-byte aligned.
inline constexpr llvm::StringLiteral scratch = "tile.scratch";
/// Unit: the call only reads this view, and an earlier launch of the call has already waited for
/// whatever wrote it.
inline constexpr llvm::StringLiteral settled = "tile.settled";
/// Array of `i64`: a number for each size of a view, or one for an `i64`. Sizes of one kernel that
/// have the same number are equal.
inline constexpr llvm::StringLiteral sizeClasses = "tile.size_classes";
/// Integer: an `i64` is always a multiple of this.
inline constexpr llvm::StringLiteral multipleOf = "tile.multiple_of";
/// Integer: an `i64` is likely to be no larger than sizes are, and its sign at least this.
inline constexpr llvm::StringLiteral sizeLike = "tile.size_like";

} // namespace tile::attr

#endif
