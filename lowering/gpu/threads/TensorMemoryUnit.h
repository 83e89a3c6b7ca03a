//===- TensorMemoryUnit.h - The instructions of tensor memory -------------===//

#ifndef LOWERING_GPU_THREADS_TENSORMEMORYUNIT_H
#define LOWERING_GPU_THREADS_TENSORMEMORYUNIT_H

#include "lowering/gpu/threads/Machine.h"

namespace tile {

/// How a warp's registers lie in tensor memory.
enum class TensorAccess : uint8_t {
  Rows,      ///< 32 lanes: each thread has one, and a register for each column.
  Fragments, ///< 16 lanes: four registers for eight columns, as a warp's MMA leaves them.
};

/// Of an instruction that multiplies 32 bytes of K.
struct TensorMmaShape {
  int64_t rows;
  int64_t columns;
  mlir::Type lhs, rhs; ///< `f32` stands for tf32.
  bool lhsIsDepthMajor = true, rhsIsDepthMajor = true;
  mlir::Type scale = {};
  int64_t perScale = 0;   ///< Elements along K.
  int64_t firstScale = 0; ///< Among the four of a cell.
};

struct TensorMma {
  TensorMmaShape shape;
  SharedOperand lhs, rhs;
  mlir::Value accumulator;
  mlir::Value accumulates;
  Values scales;
};

/// `Target::tensorColumns`. Addresses are `i32`. One thread calls `copyScales`, `multiply` and
/// `signalWhenFinished`, and whole warps call the rest.
class TensorMemoryUnit {
public:
  virtual ~TensorMemoryUnit() = default;

  /// The block's only allocation. Its address is written to shared memory.
  virtual void allocate(mlir::Value shared, int64_t columns) = 0;
  virtual void free(mlir::Value address, int64_t columns) = 0;

  /// Orders later accesses to tensor memory after the barriers and signals that the thread has
  /// seen.
  virtual void beginAccesses() = 0;
  virtual Values load(mlir::Value address, TensorAccess access, int64_t words) = 0;
  virtual void store(mlir::Value address, TensorAccess access, mlir::ValueRange words) = 0;
  /// Waits for the loads or stores, and orders them before the barriers and signals that follow.
  virtual void endAccesses(bool areStores) = 0;

  virtual void synchroniseWarp() = 0;
  /// Copies 32 rows of 16 bytes to four columns of each quarter.
  virtual void copyScales(mlir::Value address, mlir::Value shared) = 0;
  virtual void multiply(const TensorMma &mma) = 0;
  /// Arrives on `signal` once this thread's copies and multiplies have finished. It does so in
  /// each of the cluster's `blocks`, if there are several.
  virtual void signalWhenFinished(mlir::Value signal, int64_t blocks) = 0;
};

} // namespace tile

#endif
