//===- Frontend.h - From a file to a checked program in the tile dialect --===//

#ifndef COMPILER_FRONTEND_FRONTEND_H
#define COMPILER_FRONTEND_FRONTEND_H

#include "compiler/frontend/Sources.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/SourceMgr.h"

#include <functional>
#include <string>
#include <vector>

namespace tile {

namespace frontend {
class Meanings;
} // namespace frontend

struct FrontendOptions {
  /// `NAME=VALUE` pairs that override constants. Naming no constant is an error by default.
  std::vector<std::string> defines;
  bool allowsUnusedDefines = false;
  /// Searched for an import that is not beside the importing file.
  std::vector<std::string> includeDirs;
  /// If not empty, the only export to compile, and then only its variant at `onlyVariant`.
  /// `defines` may then name constants that it does not use.
  std::string onlyFunction;
  size_t onlyVariant = 0;

  /// Accepts a file that exports nothing, looks for undefined names in helpers that nothing calls,
  /// and goes on to the next export after an error.
  bool isCheck = false;
  std::function<FileOrError(llvm::StringRef path)> readImport = readImportedFile;
  /// If not null, receives what each expression stands for.
  frontend::Meanings *meanings = nullptr;
};

/// Reads the main buffer of `sources`, which holds `.tile` source or the dialect's MLIR text under
/// any name, and returns it verified and simplified. Imported files are added to `sources`.
/// On failure the result is null and the errors have gone to the context's diagnostic handler.
mlir::OwningOpRef<mlir::ModuleOp> loadProgram(llvm::SourceMgr &sources, mlir::MLIRContext &context,
                                              const FrontendOptions &options);

} // namespace tile

#endif
