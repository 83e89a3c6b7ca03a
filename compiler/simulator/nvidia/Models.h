//===- Models.h - The table of PTX instructions that have a model ---------===//
//
// Models follow the PTX ISA and share nothing with the compiler's own tables, or one mistake would
// pass in both. Operands are numbered as PTX writes them, ignoring braces and brackets.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_MODELS_H
#define COMPILER_SIMULATOR_NVIDIA_MODELS_H

#include "compiler/simulator/Block.h"
#include "compiler/simulator/ModelTable.h"

namespace tile::sim::nvidia {

constexpr unsigned warpSize = 32;
constexpr unsigned warpgroupSize = 128;

// Patterns match a mnemonic less its cache hints.
llvm::ArrayRef<ModelEntry> arithmeticModels();
llvm::ArrayRef<ModelEntry> threadModels();
llvm::ArrayRef<ModelEntry> clusterModels();
llvm::ArrayRef<ModelEntry> accessModels();
llvm::ArrayRef<ModelEntry> mbarrierModels();
llvm::ArrayRef<ModelEntry> tensorCopyModels();
llvm::ArrayRef<ModelEntry> warpMatrixModels();
llvm::ArrayRef<ModelEntry> warpgroupMatrixModels();
llvm::ArrayRef<ModelEntry> tensorAccessModels();
llvm::ArrayRef<ModelEntry> tensorMatrixModels();

/// Where the byte at `address` lies in a tile swizzled `width` bytes wide, or not at all if 16.
inline uint32_t swizzled(uint32_t address, uint32_t width) {
  return address ^ ((address >> 7 & (width / 16 - 1)) << 4);
}

} // namespace tile::sim::nvidia

#endif
