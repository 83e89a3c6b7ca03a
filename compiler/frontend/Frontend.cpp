//===- Frontend.cpp - Files, imports and top-level constants --------------===//

#include "compiler/frontend/Frontend.h"

#include "compiler/frontend/Advice.h"
#include "compiler/frontend/Evaluator.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Parser.h"
#include "dialects/tile/Program.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include <map>

using namespace mlir;

namespace tile::frontend {
namespace {

bool isKnownAtCompileTime(const Object &object) {
  if (const auto *tuple = object.as<Tuple>())
    return llvm::all_of(tuple->items, isKnownAtCompileTime);
  return !object.is<Numeric, Tensor, TileIndex>();
}

Location startOf(const llvm::MemoryBuffer &buffer, MLIRContext &context) {
  return FileLineColLoc::get(&context, buffer.getBufferIdentifier(), 1, 1);
}

class Loader {
public:
  Loader(llvm::SourceMgr &sources, MLIRContext &context, const FrontendOptions &options)
      : sources(sources), options(options), session(&context), e(session.emitter) {
    session.meanings = options.meanings;
  }

  LogicalResult compile(const llvm::MemoryBuffer &buffer, ModuleOp program) {
    e.setLoc(program.getLoc());
    TRY(readOverrides());
    // Evaluating a constant may emit ops that nothing uses.
    OwningOpRef<ModuleOp> discarded = ModuleOp::create(program.getLoc());
    e.setInsertionPointToEnd(discarded->getBody());
    Module &main = *TRY(load(buffer));

    e.setInsertionPointToEnd(program.getBody());
    if (!options.onlyFunction.empty())
      return emitOneVariant(main);
    TRY(emitExports(main, program));
    for (const Function &function : main.file.functions)
      if (options.isCheck && !session.everActive.contains(&function))
        Evaluator(session, main).warnOfUndefinedNames(function);
    for (const auto &[name, given] : session.overrides)
      if (!given.isUsed && !options.allowsUnusedDefines)
        return e.error(program.getLoc())
               << "-D " << name << " names no constant of this program"
               << (isSetByVariant(main, name)
                       ? "; for -D to reach a variant's value, take that from a constant"
                       : suggestNearest(name, llvm::to_vector(main.names.keys())));
    return success();
  }

private:
  static bool isSetByVariant(const Module &main, StringRef name) {
    for (const Function &function : main.file.functions)
      for (const Expr &variant : function.variants)
        for (const Expr &item : variant.arguments())
          if (item.kind == Expr::Kind::Keyword && item.text == name)
            return true;
    return false;
  }

  LogicalResult emitExports(Module &main, ModuleOp program) {
    constexpr unsigned mostErrors = 20;
    unsigned errors = 0;
    for (const Function &function : main.file.functions) {
      e.setInsertionPointToEnd(program.getBody());
      if (function.isExported && failed(emitExportedFunction(session, main, function)) &&
          (++errors == mostErrors || !options.isCheck || session.isOutOfSteps()))
        break;
    }
    return success(errors == 0);
  }

  LogicalResult emitOneVariant(Module &main) {
    for (Function &function : main.file.functions) {
      if (!function.isExported || function.name != options.onlyFunction)
        continue;
      if (options.onlyVariant < function.variants.size())
        function.variants = {Expr(function.variants[options.onlyVariant])};
      return emitExportedFunction(session, main, function);
    }
    return success();
  }

  LogicalResult readOverrides() {
    for (StringRef define : options.defines) {
      auto [name, value] = define.split('=');
      if (name.empty() || value.trim().empty())
        return e.error() << "-D takes NAME=VALUE, not '" << define << "'";
      session.overrides.insert_or_assign(
          name, Override{TRY(parseExpression(value, e.getStringAttr("-D " + name)))});
    }
    return success();
  }

  FailureOr<Module *> load(const llvm::MemoryBuffer &buffer) {
    StringRef path = buffer.getBufferIdentifier();
    if (bytesRead += buffer.getBufferSize(); bytesRead > limits::sourceBytes)
      return e.error() << "the source, with its imports, is larger than the limit of "
                       << limits::sourceBytes << " bytes";
    Module &module = modules[identifyFile(path)];
    module.file = TRY(parseFile(buffer.getBuffer(), e.getStringAttr(path), tokensRead));
    loading.push_back(&module);
    llvm::StringMap<Module *> found;
    for (const Import &import : module.file.imports) {
      Module *&other = found[import.module];
      if (!other)
        other = TRY(findModule(import, path));
      if (!other->names.contains(import.name))
        return e.error(import.location)
               << "'" << import.module << ".tile' does not define '" << import.name << "'"
               << suggestNearest(import.name, llvm::to_vector(other->names.keys()));
      TRY(define(module, import.alias, other->names[import.name], import.location));
    }
    loading.pop_back();
    for (const Function &function : module.file.functions)
      TRY(define(module, function.name, Helper{&function, &module}, function.location));
    for (const Stmt &assignment : module.file.constants) {
      Object value = TRY(Evaluator(session, module).evaluate(assignment.exprs.back()));
      for (const Expr &target : ArrayRef(assignment.exprs).drop_back())
        TRY(defineConstant(module, target, value));
    }
    return &module;
  }

  FailureOr<Module *> findModule(const Import &import, StringRef importer) {
    e.setLoc(import.moduleLocation);
    FileOrError file = findImport(import.module, importer, options.includeDirs, options.readImport);
    if (file.getError() == std::errc::no_such_file_or_directory)
      return e.error() << "cannot find '" << import.module
                       << ".tile' beside this file or in a folder given with -I"
                       << (isForeignLibrary(StringRef(import.module).split('/').first)
                               ? "; the language's functions need no import"
                               : "");
    if (!file)
      return e.error() << "cannot read '" << import.module
                       << ".tile': " << file.getError().message();
    StringRef path = (*file)->getBufferIdentifier();
    if (auto known = modules.find(identifyFile(path)); known != modules.end()) {
      if (llvm::is_contained(loading, &known->second))
        return e.error() << "'" << path << "' imports itself by way of this import";
      return &known->second;
    }
    if (loading.size() > limits::importDepth)
      return e.error() << "imports are nested more deeply than the limit of "
                       << limits::importDepth;
    ScopedDiagnosticHandler addNote(e.getContext(), [&](Diagnostic &diagnostic) {
      if (diagnostic.getLocation() != import.moduleLocation)
        diagnostic.attachNote(import.moduleLocation) << "imported from here";
      return failure();
    });
    return load(*sources.getMemoryBuffer(sources.AddNewSourceBuffer(std::move(*file), SMLoc())));
  }

  LogicalResult define(Module &module, StringRef name, const Object &value, Location location) {
    e.setLoc(location);
    session.note(location, name, value);
    TRY(session.checkSteps());
    if (module.names.try_emplace(name, value).second)
      return success();
    return e.error() << "'" << name << "' is defined twice";
  }

  LogicalResult defineConstant(Module &module, const Expr &target, const Object &value) {
    if (target.kind == Expr::Kind::Name) {
      Object chosen = TRY(Evaluator(session, module).overridden(target, value));
      if (!isKnownAtCompileTime(chosen))
        return e.error(target.location)
               << "a constant is made of literals, types and strings, not " << describe(chosen);
      return define(module, target.text, chosen, target.location);
    }
    const auto *tuple = value.as<Tuple>();
    if (target.kind != Expr::Kind::Tuple || !tuple || tuple->items.size() != target.operands.size())
      return e.error(target.location) << "cannot assign " << describe(value) << " to this";
    for (auto [item, part] : llvm::zip_equal(target.operands, tuple->items))
      TRY(defineConstant(module, item, part));
    return success();
  }

  llvm::SourceMgr &sources;
  const FrontendOptions &options;
  Session session;
  Emitter &e;
  /// By real path.
  std::map<std::string, Module> modules;
  SmallVector<const Module *> loading;
  size_t bytesRead = 0;
  size_t tokensRead = 0;
};

/// `text` after the string or comment that it starts with, or else after its first character.
StringRef skipLexeme(StringRef text) {
  if (text.starts_with("//"))
    return text.split('\n').second;
  if (!text.consume_front("\""))
    return text.drop_front(text.starts_with("->") ? 2 : 1);
  while (!text.empty() && !text.consume_front("\""))
    text = text.substr(text.front() == '\\' ? 2 : 1);
  return text;
}

/// MLIR's parser recurses without a limit of its own.
LogicalResult checkMlirNesting(StringRef text, Location location) {
  for (unsigned depth = 0; !text.empty(); text = skipLexeme(text)) {
    if (StringRef("([{<").contains(text.front()) && ++depth > limits::mlirNesting)
      return emitError(location) << "the text is nested more deeply than the limit of "
                                 << limits::mlirNesting;
    if (StringRef(")]}>").contains(text.front()) && depth > 0)
      --depth;
  }
  return success();
}

LogicalResult readProgram(llvm::SourceMgr &sources, MLIRContext &context,
                          const FrontendOptions &options, OwningOpRef<ModuleOp> &program) {
  const llvm::MemoryBuffer &buffer = *sources.getMemoryBuffer(sources.getMainFileID());
  Location start = startOf(buffer, context);
  if (!isMlirText(buffer.getBuffer())) {
    program = ModuleOp::create(start);
    TRY(Loader(sources, context, options).compile(buffer, *program));
    return verify(*program);
  }
  if (!options.defines.empty())
    return emitError(start, "MLIR text has no constants for -D to override");
  if (buffer.getBufferSize() > limits::mlirBytes)
    return emitError(start) << "the text is larger than the limit of " << limits::mlirBytes
                            << " bytes";
  TRY(checkMlirNesting(buffer.getBuffer(), start));
  program = parseSourceFile<ModuleOp>(sources, &context);
  return success(static_cast<bool>(program));
}

} // namespace
} // namespace tile::frontend

OwningOpRef<ModuleOp> tile::loadProgram(llvm::SourceMgr &sources, MLIRContext &context,
                                        const FrontendOptions &options) {
  context.getOrLoadDialect<TileDialect>();
  OwningOpRef<ModuleOp> program;
  if (failed(frontend::readProgram(sources, context, options, program)))
    return nullptr;
  if (options.isCheck && program->getBody()->empty())
    return program;
  if (failed(verifyProgram(*program)))
    return nullptr;
  simplifyProgram(*program);
  return program;
}
