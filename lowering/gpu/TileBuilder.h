//===- TileBuilder.h - Short ways to build ops on tiles -------------------===//

#ifndef LOWERING_GPU_TILEBUILDER_H
#define LOWERING_GPU_TILEBUILDER_H

#include "dialects/lower/Lower.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace tile {

class TileBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Inserts before `op`, at its location.
  explicit TileBuilder(mlir::Operation *op) : ImplicitLocOpBuilder(op->getLoc(), op) {}

  mlir::Value index(int64_t value) { return mlir::arith::ConstantIntOp::create(*this, value, 64); }

  /// An origin that is `offset` along `axis` and 0 elsewhere.
  llvm::SmallVector<mlir::Value> origin(int64_t rank, int64_t axis, mlir::Value offset) {
    llvm::SmallVector<mlir::Value> result(rank, index(0));
    result[axis] = offset;
    return result;
  }

  mlir::Value splat(mlir::RankedTensorType type, mlir::TypedAttr element) {
    return SplatOp::create(*this, type, mlir::arith::ConstantOp::create(*this, element));
  }

  mlir::Value zeros(mlir::RankedTensorType type) {
    return splat(type, getZeroAttr(type.getElementType()));
  }

  mlir::Value convert(mlir::Value tile, mlir::Type element, bool fromUnsigned = false) {
    if (tileType(tile).getElementType() == element)
      return tile;
    return ConvertOp::create(*this, tileType(tile).clone(element), tile, fromUnsigned, false);
  }

  mlir::Value reshape(mlir::Value tile, Shape shape) {
    return ReshapeOp::create(*this, tileType(tile).clone(shape), tile);
  }

  mlir::Value broadcast(mlir::Value tile, Shape shape) {
    if (shapeOf(tile) == shape)
      return tile;
    return BroadcastOp::create(*this, tileType(tile).clone(shape), tile);
  }

  mlir::Value transpose(mlir::Value tile) {
    Shape shape = shapeOf(tile);
    return createOrFold<PermuteOp>(tileType(tile).clone({shape[1], shape[0]}), tile,
                                   llvm::ArrayRef<int64_t>{1, 0});
  }

  mlir::Value add(mlir::Value lhs, mlir::Value rhs) {
    if (isFloat(lhs))
      return mlir::arith::AddFOp::create(*this, lhs, rhs);
    return mlir::arith::AddIOp::create(*this, lhs, rhs);
  }

  mlir::Value multiply(mlir::Value lhs, mlir::Value rhs) {
    if (isFloat(lhs))
      return mlir::arith::MulFOp::create(*this, lhs, rhs);
    return mlir::arith::MulIOp::create(*this, lhs, rhs);
  }

  mlir::Value sum(mlir::Value tile, int64_t axis) {
    Coordinates shape(shapeOf(tile));
    shape[axis] = 1;
    return ReduceOp::create(*this, tileType(tile).clone(shape), Combiner::Add, tile, axis);
  }

  /// A new buffer that holds `tile`.
  mlir::Value share(mlir::Value tile) {
    mlir::Value buffer = createOpenBuffer(*this, getLoc(), tileType(tile));
    lower::WriteOp::create(*this, tile, buffer, mlir::ValueRange());
    return buffer;
  }

  mlir::Value read(mlir::Type type, mlir::Value buffer, mlir::ValueRange origin = {}) {
    return lower::ReadOp::create(*this, type, buffer, mlir::Value(), origin, false);
  }

private:
  static bool isFloat(mlir::Value value) {
    return mlir::isa<mlir::FloatType>(mlir::getElementTypeOrSelf(value));
  }
};

} // namespace tile

#endif
