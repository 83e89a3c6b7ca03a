//===- Text.cpp - Places in a file, as editor and compiler count them -----===//

#include "compiler/lsp/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tile::lsp {

static StringRef lineOf(StringRef file, unsigned line) {
  for (; line > 1 && !file.empty(); --line)
    file = file.split('\n').second;
  return file.split('\n').first.rtrim('\r');
}

/// The UTF-16 units of the character that starts with this byte.
static int unitsOf(unsigned char byte) {
  if (byte >= 0xf0)
    return 2;
  return byte < 0x80 || byte >= 0xc0 ? 1 : 0;
}

static int unitsOf(StringRef text) {
  int units = 0;
  for (unsigned char byte : text)
    units += unitsOf(byte);
  return units;
}

static bool isInName(char c) { return isAlnum(c) || c == '_'; }
static bool isInOperator(char c) { return StringRef("+-*/%@&|^~<>=!").contains(c); }

Word Word::startingAt(StringRef file, unsigned line, unsigned column) {
  StringRef whole = lineOf(file, line);
  StringRef rest = whole.substr(column - 1);
  StringRef text = rest.take_while(isInName);
  if (text.empty())
    text = rest.take_while(isInOperator);
  llvm::lsp::Position start(static_cast<int>(line) - 1, unitsOf(whole.take_front(column - 1)));
  // A bracket or a quote is no word, but an editor needs something to underline.
  int length = text.empty() && !rest.empty() ? unitsOf(rest.front()) : unitsOf(text);
  return {text, line, column, {start, {start.line, start.character + length}}};
}

Word Word::at(StringRef file, llvm::lsp::Position position) {
  unsigned line = std::max(position.line, 0) + 1U;
  StringRef whole = lineOf(file, line);
  size_t offset = 0;
  for (int units = 0;
       offset < whole.size() && units + unitsOf(whole[offset]) <= position.character;)
    units += unitsOf(whole[offset++]);
  auto *isInWord = offset < whole.size() && isInOperator(whole[offset]) ? isInOperator : isInName;
  while (offset > 0 && isInWord(whole[offset - 1]))
    --offset;
  return startingAt(file, line, offset + 1);
}

std::string asUtf8(StringRef text) { return json::isUTF8(text) ? text.str() : json::fixUTF8(text); }

} // namespace tile::lsp
