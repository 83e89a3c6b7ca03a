//===- Definitions.cpp - Where a name is defined --------------------------===//

#include "compiler/lsp/Definitions.h"

#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Objects.h"
#include "compiler/frontend/Parser.h"

#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace tile::frontend;

namespace tile::lsp {
namespace {

using Place = std::pair<unsigned, unsigned>;

Place placeOf(Location location) {
  auto place = cast<FileLineColLoc>(location);
  return {place.getLine(), place.getColumn()};
}

std::string signatureOf(const Function &function) {
  SmallVector<std::string> parameters;
  for (const Parameter &parameter : function.parameters)
    parameters.push_back(
        parameter.name + (parameter.type ? ": " + parameter.type->source.str() : "") +
        (parameter.defaultValue ? "=" + parameter.defaultValue->source.str() : ""));
  return "def " + function.name + "(" + llvm::join(parameters, ", ") + ")";
}

/// Visits the expressions in the function's variants and parameters.
void forEachInHead(const Function &function, function_ref<void(const Expr &)> visit) {
  for (const Expr &variant : function.variants)
    variant.forEachPart(visit);
  for (const Parameter &parameter : function.parameters)
    for (const std::optional<Expr> *part : {&parameter.type, &parameter.defaultValue})
      if (part->has_value())
        part->value().forEachPart(visit);
}

/// One file, and a name to look for in it.
class Search {
public:
  Search(const llvm::MemoryBuffer &buffer, StringRef name, const FrontendOptions &options,
         MLIRContext &context, unsigned depth = 0)
      : buffer(buffer), name(name), options(options), context(context), depth(depth) {
    if (buffer.getBufferSize() <= limits::sourceBytes)
      file = parseFile(buffer.getBuffer(), StringAttr::get(&context, buffer.getBufferIdentifier()))
                 .value_or(SourceFile());
  }

  std::optional<Definition> from(Place use) const {
    for (const Import &import : file.imports) {
      if (use.first == placeOf(import.moduleLocation).first && use < placeOf(import.location) &&
          llvm::is_contained(llvm::split(import.module, '/'), name))
        return follow(import, "");
      if (use == placeOf(import.location))
        return follow(import, import.name);
    }
    for (const Function &function : file.functions)
      if (const Expr *expr = findUse(function, use); expr || isParameter(function, use))
        return within(function, expr, use);
    bool isUse = llvm::any_of(
        file.functions, [&](const Function &other) { return placeOf(other.location) == use; });
    for (const Stmt &stmt : file.constants)
      stmt.forEachExpr([&](const Expr &expr) { isUse |= isAt(expr, use); });
    for (const Import &import : file.imports)
      isUse |= import.alias == name && placeOf(import.location).first == use.first;
    return isUse ? atTop() : std::nullopt;
  }

private:
  bool isAt(const Expr &expr, Place use) const {
    return (expr.kind == Expr::Kind::Name || expr.kind == Expr::Kind::Keyword) &&
           placeOf(expr.location) == use;
  }

  const Expr *findUse(const Function &function, Place use) const {
    const Expr *found = nullptr;
    auto visit = [&](const Expr &expr) { found = isAt(expr, use) ? &expr : found; };
    forEachInHead(function, visit);
    for (const Stmt &stmt : function.body)
      stmt.forEachExpr(visit);
    return found;
  }

  static bool isParameter(const Function &function, Place use) {
    return llvm::any_of(function.parameters, [&](const Parameter &parameter) {
      return placeOf(parameter.location) == use;
    });
  }

  Definition at(Location location) const {
    auto [line, column] = placeOf(location);
    return {buffer.getBufferIdentifier().str(),
            Word::startingAt(buffer.getBuffer(), line, column).range};
  }

  /// An assignment takes effect after its value, so `x = x + 1` reads an earlier `x`.
  void findAssignment(const Stmt &stmt, Place use, std::optional<Location> &last) const {
    bool holdsUse = false;
    for (const Expr &expr : stmt.exprs)
      expr.forEachPart([&](const Expr &part) { holdsUse |= isAt(part, use); });
    if (stmt.kind == Stmt::Kind::Assign || stmt.kind == Stmt::Kind::For)
      for (const Expr &target : ArrayRef(stmt.exprs).drop_back())
        target.forEachNameAssigned([&](const Expr &assigned) {
          Place place = placeOf(assigned.location);
          if (assigned.text == name && (holdsUse ? place == use : place < use))
            last = assigned.location;
        });
    for (const Stmt &inner : llvm::concat<const Stmt>(stmt.body, stmt.orElse))
      findAssignment(inner, use, last);
  }

  std::optional<Definition> within(const Function &function, const Expr *expr, Place use) const {
    if (expr && expr->kind == Expr::Kind::Keyword)
      return std::nullopt;
    std::optional<Location> found;
    for (const Expr &variant : llvm::reverse(function.variants))
      for (const Expr &item : variant.arguments())
        if (item.kind == Expr::Kind::Keyword && item.text == name)
          found = item.location;
    for (const Parameter &parameter : function.parameters)
      if (parameter.name == name)
        found = parameter.location;
    for (const Stmt &stmt : function.body)
      findAssignment(stmt, use, found);
    if (found)
      return at(*found);
    if (std::optional<Definition> global = atTop())
      return global;
    return findSize(function);
  }

  /// A size is defined by the first tensor that has it as a whole axis.
  std::optional<Definition> findSize(const Function &function) const {
    std::optional<Location> found;
    forEachInHead(function, [&](const Expr &expr) {
      if (expr.kind == Expr::Kind::Subscript)
        for (const Expr &size : expr.arguments())
          if (!found && size.isName(name))
            found = size.location;
    });
    return found ? std::optional(at(*found)) : std::nullopt;
  }

  std::optional<Definition> atTop() const {
    for (const Function &function : file.functions) {
      if (function.name != name)
        continue;
      Definition definition = at(function.location);
      definition.signature = signatureOf(function);
      definition.doc = function.doc;
      return definition;
    }
    std::optional<Location> found;
    for (const Stmt &stmt : file.constants)
      stmt.forEachTarget([&](const Expr &target) {
        if (target.text == name)
          found = target.location;
      });
    if (found)
      return at(*found);
    for (const Import &import : file.imports)
      if (import.alias == name)
        return follow(import, import.name);
    return std::nullopt;
  }

  /// Without a name, the start of the imported file.
  std::optional<Definition> follow(const Import &import, StringRef imported) const {
    FileOrError other = findImport(import.module, buffer.getBufferIdentifier(), options.includeDirs,
                                   options.readImport);
    if (!other || depth == limits::importDepth)
      return std::nullopt;
    if (imported.empty())
      return Definition{(*other)->getBufferIdentifier().str(), {}};
    return Search(**other, imported, options, context, depth + 1).atTop();
  }

  const llvm::MemoryBuffer &buffer;
  StringRef name;
  const FrontendOptions &options;
  MLIRContext &context;
  unsigned depth;
  SourceFile file;
};

} // namespace

std::optional<Definition> findDefinition(StringRef path, const Word &word,
                                         const FrontendOptions &options) {
  FileOrError buffer = options.readImport(path);
  if (!buffer || word.text.empty())
    return std::nullopt;
  MLIRContext context(MLIRContext::Threading::DISABLED);
  ScopedDiagnosticHandler ignore(&context, [](Diagnostic &) {});
  return Search(**buffer, word.text, options, context).from({word.line, word.column});
}

} // namespace tile::lsp
