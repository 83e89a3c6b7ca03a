//===- tilec.cpp - The compiler's command line ----------------------------===//

#include "compiler/driver/Check.h"
#include "compiler/driver/Compile.h"
#include "compiler/run/Run.h"
#include "compiler/tune/Commands.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/PrettyStackTrace.h"
#include "llvm/Support/Signals.h"

#include <csignal>

using namespace tile;

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  // A limit on the size of files then fails a write, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  llvm::setBugReportMsg("tilec crashed, which is a fault of its own. Please report it with the "
                        "input and this trace.\n");
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) {
    llvm::errs() << "tilec: error: LLVM failed: " << reason << '\n';
    llvm::sys::RunInterruptHandlers();
    std::_Exit(1);
  });

  llvm::ArrayRef<const char *> arguments(argv + 1, argv + argc);
  if (std::optional<int> status = runMeasuringCommand(arguments))
    return *status;
  llvm::Expected<Options> options = parseOptions(arguments);
  if (!options) {
    llvm::errs() << "tilec: error: " << llvm::toString(options.takeError()) << '\n';
    return 1;
  }
  Options::Command command = options->command;
  if (command == Options::Command::Help) {
    llvm::outs() << helpText();
    return 0;
  }
  if (command == Options::Command::Version) {
    llvm::outs() << "tilec " TILE_VERSION " (LLVM " LLVM_VERSION_STRING ")\n";
    return 0;
  }
  if (command == Options::Command::Check)
    return failed(checkFiles(*options, llvm::errs()));
  Compilation compilation(std::move(*options), llvm::errs());
  return failed(command == Options::Command::Run ? runOnFiles(compilation)
                                                 : compileToFiles(compilation));
}
