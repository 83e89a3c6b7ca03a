//===- Sizes.cpp - Algebra on run-time sizes ------------------------------===//

#include "compiler/frontend/Sizes.h"

#include "dialects/tile/Induction.h"
#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/Support/SaveAndRestore.h"

#include <cmath>
#include <numeric>

using namespace mlir;

namespace tile::frontend {
namespace {

// Past these a value is simply an unknown.
constexpr size_t maxTerms = 16;
constexpr size_t maxDegree = 4;
constexpr unsigned maxDepth = 64;

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// A product in which zero beats infinity.
double times(double a, double b) { return a == 0 || b == 0 ? 0 : a * b; }

} // namespace

Sizes::Polynomial Sizes::constant(int64_t value) {
  Polynomial result;
  if (value != 0)
    result[{}] = value;
  return result;
}

std::optional<Sizes::Polynomial> Sizes::multiplyAdd(const Polynomial &a, const Polynomial &b,
                                                    Polynomial sum) {
  for (const auto &[left, leftCoefficient] : a) {
    for (const auto &[right, rightCoefficient] : b) {
      std::vector<unsigned> term;
      std::ranges::merge(left, right, std::back_inserter(term));
      int64_t product = 0;
      int64_t &total = sum[term];
      if (term.size() > maxDegree ||
          llvm::MulOverflow(leftCoefficient, rightCoefficient, product) ||
          llvm::AddOverflow(total, product, total) || total == INT64_MIN)
        return std::nullopt;
      if (total == 0)
        sum.erase(term);
    }
  }
  return sum.size() <= maxTerms ? std::optional(sum) : std::nullopt;
}

Sizes::Polynomial Sizes::current(unsigned unknown) {
  if (unknowns[unknown].replacement.empty())
    return {{{unknown}, 1}};
  auto [term, factor] = *unknowns[unknown].replacement.begin();
  return multiplyAdd(current(term.front()), constant(factor), {})
      .value_or(unknowns[unknown].replacement);
}

/// The first value that applied the same pure op to equal operands, so that a size may be spelt
/// twice.
Value Sizes::firstSpelling(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || op->getNumResults() != 1 || op->getNumRegions() != 0 || !isPure(op) ||
      depth >= maxDepth)
    return value;
  llvm::SaveAndRestore nested(depth, depth + 1);
  Spelling spelling{{op->getName().getAsOpaquePointer(),
                     op->getAttrDictionary().getAsOpaquePointer(),
                     value.getType().getAsOpaquePointer()},
                    {}};
  for (Value operand : op->getOperands()) {
    spelling.first.push_back(operand.getType().getAsOpaquePointer());
    spelling.second.push_back(formula(operand));
  }
  return spellings.try_emplace(std::move(spelling), value).first->second;
}

Sizes::Polynomial Sizes::opaque(Value value) {
  if (!opaqueUnknowns.contains(value))
    value = firstSpelling(value);
  auto [entry, isNew] = opaqueUnknowns.try_emplace(value, unknowns.size());
  if (isNew) {
    Range range{value.getDefiningOp<DimOp>() ? 0 : -unbounded, unbounded};
    if (auto extent = value.getDefiningOp<ExtentOp>())
      range = {0, static_cast<double>(extent.getSize())};
    unknowns.push_back({range, 0, {}, {}});
  }
  return current(entry->second);
}

std::optional<Sizes::Polynomial> Sizes::divide(const Polynomial &dividend, int64_t divisor) {
  // Terms that the divisor divides leave the quotient, and so does most of a constant.
  Polynomial whole;
  Polynomial rest;
  for (const auto &[term, coefficient] : dividend) {
    int64_t remainder = llvm::mod(coefficient, divisor);
    if (remainder != 0)
      rest[term] = term.empty() ? remainder : coefficient;
    if (int64_t quotient = llvm::divideFloorSigned(coefficient, divisor);
        quotient != 0 && (remainder == 0 || term.empty()))
      whole[term] = quotient;
  }
  if (rest.empty() || rest.rbegin()->first.empty())
    return whole;
  auto [entry, isNew] = quotientUnknowns.try_emplace({rest, divisor}, unknowns.size());
  if (isNew)
    unknowns.push_back({{-unbounded, unbounded}, divisor, rest, {}});
  return multiplyAdd(current(entry->second), constant(1), whole);
}

std::optional<Sizes::Polynomial> Sizes::expand(Value value) {
  if (std::optional<int64_t> known = getConstantIntValue(value))
    return constant(*known);
  if (auto entry = quotients.find(value); entry != quotients.end()) {
    Quotient quotient = entry->second;
    std::optional<Polynomial> dividend =
        multiplyAdd(formula(quotient.dividend), constant(1),
                    constant(quotient.roundsUp ? quotient.divisor - 1 : 0));
    return dividend ? divide(*dividend, quotient.divisor) : dividend;
  }
  if (scf::ForOp loop = loopCountedBy(value))
    return multiplyAdd(opaque(value), formula(loop.getStep()), formula(loop.getLowerBound()));
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<arith::AddIOp, arith::SubIOp>(op))
    return multiplyAdd(formula(op->getOperand(1)), constant(isa<arith::AddIOp>(op) ? 1 : -1),
                       formula(op->getOperand(0)));
  if (isa_and_nonnull<arith::MulIOp>(op))
    return multiplyAdd(formula(op->getOperand(0)), formula(op->getOperand(1)), {});
  if (auto shift = dyn_cast_or_null<arith::ShLIOp>(op))
    if (int64_t amount = getConstantIntValue(shift.getRhs()).value_or(-1);
        amount >= 0 && amount < 63)
      return multiplyAdd(formula(shift.getLhs()), constant(int64_t{1} << amount), {});
  // Each use of a narrower integer widens it anew.
  if (auto convert = dyn_cast_or_null<ConvertOp>(op);
      convert && !convert.getFromUnsigned() && !convert.getToUnsigned())
    return opaque(convert.getSource());
  return std::nullopt;
}

Sizes::Polynomial Sizes::formula(Value value) {
  if (auto known = formulas.find(value); known != formulas.end())
    return known->second;
  llvm::SaveAndRestore nested(depth, depth + 1);
  std::optional<Polynomial> expanded = depth < maxDepth ? expand(value) : std::nullopt;
  Polynomial result = expanded ? *expanded : opaque(value);
  steps += result.size();
  return formulas[value] = result;
}

void Sizes::readNewBounds() {
  auto tighten = [](auto &table, const auto &key, int64_t bound) {
    int64_t &known = table.try_emplace(key, bound).first->second;
    known = std::min(known, bound);
  };
  for (; boundsRead < bounds.size(); ++boundsRead, ++steps) {
    auto [value, bound] = bounds[boundsRead];
    Polynomial bounded = formula(value);
    tighten(formulaBounds, bounded, bound);
    if (isa<func::FuncOp>(value.getParentBlock()->getParentOp()))
      outermostBounded.try_emplace(bounded, value);
    if (bounded.size() != 1)
      continue;
    if (auto [term, coefficient] = *bounded.begin(); term.size() == 1 && coefficient > 0)
      tighten(unknownBounds, term.front(), llvm::divideFloorSigned(bound, coefficient));
  }
}

Sizes::Range Sizes::rangeOf(unsigned unknown) {
  if (auto known = ranges.find(unknown); known != ranges.end())
    return known->second;
  llvm::SaveAndRestore nested(depth, depth + 1);
  ++steps;
  Unknown definition = unknowns[unknown];
  Range range = definition.range;
  if (definition.divisor != 0 && depth < maxDepth) {
    Range dividend = rangeOf(definition.dividend);
    auto divisor = static_cast<double>(definition.divisor);
    range = {std::floor(dividend.least / divisor), std::floor(dividend.most / divisor)};
  }
  if (auto bound = unknownBounds.find(unknown); bound != unknownBounds.end())
    range.most = std::min(range.most, static_cast<double>(bound->second));
  return ranges[unknown] = range;
}

Sizes::Range Sizes::rangeOf(const Polynomial &polynomial) {
  Range sum{0, 0};
  for (const auto &[term, coefficient] : polynomial) {
    Range product{static_cast<double>(coefficient), static_cast<double>(coefficient)};
    for (unsigned unknown : term) {
      Range factor = rangeOf(unknown);
      auto [least, most] =
          std::minmax({times(product.least, factor.least), times(product.least, factor.most),
                       times(product.most, factor.least), times(product.most, factor.most)});
      product = {least, most};
    }
    sum = {sum.least + product.least, sum.most + product.most};
  }
  return sum;
}

void Sizes::noteQuotient(Value result, Value dividend, int64_t divisor, bool roundsUp) {
  if (result != dividend)
    quotients[result] = {dividend, divisor, roundsUp};
}

void Sizes::assumeMultiple(Value value, int64_t factor) {
  Polynomial polynomial = formula(value);
  if (polynomial.size() != 1 || polynomial.begin()->first.size() != 1)
    return;
  auto [term, coefficient] = *polynomial.begin();
  int64_t missing = factor / std::gcd(factor, coefficient);
  if (missing == 1 || !unknowns[term.front()].replacement.empty())
    return;
  unknowns[term.front()].replacement = {{{static_cast<unsigned>(unknowns.size())}, missing}};
  unknowns.push_back({{-unbounded, unbounded}, missing, {{term, 1}}, {}});
  formulas.clear();
  ranges.clear();
  formulaBounds.clear();
  outermostBounded.clear();
  unknownBounds.clear();
  boundsRead = 0;
}

void Sizes::assumeAtMost(Value value, int64_t bound) {
  bounds.emplace_back(value, bound);
  ranges.clear();
}

bool Sizes::areEqual(Value a, Value b) { return a == b || formula(a) == formula(b); }

bool Sizes::isMultiple(Value value, int64_t factor) {
  return llvm::all_of(formula(value), [&](const auto &term) { return term.second % factor == 0; });
}

std::optional<int64_t> Sizes::constantValue(Value value) {
  Polynomial polynomial = formula(value);
  if (polynomial.empty())
    return 0;
  auto [term, coefficient] = *polynomial.rbegin();
  return term.empty() ? std::optional(coefficient) : std::nullopt;
}

Value Sizes::plainest(Value value) {
  readNewBounds();
  auto known = outermostBounded.find(formula(value));
  return known == outermostBounded.end() ? value : known->second;
}

bool Sizes::liesWithin(Value value, int64_t most) {
  readNewBounds();
  return rangeOf(formula(value)).least >= 0 && upperBound(value).value_or(INT64_MAX) <= most;
}

std::optional<int64_t> Sizes::upperBound(Value value) {
  readNewBounds();
  Polynomial polynomial = formula(value);
  double most = rangeOf(polynomial).most;
  if (auto bound = formulaBounds.find(polynomial); bound != formulaBounds.end())
    most = std::min(most, static_cast<double>(bound->second));
  return std::abs(most) < 0x1p53 ? std::optional(static_cast<int64_t>(most)) : std::nullopt;
}

} // namespace tile::frontend
