//===- Models.h - The table of PTX instructions that have a model ---------===//
//
// Models follow the PTX ISA and share nothing with the compiler's own tables, or one mistake would
// pass in both. Operands are numbered as PTX writes them, ignoring braces and brackets.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_MODELS_H
#define COMPILER_SIMULATOR_NVIDIA_MODELS_H

#include "compiler/simulator/Block.h"

namespace tile::sim::nvidia {

constexpr unsigned warpSize = 32;
constexpr unsigned warpgroupSize = 128;

/// The whole mnemonic, then what each group of its pattern matched.
using Match = llvm::ArrayRef<llvm::StringRef>;

struct ModelEntry {
  /// Matches a whole mnemonic, less its cache hints. A dot stands for itself.
  const char *pattern;
  /// Gives `site` its model, and returns the number of operands that the instruction must have.
  size_t (*bind)(Match match, Site &site);
};

llvm::ArrayRef<ModelEntry> arithmeticModels();
llvm::ArrayRef<ModelEntry> threadModels();
llvm::ArrayRef<ModelEntry> accessModels();
llvm::ArrayRef<ModelEntry> mbarrierModels();
llvm::ArrayRef<ModelEntry> tensorCopyModels();
llvm::ArrayRef<ModelEntry> warpMatrixModels();
llvm::ArrayRef<ModelEntry> warpgroupMatrixModels();

/// The value of a group that matched digits, or `absent` if it matched nothing.
inline unsigned numberIn(llvm::StringRef group, unsigned absent = 0) {
  unsigned number = 0;
  return group.getAsInteger(10, number) ? absent : number;
}

/// Where the byte at `address` lies in a tile swizzled `width` bytes wide, or not at all if 16.
inline uint32_t swizzled(uint32_t address, uint32_t width) {
  return address ^ ((address >> 7 & (width / 16 - 1)) << 4);
}

} // namespace tile::sim::nvidia

#endif
