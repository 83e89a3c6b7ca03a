//===- Scalars.h - The language's arithmetic in plain arith ops -----------===//
//
// What every target falls back on where it has no instruction of its own. The
// code emitted here calls no library and contains no control flow.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_SCALAR_SCALARS_H
#define LOWERING_SCALAR_SCALARS_H

#include "dialects/tile/Tile.h"

#include "mlir/IR/Builders.h"

namespace tile {

/// How a register holds an element: 8- and 4-bit floats as integers of their width, any other
/// type as itself.
mlir::Type registerType(mlir::Type elementType);

/// An element type with the signedness that signless integers lack.
struct NumberType {
  mlir::Type type;
  bool isUnsigned = false;
};

/// The constant `value` in its register type.
mlir::Value emitConstant(mlir::ImplicitLocOpBuilder &b, mlir::TypedAttr value);

/// `tile.convert` of one element, from and to register types.
mlir::Value emitConvert(mlir::ImplicitLocOpBuilder &b, mlir::Value value, NumberType from,
                        NumberType to);

/// One element of the elementwise `arith`, `math` or `tile` op `op`, given one element of each
/// operand, all in register types.
mlir::Value emitElementwise(mlir::ImplicitLocOpBuilder &b, mlir::Operation *op,
                            mlir::ValueRange operands);

/// Combines two elements as `tile.reduce` does.
mlir::Value emitCombine(mlir::ImplicitLocOpBuilder &b, Combiner combiner, mlir::Value lhs,
                        mlir::Value rhs);

/// The element that `combiner` ignores.
mlir::TypedAttr neutralElement(Combiner combiner, mlir::Type elementType);

} // namespace tile

#endif
