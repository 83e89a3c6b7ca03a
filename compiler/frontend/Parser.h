//===- Parser.h - From text to a syntax tree ------------------------------===//

#ifndef COMPILER_FRONTEND_PARSER_H
#define COMPILER_FRONTEND_PARSER_H

#include "compiler/frontend/Syntax.h"
#include "compiler/frontend/Try.h"

namespace tile::frontend {

/// The tree refers to `text`. Errors are located in `file`. The file's tokens are added to
/// `tokenCount`, which has a limit.
FailureOr<SourceFile> parseFile(llvm::StringRef text, mlir::StringAttr file, size_t &tokenCount);

inline FailureOr<SourceFile> parseFile(llvm::StringRef text, mlir::StringAttr file) {
  size_t tokenCount = 0;
  return parseFile(text, file, tokenCount);
}

/// Parses `text` as one expression.
FailureOr<Expr> parseExpression(llvm::StringRef text, mlir::StringAttr file);

} // namespace tile::frontend

#endif
