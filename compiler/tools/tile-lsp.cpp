//===- tile-lsp.cpp - The language server's command line ------------------===//

#include "compiler/lsp/Server.h"

#include "llvm/Support/InitLLVM.h"

static constexpr llvm::StringLiteral usage = R"(usage: tile-lsp [-I DIR]...

A language server for .tile files. An editor starts it, and talks to it on the standard input and
output.

options:
  -I DIR   look for imports in DIR too
  --version, --help
)";

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  tile::FrontendOptions options;
  for (llvm::ArrayRef<char *> rest(argv + 1, argv + argc); !rest.empty();) {
    llvm::StringRef argument = rest.consume_front();
    if (argument == "--help" || argument == "-h" || argument == "--version") {
      llvm::outs() << (argument == "--version" ? "tile-lsp " TILE_VERSION "\n" : usage);
      return 0;
    }
    if (argument == "-I" && !rest.empty()) {
      options.includeDirs.emplace_back(rest.consume_front());
    } else if (argument.size() > 2 && argument.consume_front("-I")) {
      options.includeDirs.push_back(argument.str());
    } else if (argument != "--stdio") { // Some editors pass that to every server.
      llvm::errs() << "tile-lsp: error: unexpected '" << argument << "'; see tile-lsp --help\n";
      return 1;
    }
  }
  return failed(tile::lsp::serve(std::move(options), TILE_VERSION));
}
