//===- Backend.h - From NVVM to LLVM IR and PTX ---------------------------===//

#ifndef LOWERING_NVVM_BACKEND_H
#define LOWERING_NVVM_BACKEND_H

#include "lowering/gpu/Target.h"

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/Module.h"

namespace tile {

void registerNvvmDialects(mlir::DialectRegistry &registry);

/// Lowers `module` in place, translates and optimises it. Returns null after a diagnostic.
std::unique_ptr<llvm::Module> translateNvvm(mlir::ModuleOp module, const Target &target,
                                            bool lineInfo, llvm::LLVMContext &context);

mlir::FailureOr<std::string> emitPtx(const llvm::Module &module, const Target &target);

} // namespace tile

#endif
