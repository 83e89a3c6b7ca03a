//===- Compile.cpp - The command that writes objects and stages -----------===//

#include "compiler/driver/Compile.h"

#include "compiler/driver/Files.h"
#include "compiler/driver/Header.h"
#include "compiler/driver/Object.h"
#include "compiler/driver/Reporting.h"
#include "compiler/driver/Stages.h"

#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace tile {

static LogicalResult writeStage(Compilation &compilation) {
  const Options &options = compilation.options();
  if ((options.emit == "cubin" || options.emit == "hsaco") && options.output.empty() &&
      llvm::outs().is_displayed())
    return emitError(compilation.nowhere(), "the ")
           << options.emit << " is binary; name a file for it with -o";
  FailureOr<std::string> contents = emitStage(compilation);
  if (failed(contents))
    return failure();
  return compilation.report(
      writeFiles(OutputFile{options.output.empty() ? "-" : options.output, std::move(*contents)}));
}

/// The user names only the object, so the header's name may be that of a file of theirs.
static bool isSomeoneElses(StringRef headerPath) {
  if (!llvm::sys::fs::is_regular_file(headerPath))
    return false;
  std::optional<std::string> text = llvm::expectedToOptional(readFile(headerPath));
  return !text || (!text->empty() && !StringRef(*text).starts_with(headerBanner));
}

static LogicalResult writeObject(Compilation &compilation) {
  StringRef path = compilation.options().output;
  std::string headerPath = path.rsplit('.').first.str() + ".h";
  if (isSomeoneElses(headerPath))
    return emitError(compilation.nowhere(), "'")
           << headerPath << "' was not written by tilec, and the header would replace it; "
           << "move it, or choose another name with -o";

  llvm::LLVMContext context;
  FailureOr<HostCode> host = compilation.compile(context);
  if (failed(host))
    return failure();
  FailureOr<std::string> object = emitObject(compilation, *host);
  if (failed(object))
    return failure();
  bool isLibrary = path.ends_with(".so");
  llvm::Expected<std::string> contents =
      isLibrary ? linkSharedLibrary(*object) : std::move(*object);
  if (!contents)
    return compilation.report(contents.takeError());
  return compilation.report(writeFiles({{path.str(), std::move(*contents), isLibrary},
                                        {headerPath, writeHeader(host->signatures.exports)}}));
}

LogicalResult compileToFiles(Compilation &compilation) {
  const Options &options = compilation.options();
  if (llvm::sys::fs::is_regular_file(options.input) &&
      llvm::sys::fs::equivalent(options.input, options.output))
    return emitError(compilation.nowhere(), "the output would replace the input, '")
           << options.input << "'";
  if (!options.emit.empty())
    return writeStage(compilation);
  if (!options.output.empty() && failed(writeObject(compilation)))
    return failure();
  return options.report.empty() ? success() : printReport(compilation, llvm::outs());
}

} // namespace tile
