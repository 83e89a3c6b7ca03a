//===- Analysis.h - What the front end finds in one open file -------------===//

#ifndef COMPILER_LSP_ANALYSIS_H
#define COMPILER_LSP_ANALYSIS_H

#include "compiler/frontend/Frontend.h"
#include "compiler/frontend/Meanings.h"
#include "compiler/lsp/Text.h"

namespace tile::lsp {

/// Checks a file as `tilec check` does without a target.
class Analysis {
public:
  /// Reads `path`, and its imports, through `options`.
  Analysis(llvm::StringRef path, FrontendOptions options);

  /// An error in another file stands at the call or import that leads to it.
  const std::vector<llvm::lsp::Diagnostic> &diagnostics() const { return found; }

  /// What the expressions at `word` stood for. `path` is this file or one that it imports.
  llvm::ArrayRef<std::string> meaningsOf(llvm::StringRef path, const Word &word);

  /// Whether a change to `path` could change this analysis.
  bool dependsOn(llvm::StringRef path) const;

private:
  void add(const mlir::Diagnostic &diagnostic);
  std::optional<llvm::lsp::Location> locate(mlir::Location location) const;

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  llvm::SourceMgr sources;
  frontend::Meanings meanings;
  /// From the identity of each file that was looked for, found or not, to the path that was used.
  llvm::StringMap<std::string> pathsTried;
  std::vector<llvm::lsp::Diagnostic> found;
};

/// Nothing if the path cannot be made a URI.
std::optional<llvm::lsp::URIForFile> uriOf(llvm::StringRef path);

} // namespace tile::lsp

#endif
