//===- ScaledWidening.h - Narrow floats times block scales ----------------===//

#ifndef LOWERING_GPU_THREADS_SCALEDWIDENING_H
#define LOWERING_GPU_THREADS_SCALEDWIDENING_H

#include "lowering/gpu/threads/Words.h"

namespace tile {

/// Finds `half(f32(code) * f32(power of two))` among a thread's own values, where reshapes and
/// broadcasts no longer stand between the ops, and has the machine do it in one step.
class ScaledWidening {
public:
  ScaledWidening(Machine &machine, Words &words) : machine(machine), words(words) {}

  /// Remembers that `wide` is `code`, a number of this format, as an `f32`.
  void noteWidened(mlir::Value wide, mlir::Value code, mlir::Type format);
  /// Two `f32` as two of the 16-bit type `half`; empty unless they are such products.
  Values narrowPair(mlir::Value low, mlir::Value high, mlir::Type half);

private:
  struct Source {
    mlir::Value code;
    mlir::Type format;
  };
  /// The code, and the scale as an `f32`. Null if `value` is no such product.
  std::pair<Source, mlir::Value> factorsOf(mlir::Value value) const;

  Machine &machine;
  Words &words;
  llvm::DenseMap<mlir::Value, Source> sources;
};

} // namespace tile

#endif
