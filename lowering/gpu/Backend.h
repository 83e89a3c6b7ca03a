//===- Backend.h - From one thread's code to LLVM IR and machine code -----===//

#ifndef LOWERING_GPU_BACKEND_H
#define LOWERING_GPU_BACKEND_H

#include "lowering/gpu/DeviceCode.h"
#include "lowering/gpu/Target.h"

#include "mlir/IR/Builders.h"
#include "llvm/Support/CodeGen.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace tile {

class Machine;

/// Takes the words that follow a kernel's name in a remark of `--explain`.
using Explainer = llvm::function_ref<void(const llvm::Twine &)>;

/// All that differs between vendors, beside the numbers in their targets' tables.
struct Backend {
  llvm::StringLiteral dialect; ///< Also names the last MLIR stage.
  GpuFormats formats;
  void (*registerDialects)(mlir::DialectRegistry &);
  std::unique_ptr<Machine> (*createMachine)(mlir::ImplicitLocOpBuilder &, const Target &);
  std::unique_ptr<llvm::TargetMachine> (*createTargetMachine)(const Target &);
  /// Adds what only the back end should see to an optimised kernel.
  void (*finishKernel)(llvm::Function &, Explainer);
};

extern const Backend nvvmBackend;
extern const Backend rocdlBackend;

/// Lowers `module` in place, translates and optimises it. Returns null after a diagnostic.
std::unique_ptr<llvm::Module> translateKernels(mlir::ModuleOp module, const Target &target,
                                               const GpuOptions &options,
                                               llvm::LLVMContext &context);

mlir::FailureOr<std::string> generateCode(const llvm::Module &module, const Target &target,
                                          llvm::CodeGenFileType type);

} // namespace tile

#endif
