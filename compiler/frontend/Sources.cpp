//===- Sources.cpp - Finding and reading source files ---------------------===//

#include "compiler/frontend/Sources.h"

#include "compiler/frontend/Lexer.h"
#include "compiler/frontend/Limits.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <array>

using namespace llvm;
namespace fs = llvm::sys::fs;

namespace tile {

static Error readUpToLimit(StringRef path, std::string &text) {
  Expected<fs::file_t> file = path == "-" ? fs::getStdinHandle() : fs::openNativeFileForRead(path);
  if (!file)
    return file.takeError();
  scope_exit close([&] {
    if (path != "-")
      (void)fs::closeFile(*file);
  });
  std::array<char, size_t{1} << 16> chunk;
  for (size_t count = 1; count > 0 && text.size() <= frontend::limits::mlirBytes;) {
    if (Error error = fs::readNativeFile(*file, chunk).moveInto(count))
      return error;
    text.append(chunk.data(), count);
  }
  return Error::success();
}

FileOrError readSourceFile(StringRef path) {
  std::string text;
  if (Error error = readUpToLimit(path, text))
    return errorToErrorCode(std::move(error));
  // A file that has been cut short must stay too large.
  if (text.size() <= frontend::limits::mlirBytes) {
    ArrayRef<char> bytes(text.data(), text.size());
    if (std::string utf8; hasUTF16ByteOrderMark(bytes) && convertUTF16ToUTF8String(bytes, utf8))
      text = std::move(utf8);
    if (text.starts_with(frontend::byteOrderMark))
      text.erase(0, frontend::byteOrderMark.size());
    for (size_t at = text.find('\r'); at != std::string::npos; at = text.find('\r', at + 1))
      if (text[at + 1] != '\n')
        text[at] = '\n';
  }
  return MemoryBuffer::getMemBufferCopy(text, path == "-" ? "<stdin>" : path);
}

FileOrError readImportedFile(StringRef path) {
  if (!fs::is_regular_file(path))
    return std::make_error_code(std::errc::no_such_file_or_directory);
  return readSourceFile(path);
}

FileOrError findImport(StringRef module, StringRef importer, ArrayRef<std::string> includeDirs,
                       function_ref<FileOrError(StringRef)> read) {
  SmallVector<StringRef> folders = {sys::path::parent_path(importer)};
  append_range(folders, includeDirs);
  for (StringRef folder : folders) {
    SmallString<256> path(folder);
    sys::path::append(path, module + ".tile");
    FileOrError file = read(path);
    if (file.getError() != std::errc::no_such_file_or_directory)
      return file;
  }
  return std::make_error_code(std::errc::no_such_file_or_directory);
}

std::string identifyFile(StringRef path) {
  SmallString<256> real;
  return fs::real_path(path, real) ? path.str() : real.str().str();
}

/// A `#` line is a comment in one language and an alias in the other, so the next line decides.
bool isMlirText(StringRef text) {
  text.consume_front(frontend::byteOrderMark);
  for (text = text.ltrim(); text.starts_with("#"); text = text.split('\n').second.ltrim()) {
  }
  if (text.consume_front("module")) {
    text = text.ltrim();
    return text.starts_with("{") || text.starts_with("@") || text.starts_with("attributes");
  }
  return any_of(
      std::array{"//", "!", "func.func", "builtin.module", "\"func.func\"", "\"builtin.module\""},
      [&](StringRef start) { return text.starts_with(start); });
}

} // namespace tile
