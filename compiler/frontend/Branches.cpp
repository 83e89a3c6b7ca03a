//===- Branches.cpp - Conditions known only at run time -------------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <array>

using namespace mlir;

namespace tile::frontend {
namespace {

/// Whether both are one and the same thing, so that no branch needs to yield it.
bool areIdentical(const Object &a, const Object &b) {
  if (a.index() != b.index())
    return false;
  if (const auto *constant = a.as<Constant>())
    return *constant == *b.as<Constant>();
  if (const auto *tensor = a.as<Tensor>())
    return tensor->view == b.as<Tensor>()->view;
  if (const auto *index = a.as<TileIndex>())
    return index->begin == b.as<TileIndex>()->begin &&
           index->axis.extent == b.as<TileIndex>()->axis.extent;
  if (const auto *type = a.as<ElementType>())
    return *type == *b.as<ElementType>();
  if (const auto *text = a.as<Text>())
    return text->value == b.as<Text>()->value;
  return a.is<None>();
}

/// An `scf.if` whose results are found after both of its branches have been compiled.
class Fork {
public:
  Fork(Emitter &e, Value condition)
      : e(e), op(e.emit<scf::IfOp>(TypeRange(), condition, true, true)) {}

  void enter(bool holds) { e.setInsertionPointToEnd(holds ? op.thenBlock() : op.elseBlock()); }

  /// What is `a` after the first branch and `b` after the second, if they have one type. Its
  /// numbers have no values before `finish`.
  std::optional<Object> merge(const Object &a, const Object &b) {
    if (areIdentical(a, b))
      return a;
    if (a.is<Constant, Numeric>() && b.is<Constant, Numeric>())
      return mergeNumbers(a, b);
    if (!a.is<Tuple>() || !b.is<Tuple>() ||
        a.as<Tuple>()->items.size() != b.as<Tuple>()->items.size())
      return std::nullopt;
    size_t count = yielded[0].size();
    Tuple merged;
    for (auto [first, second] : llvm::zip_equal(a.as<Tuple>()->items, b.as<Tuple>()->items)) {
      std::optional<Object> item = merge(first, second);
      if (!item) {
        yielded[0].resize(count);
        yielded[1].resize(count);
        return std::nullopt;
      }
      merged.items.push_back(*item);
    }
    return merged;
  }

  /// Closes the branches. `merged` holds everything that `merge` gave, in order.
  void finish(Object &merged) {
    for (bool holds : {true, false}) {
      enter(holds);
      e.emit<scf::YieldOp>(yielded[holds ? 0 : 1]);
    }
    e.setInsertionPointAfter(op);
    auto complete =
        e.emit<scf::IfOp>(ValueRange(yielded[0]).getTypes(), op.getCondition(), false, false);
    complete.getThenRegion().takeBody(op.getThenRegion());
    complete.getElseRegion().takeBody(op.getElseRegion());
    op.erase();
    unsigned next = 0;
    forEachNumber(merged, [&](Object &number) {
      if (auto *numeric = std::get_if<Numeric>(&number); numeric && !numeric->value)
        numeric->value = complete.getResult(next++);
    });
  }

  /// Closes branches that each give one value.
  FailureOr<Object> finish(const Object &a, const Object &b) {
    std::optional<Object> merged = merge(a, b);
    if (!merged)
      return e.error() << "this run-time condition cannot choose between " << describe(a) << " and "
                       << describe(b);
    finish(*merged);
    return *merged;
  }

private:
  /// The number within its branch. A literal takes the type of a scalar that it meets.
  Numeric inBranch(bool holds, const Object &number, const Object &other) {
    const auto *known = number.as<Constant>();
    if (!known)
      return *number.as<Numeric>();
    enter(holds);
    ElementType type = e.typeOf(other).value_or(e.i64);
    bool adapts = known->fits(type) && (other.is<Numeric>() || type.isFloat());
    return e.constant(*known, adapts ? type : e.typeOf(number).value_or(e.i64));
  }

  std::optional<Object> mergeNumbers(const Object &a, const Object &b) {
    Numeric first = inBranch(true, a, b);
    Numeric second = inBranch(false, b, a);
    if (!haveSameType(e, first, second))
      return std::nullopt;
    for (const Axis &axis : first.axes)
      if (axis.isRagged() &&
          (failed(Emitter::hoist(axis.extent, op)) || failed(Emitter::hoist(axis.length, op))))
        return std::nullopt;
    yielded[0].push_back(first.value);
    yielded[1].push_back(second.value);
    return first.with({});
  }

  Emitter &e;
  scf::IfOp op;
  std::array<SmallVector<Value>, 2> yielded;
};

} // namespace

bool haveSameType(Emitter &e, const Object &a, const Object &b) {
  if (a.is<Tuple>() && b.is<Tuple>())
    return std::ranges::equal(
        a.as<Tuple>()->items, b.as<Tuple>()->items,
        [&](const Object &x, const Object &y) { return haveSameType(e, x, y); });
  const auto *first = a.as<Numeric>();
  const auto *second = b.as<Numeric>();
  return first && second && first->type == second->type && e.sameAxes(first->axes, second->axes);
}

FailureOr<Object> Evaluator::evaluateCondition(const Expr &expr) {
  Visit visit(session, expr.location);
  Object condition = TRY(evaluate(expr));
  if (!condition.is<Constant, Numeric>() || condition.isTile())
    return e.error() << "a condition must be a scalar, not " << describe(condition)
                     << (condition.isTile() ? "; where() chooses element by element" : "");
  return truth(e, condition);
}

FailureOr<Object> Evaluator::evaluateConditional(const Expr &expr) {
  Object condition = TRY(evaluateCondition(expr.operands[0]));
  if (const auto *known = condition.as<Constant>())
    return evaluate(expr.operands[known->isTrue() ? 1 : 2]);
  Fork fork(e, condition.as<Numeric>()->value);
  fork.enter(true);
  Object first = TRY(evaluate(expr.operands[1]));
  fork.enter(false);
  Object second = TRY(evaluate(expr.operands[2]));
  if (first.is<Constant, Numeric>() && second.is<Constant, Numeric>()) {
    // The sides promote and broadcast as those of where() do.
    ElementType type = TRY(commonType(e, first, second));
    Numeric otherwise = TRY(e.convert(second, type));
    fork.enter(true);
    Numeric taken = TRY(e.convert(first, type));
    Axes axes = TRY(e.commonAxes(taken.axes, otherwise.axes));
    first = e.broadcast(taken, axes);
    fork.enter(false);
    second = e.broadcast(otherwise, axes);
  }
  return fork.finish(first, second);
}

FailureOr<Object> Evaluator::choose(Value condition, Branch branch) {
  Fork fork(e, condition);
  size_t start = scope.mark();
  fork.enter(true);
  Object first = TRY(branch(true));
  scope.undo(start);
  fork.enter(false);
  return fork.finish(first, TRY(branch(false)));
}

LogicalResult Evaluator::runIf(const Stmt &stmt, Value condition) {
  Fork fork(e, condition);
  auto runBranch = [&](bool holds) -> FailureOr<Scope::Bindings> {
    size_t start = scope.mark();
    fork.enter(holds);
    TRY(runBlock({holds ? stmt.body : stmt.orElse}, [] { return Object(None()); }));
    return scope.undo(start);
  };
  Scope::Bindings first = TRY(runBranch(true));
  Scope::Bindings second = TRY(runBranch(false));
  auto before = [&](StringRef name) {
    const Object *old = scope.find(name);
    return old ? *old : Unavailable{"only one branch of an earlier 'if' assigns it"};
  };
  for (StringRef name : second.keys())
    first.try_emplace(name, before(name));

  Object results = Tuple();
  std::vector<Object> &items = std::get<Tuple>(results).items;
  for (const auto &[name, a] : first) {
    const Object &b = second.try_emplace(name, before(name)).first->second;
    if (a.is<Unavailable>() || b.is<Unavailable>())
      items.push_back(a.is<Unavailable>() ? a : b);
    else if (std::optional<Object> merged = fork.merge(a, b))
      items.push_back(*merged);
    else if (before(name).is<Unavailable>())
      items.emplace_back(
          Unavailable{"the branches of an earlier 'if' give it different types or axes"});
    else
      return e.error() << "'" << name << "' must keep its type and axes, but is " << describe(a)
                       << " after one branch and " << describe(b) << " after the other";
  }
  fork.finish(results);
  for (auto [name, value] : llvm::zip_equal(first.keys(), items))
    scope.set(name, value);
  return success();
}

} // namespace tile::frontend
