//===- Tables.h - The runtime's tables and the exported functions ---------===//

#ifndef LOWERING_HOST_TABLES_H
#define LOWERING_HOST_TABLES_H

#include "lowering/gpu/DeviceCode.h"
#include "lowering/host/Signatures.h"

#include <limits>

namespace tile {

/// The compiled kernels in one form: see `tile_rt_image` in runtime/Program.h.
struct Image {
  std::string target;
  std::string driverSymbol;
  llvm::StringMap<std::string> code; ///< What the driver loads, by kernel. A null follows it.
  int64_t firstArchitecture = 0;
  int64_t lastArchitecture = std::numeric_limits<int64_t>::max();
  /// Each version's symbol names a function of the host module, and there is no `code`.
  bool isLinked = false;
  llvm::StringMap<llvm::SmallVector<KernelVersion, 2>> kernels;
};

/// The `tile_rt_program`.
inline constexpr llvm::StringLiteral programSymbol = "tile.program";

/// The `tile_rt_function` of an export.
std::string functionTableSymbol(llvm::StringRef name);

/// Adds the tables to the module that `tile-lower-host` led to, and `f`, `f_workspace` and `f_load`
/// for each export. A device runs the first of `images` that suits it.
void addTables(llvm::Module &host, const Signatures &signatures, llvm::ArrayRef<Image> images);

} // namespace tile

#endif
