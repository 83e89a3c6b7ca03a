//===- Server.h - The Language Server Protocol for .tile files ------------===//

#ifndef COMPILER_LSP_SERVER_H
#define COMPILER_LSP_SERVER_H

#include "compiler/frontend/Frontend.h"

namespace tile::lsp {

/// Serves one editor on the standard input and output. Succeeds if the editor asked for a shutdown
/// before it left.
mlir::LogicalResult serve(FrontendOptions options, llvm::StringRef version);

} // namespace tile::lsp

#endif
