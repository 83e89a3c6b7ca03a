//===- Diagnostics.cpp - Messages with their source line and a caret ------===//

#include "compiler/driver/Diagnostics.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Unicode.h"
#include "llvm/Support/WithColor.h"

using namespace mlir;

namespace tile {

/// The number of the one buffer that `name` can mean, or else 0.
static unsigned findBuffer(llvm::SourceMgr &sources, StringRef name) {
  SmallVector<unsigned> namesakes;
  for (unsigned buffer = 1; buffer <= sources.getNumBuffers(); ++buffer) {
    StringRef path = sources.getMemoryBuffer(buffer)->getBufferIdentifier();
    if (path == name)
      return buffer;
    if (llvm::sys::path::filename(path) == name)
      namesakes.push_back(buffer);
  }
  return namesakes.size() == 1 ? namesakes.front() : 0;
}

/// Adds `text` to `shown` with spaces for tabs, and `?` for whatever else a terminal cannot show.
static void appendVisible(StringRef text, std::string &shown, int &width) {
  constexpr int tabStop = 8;
  while (!text.empty()) {
    StringRef character = text.take_front(llvm::getNumBytesForUTF8(text.front()));
    int columns = llvm::sys::unicode::columnWidthUTF8(character);
    if (text.front() == '\t') {
      columns = tabStop - width % tabStop;
      shown.append(columns, ' ');
    } else if (columns < 0) {
      character = text.take_front(columns = 1);
      shown += '?';
    } else {
      shown += character;
    }
    width += columns;
    text = text.drop_front(character.size());
  }
}

static void printLine(raw_ostream &out, StringRef line, size_t offset) {
  constexpr size_t reach = 160;
  size_t first = offset > reach ? offset - reach : 0;
  std::string shown = first > 0 ? "..." : "";
  int width = static_cast<int>(shown.size());
  appendVisible(line.slice(first, offset), shown, width);
  int caret = width;
  appendVisible(line.substr(offset, reach), shown, width);
  out << shown << (line.size() > offset + reach ? "...\n" : "\n");
  llvm::WithColor(out.indent(caret), raw_ostream::GREEN, /*Bold=*/true) << "^";
  out << '\n';
}

static raw_ostream &printSeverity(raw_ostream &out, DiagnosticSeverity severity) {
  switch (severity) {
  case DiagnosticSeverity::Error:
    return llvm::WithColor::error(out);
  case DiagnosticSeverity::Warning:
    return llvm::WithColor::warning(out);
  case DiagnosticSeverity::Remark:
    return llvm::WithColor::remark(out);
  default:
    return llvm::WithColor::note(out);
  }
}

static void printMessage(raw_ostream &out, llvm::SourceMgr &sources, const Diagnostic &message,
                         bool showsLine) {
  auto place = message.getLocation()->findInstanceOf<FileLineColLoc>();
  unsigned buffer = place ? findBuffer(sources, place.getFilename()) : 0;
  if (place)
    out << (buffer ? sources.getMemoryBuffer(buffer)->getBufferIdentifier()
                   : place.getFilename().getValue())
        << ':' << place.getLine() << ':' << place.getColumn() << ": ";
  else
    out << "tilec: ";
  printSeverity(out, message.getSeverity()) << message << '\n';
  const char *start =
      buffer ? sources.FindLocForLineAndColumn(buffer, place.getLine(), 1).getPointer() : nullptr;
  if (!start || !showsLine)
    return;
  StringRef rest(start, sources.getMemoryBuffer(buffer)->getBufferEnd() - start);
  printLine(out, rest.split('\n').first.rtrim('\r'), std::max(place.getColumn(), 1U) - 1);
}

void printDiagnostic(raw_ostream &out, llvm::SourceMgr &sources, const Diagnostic &diagnostic) {
  printMessage(out, sources, diagnostic, true);
  Location last = diagnostic.getLocation();
  for (const Diagnostic &note : diagnostic.getNotes())
    printMessage(out, sources, note, std::exchange(last, note.getLocation()) != note.getLocation());
}

} // namespace tile
