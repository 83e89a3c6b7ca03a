//===- Words.cpp - Elements packed in 32-bit words ------------------------===//

#include "lowering/gpu/threads/Words.h"

#include "lowering/scalar/Expr.h"

using namespace mlir;
using namespace tile;

Values Words::pack(ValueRange elements) {
  size_t bits = elements.front().getType().getIntOrFloatBitWidth();
  Values words;
  if (bits == 64) {
    for (Value element : elements) {
      Expr whole = Expr(b, element).bits();
      words.append({whole.toUnsigned(32), (whole >> 32).toUnsigned(32)});
    }
    return words;
  }
  for (size_t first = 0; first < elements.size(); first += 32 / bits)
    words.push_back(packWord(elements.drop_front(first).take_front(32 / bits)));
  return words;
}

Value Words::reuseWords(ValueRange elements, unsigned bits) {
  SmallVector<Value, 2> sources;
  bool isInPlace = true;
  uint32_t selectors = 0;
  for (auto [position, element] : llvm::enumerate(elements)) {
    Origin origin = origins.lookup(element);
    if (!origin.word)
      return {};
    if (!llvm::is_contained(sources, origin.word))
      sources.push_back(origin.word);
    isInPlace &= origin.shift == position * bits;
    unsigned firstByte = (origin.word == sources.front() ? 0 : 4) + origin.shift / 8;
    for (unsigned byte = 0; byte < bits / 8; ++byte)
      selectors |= (firstByte + byte) << 4 * (position * bits / 8 + byte);
  }
  if (isInPlace && sources.size() == 1)
    return sources.front();
  if (!permutesBytes || bits < 8 || sources.size() > 2)
    return {};
  return machine.permuteBytes(sources.front(), sources.back(), selectors);
}

Value Words::packWord(ValueRange elements) {
  Type type = elements.front().getType();
  unsigned bits = type.getIntOrFloatBitWidth();
  if (Value word = reuseWords(elements, bits))
    return word;
  if (bits == 16 && elements.size() == 2) {
    Value pair = LLVM::PoisonOp::create(b, VectorType::get(2, type));
    for (auto [lane, element] : llvm::enumerate(elements))
      pair = LLVM::InsertElementOp::create(b, pair, element, Expr::get(b, b.getI32Type(), lane));
    return LLVM::BitcastOp::create(b, b.getI32Type(), pair);
  }
  Expr word = Expr(b, elements.front()).bits().toUnsigned(32);
  for (size_t position = 1; position < elements.size(); ++position)
    word = word | Expr(b, elements[position]).bits().toUnsigned(32) << position * bits;
  return word;
}

Values Words::unpack(ValueRange words, Type element, int64_t count) {
  unsigned bits = element.getIntOrFloatBitWidth();
  Values elements;
  for (int64_t index = 0; index < count; ++index) {
    Expr word(b, words[index * bits / 32]);
    if (bits == 64) {
      Expr high = Expr(b, words[2 * index + 1]).toUnsigned(64) << 32;
      elements.push_back((high | word.toUnsigned(64)).bitcast(element));
    } else {
      elements.push_back(elementAt({word, static_cast<unsigned>(index * bits % 32)}, element));
    }
  }
  return elements;
}

Words::Origin Words::locate(Value element) {
  Origin origin = origins.lookup(element);
  return origin.word ? origin : Origin{packWord(element)};
}

Value Words::elementAt(Origin origin, Type type) {
  unsigned bits = type.getIntOrFloatBitWidth();
  Expr word(b, origin.word);
  Value element;
  if (bits == 16) {
    Value pair = LLVM::BitcastOp::create(b, VectorType::get(2, type), word);
    element = LLVM::ExtractElementOp::create(b, pair, word.like(origin.shift / 16));
  } else {
    element = (origin.shift ? word >> origin.shift : word).toUnsigned(bits).bitcast(type);
  }
  origins[element] = origin;
  return element;
}

std::pair<Value, int> Words::packPair(Value low, Value high) {
  Origin first = origins.lookup(low), second = origins.lookup(high);
  unsigned bits = low.getType().getIntOrFloatBitWidth();
  if (first.word && first.word == second.word && first.shift % (2 * bits) == 0 &&
      second.shift == first.shift + bits)
    return {first.word, first.shift / (2 * bits)};
  return {packWord({low, high}), 0};
}

Value Words::inHighHalf(Value element) {
  Origin origin = origins.lookup(element);
  if (!origin.word)
    return Expr(b, element).bits().toUnsigned(32) << 16;
  return origin.shift ? Expr(b, origin.word) & 0xffff0000U : Expr(b, origin.word) << 16;
}
