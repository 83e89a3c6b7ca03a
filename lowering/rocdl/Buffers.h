//===- Buffers.h - Buffer accesses, and loads straight into LDS -----------===//

#ifndef LOWERING_ROCDL_BUFFERS_H
#define LOWERING_ROCDL_BUFFERS_H

#include "lowering/rocdl/Intrinsics.h"

namespace llvm {
class Function;
} // namespace llvm

namespace tile::rocdl {

class BufferUnit final : Intrinsics, public RegionAccessor, public LaneCopier {
public:
  using Intrinsics::Intrinsics;

  mlir::Value makeRegion(mlir::Value base) override;
  Values loadAt(mlir::Value region, mlir::Value offset, int64_t bytes) override;
  void storeAt(mlir::Value region, mlir::Value offset, mlir::ValueRange words,
               int64_t bytes) override;

  void copyLanesAt(mlir::Value shared, mlir::Value region, mlir::Value offset) override;
  void copyLanes(mlir::Value shared, mlir::Value global, mlir::Value active) override;
  void waitCopies(int64_t pending) override;

  /// Orders the block's accesses, but leaves loads into LDS under way.
  void barrier();
  /// `pointer` where `active`, and elsewhere that of sixteen zero bytes.
  mlir::Value orZeros(mlir::Value pointer, mlir::Value active);

  mlir::ModuleOp module; ///< Where those bytes go.

private:
  mlir::Type typeOf(int64_t bytes) const;
  void wait(int64_t globalAccesses, int64_t ldsAccesses);

  bool hasCopies = false;
};

/// Tells the back end that the kernel waits for its loads into LDS itself. Otherwise that would
/// wait for all of them before any access to LDS.
void separateLdsLoads(llvm::Function &kernel);

} // namespace tile::rocdl

#endif
