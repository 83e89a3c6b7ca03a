//===- Lexer.h - Python's tokens, indentation included --------------------===//

#ifndef COMPILER_FRONTEND_LEXER_H
#define COMPILER_FRONTEND_LEXER_H

#include "compiler/frontend/Try.h"

#include "mlir/IR/BuiltinAttributes.h"

#include <string>
#include <vector>

namespace tile::frontend {

inline constexpr llvm::StringLiteral byteOrderMark = "\xEF\xBB\xBF";

struct Token {
  enum class Kind : uint8_t { Name, Keyword, Number, String, Symbol, Newline, Indent, Dedent, End };

  Kind kind;
  llvm::StringRef text;
  unsigned line;
  unsigned column;
};

/// The tokens of `text`, ending with `End`. Errors are located in `file`. Those of the files
/// before it, `tokensBefore`, count towards the limit.
FailureOr<std::vector<Token>> tokenize(llvm::StringRef text, mlir::StringAttr file,
                                       size_t tokensBefore = 0);

/// What a string token stands for, without quotes and escapes.
std::string stringValue(const Token &token);

/// A docstring without the indentation of its source.
std::string cleanDocstring(llvm::StringRef doc);

} // namespace tile::frontend

#endif
