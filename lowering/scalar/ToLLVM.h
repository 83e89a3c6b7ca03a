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
/// other dialects stay. The math ops must be ones that are LLVM intrinsics.
mlir::LogicalResult lowerToLLVMDialect(mlir::ModuleOp module);

/// Rewrites arithmetic on `f16` and `bf16` scalars, and conversions of them, as `f32` and integer
/// code. Without this, x86-64 calls helpers that the user's libgcc may lack.
void expandHalfFloats(mlir::Operation *root);

/// A machine for position-independent code that runs on any x86-64.
std::unique_ptr<llvm::TargetMachine> createHostMachine();

/// Translates a module of the LLVM dialect, for `machine`. Returns null after a diagnostic.
std::unique_ptr<llvm::Module> translateToLLVM(mlir::ModuleOp module, llvm::TargetMachine &machine,
                                              llvm::LLVMContext &context);

/// Runs LLVM's standard pipeline at `level`, from 1 to 3.
void optimizeLLVM(llvm::Module &module, llvm::TargetMachine &machine, unsigned level);

} // namespace tile

#endif
