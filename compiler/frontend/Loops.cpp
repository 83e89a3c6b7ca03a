//===- Loops.cpp - Grids and sequential loops -----------------------------===//

#include "compiler/frontend/Advice.h"
#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"
#include "dialects/tile/Attributes.h"
#include "dialects/tile/Program.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace tile::frontend {
namespace {

/// From each name that a loop assigns to whether its value can pass to the next trip.
using Assigned = llvm::MapVector<StringRef, bool>;

void noteAssigned(Session &session, const Stmt &stmt, bool persists, Assigned &names) {
  ++session.steps;
  if (stmt.kind == Stmt::Kind::Assign || stmt.kind == Stmt::Kind::Update ||
      stmt.kind == Stmt::Kind::For)
    for (const Expr &target : ArrayRef(stmt.exprs).drop_back())
      target.forEachNameAssigned([&](const Expr &name) {
        names.try_emplace(name.text, true).first->second &=
            persists && stmt.kind != Stmt::Kind::For;
        ++session.steps;
      });
  if (stmt.kind == Stmt::Kind::For)
    persists = persists && !stmt.exprs[1].isCallOf("grid");
  for (const Stmt &inner : llvm::concat<const Stmt>(stmt.body, stmt.orElse))
    noteAssigned(session, inner, persists, names);
}

/// `object` with run-time values in place of its constants.
Object materialized(Emitter &e, Object object) {
  forEachNumber(object, [&](Object &number) { number = e.numeric(number).value_or(Numeric()); });
  return object;
}

SmallVector<Value> valuesIn(Object object) {
  SmallVector<Value> values;
  forEachNumber(object, [&](Object &number) { values.push_back(number.as<Numeric>()->value); });
  return values;
}

} // namespace

/// What one loop, or one axis of a grid, counts through.
struct Evaluator::Span {
  Value count(Emitter &e) const { return countTrips(e, begin, end, step); }

  Value positionOf(Emitter &e, Value trip) const {
    return e.createOrFold<arith::AddIOp>(e.createOrFold<arith::MulIOp>(trip, step), begin);
  }

  /// The loop's variable at `position`. `trip` may be null.
  Object variable(Emitter &e, Value position, Value trip, const Expr &target) const {
    if (tileSize == 0)
      return e.indexScalar(position);
    if (!trip)
      trip = integerBinary(e, Operator::FloorDivide,
                           e.indexScalar(e.createOrFold<arith::SubIOp>(position, begin)),
                           e.indexScalar(step))
                 .value;
    Value extent = e.emit<ExtentOp>(position, end, tileSize);
    Value length = e.emit<arith::SubIOp>(end, position);
    return TileIndex{{tileSize, extent, length, target.source.str()}, position, trip};
  }

  Value begin;
  Value end;
  Value step;
  /// 0 unless the variable is a tile index.
  int64_t tileSize = 0;
};

/// The variables that a loop assigns, split into those that it carries and the others.
class Evaluator::Carried {
public:
  Carried(Session &session, const Module &module, Scope &scope, const Stmt &loop)
      : session(session), e(session.emitter), module(module), scope(scope) {
    Assigned assigned;
    noteAssigned(session, loop, true, assigned);
    for (auto [name, persists] : assigned) {
      const Object *old = scope.find(name);
      Object start = old ? materialized(e, *old) : Object();
      if (persists && haveSameType(e, start, start)) {
        names.push_back(name);
        initial.items.push_back(start);
      } else {
        locals.push_back(name);
      }
    }
  }

  SmallVector<Value> initialValues() const { return valuesIn(initial); }

  void bind(ValueRange values) const {
    for (auto [name, start] : llvm::zip_equal(names, initial.items)) {
      Object bound = start;
      forEachNumber(bound, [&](Object &number) {
        std::get<Numeric>(number).value = values.front();
        values = values.drop_front();
      });
      session.countCopy(bound);
      scope.set(name, bound);
    }
  }

  /// Variables that are not carried become unreadable, because they would be stale.
  void enterTrip(ValueRange values) const {
    bind(values);
    for (StringRef name : locals) {
      auto global = module.names.find(name);
      if (scope.find(name))
        scope.set(name, Unavailable{"this loop assigns it later, and carries only scalars and "
                                    "tiles that were set before it"});
      else if (global != module.names.end() && !global->second.is<Helper>())
        scope.set(name, Unavailable{"this loop assigns it, but cannot carry a constant of the "
                                    "file; copy that to a variable before the loop"});
    }
  }

  void leave(ValueRange results) const {
    bind(results);
    for (StringRef name : locals)
      scope.set(name, Unavailable{"it is local to an earlier loop"});
  }

  /// The carried variables at the end of a trip.
  FailureOr<Object> current() const {
    Tuple values;
    for (auto [name, start] : llvm::zip_equal(names, initial.items)) {
      values.items.push_back(materialized(e, *scope.find(name)));
      if (!haveSameType(e, start, values.items.back()))
        return e.error() << "'" << name
                         << "' must keep its type and axes in a loop, but changes from "
                         << describe(start) << " to " << describe(values.items.back());
    }
    Object result = std::move(values);
    session.countCopy(result);
    return result;
  }

private:
  Session &session;
  Emitter &e;
  const Module &module;
  Scope &scope;
  SmallVector<StringRef> names;
  Tuple initial;
  SmallVector<StringRef> locals;
};

LogicalResult Evaluator::addHint(const Expr &keyword, bool onGrid, NamedAttrList &hints) {
  Visit visit(session, keyword.location);
  SmallVector<StringRef> known;
  for (const Hint &hint : scheduleHints()) {
    if (hint.onGrid != onGrid)
      continue;
    known.push_back(hint.name);
    if (hint.name != keyword.text)
      continue;
    int64_t value = TRY(e.toInteger(TRY(evaluate(keyword.operands[0])), "a hint"));
    if (value < hint.least || value > hint.most)
      return e.error() << "'" << hint.name << "' must be between " << hint.least << " and "
                       << hint.most << ", not " << value;
    hints.set(hint.name, e.getI64IntegerAttr(value));
    return success();
  }
  return e.error() << "'" << keyword.text
                   << "' is no hint here; there are: " << llvm::join(known, ", ")
                   << adviseOnHabit(keyword.text);
}

FailureOr<Evaluator::Span> Evaluator::evaluateSpan(const Expr &expr, NamedAttrList &hints) {
  Visit visit(session, expr.location);
  Span span{e.index(0), {}, e.index(1)};
  bool isTiled = callsSyntax(expr, "tiles");
  if (!isTiled && !callsSyntax(expr, "range")) {
    span.end = TRY(e.toIndex(TRY(evaluate(expr)), "an extent"));
    return span;
  }
  std::vector<Object> bounds;
  for (const Expr &argument : expr.arguments()) {
    if (argument.kind == Expr::Kind::Keyword)
      TRY(addHint(argument, /*onGrid=*/false, hints));
    else
      bounds.push_back(TRY(evaluate(argument)));
  }
  if (bounds.size() < (isTiled ? 2 : 1) || bounds.size() > 3)
    return e.error() << (isTiled ? "expected tiles(end, size) or tiles(begin, end, size)"
                                 : "expected range(end) or range(begin, end[, step])");
  if (isTiled) {
    span.tileSize = TRY(e.toInteger(bounds.back(), "a tile size"));
    if (span.tileSize <= 0)
      return e.error() << "a tile size must be positive, not " << span.tileSize;
    TRY(e.checkSize(Axis::constant(span.tileSize)));
  }
  if (isTiled || bounds.size() == 3) {
    if (bounds.back().asInteger() == 0)
      return e.error() << "the step of a range cannot be 0";
    span.step = TRY(e.toIndex(bounds.back(), "a step"));
    bounds.pop_back();
  }
  if (bounds.size() == 2)
    span.begin = TRY(e.toIndex(bounds[0], "the start of a loop"));
  span.end = TRY(e.toIndex(bounds.back(), "the end of a loop"));
  return span;
}

FailureOr<SmallVector<Value>> Evaluator::runTrip(const Stmt &loop, const Carried &carried) {
  ++session.loops;
  llvm::SaveAndRestore inside(isInLoop, true);
  return valuesIn(TRY(runBlock(loop.body, [&] { return carried.current(); })));
}

LogicalResult Evaluator::runFor(const Stmt &stmt) {
  const Expr &head = stmt.exprs[1];
  if (!callsSyntax(head, "tiles") && !callsSyntax(head, "range")) {
    const Expr &callee = head.kind == Expr::Kind::Call ? head.operands[0] : head;
    TRY(refuseForeignLibrary(callee));
    return e.error(head.location) << "a for loop runs over grid(), tiles() or range()"
                                  << advise(callee.text, {"grid", "tiles", "range"});
  }
  NamedAttrList hints;
  Span span = TRY(evaluateSpan(head, hints));
  Carried carried(session, module, scope, stmt);

  // `scf.for` only counts upwards and in small steps, so any other loop counts its trips.
  int64_t step = getConstantIntValue(span.step).value_or(0);
  bool ascends = step > 0 && step <= maxLoopStep;
  Span counted = ascends ? span : Span{e.index(0), span.count(e), e.index(1)};
  auto loop = e.emit<scf::ForOp>(counted.begin, counted.end, counted.step, carried.initialValues(),
                                 [](OpBuilder &, Location, Value, ValueRange) {});
  if (!hints.empty())
    loop->setAttr(attr::hints, hints.getDictionary(e.getContext()));

  size_t start = scope.mark();
  e.setInsertionPointToStart(loop.getBody());
  carried.enterTrip(loop.getRegionIterArgs());
  Value position = ascends ? loop.getInductionVar() : span.positionOf(e, loop.getInductionVar());
  TRY(assign(stmt.exprs[0], span.variable(e, position, {}, stmt.exprs[0])));
  e.emit<scf::YieldOp>(TRY(runTrip(stmt, carried)));
  scope.undo(start);
  e.setInsertionPointAfter(loop);
  carried.leave(loop.getResults());
  return success();
}

LogicalResult Evaluator::runWhile(const Stmt &stmt) {
  Carried carried(session, module, scope, stmt);
  SmallVector<Value> initial = carried.initialValues();
  SmallVector<Type> types(ValueRange(initial).getTypes());
  SmallVector<Location> locations(types.size(), e.getLoc());
  auto loop = e.emit<scf::WhileOp>(types, initial);

  size_t start = scope.mark();
  ValueRange tested = e.createBlock(&loop.getBefore(), {}, types, locations)->getArguments();
  carried.enterTrip(tested);
  e.emit<scf::ConditionOp>(TRY(e.numeric(TRY(evaluateCondition(stmt.exprs[0])))).value, tested);
  carried.bind(e.createBlock(&loop.getAfter(), {}, types, locations)->getArguments());
  e.emit<scf::YieldOp>(TRY(runTrip(stmt, carried)));
  scope.undo(start);
  e.setInsertionPointAfter(loop);
  carried.leave(loop.getResults());
  return success();
}

LogicalResult Evaluator::runGrid(const Stmt &stmt) {
  if (e.grid)
    return e.error() << "grid loops do not nest; inside one, loop over tiles() or range()";
  NamedAttrList hints;
  // The trips of a grid have no order to pipeline, so the hints of its spans have no effect.
  NamedAttrList spanHints;
  SmallVector<Span> spans;
  SmallVector<Value> counts;
  for (const Expr &argument : stmt.exprs[1].arguments()) {
    if (argument.kind == Expr::Kind::Keyword) {
      TRY(addHint(argument, /*onGrid=*/true, hints));
    } else {
      spans.push_back(TRY(evaluateSpan(argument, spanHints)));
      counts.push_back(spans.back().count(e));
    }
  }
  const Expr &target = stmt.exprs[0];
  ArrayRef<Expr> targets = target.kind == Expr::Kind::Tuple ? ArrayRef(target.operands) : target;
  if (spans.empty() || targets.size() != spans.size())
    return e.error(target.location)
           << "this grid has " << spans.size() << " axes but " << targets.size() << " variables";

  auto grid = e.emit<GridOp>(counts, hints.empty() ? nullptr : hints.getDictionary(e.getContext()));
  llvm::SaveAndRestore inside(e.grid, grid);
  size_t start = scope.mark();
  Block *body = e.createBlock(&grid.getRegion());
  for (auto [span, variable] : llvm::zip_equal(spans, targets)) {
    Value trip = body->addArgument(e.getI64Type(), variable.location);
    TRY(assign(variable, span.variable(e, span.positionOf(e, trip), trip, variable)));
  }
  TRY(runBlock(stmt.body, [] { return Object(None()); }));
  e.setInsertionPointAfter(grid);
  scope.undo(start);
  Assigned assigned;
  noteAssigned(session, stmt, false, assigned);
  for (const auto &binding : assigned)
    scope.set(binding.first,
              Unavailable{"it is assigned in an earlier grid loop, whose trips pass on nothing"});
  return success();
}

} // namespace tile::frontend
