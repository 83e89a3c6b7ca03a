//===- Names.cpp - What a name means, and what to say if it means nothing -===//

#include "compiler/frontend/Advice.h"
#include "compiler/frontend/Evaluator.h"

#include "llvm/ADT/StringSet.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace tile::frontend {
namespace {

/// These are syntax and not values, so `lookUp` does not know them.
constexpr auto loopHeads = std::to_array<StringRef>({"grid", "tiles", "range"});
constexpr auto atomics = std::to_array<StringRef>({"atomic_add", "atomic_max", "atomic_min"});

SmallVector<StringRef> languageNames() {
  SmallVector<StringRef> names = {"True", "False", "None", "inf", "nan"};
  llvm::append_range(names, loopHeads);
  llvm::append_range(names, atomics);
  llvm::append_range(names, ElementType::names());
  for (const Builtin *builtin : allBuiltins())
    names.push_back(builtin->name);
  return names;
}

/// The `tl` of `tl.math.exp`, or of any other chain of attributes.
const Expr &rootOf(const Expr &expr) {
  return expr.kind == Expr::Kind::Attribute ? rootOf(expr.operands[0]) : expr;
}

} // namespace

std::optional<Object> Evaluator::lookUp(StringRef name) const {
  if (const Object *variable = scope.find(name))
    return *variable;
  if (auto global = module.names.find(name); global != module.names.end())
    return global->second;
  if (std::optional<ElementType> type = ElementType::named(name, e.getContext()))
    return *type;
  if (const Builtin *builtin = findBuiltin(name))
    return builtin;
  if (name == "True" || name == "False")
    return Constant::ofBool(name == "True");
  if (name == "inf" || name == "nan")
    return Constant::ofFloat(name == "inf" ? INFINITY : NAN);
  return name == "None" ? std::optional<Object>(None()) : std::nullopt;
}

std::string Evaluator::describeUndefined(StringRef name) const {
  SmallVector<StringRef> known = languageNames();
  llvm::append_range(known, scope.names());
  llvm::append_range(known, module.names.keys());
  return "'" + name.str() + "' is not defined" + advise(name, known);
}

FailureOr<Object> Evaluator::evaluateName(const Expr &expr) {
  std::optional<Object> value = lookUp(expr.text);
  if (!value && llvm::is_contained(loopHeads, expr.text))
    return e.error() << expr.text << "() belongs in the head of a for loop";
  if (!value)
    return e.error() << describeUndefined(expr.text);
  if (const auto *unavailable = value->as<Unavailable>())
    return e.error() << "'" << expr.text << "' has no value here: " << unavailable->reason;
  return std::move(*value);
}

LogicalResult Evaluator::refuseForeignLibrary(const Expr &expr) {
  const Expr &root = rootOf(expr);
  if (&root == &expr || root.kind != Expr::Kind::Name || !isForeignLibrary(root.text) ||
      lookUp(root.text))
    return success();
  SmallVector<StringRef> known = languageNames();
  return e.error(root.location) << "there is no '" << root.text << "' here"
                                << (llvm::is_contained(known, expr.text)
                                        ? "; write '" + expr.text + "' by itself"
                                        : advise(expr.text, known));
}

void Evaluator::warnOfUndefinedNames(const Function &helper) {
  for (const Parameter &parameter : helper.parameters)
    scope.set(parameter.name, None());
  for (const Stmt &stmt : helper.body)
    stmt.forEachTarget([&](const Expr &target) { scope.set(target.text, None()); });
  llvm::StringSet<> reported;
  auto check = [&](const Expr &name) {
    if (name.kind == Expr::Kind::Name && e.mayWarn() && !lookUp(name.text) &&
        !llvm::is_contained(loopHeads, name.text) && !llvm::is_contained(atomics, name.text) &&
        reported.insert(name.text).second)
      e.warn(name.location, describeUndefined(name.text));
  };
  for (const Stmt &stmt : helper.body)
    stmt.forEachExpr(check);
}

} // namespace tile::frontend
