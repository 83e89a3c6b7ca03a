//===- Lower.h - The dialect of shared memory, rings and asynchronous MMA -===//

#ifndef DIALECTS_LOWER_LOWER_H
#define DIALECTS_LOWER_LOWER_H

#include "dialects/lower/Layout.h"
#include "dialects/tile/Tile.h"

#include "dialects/lower/LowerDialect.h.inc"

#define GET_ATTRDEF_CLASSES
#include "dialects/lower/LowerAttrs.h.inc"

#define GET_TYPEDEF_CLASSES
#include "dialects/lower/LowerTypes.h.inc"

#define GET_OP_CLASSES
#include "dialects/lower/LowerOps.h.inc"

namespace tile {

inline bool isTile(mlir::Value value) { return mlir::isa<mlir::RankedTensorType>(value.getType()); }

inline mlir::RankedTensorType tileType(mlir::Value tile) {
  return mlir::cast<mlir::RankedTensorType>(tile.getType());
}

inline llvm::ArrayRef<int64_t> shapeOf(mlir::Value tile) { return tileType(tile).getShape(); }

inline lower::BufferType bufferType(mlir::Value buffer) {
  return mlir::cast<lower::BufferType>(buffer.getType());
}

/// The width of a scalar, or of a tile's elements.
inline int bitsOf(mlir::Type type) {
  return static_cast<int>(mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth());
}

/// The layout of a tile that has been given one.
Layout layoutOf(mlir::Value tile);
Layout layoutIn(mlir::RankedTensorType type);

mlir::RankedTensorType withLayout(mlir::RankedTensorType type, const Layout &layout);

/// The shape and element type of what `access` moves.
mlir::RankedTensorType accessedTile(AccessOp access);

/// A buffer of one slot whose order and swizzle are still to be chosen.
mlir::Value createOpenBuffer(mlir::OpBuilder &builder, mlir::Location loc,
                             mlir::RankedTensorType tile);

} // namespace tile

#endif
