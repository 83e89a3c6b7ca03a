//===- TileRead.cpp - Runs the front end on each case of a test file ------===//
//
// Cases are separated by `# -----`. Diagnostics must be those that the file
// expects, as with `tile-opt --verify-diagnostics`. Programs go to stdout.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Frontend.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/Support/FileUtilities.h"
#include "mlir/Support/ToolUtilities.h"

using namespace mlir;

int main(int argc, char **argv) {
  std::string problem = "usage: tile-read FILE";
  std::unique_ptr<llvm::MemoryBuffer> file = argc == 2 ? openInputFile(argv[1], &problem) : nullptr;
  if (!file) {
    llvm::errs() << problem << "\n";
    return 1;
  }
  MLIRContext context(MLIRContext::Threading::DISABLED);
  auto readCase = [&](std::unique_ptr<llvm::MemoryBuffer> text, raw_ostream &out) {
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(std::move(text), SMLoc());
    SourceMgrDiagnosticVerifierHandler expectations(sources, &context);
    if (OwningOpRef<ModuleOp> program = tile::loadProgram(sources, context, {}))
      program->print(out);
    return expectations.verify();
  };
  return failed(splitAndProcessBuffer(std::move(file), readCase, llvm::outs(), "# -----")) ? 1 : 0;
}
