//===- MathFunctions.h - Elementary functions without a library -----------===//
//
// Each takes an f32 or an f64. docs/numerics.md gives their error bounds.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_SCALAR_MATHFUNCTIONS_H
#define LOWERING_SCALAR_MATHFUNCTIONS_H

#include "dialects/tile/Tile.h"
#include "lowering/scalar/Expr.h"

namespace tile {

Expr emitExp(Expr x);
Expr emitExp2(Expr x);
Expr emitLog(Expr x);
Expr emitLog2(Expr x);
Expr emitSin(Expr x);
Expr emitCos(Expr x);
Expr emitTanh(Expr x);
Expr emitErf(Expr x);
Expr emitActivation(Activation activation, Expr x);

} // namespace tile

#endif
