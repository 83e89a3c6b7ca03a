//===- Job.h - A folder that measures, here or on another machine ---------===//

#ifndef COMPILER_TUNE_JOB_H
#define COMPILER_TUNE_JOB_H

#include "compiler/driver/Files.h"
#include "compiler/tune/Case.h"

namespace tile {

/// See compiler/measure/Folder.h.
class Job {
public:
  explicit Job(const Request &request);
  Job(const Job &) = delete;
  Job &operator=(const Job &) = delete;
  /// Removes the folder, unless the request named it.
  ~Job();

  void addShape(const Export &entry, const Case &call);
  /// To the last shape. `entry` is how its entry in the results opens.
  void addCandidate(llvm::StringRef symbol, llvm::StringRef label, llvm::StringRef entry);
  llvm::Error write(std::string library);

  /// Runs the folder's program, which reports for itself. False if any shape failed.
  llvm::Expected<bool> measure() const;
  std::string path(llvm::StringRef name) const;

private:
  std::string folder;
  bool isTemporary;
  std::string plan;
  std::vector<OutputFile> files;
};

} // namespace tile

#endif
