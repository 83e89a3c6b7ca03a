//===- Tunables.cpp - What tuning may change in a function ----------------===//
//
// Names are followed without regard to scope or file, as `-D` does. That may take
// in a definition too many, but never misses one.
//
//===----------------------------------------------------------------------===//

#include "compiler/driver/Tunables.h"

#include "compiler/frontend/Parser.h"
#include "dialects/tile/Program.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;
using namespace tile::frontend;

namespace tile {
namespace {

/// The text that is hashed must never change: every tuning file would become stale.
class Walker {
public:
  Walker(ArrayRef<SourceFile> files, const Function &entry) {
    llvm::StringMap<SmallVector<std::function<void()>, 1>> definitions;
    for (const SourceFile &file : files) {
      for (const Import &import : file.imports)
        definitions[import.alias].push_back([&] { names.insert(import.name); });
      for (const Function &function : file.functions)
        definitions[function.name].push_back([&] { add(function); });
      for (const Stmt &constant : file.constants)
        for (const Expr &target : ArrayRef(constant.exprs).drop_back())
          target.forEachName([&](const Expr &name) {
            definitions[name.text].push_back([&] { add(constant); });
            if (!constant.exprs.back().isCallOf("tune"))
              fixed.insert(name.text);
          });
    }
    names.insert(entry.name);
    for (size_t next = 0; next < names.size(); ++next)
      for (const auto &visit : definitions[names[next]])
        visit();
  }

  SetVector<StringRef> names;
  llvm::StringSet<> fixed; ///< The constants of a file that have no alternatives.
  llvm::MapVector<StringRef, std::vector<std::string>> choices;
  std::vector<Tunables::Loop> loops;
  std::string text;

private:
  void add(const Function &function) {
    current = &function;
    loopCount = 0;
    text += "def " + function.name;
    for (const Expr &variant : function.variants)
      add(variant);
    for (const frontend::Parameter &parameter : function.parameters) {
      text += " " + parameter.name;
      for (const std::optional<Expr> *part : {&parameter.type, &parameter.defaultValue})
        if (*part)
          add(**part);
    }
    add(function.body);
  }

  void add(const std::vector<Stmt> &block) {
    text += "{";
    for (const Stmt &stmt : block)
      add(stmt);
    text += "}";
  }

  static StringRef keyword(const Stmt &stmt) {
    switch (stmt.kind) {
    case Stmt::Kind::Update:
      return spelling(stmt.op);
    case Stmt::Kind::While:
      return "while";
    case Stmt::Kind::Assert:
      return "assert";
    case Stmt::Kind::Return:
      return "return";
    case Stmt::Kind::Continue:
      return "continue";
    default:
      return ";";
    }
  }

  void add(const Stmt &stmt) {
    if (stmt.kind == Stmt::Kind::For)
      loops.push_back({current->name + "." + std::to_string(++loopCount), stmt.location,
                       stmt.exprs[1].isCallOf("grid")});
    if (stmt.kind == Stmt::Kind::Assign && stmt.exprs.back().isCallOf("tune") &&
        stmt.exprs[0].kind == Expr::Kind::Name)
      addChoices(stmt.exprs[0].text, stmt.exprs.back().arguments());
    text += keyword(stmt);
    for (const Expr &expr : stmt.exprs)
      add(expr);
    add(stmt.body);
    add(stmt.orElse);
  }

  /// One name gets one value, so that must be among the choices wherever it is defined.
  void addChoices(StringRef name, ArrayRef<Expr> arguments) {
    std::vector<std::string> values;
    for (const Expr &argument : arguments) {
      SmallVector<StringRef> lines(llvm::map_range(llvm::split(argument.source, '\n'),
                                                   [](StringRef line) { return line.trim(); }));
      values.push_back(llvm::join(lines, " "));
    }
    if (auto [known, isNew] = choices.try_emplace(name, values); !isNew)
      llvm::erase_if(known->second,
                     [&](auto &value) { return !llvm::is_contained(values, value); });
  }

  void add(const Expr &expr) {
    if (expr.kind == Expr::Kind::Name)
      names.insert(expr.text);
    text +=
        llvm::formatv("({0} {1} {2}", expr.text, expr.integer, llvm::bit_cast<uint64_t>(expr.real));
    for (Operator op : expr.operators)
      text += spelling(op);
    for (const Expr &operand : ArrayRef(expr.operands).take_front(expr.isCallOf("tune") ? 2 : -1))
      add(operand);
    text += ")";
  }

  const Function *current = nullptr;
  int loopCount = 0;
};

} // namespace

std::string Tunables::findFault(StringRef name, StringRef value) const {
  auto [loopName, hintName] = name.rsplit('.');
  if (hintName.empty()) {
    auto constant = llvm::find_if(constants, [&](const auto &each) { return each.name == name; });
    if (constant == constants.end())
      return llvm::formatv("'{0}' is no constant with tune(...)", name);
    if (!llvm::is_contained(constant->choices, value))
      return llvm::formatv("{0} is not among the values of '{1}'", value, name);
    return "";
  }
  auto loop = llvm::find_if(loops, [&](const Loop &each) { return each.name == loopName; });
  if (loop == loops.end())
    return llvm::formatv("there is no loop '{0}'", loopName);
  int64_t number = 0;
  for (const Hint &hint : scheduleHints())
    if (hint.name == hintName && hint.onGrid == loop->isGrid &&
        llvm::to_integer(value, number, 10) && number >= hint.least && number <= hint.most)
      return "";
  return llvm::formatv("{0}={1} is no hint for loop '{2}'", hintName, value, loopName);
}

ProgramSource::ProgramSource(const llvm::SourceMgr &sources, MLIRContext &context) {
  ScopedDiagnosticHandler quiet(&context, [](Diagnostic &) {});
  for (unsigned number = 1; number <= sources.getNumBuffers(); ++number) {
    const llvm::MemoryBuffer &buffer = *sources.getMemoryBuffer(number);
    if (number > 1 && !buffer.getBufferIdentifier().ends_with(".tile"))
      continue;
    files.push_back(
        parseFile(buffer.getBuffer(), StringAttr::get(&context, buffer.getBufferIdentifier()))
            .value_or(SourceFile()));
  }
}

std::optional<Tunables> ProgramSource::tunablesOf(StringRef function,
                                                  ArrayRef<std::string> defines) const {
  auto entry = llvm::find_if(files.front().functions, [&](const Function &each) {
    return each.isExported && each.name == function;
  });
  if (entry == files.front().functions.end())
    return std::nullopt;
  Walker walker(files, *entry);
  Tunables tunables;
  tunables.fingerprint = llvm::utohexstr(llvm::xxh3_64bits(walker.text) >> 32, true, 8);
  for (StringRef define : defines)
    if (auto [name, value] = define.split('='); walker.names.contains(name))
      tunables.defines[name.str()] = value.trim();
  for (auto &[name, choices] : walker.choices)
    if (!choices.empty() && !walker.fixed.contains(name) && !tunables.defines.contains(name.str()))
      tunables.constants.push_back({name.str(), std::move(choices)});
  tunables.loops = std::move(walker.loops);
  return tunables;
}

} // namespace tile
