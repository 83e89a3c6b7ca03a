//===- CpuCode.h - What the cpu target hands to the host side -------------===//
//
// Each kernel becomes one function with the kernel's name:
//
//   void kernel(const int64_t *parameters, int64_t begin, int64_t end, void *arena);
//
// It runs trips `begin` to `end - 1`; trips count through the grid, last axis
// fastest. `parameters` holds, in order:
//
//   i64 per grid axis     the extents
//   per launch argument   a view: its pointer, every size, then every stride (i64, in elements,
//                         four-bit types too); a scalar: its bits in the low end of an i64
//
// An absent view has a null pointer, and sizes and strides of 0. The arena holds
// the kernel's tiles. It belongs to one thread and may be dirty.
//
//===----------------------------------------------------------------------===//

#ifndef LOWERING_CPU_CPUCODE_H
#define LOWERING_CPU_CPUCODE_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/IR/Module.h"

namespace tile {

inline constexpr unsigned cpuArenaAlignment = 64;

/// Every kernel of a module.
struct CpuCode {
  /// By the name in `tile.launch`, which is also the function's.
  llvm::StringMap<uint64_t> arenaBytes;
  /// The kernels that print, whose trips should therefore run one after another.
  llvm::StringSet<> printing;
  /// Optimised for any x86-64, with external linkage. It calls only memcpy, memmove, memset and the
  /// functions of runtime/Debugging.h.
  std::unique_ptr<llvm::Module> module;
};

/// The MLIR stages between outlined kernels and LLVM IR, in order.
llvm::ArrayRef<llvm::StringLiteral> cpuStageNames();

/// Lowers the kernels of `module` in place, up to and including `lastStage`, and drops the rest.
mlir::LogicalResult lowerCpuKernels(mlir::ModuleOp module, llvm::StringRef lastStage);

/// Compiles the kernels of `module`, which stays as it is. Failures are reported as diagnostics.
mlir::FailureOr<CpuCode> compileCpuKernels(mlir::ModuleOp module, llvm::LLVMContext &context);

/// For a context or tool that runs the above.
void registerCpuDialects(mlir::DialectRegistry &registry);
void registerCpuPasses();

} // namespace tile

#endif
