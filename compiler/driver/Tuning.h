//===- Tuning.h - Build a program as its tuning file says -----------------===//

#ifndef COMPILER_DRIVER_TUNING_H
#define COMPILER_DRIVER_TUNING_H

#include "compiler/driver/Compilation.h"
#include "compiler/driver/Tunables.h"

namespace tile {

/// Where the input's tuning file is or would be. Empty if it can have none.
std::string tuningPath(const Options &options);

/// Adds the file to the compilation's sources, and parses it.
mlir::FailureOr<TuningFile> readTuningFile(Compilation &compilation, llvm::StringRef path,
                                           llvm::StringRef heading);

/// Why the entry no longer suits the source, or nothing.
std::string findStaleness(const TuningEntry &entry, const Tunables &tunables);

/// A module that holds just one variant, counted from 0, with `settings` that have no fault. Null
/// after an error.
mlir::OwningOpRef<mlir::ModuleOp> loadTuned(Compilation &compilation, llvm::StringRef function,
                                            size_t variant, const Tunables &tunables,
                                            const Settings &settings);

/// Whether one can take the other's calls with no further check of types and shapes.
bool haveSameSignature(mlir::func::FuncOp a, mlir::func::FuncOp b);

/// Follows each variant of `module`, which is the whole input, with the functions that were tuned
/// for it.
mlir::LogicalResult applyTuning(Compilation &compilation, mlir::ModuleOp module);

/// Whether an outlined module launches the kernel from tuned functions alone.
bool isOnlyTuned(mlir::ModuleOp module, llvm::StringRef kernel);

} // namespace tile

#endif
