//===- Expressions.cpp - Names, operators, attributes and subscripts ------===//

#include "compiler/frontend/Advice.h"
#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Evaluator.h"
#include "compiler/frontend/Indexing.h"
#include "compiler/frontend/Limits.h"

using namespace mlir;

namespace tile::frontend {
namespace {

size_t countItems(const Object &object) {
  size_t count = 1;
  if (const auto *tuple = object.as<Tuple>())
    for (const Object &item : tuple->items)
      count += countItems(item);
  return count;
}

/// Roughly, the bytes that a copy of `object` takes.
size_t bytesOf(const Object &object) {
  size_t bytes = sizeof(Object);
  if (const auto *text = object.as<Text>())
    bytes += text->value.size();
  else if (const auto *tensor = object.as<Tensor>())
    bytes += tensor->sizes.size() * sizeof(Object);
  else if (const auto *number = object.as<Numeric>())
    for (const Axis &axis : number->axes)
      bytes += sizeof(Axis) + axis.label.size();
  else if (const auto *tuple = object.as<Tuple>())
    for (const Object &item : tuple->items)
      bytes += bytesOf(item);
  return bytes;
}

Object sizeOf(Emitter &e, const Axis &axis) {
  if (!axis.isRagged())
    return Constant::ofSize(axis.size);
  // A bounded size stays itself, so that what is known about it still holds.
  Value size = e.sizes.liesWithin(axis.length, axis.size) ? axis.length : axis.extent;
  if (size == axis.extent)
    e.measuredAxes.try_emplace(size, axis);
  return e.indexScalar(size);
}

FailureOr<Object> tileIndexAttribute(Emitter &e, const TileIndex &index, StringRef name) {
  Numeric begin = e.indexScalar(index.begin);
  if (name == "begin")
    return Object(begin);
  if (name == "end")
    return binary(e, Operator::Add, begin, e.indexScalar(index.axis.extent));
  if (name == "id")
    return Object(e.indexScalar(index.id));
  if (name != "index")
    return e.error() << "a tile index has 'begin', 'end', 'id' and 'index', not '" << name << "'";
  TRY(e.requireGrid("tiles exist"));
  return binary(e, Operator::Add, e.iota(index.axis, e.i64), begin);
}

FailureOr<Object> subscriptTuple(Emitter &e, const Tuple &tuple, ArrayRef<Object> indices) {
  if (indices.size() != 1)
    return e.error() << "a tuple takes one index, not " << indices.size();
  int64_t position = TRY(e.toInteger(indices[0], "an index into a tuple"));
  int64_t size = std::ssize(tuple.items);
  if (position < -size || position >= size)
    return e.error() << "index " << position << " is outside a tuple of " << size;
  return tuple.items[llvm::mod(position, size)];
}

} // namespace

void Session::note(Location place, StringRef source, const Object &object) {
  countCopy(object);
  if (meanings)
    meanings->note(emitter, place, source, object);
}

void Session::countCopy(const Object &object) {
  constexpr size_t bytesPerStep = 1024;
  steps += bytesOf(object) / bytesPerStep;
}

bool Session::isOutOfSteps() const {
  constexpr size_t opsPerStep = 4;
  return steps + emitter.operations / opsPerStep + emitter.sizes.steps > limits::steps;
}

LogicalResult Session::checkSteps() {
  if (isOutOfSteps())
    return emitter.error() << "with helpers inlined, the program exceeds the limit of "
                           << limits::steps << " expressions";
  return success();
}

Evaluator::Visit::Visit(Session &session, Location location)
    : session(session), outer(session.emitter.getLoc()) {
  session.emitter.setLoc(location);
  ++session.depth;
  ++session.steps;
}

Evaluator::Visit::~Visit() {
  session.emitter.setLoc(outer);
  --session.depth;
}

LogicalResult Evaluator::Visit::checkLimits() const {
  if (session.depth > limits::inlinedNesting)
    return session.emitter.error()
           << "with helpers inlined, this is nested more deeply than the limit of "
           << limits::inlinedNesting;
  return session.checkSteps();
}

FailureOr<Object> Evaluator::evaluate(const Expr &expr) {
  Visit visit(session, expr.location);
  TRY(visit.checkLimits());
  Object value = TRY(evaluateByKind(expr));
  session.note(expr.location, expr.source, value);
  return value;
}

FailureOr<Object> Evaluator::evaluateByKind(const Expr &expr) {
  switch (expr.kind) {
  case Expr::Kind::Omitted:
    return Object(None());
  case Expr::Kind::Name:
    return evaluateName(expr);
  case Expr::Kind::Integer:
    return Object(Constant::ofLiteral(expr.integer));
  case Expr::Kind::Float:
    return Object(Constant::ofFloat(expr.real));
  case Expr::Kind::String:
    return Object(Text{expr.text});
  case Expr::Kind::Tuple:
    return evaluateTuple(expr);
  case Expr::Kind::Unary:
    return unary(e, expr.operators[0], TRY(evaluate(expr.operands[0])));
  case Expr::Kind::Binary:
    return evaluateBinary(expr);
  case Expr::Kind::Comparison:
    return evaluateChain(expr, 0, TRY(evaluate(expr.operands[0])));
  case Expr::Kind::Conditional:
    return evaluateConditional(expr);
  case Expr::Kind::Call:
    return evaluateCall(expr);
  case Expr::Kind::Keyword:
    return e.error() << "'" << expr.text << "=' is not expected here";
  case Expr::Kind::Subscript:
    return evaluateSubscript(expr);
  case Expr::Kind::Slice:
    return Object(Slice{TRY(evaluateAll(expr.operands))});
  case Expr::Kind::Attribute:
    return evaluateAttribute(expr);
  }
  llvm_unreachable("every kind is handled");
}

FailureOr<std::vector<Object>> Evaluator::evaluateAll(ArrayRef<Expr> exprs) {
  std::vector<Object> values;
  for (const Expr &expr : exprs)
    values.push_back(TRY(evaluate(expr)));
  return values;
}

FailureOr<Object> Evaluator::evaluateTuple(const Expr &expr) {
  Object tuple = Tuple{TRY(evaluateAll(expr.operands))};
  if (countItems(tuple) > limits::tupleItems)
    return e.error() << "this tuple exceeds the limit of " << limits::tupleItems << " items";
  return tuple;
}

FailureOr<Object> Evaluator::evaluateBinary(const Expr &expr) {
  Operator op = expr.operators[0];
  Object left = TRY(evaluate(expr.operands[0]));
  auto right = [&] { return evaluate(expr.operands[1]); };
  if (op == Operator::And || op == Operator::Or)
    return shortCircuit(op, left, right);
  Object result = TRY(applyOperator(op, left, TRY(right())));
  if (const auto *size = result.as<Numeric>(); size && !size->isTile() && size->type == e.i64)
    e.sizeLabels[size->value] = expr.source.take_front(limits::nameBytes);
  return result;
}

FailureOr<Object> Evaluator::applyOperator(Operator op, const Object &a, const Object &b) {
  if (op == Operator::MatMul)
    return callBuiltin(e, *findBuiltin("dot"), {{a, b}, {}});
  return binary(e, op, a, b);
}

FailureOr<Object> Evaluator::evaluateChain(const Expr &chain, size_t link, const Object &left) {
  Visit visit(session, chain.location);
  TRY(visit.checkLimits());
  Object right = TRY(evaluate(chain.operands[link + 1]));
  Object holds = TRY(binary(e, chain.operators[link], left, right));
  if (link + 1 == chain.operators.size())
    return holds;
  return shortCircuit(Operator::And, holds, [&] { return evaluateChain(chain, link + 1, right); });
}

FailureOr<Object> Evaluator::evaluateAttribute(const Expr &expr) {
  TRY(refuseForeignLibrary(expr));
  Object base = TRY(evaluate(expr.operands[0]));
  StringRef name = expr.text;
  if (const auto *index = base.as<TileIndex>())
    return tileIndexAttribute(e, *index, name);
  if (const auto *tensor = base.as<Tensor>(); tensor && (name == "dtype" || name == "shape"))
    return name == "dtype" ? Object(tensor->type) : Tuple{tensor->sizes};
  if (!base.is<Numeric, Constant>() || (name != "dtype" && name != "shape" && name != "T")) {
    SmallVector<StringRef> known = {"dtype", "shape"};
    for (const Builtin *method : base.isTile() ? allBuiltins() : ArrayRef<const Builtin *>())
      known.push_back(method->name);
    return e.error() << describe(base) << " has no attribute '" << name << "'"
                     << advise(name, known);
  }
  Numeric number = TRY(e.numeric(base));
  if (name == "dtype")
    return Object(number.type);
  if (name == "T")
    return number.isTile()
               ? permute(e, number, llvm::to_vector(llvm::reverse(llvm::seq(number.rank()))))
               : base;
  Tuple shape;
  for (const Axis &axis : number.axes)
    shape.items.push_back(sizeOf(e, axis));
  return Object(shape);
}

FailureOr<std::vector<Object>> Evaluator::evaluateIndices(const Expr &subscript) {
  // Elsewhere `[0, 2]` is read as a tuple, which here would be two indices.
  for (const Expr &index : subscript.arguments())
    if (index.kind == Expr::Kind::Tuple && index.source.starts_with("["))
      return e.error(index.location) << "a list is no index; a tile of integers gathers";
  std::vector<Object> indices = TRY(evaluateAll(subscript.arguments()));
  return indices.size() == 1 && indices[0].is<Tuple>() ? indices[0].as<Tuple>()->items : indices;
}

FailureOr<Object> Evaluator::evaluateSubscript(const Expr &expr) {
  Object base = TRY(evaluate(expr.operands[0]));
  std::vector<Object> indices = TRY(evaluateIndices(expr));
  if (const auto *tensor = base.as<Tensor>())
    return Object(TRY(Place::of(e, *tensor, indices)).load(e));
  if (const auto *tuple = base.as<Tuple>())
    return subscriptTuple(e, *tuple, indices);
  return Object(TRY(subscriptTile(e, TRY(e.numeric(base)), indices)));
}

FailureOr<Place> Evaluator::evaluatePlace(const Expr &expr) {
  if (expr.kind != Expr::Kind::Subscript)
    return e.error(expr.location) << "expected a subscript of a tensor";
  Visit visit(session, expr.location);
  Object base = TRY(evaluate(expr.operands[0]));
  if (!base.is<Tensor>())
    return e.error() << "only a tensor can be written through a subscript, not " << describe(base);
  return Place::of(e, *base.as<Tensor>(), TRY(evaluateIndices(expr)));
}

} // namespace tile::frontend
