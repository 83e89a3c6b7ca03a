//===- NarrowFloats.h - To and from 8-bit and 4-bit floats ----------------===//

#ifndef LOWERING_ROCDL_NARROWFLOATS_H
#define LOWERING_ROCDL_NARROWFLOATS_H

#include "lowering/rocdl/Intrinsics.h"

namespace tile::rocdl {

/// The methods are those of `Machine`.
class NarrowFloats final : Intrinsics, public ScaledWidener {
public:
  using Intrinsics::Intrinsics;

  mlir::Type widenedType(mlir::Type format) const;
  Values widenPair(mlir::Value codes, int which, mlir::Type format) const;
  mlir::Value narrowPair(mlir::Value low, mlir::Value high, mlir::Type format) const;

  bool widensScaled(mlir::Type format, mlir::Type half) override;
  mlir::Value widenScaledPair(mlir::Value codes, int which, mlir::Type format, mlir::Type half,
                              mlir::Value scale) override;

private:
  mlir::Value convertScaled(mlir::Value codes, int which, mlir::Type format, mlir::Type half,
                            mlir::Value scale) const;
  mlir::Value widenForeignPair(mlir::Value codes, int which, mlir::Type format) const;
};

} // namespace tile::rocdl

#endif
