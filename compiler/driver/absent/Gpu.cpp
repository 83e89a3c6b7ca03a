//===- Gpu.cpp - A build with no GPU targets ------------------------------===//

#include "lowering/gpu/DeviceCode.h"

using namespace mlir;

namespace tile {

SmallVector<StringRef> gpuTargetNames() { return {}; }
ArrayRef<StringLiteral> gpuStageNames() { return {}; }
LogicalResult lowerGpuKernels(ModuleOp, const GpuOptions &, StringRef) { return failure(); }
FailureOr<DeviceCode> compileGpuKernels(ModuleOp, const GpuOptions &, llvm::LLVMContext &) {
  return failure();
}
FailureOr<std::string> emitGpuAssembly(const DeviceCode &, const GpuOptions &) { return failure(); }
void registerGpuDialects(DialectRegistry &) {}

} // namespace tile
