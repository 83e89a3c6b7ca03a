//===- ToLLVM.h - From scalar code to optimised LLVM IR -------------------===//
//
// The last steps that host code, the cpu target and the GPU targets share.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_SCALAR_TOLLVM_H
#define LOWERING_SCALAR_TOLLVM_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/IR/Module.h"

namespace llvm {
class TargetMachine;
} // namespace llvm

namespace tile {

/// The dialects that the functions below make, and their translation to LLVM IR.
void registerScalarDialects(mlir::DialectRegistry &registry);

/// Lowers the arith, math, scf, cf, ub, vector and func ops of `module` to the LLVM dialect. Ops of
/// other dialects stay. A math op that would need a library is an error.
mlir::LogicalResult lowerToLLVMDialect(mlir::ModuleOp module);

/// Rewrites the scalar ops for which baseline x86-64 would call a library: rounding to whole
/// numbers, and everything on `f16` and `bf16`. Those two types become `i16` throughout `root`, so
/// no tile or view may be left in it.
void expandForHost(mlir::Operation *root);

/// A machine for position-independent code that runs on any x86-64.
std::unique_ptr<llvm::TargetMachine> createHostMachine();

/// Translates a module of the LLVM dialect, for `machine`. Returns null after a diagnostic.
std::unique_ptr<llvm::Module> translateToLLVM(mlir::ModuleOp module, llvm::TargetMachine &machine,
                                              llvm::LLVMContext &context);

/// Runs a pipeline spelt as for `opt -passes`.
void runLLVMPasses(llvm::Module &module, llvm::TargetMachine &machine, llvm::StringRef pipeline);

/// Runs LLVM's standard pipeline at `level`, from 1 to 3.
void optimizeLLVM(llvm::Module &module, llvm::TargetMachine &machine, unsigned level);

} // namespace tile

#endif
