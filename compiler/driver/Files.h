//===- Files.h - Reading, and writing all or nothing ----------------------===//

#ifndef COMPILER_DRIVER_FILES_H
#define COMPILER_DRIVER_FILES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Error.h"

#include <string>

namespace tile {

llvm::Expected<std::string> readFile(llvm::StringRef path);

struct OutputFile {
  std::string path; ///< "-" is the standard output.
  std::string contents;
  bool isExecutable = false;
};

/// Writes each file beside its place, and moves them there only once all are whole.
llvm::Error writeFiles(llvm::ArrayRef<OutputFile> files);

/// A file for another program to read or write. It goes when this does, or on an interrupt.
class TemporaryFile {
public:
  TemporaryFile() = default;
  TemporaryFile(const TemporaryFile &) = delete;
  TemporaryFile &operator=(const TemporaryFile &) = delete;
  ~TemporaryFile();

  llvm::Error create(llvm::StringRef extension, llvm::StringRef contents = "");
  llvm::StringRef path() const { return location; }

private:
  llvm::SmallString<64> location;
};

} // namespace tile

#endif
