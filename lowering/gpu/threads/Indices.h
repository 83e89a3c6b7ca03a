//===- Indices.h - What a fast version may assume of its numbers ----------===//

#ifndef LOWERING_GPU_THREADS_INDICES_H
#define LOWERING_GPU_THREADS_INDICES_H

#include "lowering/gpu/DeviceCode.h"
#include "lowering/gpu/Kernel.h"
#include "lowering/scalar/Expr.h"

namespace tile {

/// Turns a kernel's parameters into the `i64` values that its body uses. In a fast version these
/// carry claims of their range, which the host checks at each call, and from which `narrowIntegers`
/// proves most index arithmetic to fit in 32 bits. Addresses keep 64, so tensors may be of any
/// size.
class Indices {
public:
  Indices(const Kernel &kernel, mlir::ImplicitLocOpBuilder &builder, KernelVersion &version);

  Expr extent(int axis, mlir::Value word);
  Expr size(mlir::Value view, int axis, mlir::Value word);
  Expr stride(mlir::Value view, int axis, mlir::Value word);
  Expr scalar(mlir::Value argument, Expr value);

  /// The number of a trip, or of all trips.
  Expr trip(Expr number);
  /// How many blocks share out the trips of a persistent kernel.
  Expr blocks(Expr count);
  Expr position(int axis, Expr value);
  /// Of a trip's number or some part of it, and a positive divisor that is at most all trips.
  std::pair<Expr, Expr> quotientAndRemainder(Expr number, mlir::Value divisor);

  /// `index` for use in an address, which matters only if it is near or inside its view.
  Expr inAddress(Expr index, bool mayBeNegative) const;

  /// An `i32` of which LLVM's optimiser knows nothing, though its back end does.
  Expr hidden(Expr value);

  /// Makes the version require the ranges of those parameters that the code has used.
  void requireRanges();

private:
  Expr within(Expr value, int64_t least, int64_t most);
  int launchArgument(mlir::Value argument) const;

  const Kernel &kernel;
  mlir::ImplicitLocOpBuilder &b;
  KernelVersion &version;
  bool areNarrow;
  llvm::SmallVector<int64_t> largestExtents;
  llvm::DenseMap<mlir::Value, mlir::Value> reciprocals;
  llvm::SmallVector<std::pair<mlir::Value, StrideRequirement>> strides;
};

} // namespace tile

#endif
