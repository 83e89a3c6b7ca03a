//===- Text.h - Places in a file, as editor and compiler count them -------===//

#ifndef COMPILER_LSP_TEXT_H
#define COMPILER_LSP_TEXT_H

#include "llvm/Support/LSP/Protocol.h"

namespace tile::lsp {

/// The compiler counts lines and bytes from 1. The protocol counts lines and UTF-16 units from 0.
struct Word {
  /// The name, number or operator that holds `position` or ends there. It may be empty.
  static Word at(llvm::StringRef file, llvm::lsp::Position position);
  /// The one that starts there.
  static Word startingAt(llvm::StringRef file, unsigned line, unsigned column);

  llvm::StringRef text;
  unsigned line;
  unsigned column;
  llvm::lsp::Range range;
};

/// `text` with anything that JSON cannot hold replaced.
std::string asUtf8(llvm::StringRef text);

} // namespace tile::lsp

#endif
