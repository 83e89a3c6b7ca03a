//===- Check.h - The command that only reports errors ---------------------===//

#ifndef COMPILER_DRIVER_CHECK_H
#define COMPILER_DRIVER_CHECK_H

#include "compiler/driver/Options.h"

namespace tile {

/// Checks each input, and compiles it for any targets that are given, without writing anything.
mlir::LogicalResult checkFiles(const Options &options, llvm::raw_ostream &diagnostics);

} // namespace tile

#endif
