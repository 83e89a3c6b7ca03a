//===- Requirements.cpp - Asserts and the conditions of variants ----------===//
//
// Each becomes a `tile.require` on the host. One that every call must pass also
// teaches the rest of the function a bound, a factor or a unit stride.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"
#include "dialects/tile/Attributes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace tile::frontend {
namespace {

/// Whether every call that gets this far runs what is emitted next, or would in a grid with trips.
bool isUnconditional(Emitter &e) {
  for (Operation *op = e.getInsertionBlock()->getParentOp(); op; op = op->getParentOp()) {
    if (isa<func::FuncOp>(op))
      return true;
    if (isa<scf::IfOp>(op) || (op != e.grid && !(e.grid && e.grid->isAncestor(op))))
      return false;
  }
  return false;
}

/// The operator that says the same with its operands exchanged.
Operator mirrored(Operator op) {
  switch (op) {
  case Operator::Greater:
    return Operator::Less;
  case Operator::GreaterEqual:
    return Operator::LessEqual;
  case Operator::Less:
    return Operator::Greater;
  case Operator::LessEqual:
    return Operator::GreaterEqual;
  default:
    return op;
  }
}

} // namespace

std::string asMessage(StringRef text) {
  SmallVector<StringRef> words;
  llvm::SplitString(text, words, " \t\r\n\\");
  std::string message = llvm::join(words, " ");
  llvm::replace(message, '{', '(');
  llvm::replace(message, '}', ')');
  return message;
}

LogicalResult Evaluator::runAssert(const Stmt &stmt) {
  Object message = stmt.exprs.size() == 1 ? Object(Text()) : TRY(evaluate(stmt.exprs[1]));
  if (!message.is<Text>())
    return e.error(stmt.exprs[1].location)
           << "the message must be a string, not " << describe(message);
  return require(stmt.exprs[0], /*selects=*/false, message.as<Text>()->value);
}

LogicalResult Evaluator::require(const Expr &condition, bool selects, StringRef message) {
  if (condition.isBinary(Operator::And)) {
    TRY(require(condition.operands[0], selects, message));
    return require(condition.operands[1], selects, message);
  }
  Visit visit(session, condition.location);
  if (TRY(requireUnitStride(condition, selects, message)))
    return success();
  unsigned effects = e.effects;
  Object holds = TRY(evaluateCondition(condition));
  // Learning evaluates the operands again.
  bool isRepeatable = e.effects == effects;
  TRY(emitRequire(condition, holds, selects, message));
  if (condition.kind != Expr::Kind::Comparison || holds.is<Constant>() || !isRepeatable ||
      !isUnconditional(e))
    return success();
  for (auto [link, op] : llvm::enumerate(condition.operators)) {
    TRY(learn(condition.operands[link], op, condition.operands[link + 1]));
    TRY(learn(condition.operands[link + 1], mirrored(op), condition.operands[link]));
  }
  return success();
}

FailureOr<bool> Evaluator::requireUnitStride(const Expr &condition, bool selects,
                                             StringRef message) {
  if (condition.kind != Expr::Kind::Comparison || condition.operators.size() != 1 ||
      condition.operators[0] != Operator::Equal)
    return false;
  size_t side = condition.operands[0].kind == Expr::Kind::Integer ? 1 : 0;
  const Expr &other = condition.operands[1 - side];
  if (other.kind != Expr::Kind::Integer || other.integer != 1 ||
      !callsSyntax(condition.operands[side], "stride"))
    return false;
  Object value = TRY(evaluate(condition.operands[side]));
  auto stride =
      value.is<Numeric>() ? value.as<Numeric>()->value.getDefiningOp<StrideOp>() : nullptr;
  if (!stride)
    return false;

  // A stride that is never used to reach an element may be anything.
  Object holds = TRY(binary(e, Operator::Equal, value, Constant::ofLiteral(1)));
  for (uint64_t axis : llvm::seq<uint64_t>(stride.getView().getType().getRank())) {
    Object isUnused =
        TRY(binary(e, Operator::LessEqual, e.indexScalar(e.emit<DimOp>(stride.getView(), axis)),
                   Constant::ofLiteral(axis == stride.getAxis() ? 1 : 0)));
    holds = TRY(binary(e, Operator::BitOr, holds, isUnused));
  }
  TRY(emitRequire(condition, holds, selects, message));
  if (auto argument = dyn_cast<BlockArgument>(Value(stride.getView()));
      argument && isUnconditional(e))
    cast<func::FuncOp>(argument.getOwner()->getParentOp())
        .setArgAttr(argument.getArgNumber(), attr::unitAxis, stride.getAxisAttr());
  return true;
}

LogicalResult Evaluator::emitRequire(const Expr &condition, const Object &holds, bool selects,
                                     StringRef message) {
  std::string text = asMessage(condition.source) + " does not hold";
  if (!message.empty())
    text = asMessage(message) + ": " + text;
  auto branch = e.getInsertionBlock()->getParent()->getParentOfType<scf::IfOp>();
  if (const auto *known = holds.as<Constant>()) {
    if (known->isTrue())
      return success();
    if (!selects && (e.grid || !branch))
      return e.error() << text;
  }

  SmallVector<Value> operands = {TRY(e.numeric(holds)).value};
  llvm::StringSet<> shown;
  condition.forEachName([&](const Expr &name) {
    const Object *variable = scope.find(name.text);
    const auto *number = variable ? variable->as<Numeric>() : nullptr;
    if (!number || number->isTile() || !number->type.isInteger() || !shown.insert(name.text).second)
      return;
    text += llvm::formatv("{0} {1} = {{{2}}", shown.size() == 1 ? ", with" : ",", name.text,
                          shown.size() - 1);
    if (StringRef source = session.sizeSources.lookup(number->value); !source.empty())
      text += " (from '" + source.str() + "')";
    operands.push_back(e.convert(*number, e.i64).value);
  });

  OpBuilder::InsertionGuard guard(e);
  if (e.grid) {
    auto staysInside = [&](Value value) { return failed(Emitter::hoist(value, e.grid)); };
    if ((branch && e.grid->isAncestor(branch)) || llvm::any_of(operands, staysInside))
      return e.error() << "an assert is checked before the launch, so it cannot depend on a trip "
                          "or be under an 'if' in a grid loop";
    e.setInsertionPoint(e.grid);
  }
  e.emit<RequireOp>(operands[0], text, ValueRange(operands).drop_front(), selects);
  return success();
}

/// Learns from `size <= n`, `size < n`, `size == n` and `size % n == 0`.
LogicalResult Evaluator::learn(const Expr &left, Operator op, const Expr &right) {
  if (op != Operator::Equal && op != Operator::Less && op != Operator::LessEqual)
    return success();
  std::optional<int64_t> limit = TRY(evaluate(right)).asInteger();
  if (!limit || *limit < 0)
    return success();
  bool isFactor = left.isBinary(Operator::Modulo) && op == Operator::Equal && *limit == 0;
  Object subject = TRY(evaluate(isFactor ? left.operands[0] : left));
  const auto *number = subject.as<Numeric>();
  if (!number || number->isTile() || !number->type.isInteger() || number->type.isUnsigned)
    return success();
  Value size = e.convert(*number, e.i64).value;
  if (!isFactor) {
    e.sizes.assumeAtMost(size, op == Operator::Less ? *limit - 1 : *limit);
    return success();
  }
  int64_t factor = TRY(evaluate(left.operands[1])).asInteger().value_or(0);
  if (factor > 1 && (!e.grid || succeeded(Emitter::hoist(size, e.grid)))) {
    e.sizes.assumeMultiple(size, factor);
    OpBuilder::InsertionGuard guard(e);
    if (e.grid)
      e.setInsertionPoint(e.grid);
    e.emit<AssumeMultipleOp>(size, factor);
  }
  return success();
}

} // namespace tile::frontend
