//===- Elementwise.cpp - Arithmetic and conversions -----------------------===//
//
// Uses the hardware's approximations, and its arithmetic and conversions on
// pairs, where there are any, and the shared scalar code for the rest.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/threads/LongFunctions.h"
#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace tile;

static bool isHalf(Type type) { return type.isF16() || type.isBF16(); }

/// These round each half of a word as they would a lone element. Where a chip lacks the paired
/// instruction, LLVM takes the word apart again.
static bool worksOnPairs(Operation *op) {
  return isHalf(getElementTypeOrSelf(op->getResult(0))) &&
         isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::NegFOp, arith::MaximumFOp,
             arith::MinimumFOp, math::AbsFOp>(op);
}

static Values emitOnPair(ImplicitLocOpBuilder &b, Words &words, Operation *op, ValueRange lows,
                         ValueRange highs) {
  Type half = lows.front().getType(), pair = VectorType::get(2, half);
  OperationState state(b.getLoc(), op->getName(), {}, pair);
  for (auto [low, high] : llvm::zip_equal(lows, highs))
    state.operands.push_back(LLVM::BitcastOp::create(b, pair, words.pack({low, high}).front()));
  Value result = static_cast<OpBuilder &>(b).create(state)->getResult(0);
  return words.unpack(LLVM::BitcastOp::create(b, b.getI32Type(), result).getResult(), half, 2);
}

Value ThreadEmitter::fenced(Value term) {
  return callIntrinsic(b, "llvm.arithmetic.fence", term.getType(), term).front();
}

void ThreadEmitter::emitElementwiseOp(Operation *op) {
  Value result = op->getResult(0);
  int64_t count = isTile(result) ? registersOf(result).size() : 1;
  bool isUnfused = op->hasAttr(plan::unfused);
  bool inPairs = count > 1 && !isUnfused && worksOnPairs(op);
  // Broadcasts repeat operands, and there is no need to repeat the work.
  std::map<SmallVector<const void *, 3>, size_t> known;
  SmallVector<Values> distinct;
  SmallVector<size_t> places(count);
  for (int64_t index : inPairs ? packingOrder(result) : llvm::to_vector(llvm::seq(count))) {
    Values operands;
    SmallVector<const void *, 3> key;
    for (Value operand : op->getOperands()) {
      operands.push_back(values[operand][isTile(operand) ? index : 0]);
      key.push_back(operands.back().getAsOpaquePointer());
    }
    places[index] = known.try_emplace(key, distinct.size()).first->second;
    if (places[index] < distinct.size())
      continue;
    if (isUnfused)
      operands.front() = fenced(operands.front());
    distinct.push_back(operands);
  }

  Values elements;
  while (elements.size() < distinct.size()) {
    ArrayRef<Values> rest = ArrayRef(distinct).drop_front(elements.size());
    if (inPairs && rest.size() > 1)
      llvm::append_range(elements, emitOnPair(b, words, op, rest[0], rest[1]));
    else if (Value approximation = emitApproximation(op, rest[0]))
      elements.push_back(approximation);
    else
      elements.push_back(emitInlineOrCall(b, op, rest[0]));
  }
  values[result] = llvm::map_to_vector(places, [&](size_t place) { return elements[place]; });
}

Value ThreadEmitter::emitApproximation(Operation *op, ValueRange operands) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  auto gate = dyn_cast<GateOp>(op);
  if (!isa<Float32Type, Float16Type, BFloat16Type>(type) ||
      (gate ? gate.getActivation() == Activation::Gelu
            : !isa<math::ExpOp, math::Exp2Op, math::RsqrtOp>(op)))
    return {};

  auto apply = [&](Approximation function, Expr x) {
    return Expr(b, machine.approximate(function, x));
  };
  auto widen = [&](Value x) { return Expr(b, x).cast<arith::ExtFOp>(b.getF32Type()); };
  Expr x = widen(operands.back()), result = x;
  if (isa<math::RsqrtOp>(op)) {
    result = apply(Approximation::Rsqrt, x);
  } else if (isa<math::Exp2Op>(op)) {
    result = apply(Approximation::Exp2, x);
  } else if (!gate || gate.getActivation() == Activation::Exp) {
    result = apply(Approximation::Exp2, x * std::numbers::log2e);
  } else {
    result =
        apply(Approximation::Reciprocal, apply(Approximation::Exp2, x * -std::numbers::log2e) + 1);
    if (gate.getActivation() == Activation::Silu)
      result = (result * x).unless(result.equals(0), -0.0);
  }
  if (gate)
    result = widen(operands.front()) * result;
  return result.cast<arith::TruncFOp>(type);
}

/// Two small integers as a word of two 16-bit floats, without the slow converting instruction. Put
/// in the fraction of the power of two whose last place is 1, an integer is added to that power.
static Value integerPairAsHalves(Machine &machine, Expr word, int pair, unsigned bits,
                                 bool isUnsigned, FloatType half) {
  ImplicitLocOpBuilder &b = word.builder();
  Value spread = bits == 4 ? machine.permuteBytes(word, word >> 4, 0x0400 + 0x0101 * pair)
                           : machine.permuteBytes(word, word, 0x0100 + 0x0202 * pair);
  uint32_t zero = (half.isF16() ? 0x6400 : 0x4300) | (isUnsigned ? 0 : 1 << (bits - 1));
  Expr zeros = word.like(zero * 0x10001);
  Expr biased = (Expr(b, spread) & ((1 << bits) - 1) * 0x10001) ^ zeros;
  auto asPair = [&](Value halves) -> Value {
    return LLVM::BitcastOp::create(b, VectorType::get(2, half), halves);
  };
  Value values = LLVM::FSubOp::create(b, asPair(biased), asPair(zeros));
  return LLVM::BitcastOp::create(b, word.type(), values);
}

/// Converts up to four neighbouring elements.
Values ThreadEmitter::convertGroup(ConvertOp op, ValueRange group) {
  Type from = getElementTypeOrSelf(op.getSource()), to = getElementTypeOrSelf(op.getResult());
  Type f32 = b.getF32Type();
  auto count = static_cast<int64_t>(group.size());
  Values elements = group;
  auto inPairs = [&](function_ref<Values(Value, Value)> convert) {
    Values results;
    for (int64_t first = 0; first < count; first += 2)
      llvm::append_range(results,
                         convert(elements[first], elements[std::min(first + 1, count - 1)]));
    results.truncate(count);
    return results;
  };

  if (kernel.target.convertsIntegersSlowly &&
      (from.isInteger(4) ? isHalf(to) : from.isInteger(8) && to.isF16()))
    return inPairs([&](Value low, Value high) {
      auto [word, pair] = words.packPair(low, high);
      return words.unpack(integerPairAsHalves(machine, Expr(b, word), pair, bitsOf(from),
                                              op.getFromUnsigned(), cast<FloatType>(to)),
                          to, 2);
    });

  // Widening is exact, so it may go in steps.
  if (kernel.target.widensPairsOf(from)) {
    Value word = words.pack(elements).front();
    Values pairs = machine.widenPair(word, 0, from);
    if (count > 2)
      llvm::append_range(pairs, machine.widenPair(word, 1, from));
    from = machine.widenedType(from);
    elements = words.unpack(pairs, from, count);
  }
  bool narrowsToFp4 = kernel.target.convertsE2M1 && isa<Float4E2M1FNType>(to);
  bool narrowsInPairs = narrowsToFp4 || kernel.target.isNativeFp8(to);
  if (isHalf(from) && from != to && (to.isF32() || isHalf(to) || narrowsInPairs)) {
    for (Value &element : elements)
      element = from.isBF16() ? Expr(b, words.inHighHalf(element)).bitcast(f32)
                              : Expr(b, element).cast<arith::ExtFOp>(f32);
    from = f32;
  }

  // The instruction makes 6 of NaN, and the language 0.
  if (from.isF32() && narrowsToFp4)
    for (Value &element : elements)
      element = Expr(b, element).unless(Expr(b, element).isNaN(), 0);
  if (from.isF32() && narrowsInPairs)
    return inPairs([&](Value low, Value high) {
      Value word = Expr(b, machine.narrowFp8Pair(low, high, to)).toUnsigned(32);
      return words.unpack(word, registerType(to), 2);
    });
  if (from.isF32() && isHalf(to))
    return inPairs([&](Value low, Value high) {
      if (op->hasAttr(plan::finite))
        return words.unpack(machine.narrowFinitePair(low, high), to, 2);
      if (Values scaled = widening.narrowPair(low, high, to); !scaled.empty())
        return scaled;
      if (Value word = machine.narrowHalfPair(low, high, to))
        return words.unpack(word, to, 2);
      Value pair = LLVM::PoisonOp::create(b, VectorType::get(2, f32));
      pair = LLVM::InsertElementOp::create(b, pair, low, i32(0));
      pair = LLVM::InsertElementOp::create(b, pair, high, i32(1));
      pair = LLVM::FPTruncOp::create(b, VectorType::get(2, to), pair);
      return words.unpack(LLVM::BitcastOp::create(b, b.getI32Type(), pair).getResult(), to, 2);
    });
  if (from != to)
    for (Value &element : elements)
      element =
          from == getElementTypeOrSelf(op.getSource())
              ? emitInlineOrCall(b, op, element)
              : emitConvert(b, element, {from, op.getFromUnsigned()}, {to, op.getToUnsigned()});
  return elements;
}

void ThreadEmitter::emit(ConvertOp op) {
  Values sources = values[op.getSource()];
  SmallVector<int64_t> order = packingOrder(op.getSource());
  DenseMap<Value, Value> converted;
  Values group;
  auto flush = [&] {
    for (auto [source, result] : llvm::zip_equal(group, convertGroup(op, group))) {
      converted[source] = result;
      if (result.getType().isF32())
        widening.noteWidened(result, source, getElementTypeOrSelf(op.getSource()));
    }
    group.clear();
  };
  for (int64_t index : order) {
    if (converted.try_emplace(sources[index]).second)
      group.push_back(sources[index]);
    if (group.size() == 4)
      flush();
  }
  if (!group.empty())
    flush();
  values[op] = llvm::map_to_vector(sources, [&](Value source) { return converted[source]; });
}
