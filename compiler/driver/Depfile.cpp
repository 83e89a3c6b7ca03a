//===- Depfile.cpp - What a compilation read, for build systems -----------===//

#include "compiler/driver/Depfile.h"

#include "llvm/ADT/SetVector.h"

using namespace llvm;

namespace tile {

static std::string escaped(StringRef path) {
  std::string text;
  for (char c : path) {
    if (c == ' ' || c == '#' || c == ':' || c == '$')
      text += c == '$' ? '$' : '\\';
    text += c;
  }
  return text;
}

Expected<std::string> writeDepfile(StringRef output, const SourceMgr &sources) {
  SetVector<StringRef> inputs;
  for (unsigned id = 1; id <= sources.getNumBuffers(); ++id)
    if (StringRef path = sources.getMemoryBuffer(id)->getBufferIdentifier(); path != "<stdin>")
      inputs.insert(path);
  for (StringRef path : concat<const StringRef>(ArrayRef(output), inputs.getArrayRef()))
    if (path.find_first_of("\\\t\r\n") != StringRef::npos)
      return createStringError("a depfile cannot name '" + path +
                               "', which holds a backslash, a tab or a line break");

  std::string text = escaped(output) + ":";
  for (StringRef path : inputs)
    text += " \\\n  " + escaped(path);
  text += "\n";
  // With these, Make goes on when an import has been removed.
  for (StringRef path : inputs)
    if (path != inputs.front())
      text += escaped(path) + ":\n";
  return text;
}

} // namespace tile
