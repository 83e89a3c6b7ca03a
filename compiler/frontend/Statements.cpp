//===- Statements.cpp - Blocks and assignments ----------------------------===//
//
// `scf` has no early exit. If one branch of a run-time `if` always ends in a
// `continue` or `return`, the statements after the `if` go into the other:
//
//     if c:                if c:
//         continue   =>        yield acc
//     acc += x             else:
//                              yield acc + x
//
// If both branches can reach them, the `if` yields whether it has exited, and a
// second `if` on that holds them. So no statement is compiled twice.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Evaluator.h"

#include "compiler/frontend/Indexing.h"
#include "compiler/frontend/Warnings.h"
#include "dialects/tile/Attributes.h"

using namespace mlir;

namespace tile::frontend {

void forEachNumber(Object &object, function_ref<void(Object &)> visit) {
  if (object.is<Constant, Numeric>())
    visit(object);
  else if (auto *tuple = std::get_if<Tuple>(&object))
    for (Object &item : tuple->items)
      forEachNumber(item, visit);
}

FailureOr<Object> Evaluator::run(const Function &function) {
  Visit visit(session, function.location);
  session.active.push_back(&function);
  session.everActive.insert(&function);
  FailureOr<Object> result = runBlock(function.body, [] { return Object(None()); });
  session.active.pop_back();
  return result;
}

FailureOr<Object> Evaluator::runBlock(ArrayRef<Stmt> body, BlockEnd end) {
  return TRY(runStatements({body}, end, /*isLast=*/true)).result;
}

FailureOr<Evaluator::Ending> Evaluator::runStatements(Remainder remainder, BlockEnd end,
                                                      bool isLast) {
  // A long run of exits is cut into parts, so that its depth does not grow with its length.
  constexpr size_t exitsPerPart = 16;
  Ending ending;
  session.steps += remainder.statements.size() / 256;
  for (size_t length = 0, exits = 0; length < remainder.statements.size() && !ending.is(true);) {
    if (!remainder.statements[length++].mayExit || ++exits % exitsPerPart != 0)
      continue;
    Visit visit(session, remainder.statements[length - 1].location);
    ending = TRY(runAfter(ending, {remainder.statements.take_front(length)}, end, false));
    remainder.statements = remainder.statements.drop_front(std::exchange(length, 0));
  }
  return runAfter(ending, remainder, end, isLast);
}

FailureOr<Evaluator::Ending> Evaluator::runAfter(const Ending &before, Remainder remainder,
                                                 BlockEnd end, bool isLast) {
  if (before.is(true))
    return before;
  if (!before.is(false))
    return runBranches(before.exits.as<Numeric>()->value, [&](bool exited) -> FailureOr<Ending> {
      return exited ? Ending::exitWith(before.result) : runAfter({}, remainder, end, isLast);
    });
  auto hasMore = [&] {
    while (remainder.statements.empty() && remainder.next)
      remainder = *remainder.next;
    return !remainder.statements.empty();
  };
  while (hasMore()) {
    const Stmt &stmt = remainder.statements.consume_front();
    Visit visit(session, stmt.location);
    TRY(visit.checkLimits());
    if (stmt.kind == Stmt::Kind::Continue)
      return Ending::exitWith(TRY(end()));
    if (stmt.kind == Stmt::Kind::Return)
      return Ending::exitWith(stmt.exprs.empty() ? Object(None()) : TRY(evaluate(stmt.exprs[0])));
    if (stmt.kind != Stmt::Kind::If) {
      TRY(runStatement(stmt));
      continue;
    }

    Object condition = TRY(evaluateCondition(stmt.exprs[0]));
    const auto *known = condition.as<Constant>();
    bool takesRest = stmt.mayExit && (known || stmt.hasExitingBranch || !hasMore());
    auto branch = [&](bool holds) {
      return runStatements({holds ? stmt.body : stmt.orElse, takesRest ? &remainder : nullptr}, end,
                           takesRest && isLast);
    };
    Ending ending =
        TRY(known ? branch(known->isTrue()) : runBranches(condition.as<Numeric>()->value, branch));
    if (takesRest)
      return ending;
    if (!ending.is(false))
      return runAfter(ending, remainder, end, isLast);
  }
  return isLast ? Ending::exitWith(TRY(end())) : Ending();
}

LogicalResult Evaluator::runStatement(const Stmt &stmt) {
  switch (stmt.kind) {
  case Stmt::Kind::Evaluate:
    return runForEffect(stmt.exprs[0]);
  case Stmt::Kind::Assign: {
    bool isTunable = callsSyntax(stmt.exprs.back(), "tune");
    Object value = TRY(evaluate(stmt.exprs.back()));
    for (const Expr &target : ArrayRef(stmt.exprs).drop_back())
      TRY(assign(target, isTunable ? TRY(overridden(target, value)) : value));
    return success();
  }
  case Stmt::Kind::Update:
    return update(stmt);
  case Stmt::Kind::For:
    return callsSyntax(stmt.exprs[1], "grid") ? runGrid(stmt) : runFor(stmt);
  case Stmt::Kind::While:
    return runWhile(stmt);
  case Stmt::Kind::Assert:
    return runAssert(stmt);
  default:
    return success();
  }
}

LogicalResult Evaluator::runForEffect(const Expr &expr) {
  unsigned effects = e.effects;
  Object value = TRY(evaluate(expr));
  // These may have an effect under other constants.
  bool mayAct = expr.kind == Expr::Kind::Conditional || expr.isBinary(Operator::And) ||
                expr.isBinary(Operator::Or) ||
                (expr.kind == Expr::Kind::Call &&
                 lookUp(expr.operands[0].text).value_or(None()).is<Helper>());
  if (!mayAct && e.effects == effects && !value.is<None, Text>())
    e.warn(expr.location, "this changes nothing, and its value is not used");
  return success();
}

FailureOr<Object> Evaluator::overridden(const Expr &target, const Object &value) {
  auto *given = session.overrides.find(target.text);
  if (target.kind != Expr::Kind::Name || given == session.overrides.end())
    return value;
  given->second.isUsed = true;
  // A shell removes the quotes of -D ACTIVATION="gelu".
  const Expr &replacement = given->second.value;
  if (value.is<Text>() && replacement.kind == Expr::Kind::Name &&
      !llvm::is_contained({"None", "True", "False"}, StringRef(replacement.text)) &&
      !lookUp(replacement.text).value_or(None()).is<Text>())
    return Object(Text{replacement.text});
  return evaluate(replacement);
}

LogicalResult Evaluator::assign(const Expr &target, const Object &value) {
  Visit visit(session, target.location);
  TRY(visit.checkLimits());
  if (target.kind == Expr::Kind::Subscript)
    return TRY(evaluatePlace(target)).store(e, value);
  if (target.kind == Expr::Kind::Tuple) {
    const auto *tuple = value.as<Tuple>();
    if (!tuple || tuple->items.size() != target.operands.size())
      return e.error() << "cannot unpack " << describe(value) << " into " << target.operands.size()
                       << " targets";
    for (auto [item, part] : llvm::zip_equal(target.operands, tuple->items))
      TRY(assign(item, part));
    return success();
  }
  auto isFunction = std::mem_fn(&Object::is<Helper, const Builtin *, ElementType>);
  if (isInLoop && isFunction(value) && !scope.find(target.text) &&
      isFunction(lookUp(target.text).value_or(None())))
    return e.error() << "a loop cannot carry a function to its next trip, and '" << target.text
                     << "' names one already; choose another name";
  // Once assigned, a literal has a type of its own.
  Object assigned = value;
  forEachNumber(assigned, [&](Object &number) {
    const auto *known = number.as<Constant>();
    if (number.isLiteral())
      warnOfAssignedLiteral(e, *known);
    if (number.asInteger())
      number = Constant::ofType(known->integer, known->type.value_or(e.i64));
    else if (known && known->isFloat())
      number = e.roundLiteral(*known);
    else if (known)
      number = Constant::ofFlag(known->isTrue());
  });
  if (auto *tensor = std::get_if<Tensor>(&assigned); tensor && tensor->name == "scratch") {
    tensor->name = target.text;
    if (auto scratch = tensor->view.getDefiningOp<ScratchOp>())
      scratch->setAttr(attr::name, e.getStringAttr(target.text));
  }
  session.note(target.location, target.text, assigned);
  scope.set(target.text, std::move(assigned));
  return success();
}

LogicalResult Evaluator::update(const Stmt &stmt) {
  const Expr &target = stmt.exprs[0];
  if (target.kind == Expr::Kind::Name) {
    Object old = TRY(evaluate(target));
    return assign(target, TRY(applyOperator(stmt.op, old, TRY(evaluate(stmt.exprs[1])))));
  }
  Place place = TRY(evaluatePlace(target));
  Object old = place.load(e);
  return place.store(e, TRY(applyOperator(stmt.op, old, TRY(evaluate(stmt.exprs[1])))));
}

} // namespace tile::frontend
