//===- MathTest.cpp - The documented error bounds, against long double ----===//

#include "test/scalar/ScalarProgram.h"

#include "gtest/gtest.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <random>

using namespace mlir;

namespace tile::test {
namespace {

using Exact = long double;

struct Function {
  /// A `math` op, or a gate's activation after "gate_".
  const char *name;
  Exact (*reference)(Exact);
  /// In units in the last place, as docs/numerics.md lists them.
  double bound;
  /// How fast the bound grows with `x^2` below zero.
  double growth = 0;
};

std::ostream &operator<<(std::ostream &out, const Function &function) {
  return out << function.name;
}

Exact sigmoid(Exact x) { return 1 / (1 + expl(-x)); }
Exact times(Exact x, Exact factor) { return factor == 0 ? -0.0L : x * factor; }

constexpr Function functions[] = {
    {"exp", expl, 1.5},
    {"exp2", exp2l, 1.5},
    {"log", logl, 1.5},
    {"log2", log2l, 2},
    {"sqrt", sqrtl, 0.501},
    {"rsqrt", [](Exact x) { return 1 / sqrtl(x); }, 1.5},
    {"sin", sinl, 2},
    {"cos", cosl, 2},
    {"tanh", tanhl, 3},
    {"erf", erfl, 2},
    {"gate_exp", expl, 1.5},
    {"gate_sigmoid", sigmoid, 3},
    {"gate_silu", [](Exact x) { return times(x, sigmoid(x)); }, 4},
    {"gate_gelu", [](Exact x) { return times(x, erfcl(-x / sqrtl(2)) / 2); }, 10, 0.5},
};

template <typename T>
using Bits = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;

template <typename T>
std::vector<T> samples() {
  using Limits = std::numeric_limits<T>;
  // The last two are the f32 and the f64 that lie nearest to a multiple of pi/2.
  std::vector<T> points = {0,
                           1,
                           0.75,
                           Limits::denorm_min(),
                           Limits::min(),
                           Limits::max(),
                           Limits::infinity(),
                           Limits::quiet_NaN(),
                           0x1.f37c8ap+95,
                           static_cast<T>(0x1.6ac5b262ca1ffp+849)};
  std::mt19937_64 random(1);
  for (int i = 0; i < 10000; ++i) {
    points.push_back(std::bit_cast<T>(static_cast<Bits<T>>(random())));
    for (double range : {2, 16, 128, 1100})
      points.push_back(static_cast<T>(std::ldexp(static_cast<double>(random()), -64) * range));
  }
  for (int i = 0; i < 1000; ++i)
    points.insert(points.end(), {static_cast<T>(i * std::numbers::pi / 2),
                                 1 + i * Limits::epsilon(), 1 - i * Limits::epsilon()});
  for (size_t i = 0, count = points.size(); i < count; ++i)
    points.push_back(-points[i]);
  return points;
}

template <typename T>
double errorInUlps(T actual, Exact expected) {
  using Limits = std::numeric_limits<T>;
  T nearest = static_cast<T>(expected);
  if (std::isnan(nearest))
    return std::isnan(actual) ? 0 : INFINITY;
  if (std::isnan(actual) || std::signbit(actual) != std::signbit(nearest))
    return INFINITY;
  if (std::isinf(nearest) || expected == 0)
    return actual == nearest ? 0 : INFINITY;
  int exponent = std::max(ilogbl(expected), Limits::min_exponent - 1);
  return static_cast<double>(ldexpl(fabsl(actual - expected), Limits::digits - 1 - exponent));
}

class MathTest : public testing::TestWithParam<Function> {
protected:
  template <typename T>
  void checkBound(Type type) {
    const Function &function = GetParam();
    StringRef name = function.name;
    bool isGate = name.consume_front("gate_");
    ScalarFunction *code = nullptr;
    if (isGate) {
      auto activation = ActivationAttr::get(&program.context,
                                            symbolizeActivation(name).value_or(Activation::Exp));
      code = program.compile("tile.gate", type, 2, {NamedAttribute("activation", activation)});
    } else {
      code = program.compile("math." + name.str(), type, 1);
    }

    double worst = 0;
    for (T x : samples<T>()) {
      uint64_t bits = code(std::bit_cast<Bits<T>>(isGate ? 1 : x), std::bit_cast<Bits<T>>(x));
      T actual = std::bit_cast<T>(static_cast<Bits<T>>(bits));
      Exact expected = function.reference(x);
      double error = errorInUlps(actual, expected);
      // Silu and gelu multiply x by a factor that is rounded first, which shows once it is
      // subnormal.
      bool factorIsSubnormal = (name == "silu" || name == "gelu") && x < -1 &&
                               fabsl(expected / x) < std::numeric_limits<T>::min();
      if (factorIsSubnormal)
        error /= -x;
      if (x < 0 && std::isfinite(error) && function.growth > 0)
        error -= function.growth * x * x;
      ASSERT_LE(error, function.bound) << "at " << std::hexfloat << x << ", which gives " << actual;
      worst = std::max(worst, error);
    }
    std::printf("%s, f%zu: at most %.2f ulp\n", function.name, 8 * sizeof(T), worst);
  }

  ScalarProgram program;
};

TEST_P(MathTest, WithinBoundInF32) { checkBound<float>(program.b.getF32Type()); }
TEST_P(MathTest, WithinBoundInF64) { checkBound<double>(program.b.getF64Type()); }

INSTANTIATE_TEST_SUITE_P(Each, MathTest, testing::ValuesIn(functions),
                         [](const auto &info) { return std::string(info.param.name); });

} // namespace
} // namespace tile::test
