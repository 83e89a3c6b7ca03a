// Debian's archives name Polly in link-time optimisation, which tilec never runs, but omit it.

#include "llvm/Plugins/PassPlugin.h"

// NOLINTNEXTLINE(misc-use-internal-linkage)
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "Polly", "", [](llvm::PassBuilder &) {}};
}
