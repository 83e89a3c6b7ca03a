//===- Mfma.h - AMD's matrix instructions ---------------------------------===//

#ifndef LOWERING_ROCDL_MFMA_H
#define LOWERING_ROCDL_MFMA_H

#include "lowering/rocdl/Intrinsics.h"

namespace tile::rocdl {

class MatrixUnit final : Intrinsics, public ScaledMmaUnit {
public:
  using Intrinsics::Intrinsics;

  /// The number of accumulators tells the two sizes of instruction apart.
  Values multiply(const MmaTypes &types, mlir::ValueRange lhs, mlir::ValueRange rhs,
                  mlir::ValueRange accumulators);
  Values scaledMma(const ScaledFragment &lhs, const ScaledFragment &rhs,
                   mlir::ValueRange accumulators) override;

private:
  struct Instruction;

  Instruction choose(mlir::Type element, bool isLarge) const;
  Values multiplyUnsigned(MmaTypes types, mlir::ValueRange lhs, mlir::ValueRange rhs,
                          mlir::ValueRange accumulators);
  Values halveAsFnuz(mlir::ValueRange words) const;
};

} // namespace tile::rocdl

#endif
