//===- Definitions.h - Where a name is defined ----------------------------===//
//
// This reads syntax alone, so it works in a helper that nothing calls, and after
// an error of types.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_LSP_DEFINITIONS_H
#define COMPILER_LSP_DEFINITIONS_H

#include "compiler/frontend/Frontend.h"
#include "compiler/lsp/Text.h"

namespace tile::lsp {

struct Definition {
  std::string path;
  llvm::lsp::Range range;
  /// Of a function: its `def`, and its docstring.
  std::string signature = "";
  std::string doc = "";
};

/// The definition of the name `word` in the file `path`. Files are read through `options`. Of
/// several assignments it is the last one before the word.
std::optional<Definition> findDefinition(llvm::StringRef path, const Word &word,
                                         const FrontendOptions &options);

} // namespace tile::lsp

#endif
