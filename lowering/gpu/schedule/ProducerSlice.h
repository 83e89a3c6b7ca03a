//===- ProducerSlice.h - What a producer warp has to compute --------------===//

#ifndef LOWERING_GPU_SCHEDULE_PRODUCERSLICE_H
#define LOWERING_GPU_SCHEDULE_PRODUCERSLICE_H

#include "mlir/IR/Operation.h"

namespace tile {

/// Some ops, the control flow around them, and everything that either depends on.
class ProducerSlice {
public:
  explicit ProducerSlice(llvm::ArrayRef<mlir::Operation *> roots);

  bool contains(mlir::Operation *op) const { return ops.contains(op); }
  bool contains(mlir::Value value) const { return values.contains(value); }

  /// Whether one thread can compute it all, at any time: it takes only scalars, from arithmetic
  /// and from tensors that the kernel does not write.
  bool isIndependent() const { return independent; }

private:
  void add(mlir::Operation *op);
  void add(mlir::Value value);

  llvm::DenseSet<mlir::Operation *> ops;
  llvm::DenseSet<mlir::Value> values;
  llvm::SmallVector<mlir::Value> pending;
  bool independent = true;
};

} // namespace tile

#endif
