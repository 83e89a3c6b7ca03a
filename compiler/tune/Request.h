//===- Request.h - The command lines of `tilec tune` and `tilec bench` ----===//

#ifndef COMPILER_TUNE_REQUEST_H
#define COMPILER_TUNE_REQUEST_H

#include "compiler/driver/Options.h"

namespace tile {

using Bindings = std::vector<std::pair<std::string, std::string>>;

struct Request {
  bool isTuning = false;
  bool wantsHelp = false;
  Options options; ///< Those that `tilec run` has too.
  /// Each holds the bindings that are given outside `--shape` too. None if only collecting.
  std::vector<Bindings> shapes;
  std::string folder;
  std::vector<std::string> results;
  std::vector<std::string> only;
  unsigned candidates = 24;
  unsigned rounds = 3;
  double tolerance = -1;
};

/// `arguments` starts with "tune" or "bench".
llvm::Expected<Request> parseRequest(llvm::ArrayRef<const char *> arguments);

llvm::StringRef measuringHelp();

} // namespace tile

#endif
