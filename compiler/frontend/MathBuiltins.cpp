//===- MathBuiltins.cpp - Elementwise functions ---------------------------===//

#include "compiler/frontend/Arithmetic.h"
#include "compiler/frontend/Builtins.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <array>
#include <cmath>

using namespace mlir;

namespace tile::frontend {
namespace {

/// The float type in which a function of a `type` computes.
FailureOr<ElementType> floatTypeFor(Emitter &e, ElementType type) {
  TRY(checkArithmetic(e, type));
  return type.isFloat() ? type : e.f32;
}

const Constant *asLiteral(const Object &object) {
  const auto *constant = object.as<Constant>();
  return constant && constant->isLiteral ? constant : nullptr;
}

double inverseRoot(double x) { return 1 / std::sqrt(x); }

template <typename Op, double (*fold)(double)>
FailureOr<Object> floatFunction(Emitter &e, ArrayRef<Object> arguments) {
  if (const Constant *literal = asLiteral(arguments[0]))
    return Object(Constant::ofFloat(fold(literal->asFloat())));
  Numeric x = TRY(e.convert(arguments[0], TRY(floatTypeFor(e, TRY(e.typeOf(arguments[0]))))));
  return Object(x.with(e.emit<Op>(x.value)));
}

template <typename Op, double (*fold)(double)>
FailureOr<Object> rounding(Emitter &e, ArrayRef<Object> arguments) {
  return TRY(e.typeOf(arguments[0])).isFloat() ? floatFunction<Op, fold>(e, arguments)
                                               : arguments[0];
}

FailureOr<Object> absolute(Emitter &e, ArrayRef<Object> arguments) {
  const Object &x = arguments[0];
  ElementType type = TRY(e.typeOf(x));
  if (type.isFloat())
    return floatFunction<math::AbsFOp, std::fabs>(e, arguments);
  if (type.isUnsigned || type.isBool())
    return x;
  if (const auto *known = x.as<Constant>())
    return known->integer < 0 ? unary(e, Operator::Negate, x) : x;
  return Object(x.as<Numeric>()->with(e.emit<math::AbsIOp>(x.as<Numeric>()->value)));
}

template <Operator op>
FailureOr<Object> operation(Emitter &e, ArrayRef<Object> arguments) {
  return binary(e, op, arguments[0], arguments[1]);
}

FailureOr<Object> clamp(Emitter &e, ArrayRef<Object> arguments) {
  Object result = arguments[0];
  if (!arguments[1].is<None>())
    result = TRY(binary(e, Operator::Maximum, result, arguments[1]));
  return arguments[2].is<None>() ? result : binary(e, Operator::Minimum, result, arguments[2]);
}

FailureOr<Object> choose(Emitter &e, ArrayRef<Object> arguments) {
  return where(e, arguments[0], arguments[1], arguments[2]);
}

FailureOr<Object> gate(Emitter &e, ArrayRef<Object> arguments) {
  std::optional<Activation> activation = Activation::Sigmoid;
  if (!arguments[2].is<None>())
    activation = arguments[2].is<Text>() ? symbolizeActivation(arguments[2].as<Text>()->value)
                                         : std::nullopt;
  if (!activation)
    return e.error() << R"(the activation is "sigmoid", "silu", "gelu" or "exp", not )"
                     << describe(arguments[2]);
  ElementType type = TRY(floatTypeFor(e, TRY(commonType(e, arguments[0], arguments[1]))));
  auto [x, g] = TRY(align(e, arguments[0], arguments[1], type));
  return Object(x.with(e.emit<GateOp>(*activation, x.value, g.value)));
}

FailureOr<Object> sigmoid(Emitter &e, ArrayRef<Object> arguments) {
  if (const Constant *literal = asLiteral(arguments[0]))
    return Object(Constant::ofFloat(1 / (1 + std::exp(-literal->asFloat()))));
  return gate(e, {Constant::ofLiteral(1), arguments[0], None()});
}

FailureOr<Object> bitcast(Emitter &e, ArrayRef<Object> arguments) {
  ElementType to = TRY(e.toType(arguments[1]));
  ElementType from = TRY(e.typeOf(arguments[0]));
  if (const Constant *literal = asLiteral(arguments[0]); literal && from.isInteger()) {
    ElementType pattern{e.getIntegerType(to.bits()), literal->integer >= 0};
    from = literal->fits(pattern) ? pattern : from;
  }
  if (from.bits() != to.bits())
    return e.error() << "bitcast keeps the width, but " << from.name() << " has " << from.bits()
                     << " bits and " << to.name() << " has " << to.bits();
  Numeric x = TRY(e.convert(arguments[0], from));
  if (from.type != to.type)
    x.value =
        e.emit<arith::BitcastOp>(x.isTile() ? Emitter::tileType(x.axes, to) : to.type, x.value);
  x.type = to;
  return Object(x);
}

constexpr auto builtins = std::to_array<Builtin>({
    {"exp", "x", floatFunction<math::ExpOp, std::exp>},
    {"exp2", "x", floatFunction<math::Exp2Op, std::exp2>},
    {"log", "x", floatFunction<math::LogOp, std::log>},
    {"log2", "x", floatFunction<math::Log2Op, std::log2>},
    {"sqrt", "x", floatFunction<math::SqrtOp, std::sqrt>},
    {"rsqrt", "x", floatFunction<math::RsqrtOp, inverseRoot>},
    {"sin", "x", floatFunction<math::SinOp, std::sin>},
    {"cos", "x", floatFunction<math::CosOp, std::cos>},
    {"tanh", "x", floatFunction<math::TanhOp, std::tanh>},
    {"erf", "x", floatFunction<math::ErfOp, std::erf>},
    {"floor", "x", rounding<math::FloorOp, std::floor>},
    {"round", "x", rounding<math::RoundEvenOp, std::nearbyint>},
    {"abs", "x", absolute},
    {"sigmoid", "x", sigmoid},
    {"gate", "x g activation?", gate},
    {"cdiv", "a b", operation<Operator::CeilDivide>},
    {"minimum", "a b", operation<Operator::Minimum>},
    {"maximum", "a b", operation<Operator::Maximum>},
    {"clamp", "x min? max?", clamp},
    {"where", "condition a b", choose},
    {"bitcast", "x dtype", bitcast},
});

} // namespace

ArrayRef<Builtin> mathBuiltins() { return builtins; }

} // namespace tile::frontend
