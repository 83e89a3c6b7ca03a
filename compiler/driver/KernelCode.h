//===- KernelCode.h - Each GPU kernel's machine code, made in parallel ----===//

#ifndef COMPILER_DRIVER_KERNELCODE_H
#define COMPILER_DRIVER_KERNELCODE_H

#include "compiler/driver/Options.h"
#include "lowering/host/Tables.h"

#include "mlir/IR/Diagnostics.h"

namespace tile {

/// All the versions of one kernel, for one target.
struct KernelCode {
  std::string name;
  llvm::SmallVector<KernelVersion, 2> versions;
  std::string ptx;    ///< Empty for an AMD target.
  std::string binary; ///< A cubin or a code object. Empty if there is no ptxas.
  bool isCompiled = false;
  std::vector<mlir::Diagnostic> diagnostics; ///< Not yet reported.
};

GpuOptions gpuOptionsFor(const Options &options, llvm::StringRef target);

/// Compiles each kernel of `module` on its own, so the results do not depend on the number of
/// threads. `onFinished` is called for one kernel at a time, and may return false to give up the
/// kernels after that one.
std::vector<KernelCode> compileEachKernel(mlir::ModuleOp module, llvm::StringRef target,
                                          const Options &options,
                                          llvm::function_ref<bool(const KernelCode &)> onFinished);

/// The forms in which a driver can load those of `kernels` that compiled.
std::vector<Image> imagesOf(llvm::ArrayRef<KernelCode> kernels, llvm::StringRef target,
                            const Options &options);

// These two report their failures in `context`.

mlir::FailureOr<std::string> assemblePtx(llvm::StringRef ptx, llvm::StringRef target,
                                         const Options &options, mlir::MLIRContext &context);

/// The code object that HIP loads.
mlir::FailureOr<std::string> linkCodeObject(const DeviceCode &code, const GpuOptions &options,
                                            mlir::MLIRContext &context);

} // namespace tile

#endif
