//===- Indexing.h - Subscripts of tensors and tiles -----------------------===//

#ifndef COMPILER_FRONTEND_INDEXING_H
#define COMPILER_FRONTEND_INDEXING_H

#include "compiler/frontend/Emitter.h"

namespace tile::frontend {

/// The part of a tensor that a subscript names.
class Place {
public:
  static FailureOr<Place> of(Emitter &e, const Tensor &tensor, llvm::ArrayRef<Object> indices);

  Numeric load(Emitter &e) const;
  LogicalResult store(Emitter &e, const Object &value) const;
  /// `combiner` is the signed one. Returns the old value.
  FailureOr<Numeric> update(Emitter &e, Combiner combiner, const Object &value) const;

private:
  LogicalResult addIndex(Emitter &e, const Object &index, const Object &size);
  void addAxis(mlir::Value begin, const Axis &axis);
  /// `value` as the tile to write.
  FailureOr<mlir::Value> written(Emitter &e, const Object &value) const;

  Tensor tensor;
  /// The operands of `AccessOp`.
  llvm::SmallVector<mlir::Value> indices;
  llvm::SmallVector<int64_t> tileAxes;
  llvm::SmallVector<mlir::Value> extents;
  Axes axes;
  /// `axes`, and those that `None` adds.
  Axes visibleAxes;
};

/// A subscript of a tile: constant positions, constant slices and `None`.
FailureOr<Numeric> subscriptTile(Emitter &e, Numeric tile, llvm::ArrayRef<Object> indices);

/// Axis `i` of the result is axis `order[i]` of the tile.
Numeric permute(Emitter &e, const Numeric &tile, llvm::ArrayRef<int64_t> order);

} // namespace tile::frontend

#endif
