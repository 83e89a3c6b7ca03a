//===- SizeClasses.h - Which sizes of a host function are always equal ----===//

#ifndef LOWERING_HOST_SIZECLASSES_H
#define LOWERING_HOST_SIZECLASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "llvm/ADT/EquivalenceClasses.h"

namespace tile {

/// Two sizes are equal if the function requires it unconditionally, because every check runs before
/// any launch, or if one is what the other's scratch tensor was made with.
class SizeClasses {
public:
  explicit SizeClasses(mlir::func::FuncOp host);

  /// A number that only equal sizes share, counting from 0 in the order of asking. `value` is a
  /// view, or an integer if `axis` is -1.
  int64_t classOf(mlir::Value value, int64_t axis);
  void restartNumbering() { numbers.clear(); }

private:
  using Size = std::pair<mlir::Value, int64_t>;

  static Size canonical(Size size);

  llvm::EquivalenceClasses<Size> equal;
  llvm::DenseMap<Size, int64_t> numbers;
};

} // namespace tile

#endif
