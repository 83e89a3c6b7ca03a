//===- Requirements.cpp - Asserts and the conditions of variants ----------===//
//
// Each becomes a `tile.require` on the host. One that every call must pass also
// teaches the rest of the function a bound, a factor or a unit stride. An assert
// that only a trip can decide becomes a `tile.assert`, and teaches nothing.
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

/// The text of a failed check, and the integers that it shows.
struct Complaint {
  Complaint(const Expr &condition, StringRef message)
      : text((message.empty() ? "" : asMessage(message) + ": ") + asMessage(condition.source) +
             " does not hold") {}

  void add(const Twine &before, Value value) {
    text += (before + "{" + Twine(values.size()) + "}").str();
    values.push_back(value);
  }

  void addVariables(Session &session, const Scope &scope, const Expr &condition) {
    llvm::StringSet<> shown;
    condition.forEachName([&](const Expr &name) {
      const Object *variable = scope.find(name.text);
      const auto *number = variable ? variable->as<Numeric>() : nullptr;
      if (!number || number->isTile() || !number->type.isInteger() ||
          values.size() == AssertOp::mostValues || !shown.insert(name.text).second)
        return;
      add((shown.size() == 1 ? ", with " : ", ") + name.text + " = ",
          session.emitter.convert(*number, session.emitter.i64).value);
      if (StringRef source = session.sizeSources.lookup(number->value); !source.empty())
        text += " (from '" + source.str() + "')";
    });
  }

  void emitInKernel(Emitter &e, Value holds) {
    ValueRange trip = e.grid.getRegion().getArguments();
    if (values.size() + trip.size() <= AssertOp::mostValues) {
      for (auto [axis, position] : llvm::enumerate(trip))
        add(axis == 0 ? ", in trip (" : ", ", position);
      text += ")";
    }
    e.emit<AssertOp>(holds, text, values);
  }

  std::string text;
  SmallVector<Value> values;
};

} // namespace

std::string asMessage(StringRef text) {
  SmallVector<StringRef> words;
  // The runtime would cut a longer one short.
  constexpr size_t longest = 1024;
  llvm::SplitString(text.take_front(longest), words, " \t\r\n\\");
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
  Object value = TRY(evaluate(condition));
  if (value.isTile())
    return requireOfTile(condition, value, message);
  if (!value.is<Constant, Numeric>())
    return e.error() << "a condition must be a scalar or a tile, not " << describe(value);
  Object holds = TRY(truth(e, value));
  // Learning evaluates the operands again.
  bool isRepeatable = e.effects == effects;
  bool isOnHost = TRY(emitRequire(condition, holds, selects, message));
  if (!isOnHost || condition.kind != Expr::Kind::Comparison || holds.is<Constant>() ||
      !isRepeatable || !isUnconditional(e))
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

FailureOr<bool> Evaluator::emitRequire(const Expr &condition, const Object &holds, bool selects,
                                       StringRef message) {
  Complaint complaint(condition, message);
  session.steps += complaint.text.size() / 32;
  auto branch = e.getInsertionBlock()->getParent()->getParentOfType<scf::IfOp>();
  bool isInKernel = e.grid && branch && e.grid->isAncestor(branch);
  if (const auto *known = holds.as<Constant>()) {
    if (known->isTrue())
      return true;
    if (!selects && !isInKernel && (e.grid || !branch))
      return e.error() << complaint.text;
  }
  Value verdict = TRY(e.numeric(holds)).value;
  complaint.addVariables(session, scope, condition);

  OpBuilder::InsertionGuard guard(e);
  if (e.grid) {
    auto staysInside = [&](Value value) { return failed(e.hoist(value, e.grid)); };
    if (isInKernel || staysInside(verdict) || llvm::any_of(complaint.values, staysInside)) {
      complaint.emitInKernel(e, verdict);
      return false;
    }
    e.setInsertionPoint(e.grid);
  }
  e.emit<RequireOp>(verdict, complaint.text, complaint.values, selects);
  return true;
}

LogicalResult Evaluator::requireOfTile(const Expr &condition, const Object &tile,
                                       StringRef message) {
  Object failures =
      TRY(callBuiltin(e, *findBuiltin("sum"), {{TRY(unary(e, Operator::Not, tile))}, {}}));
  Complaint complaint(condition, message);
  complaint.add(" for ", failures.as<Numeric>()->value);
  complaint.text += " of its elements";
  complaint.addVariables(session, scope, condition);
  Object holds = TRY(binary(e, Operator::Equal, failures, Constant::ofLiteral(0)));
  complaint.emitInKernel(e, holds.as<Numeric>()->value);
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
  if (factor > 1 && (!e.grid || succeeded(e.hoist(size, e.grid)))) {
    e.sizes.assumeMultiple(size, factor);
    OpBuilder::InsertionGuard guard(e);
    if (e.grid)
      e.setInsertionPoint(e.grid);
    e.emit<AssumeMultipleOp>(size, factor);
  }
  return success();
}

} // namespace tile::frontend
