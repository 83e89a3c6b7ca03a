//===- Passes.h - The stages of the cpu target ----------------------------===//

#ifndef LOWERING_CPU_PASSES_H
#define LOWERING_CPU_PASSES_H

#include "mlir/IR/BuiltinOps.h"

namespace tile::cpu {

/// The arguments of a lowered kernel, as CpuCode.h describes them.
enum KernelArgument : uint8_t { Parameters, BeginTrip, EndTrip, Arena };

/// Integer, on a lowered kernel: the size of its arena.
inline constexpr llvm::StringLiteral arenaBytesAttr = "tile.arena_bytes";
inline constexpr int64_t maxArenaBytes = int64_t{1} << 30;

mlir::LogicalResult lowerToLoops(mlir::ModuleOp module);
mlir::LogicalResult placeBuffers(mlir::ModuleOp module);
void splitLongKernels(mlir::ModuleOp module);

} // namespace tile::cpu

#endif
