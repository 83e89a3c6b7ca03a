//===- Options.h - The command line ---------------------------------------===//

#ifndef COMPILER_DRIVER_OPTIONS_H
#define COMPILER_DRIVER_OPTIONS_H

#include "compiler/frontend/Frontend.h"

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace tile {

inline constexpr llvm::StringLiteral cpuTarget = "cpu";

struct Options {
  enum class Command : uint8_t { Compile, Check, Run, Help, Version };

  Command command = Command::Compile;
  std::string input;
  std::vector<std::string> moreInputs; ///< For `tilec check`.
  std::string output;
  std::vector<std::string> targets; ///< Known and distinct.
  FrontendOptions frontend;
  std::string emit;
  std::string ptxas;
  std::string depfile;
  bool tvmFfi = false;
  bool explain = false;
  bool lineInfo = false;
  std::string report; ///< "text", "json", or empty for none.
  unsigned jobs = 0;  ///< How many kernels to compile at once. 0 leaves it to the machine.
  std::string tuning; ///< The tuning file or "none". Empty means the one beside the input.

  // For `tilec run`, which has exactly one target.
  std::string entry;
  bool simulate = false;
  unsigned processors = 0; ///< Of the simulated device. 0 leaves it to the simulator.
  std::vector<std::pair<std::string, std::string>> bindings; ///< Each `NAME=VALUE`.
};

/// `arguments` does not include the program's name.
llvm::Expected<Options> parseOptions(llvm::ArrayRef<const char *> arguments);

std::string helpText();

} // namespace tile

#endif
