//===- Values.h - What a kernel's values have become ----------------------===//
//
// A scalar becomes a scalar, and a view the address of its place among the
// parameters. A tile is either stored in a buffer, or deferred: its op then
// emits nothing, and each element is computed inside the loop that reads it.
//
// A buffer changes only while its own op runs, or when a loop's iteration ends,
// by which time every tile of that iteration has been read. So it makes no
// difference when a deferred tile is computed.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_CPU_VALUES_H
#define LOWERING_CPU_VALUES_H

#include "dialects/tile/Tile.h"
#include "lowering/cpu/LoopEmitter.h"

namespace tile::cpu {

inline bool isTile(mlir::Value value) { return llvm::isa<mlir::RankedTensorType>(value.getType()); }
inline mlir::RankedTensorType tileType(mlir::Value tile) {
  return llvm::cast<mlir::RankedTensorType>(tile.getType());
}

class Values : public LoopEmitter {
public:
  using LoopEmitter::LoopEmitter;

  void bind(mlir::Value value, mlir::Value lowered) { scalars[value] = lowered; }
  void bind(mlir::Value tile, Buffer buffer) { buffers[tile] = buffer; }
  /// The lowered scalar or view.
  Expr scalar(mlir::Value value) const { return expr(scalars.at(value)); }

  /// One element of a tile. A scalar stands for itself everywhere.
  Expr element(mlir::Value value, const Position &at);
  /// The buffer that holds `tile`, if it is not deferred.
  std::optional<Buffer> findBuffer(mlir::Value tile) const;
  /// A buffer that holds `tile`, to be read only.
  Buffer stored(mlir::Value tile);
  void copyInto(Buffer to, mlir::Value tile);
  /// A new buffer that holds `tile`.
  Buffer duplicate(mlir::Value tile);

  /// Whether each element of the op's result is a formula of its position and of one element of
  /// each operand.
  static bool isPointwise(mlir::Operation *op);
  void lowerPointwise(mlir::Operation *op);

  /// Word `position` of a view's parameters: its pointer, its sizes, its strides.
  Expr viewWord(mlir::Value view, int64_t position) const;
  Expr viewSize(mlir::Value view, int64_t axis) const { return viewWord(view, 1 + axis); }
  Expr viewStride(mlir::Value view, int64_t axis) const;

private:
  mlir::Value compute(mlir::Operation *op, Position at);

  llvm::DenseMap<mlir::Value, mlir::Value> scalars;
  llvm::DenseMap<mlir::Value, Buffer> buffers;
  /// For each deferred tile, the length of its longest chain of deferred ops.
  llvm::DenseMap<mlir::Value, unsigned> depths;
};

// Each of these binds the op's result.
void lowerLoad(Values &values, LoadOp op);
void lowerStore(Values &values, StoreOp op);
void lowerAtomic(Values &values, AtomicOp op);
void lowerDot(Values &values, DotOp op);
void lowerDotScaled(Values &values, DotScaledOp op);
void lowerReduce(Values &values, ReduceOp op);
void lowerCumSum(Values &values, CumSumOp op);

} // namespace tile::cpu

#endif
