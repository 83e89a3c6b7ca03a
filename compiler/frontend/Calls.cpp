//===- Calls.cpp - Casts, builtins, atomics and inlined helpers -----------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"
#include "compiler/frontend/Indexing.h"
#include "compiler/frontend/Limits.h"
#include "compiler/frontend/Warnings.h"

using namespace mlir;

namespace tile::frontend {
namespace {

FailureOr<Object> castTo(Emitter &e, ElementType type, const Arguments &arguments) {
  if (arguments.positional.size() != 1 || !arguments.keywords.empty())
    return e.error() << type.name() << "() takes one argument";
  const Object &value = arguments.positional[0];
  if (type.isBool())
    return truth(e, value);
  Numeric result = TRY(e.convert(value, type));
  if (type == e.i64 && value.is<Constant>())
    if (std::optional<int64_t> known = e.sizes.constantValue(result.value))
      return Object(Constant::ofSize(*known));
  return Object(result);
}

/// `max(a, b)` compares scalars, but `a.max(0)` and `max(a, axis=0)` can only reduce.
LogicalResult requireTileToReduce(Emitter &e, const Builtin &builtin, const Arguments &arguments) {
  if ((builtin.name != "max" && builtin.name != "min") || arguments.positional.empty())
    return success();
  return e.toTile(arguments.positional[0], "what is reduced");
}

} // namespace

bool Evaluator::callsSyntax(const Expr &expr, StringRef name) const {
  if (!expr.isCallOf(name))
    return false;
  // A variable may well be called `tiles`, but calling it could mean nothing.
  std::optional<Object> meaning = lookUp(name);
  return !meaning || !meaning->is<Helper>();
}

FailureOr<Arguments> Evaluator::evaluateArguments(ArrayRef<Expr> arguments) {
  Arguments result;
  for (const Expr &argument : arguments) {
    if (argument.kind == Expr::Kind::Keyword)
      result.keywords.emplace_back(argument.text, TRY(evaluate(argument.operands[0])));
    else
      result.positional.push_back(TRY(evaluate(argument)));
  }
  return result;
}

FailureOr<Object> Evaluator::evaluateCall(const Expr &call) {
  for (Combiner combiner : {Combiner::Add, Combiner::Max, Combiner::Min})
    if (callsSyntax(call, ("atomic_" + stringifyCombiner(combiner)).str()))
      return callAtomic(call, combiner);

  const Expr &head = call.operands[0];
  TRY(refuseForeignLibrary(head));
  const Builtin *builtin = findBuiltin(head.text);
  if (builtin && head.kind == Expr::Kind::Attribute) {
    Object self = TRY(evaluate(head.operands[0]));
    Arguments arguments = TRY(evaluateArguments(call.arguments()));
    arguments.positional.insert(arguments.positional.begin(), self);
    TRY(requireTileToReduce(e, *builtin, arguments));
    return callBuiltin(e, *builtin, std::move(arguments));
  }
  // Likewise a tensor called `gate` or a tile called `sum` leaves that builtin in reach.
  bool isData = builtin && head.kind == Expr::Kind::Name &&
                !lookUp(head.text).value_or(None()).is<Helper, ElementType, const Builtin *>();
  Object callee = isData ? Object(builtin) : TRY(evaluate(head));
  Arguments arguments = TRY(evaluateArguments(call.arguments()));
  if (const auto *type = callee.as<ElementType>())
    return castTo(e, *type, arguments);
  if (const auto *helper = callee.as<Helper>())
    return callHelper(*helper, std::move(arguments));
  if (const auto *const *named = callee.as<const Builtin *>()) {
    if (!arguments.keywords.empty())
      TRY(requireTileToReduce(e, **named, arguments));
    warnOfAmbiguousExtreme(e, (*named)->name, arguments.positional);
    return callBuiltin(e, **named, std::move(arguments));
  }
  return e.error() << "cannot call " << describe(callee);
}

FailureOr<Object> Evaluator::callAtomic(const Expr &call, Combiner combiner) {
  if (call.arguments().size() != 2)
    return e.error() << call.operands[0].text << "() takes a subscript of a tensor and a value";
  Place place = TRY(evaluatePlace(call.operands[1]));
  return Object(TRY(place.update(e, combiner, TRY(evaluate(call.operands[2])))));
}

FailureOr<Object> Evaluator::callHelper(const Helper &helper, Arguments arguments) {
  const Function &function = *helper.function;
  if (function.isExported)
    return e.error() << "'" << function.name << "' is exported, and only helpers can be called";
  if (llvm::is_contained(session.active, &function))
    return e.error() << "'" << function.name << "' calls itself, but helpers are inlined";
  if (e.calls.size() == limits::callDepth)
    return e.error() << "calls are nested more deeply than the limit of " << limits::callDepth;

  auto names = llvm::map_to_vector(
      function.parameters, [](const Parameter &parameter) { return StringRef(parameter.name); });
  auto matched = TRY(matchArguments(e, function.name, names, std::move(arguments)));
  Evaluator callee(session, *helper.module);
  for (auto [parameter, given] : llvm::zip_equal(function.parameters, matched)) {
    if (given)
      callee.scope.set(parameter.name, std::move(*given));
    else if (parameter.defaultValue)
      callee.scope.set(parameter.name,
                       TRY(Evaluator(session, *helper.module).evaluate(*parameter.defaultValue)));
    else
      return e.error() << function.name << "() needs the argument '" << parameter.name << "'";
    session.note(parameter.location, parameter.name, *callee.scope.find(parameter.name));
  }
  e.calls.push_back(e.getLoc());
  FailureOr<Object> result = callee.run(function);
  e.calls.pop_back();
  return result;
}

} // namespace tile::frontend
