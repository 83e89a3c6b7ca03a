//===- Compile.cpp - The command that writes objects and stages -----------===//

#include "compiler/driver/Compile.h"

#include "compiler/driver/Bindings.h"
#include "compiler/driver/Depfile.h"
#include "compiler/driver/Files.h"
#include "compiler/driver/Header.h"
#include "compiler/driver/Object.h"
#include "compiler/driver/Reporting.h"
#include "compiler/driver/Stages.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace tile {

static bool isSamePlace(StringRef a, StringRef b) {
  return llvm::sys::fs::equivalent(a, b) ||
         llvm::sys::path::remove_leading_dotslash(a) == llvm::sys::path::remove_leading_dotslash(b);
}

/// Writes the files, and the depfile with them.
static LogicalResult writeOutputs(Compilation &compilation, std::vector<OutputFile> files) {
  const llvm::SourceMgr &sources = compilation.sourceFiles();
  if (const std::string &path = compilation.options().depfile; !path.empty()) {
    if (llvm::any_of(files, [&](const OutputFile &file) { return isSamePlace(file.path, path); }))
      return emitError(compilation.nowhere(), "the depfile would replace the output '")
             << path << "'";
    llvm::Expected<std::string> rule = writeDepfile(files.front().path, sources);
    if (!rule)
      return compilation.report(rule.takeError());
    files.push_back({path, std::move(*rule)});
  }
  for (unsigned id = 1; id <= sources.getNumBuffers(); ++id) {
    StringRef input = sources.getMemoryBuffer(id)->getBufferIdentifier();
    if (llvm::sys::fs::is_regular_file(input) &&
        llvm::any_of(files, [&](const OutputFile &file) { return isSamePlace(file.path, input); }))
      return emitError(compilation.nowhere(), "the output would replace the input, '")
             << input << "'";
  }
  return compilation.report(writeFiles(files));
}

static LogicalResult writeStage(Compilation &compilation) {
  const Options &options = compilation.options();
  if ((options.emit == "cubin" || options.emit == "hsaco") && options.output.empty() &&
      llvm::outs().is_displayed())
    return emitError(compilation.nowhere(), "the ")
           << options.emit << " is binary; name a file for it with -o";
  FailureOr<std::string> contents = emitStage(compilation);
  if (failed(contents))
    return failure();
  return writeOutputs(compilation,
                      {{options.output.empty() ? "-" : options.output, std::move(*contents)}});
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
  addBindings(*host, compilation.options());
  FailureOr<std::string> object = emitObject(compilation, *host);
  if (failed(object))
    return failure();
  bool isLibrary = path.ends_with(".so");
  llvm::Expected<std::string> contents =
      isLibrary ? linkSharedLibrary(*object) : std::move(*object);
  if (!contents)
    return compilation.report(contents.takeError());
  return writeOutputs(compilation, {{path.str(), std::move(*contents), isLibrary},
                                    {headerPath, writeHeader(host->signatures.exports)}});
}

LogicalResult compileToFiles(Compilation &compilation) {
  const Options &options = compilation.options();

  if (!options.emit.empty())
    return writeStage(compilation);
  if (!options.output.empty() && failed(writeObject(compilation)))
    return failure();
  return options.report.empty() ? success() : printReport(compilation, llvm::outs());
}

} // namespace tile
