//===- Debugging.h - `tile.print` and `tile.assert` as runtime calls ------===//

#ifndef LOWERING_CPU_DEBUGGING_H
#define LOWERING_CPU_DEBUGGING_H

#include "lowering/cpu/Values.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace tile::cpu {

/// Adds the texts and declarations that the calls need to the start of the module.
class DebugCalls {
public:
  explicit DebugCalls(mlir::ModuleOp module) : module(module) {}

  void lower(Values &values, PrintOp op);
  void lower(Values &values, AssertOp op);

private:
  mlir::Value text(Values &values, llvm::StringRef contents);
  void call(Values &values, llvm::StringRef name, mlir::ValueRange arguments);

  mlir::ModuleOp module;
  llvm::StringMap<mlir::LLVM::GlobalOp> texts;
  llvm::StringMap<mlir::LLVM::LLVMFuncOp> functions;
};

/// Ends each kernel where an assert fails. Structured control flow, which has no early exit, must
/// be gone.
void returnAfterFailures(mlir::ModuleOp module);

} // namespace tile::cpu

#endif
