//===- Printing.h - A printed value as the runtime takes it ---------------===//

#ifndef LOWERING_SCALAR_PRINTING_H
#define LOWERING_SCALAR_PRINTING_H

#include "dialects/tile/Tile.h"
#include "lowering/scalar/Expr.h"
#include "runtime/Debugging.h"

#include "mlir/IR/TypeUtilities.h"

namespace tile {

static_assert(AssertOp::mostValues == TILE_RT_ASSERT_VALUES);

/// One of the `TILE_RT_PRINT` constants.
inline int64_t printedKind(PrintOp op) {
  if (!op.getValue())
    return TILE_RT_PRINT_NOTHING;
  mlir::Type type = mlir::getElementTypeOrSelf(op.getValue());
  if (type.isInteger(64))
    return op.getIsUnsigned() ? TILE_RT_PRINT_UNSIGNED : TILE_RT_PRINT_SIGNED;
  if (type.isInteger(1))
    return TILE_RT_PRINT_BOOL;
  return type.isF32() ? TILE_RT_PRINT_F32 : TILE_RT_PRINT_F64;
}

/// Empty unless a tile is printed.
inline llvm::ArrayRef<int64_t> printedShape(PrintOp op) {
  auto tile = op.getValue() ? llvm::dyn_cast<mlir::ShapedType>(op.getValue().getType()) : nullptr;
  return tile ? tile.getShape() : llvm::ArrayRef<int64_t>();
}

inline Expr printedWord(Expr element) {
  return (element.isFloat() ? element.bits() : element).toUnsigned(64);
}

} // namespace tile

#endif
