//===- Sources.h - Finding and reading source files -----------------------===//

#ifndef COMPILER_FRONTEND_SOURCES_H
#define COMPILER_FRONTEND_SOURCES_H

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/Support/MemoryBuffer.h"

#include <string>

namespace tile {

using FileOrError = llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>>;

/// The file as UTF-8, with no byte-order mark and a line feed at the end of each line; "-" is the
/// standard input. Of a file that is larger than any limit allows, only enough is read to show so.
FileOrError readSourceFile(llvm::StringRef path);

/// The same for a regular file. A pipe that happens to have an import's name might never end.
FileOrError readImportedFile(llvm::StringRef path);

/// The file that `from module import ...` means in the file `importer`. `module` has a `/` for
/// each dot.
FileOrError findImport(llvm::StringRef module, llvm::StringRef importer,
                       llvm::ArrayRef<std::string> includeDirs,
                       llvm::function_ref<FileOrError(llvm::StringRef path)> read);

/// The same for every path to one file.
std::string identifyFile(llvm::StringRef path);

/// Whether a file holds the dialect's MLIR text, and not `.tile` source.
bool isMlirText(llvm::StringRef text);

} // namespace tile

#endif
