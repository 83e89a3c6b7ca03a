//===- FuzzSource.cpp - Any bytes as a source file ------------------------===//
//
// The front end must give a program that verifies, or an error with a place in
// the source. That covers the lexer, the parser, the evaluator and simplifying.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Frontend.h"
#include "dialects/tile/Program.h"

#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

static void require(bool holds, const char *rule) {
  if (!holds)
    llvm::reportFatalInternalError(rule);
}

/// A context is slow to make, and never frees a type or a location.
static MLIRContext &recentContext() {
  constexpr unsigned runsPerContext = 2000;
  static std::optional<MLIRContext> context;
  static unsigned runs = 0;
  if (!context || ++runs % runsPerContext == 0)
    return context.emplace(MLIRContext::Threading::DISABLED);
  return *context;
}

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer names it.
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  MLIRContext &context = recentContext();
  std::string errors;
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) {
    require(!isa<UnknownLoc>(diagnostic.getLocation()), "every message has a place");
    if (diagnostic.getSeverity() == DiagnosticSeverity::Error)
      errors += diagnostic.str() + "\n";
  });
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy({data, size}, "fuzz.tile"), {});
  tile::FrontendOptions options;
  // The input names its imports, so it is given one file and none of the disk's.
  options.readImport = [](StringRef path) -> tile::FileOrError {
    if (path != "norms.tile")
      return std::make_error_code(std::errc::no_such_file_or_directory);
    return llvm::MemoryBuffer::getMemBuffer("EPS = 1e-5\ndef twice(x):\n return x * 2\n", path);
  };

  OwningOpRef<ModuleOp> program = tile::loadProgram(sources, context, options);
  require(errors.empty() == static_cast<bool>(program), "there is a program or else an error");
  require(!StringRef(errors).contains("' op ") || tile::isMlirText({data, size}),
          "source is refused in the language's terms, not by an op's verifier");
  require(!program || (succeeded(verify(*program)) && succeeded(tile::verifyProgram(*program))),
          "a simplified program verifies");
  return 0;
}
