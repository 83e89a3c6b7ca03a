//===- Branches.cpp - Conditions known only at run time -------------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace tile::frontend {
namespace {

/// Whether both are one and the same thing, so that no branch needs to yield it.
bool areIdentical(const Object &a, const Object &b) {
  if (a.index() != b.index())
    return false;
  if (const auto *constant = a.as<Constant>())
    return *constant == *b.as<Constant>() &&
           std::signbit(constant->real) == std::signbit(b.as<Constant>()->real);
  if (const auto *helper = a.as<Helper>())
    return helper->function == b.as<Helper>()->function;
  if (const auto *builtin = a.as<const Builtin *>())
    return *builtin == *b.as<const Builtin *>();
  if (const auto *number = a.as<Numeric>())
    return !number->isTile() && number->value == b.as<Numeric>()->value &&
           number->type == b.as<Numeric>()->type;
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

/// A literal `True` and an assigned one differ only in how they promote.
bool isSameBool(const Object &a, const Object &b) {
  const auto *x = a.as<Constant>(), *y = b.as<Constant>();
  return x && y && x->kind == Constant::Kind::Bool && y->kind == x->kind &&
         x->isTrue() == y->isTrue();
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
    if (isSameBool(a, b))
      return Object(Constant::ofFlag(a.as<Constant>()->isTrue()));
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

  /// As `merge`, for what matters only after the branch `holds`.
  std::optional<Object> passOut(bool holds, const Object &object) {
    enter(!holds);
    std::optional<Object> other = standInFor(object);
    if (!other)
      return std::nullopt;
    return holds ? merge(object, *other) : merge(*other, object);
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

  /// Closes the branches around the one value that they give, `first` or `second`.
  FailureOr<Object> choose(Object first, Object second) {
    if (first.is<Constant, Numeric>() && second.is<Constant, Numeric>()) {
      // The sides promote and broadcast as those of where() do.
      ElementType type = TRY(commonType(e, first, second));
      enter(false);
      Numeric otherwise = TRY(e.convert(second, type));
      enter(true);
      Numeric taken = TRY(e.convert(first, type));
      Axes axes = TRY(e.commonAxes(taken.axes, otherwise.axes));
      first = e.broadcast(taken, axes);
      enter(false);
      second = e.broadcast(otherwise, axes);
    }
    std::optional<Object> merged = merge(first, second);
    if (!merged)
      return cannotChoose(first, second);
    finish(*merged);
    return *merged;
  }

  /// Removes the `if`, and leaves in its place what the branch `holds` has.
  void keepOnly(bool holds) {
    Block *kept = holds ? op.thenBlock() : op.elseBlock();
    op->getBlock()->getOperations().splice(op->getIterator(), kept->getOperations());
    e.setInsertionPointAfter(op);
    op.erase();
  }

  InFlightDiagnostic cannotChoose(const Object &a, const Object &b) {
    return e.error() << "this run-time condition cannot choose between " << describe(a) << " and "
                     << describe(b);
  }

private:
  bool hoistAll(ArrayRef<Value> values) {
    return llvm::all_of(values,
                        [&](Value value) { return !value || succeeded(e.hoist(value, op)); });
  }

  bool hoistAxes(ArrayRef<Axis> axes) {
    return llvm::all_of(axes,
                        [&](const Axis &axis) { return hoistAll({axis.extent, axis.length}); });
  }

  /// Something that merges with `object`: itself if it can be moved before the `if`, or else zeros.
  std::optional<Object> standInFor(const Object &object) {
    if (const auto *tuple = object.as<Tuple>()) {
      Tuple others;
      for (const Object &item : tuple->items) {
        std::optional<Object> other = standInFor(item);
        if (!other)
          return std::nullopt;
        others.items.push_back(*other);
      }
      return others;
    }
    if (const auto *number = object.as<Numeric>()) {
      if (!hoistAxes(number->axes))
        return std::nullopt;
      return hoistAll(number->value) ? *number : e.constantLike(0, *number);
    }
    const auto *index = object.as<TileIndex>();
    const auto *tensor = object.as<Tensor>();
    if ((index && !(hoistAll({index->begin, index->id}) && hoistAxes(index->axis))) ||
        (tensor && !hoistAll(tensor->view)))
      return std::nullopt;
    return object;
  }

  /// The number within its branch. A literal takes the type of a scalar that it meets.
  Numeric inBranch(bool holds, const Object &number, const Object &other) {
    const auto *known = number.as<Constant>();
    if (!known)
      return *number.as<Numeric>();
    enter(holds);
    ElementType type = e.typeOf(other).value_or(e.i64);
    bool adapts = known->fits(type) && (other.is<Numeric>() || !type.isBool());
    return e.constant(*known, adapts ? type : e.typeOf(number).value_or(e.i64));
  }

  std::optional<Object> mergeNumbers(const Object &a, const Object &b) {
    Numeric first = inBranch(true, a, b);
    Numeric second = inBranch(false, b, a);
    if (!haveSameType(e, first, second))
      return std::nullopt;
    for (auto [axis, other] : llvm::zip_equal(first.axes, second.axes)) {
      if (!hoistAxes(axis))
        axis = other;
      if (!hoistAxes(axis))
        return std::nullopt;
    }
    yielded[0].push_back(first.value);
    yielded[1].push_back(second.value);
    return first.with({});
  }

  Emitter &e;
  scf::IfOp op;
  std::array<SmallVector<Value>, 2> yielded;
};

/// The variables after an `if` whose branches both may reach its end.
FailureOr<Scope::Bindings> mergeVariables(Emitter &e, Fork &fork, const Scope &scope,
                                          Scope::Bindings first, Scope::Bindings second) {
  auto before = [&](StringRef name) {
    const Object *old = scope.find(name);
    return old ? *old : Unavailable{"only one branch of an earlier 'if' assigns it"};
  };
  for (StringRef name : second.keys())
    first.try_emplace(name, before(name));
  for (auto &[name, a] : first) {
    const Object &b = second.try_emplace(name, before(name)).first->second;
    if (a.is<Unavailable>())
      continue;
    if (std::optional<Object> merged = b.is<Unavailable>() ? b : fork.merge(a, b))
      a = *merged;
    else if (before(name).is<Unavailable>())
      a = Unavailable{"the branches of an earlier 'if' give it different types or axes"};
    else
      return e.error() << "'" << name << "' must keep its type and axes, but is " << describe(a)
                       << " after one branch and " << describe(b) << " after the other";
  }
  return first;
}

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
  return fork.choose(first, TRY(evaluate(expr.operands[2])));
}

FailureOr<Object> Evaluator::shortCircuit(Operator op, const Object &left, BlockEnd right) {
  bool isAnd = op == Operator::And;
  Object holds = TRY(truth(e, left));
  if (const auto *known = holds.as<Constant>())
    return known->isTrue() == isAnd ? right() : left;

  unsigned effects = e.effects, loops = session.loops;
  Object other;
  if (holds.isTile()) {
    other = TRY(right());
    if (e.effects != effects)
      return e.error() << "the right side of '" << spelling(op)
                       << "' has an effect, which a tile on the left cannot skip";
  } else {
    Fork fork(e, holds.as<Numeric>()->value);
    fork.enter(isAnd);
    other = TRY(right());
    if (e.effects != effects || session.loops != loops)
      return isAnd ? fork.choose(other, left) : fork.choose(left, other);
    // Nothing traps, so a right side that only reads, and surely ends, may as well run always.
    fork.keepOnly(isAnd);
  }
  if (TRY(commonType(e, left, other)).isBool())
    return binary(e, isAnd ? Operator::BitAnd : Operator::BitOr, left, other);
  return where(e, holds, isAnd ? other : left, isAnd ? left : other);
}

FailureOr<Evaluator::Ending> Evaluator::runBranches(Value condition, Branch branch) {
  Fork fork(e, condition);
  size_t start = scope.mark();
  fork.enter(true);
  Ending a = TRY(branch(true));
  Scope::Bindings first = scope.undo(start);
  fork.enter(false);
  Ending b = TRY(branch(false));
  Scope::Bindings second = scope.undo(start);

  std::optional<Object> exits = fork.merge(a.exits, b.exits);
  std::optional<Object> result = a.is(false)   ? fork.passOut(false, b.result)
                                 : b.is(false) ? fork.passOut(true, a.result)
                                               : fork.merge(a.result, b.result);
  if (!exits || !result)
    return fork.cannotChoose(a.result, b.result);

  Scope::Bindings variables;
  if (!a.is(true) && !b.is(true)) {
    variables = TRY(mergeVariables(e, fork, scope, std::move(first), std::move(second)));
  } else if (a.is(true) != b.is(true)) {
    variables = std::move(b.is(true) ? first : second);
    for (Object &value : llvm::make_second_range(variables))
      value = fork.passOut(b.is(true), value)
                  .value_or(Unavailable{"only a branch of an earlier 'if' can hold it"});
  }

  Object merged = Tuple{{*exits, *result}};
  std::vector<Object> &items = std::get<Tuple>(merged).items;
  llvm::append_range(items, llvm::make_second_range(variables));
  fork.finish(merged);
  session.countCopy(merged);
  for (auto [name, value] : llvm::zip_equal(variables.keys(), llvm::drop_begin(items, 2)))
    scope.set(name, value);
  return Ending{items[0], items[1]};
}

} // namespace tile::frontend
