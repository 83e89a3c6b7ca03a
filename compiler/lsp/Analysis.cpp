//===- Analysis.cpp - What the front end finds in one open file -----------===//

#include "compiler/lsp/Analysis.h"

#include "lowering/host/Passes.h"
#include "lowering/host/Signatures.h"

#include "mlir/Pass/PassManager.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace tile::lsp {

std::optional<llvm::lsp::URIForFile> uriOf(StringRef path) {
  SmallString<256> absolute(path);
  if (llvm::sys::fs::make_absolute(absolute))
    return std::nullopt;
  return llvm::expectedToOptional(llvm::lsp::URIForFile::fromFile(absolute));
}

Analysis::Analysis(StringRef path, FrontendOptions options) {
  options.isCheck = true;
  options.meanings = &meanings;
  options.readImport = [this, read = options.readImport](StringRef wanted) {
    pathsTried.try_emplace(identifyFile(wanted), wanted);
    return read(wanted);
  };
  FileOrError main = options.readImport(path);
  if (!main)
    return;
  sources.AddNewSourceBuffer(std::move(*main), SMLoc());

  context.printOpOnDiagnostic(false);
  ScopedDiagnosticHandler handler(&context, [&](Diagnostic &diagnostic) { add(diagnostic); });
  OwningOpRef<ModuleOp> program = loadProgram(sources, context, options);
  PassManager outline(&context);
  outline.addPass(createOutlineKernelsPass());
  // This is what refuses a name that C cannot declare.
  if (program && succeeded(outline.run(*program)))
    (void)readSignatures(*program);
}

std::optional<llvm::lsp::Location> Analysis::locate(Location location) const {
  auto place = location->findInstanceOf<FileLineColLoc>();
  for (unsigned number = 1; place && number <= sources.getNumBuffers(); ++number) {
    const llvm::MemoryBuffer &buffer = *sources.getMemoryBuffer(number);
    if (buffer.getBufferIdentifier() != place.getFilename())
      continue;
    if (std::optional<llvm::lsp::URIForFile> uri = uriOf(place.getFilename()))
      return llvm::lsp::Location(
          *uri, Word::startingAt(buffer.getBuffer(), place.getLine(), place.getColumn()).range);
  }
  return std::nullopt;
}

void Analysis::add(const Diagnostic &diagnostic) {
  llvm::lsp::Diagnostic &result = found.emplace_back();
  result.source = "tilec";
  result.message = asUtf8(diagnostic.str());
  result.severity = diagnostic.getSeverity() == DiagnosticSeverity::Error
                        ? llvm::lsp::DiagnosticSeverity::Error
                        : llvm::lsp::DiagnosticSeverity::Warning;
  auto own = uriOf(sources.getMemoryBuffer(sources.getMainFileID())->getBufferIdentifier());
  bool isPlaced = false;
  std::vector<llvm::lsp::DiagnosticRelatedInformation> related;
  auto addPlace = [&](const Diagnostic &part) {
    std::optional<llvm::lsp::Location> place = locate(part.getLocation());
    if (place && place->uri == own && !std::exchange(isPlaced, true))
      result.range = place->range;
    else if (place)
      related.emplace_back(*place, asUtf8(part.str()));
  };
  addPlace(diagnostic);
  llvm::for_each(diagnostic.getNotes(), addPlace);
  if (!related.empty())
    result.relatedInformation = std::move(related);
}

ArrayRef<std::string> Analysis::meaningsOf(StringRef path, const Word &word) {
  return meanings.at(
      FileLineColLoc::get(&context, pathsTried.lookup(identifyFile(path)), word.line, word.column));
}

bool Analysis::dependsOn(StringRef path) const {
  return pathsTried.contains(identifyFile(path)) || pathsTried.contains(path);
}

} // namespace tile::lsp
