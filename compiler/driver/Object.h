//===- Object.h - From host code to a file that links ---------------------===//

#ifndef COMPILER_DRIVER_OBJECT_H
#define COMPILER_DRIVER_OBJECT_H

#include "compiler/driver/Compilation.h"

namespace tile {

/// Refuses an export that would replace a function that the runtime calls, and warns of any other.
mlir::LogicalResult checkAgainstCLibrary(llvm::ArrayRef<Export> exports);

/// Adds the runtime to `host`, and returns the bytes of a position-independent object. It defines
/// the exported functions and, weakly, the error message's two symbols.
mlir::FailureOr<std::string> emitObject(Compilation &compilation, HostCode &host);

/// The bytes of a shared library that holds `object` and needs only libc.
llvm::Expected<std::string> linkSharedLibrary(llvm::StringRef object);

/// The same for an object that needs no library, such as a GPU's.
llvm::Expected<std::string> linkAlone(llvm::StringRef object);

/// One object that holds `object` and the members of `archive` that it needs.
llvm::Expected<std::string> addArchive(llvm::StringRef object, llvm::StringRef archive);

} // namespace tile

#endif
