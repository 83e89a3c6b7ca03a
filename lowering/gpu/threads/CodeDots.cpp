//===- CodeDots.cpp - Exact dots of 4-bit codes ---------------------------===//

#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

void ThreadEmitter::prepareCodeDots() {
  // The shuffle hides the constant, which the assembler would load again before each permute.
  if (!kernel.target.convertsE2M1 && !collect<lower::CodeDotOp>(kernel.function).empty())
    smallCodes = Expr(b, machine.shuffleXor(thread, 1)) >> 16 | 0x03020100;
}

/// A product is a multiple of 1/4 up to 36, so `f16` holds the sum of eight exactly.
void ThreadEmitter::sumAsHalves(lower::CodeDotOp op) {
  constexpr size_t wordsPerSum = 2;
  Type format = getElementTypeOrSelf(op.getLhs());
  auto halves = VectorType::get(2, b.getF16Type());
  auto widen = [&](Value word, int pair) -> Value {
    return LLVM::BitcastOp::create(b, halves, machine.widenPair(word, pair, format).front());
  };
  Values lhs = words.pack(values[op.getLhs()]), rhs = words.pack(values[op.getRhs()]);
  size_t perResult = shapeOf(op.getLhs()).back() / 8;
  Values results(lhs.size() / perResult);
  for (size_t first = 0; first < lhs.size(); first += wordsPerSum) {
    Value sums;
    for (size_t index : llvm::seq(first, first + wordsPerSum))
      for (int pair : llvm::seq(4)) {
        Value left = widen(lhs[index], pair), right = widen(rhs[index], pair);
        sums = sums ? Value(LLVM::FMAOp::create(b, left, right, sums))
                    : Value(LLVM::FMulOp::create(b, left, right));
      }
    Value &result = results[first / perResult];
    for (Value half : splitVector(b, sums)) {
      Expr wide = Expr(b, half).cast<arith::ExtFOp>(b.getF32Type());
      result = result ? wide + result : wide;
    }
  }
  values[op] = results;
}

/// Four codes at once are looked up in the table of doubled magnitudes, and one with its sign set
/// gives zero. So one look-up gives the positive values, and another, with the signs flipped, gives
/// the negative ones.
void ThreadEmitter::emit(lower::CodeDotOp op) {
  if (kernel.target.convertsE2M1)
    return sumAsHalves(op);
  constexpr uint32_t nibbleSigns = 0x88888888, byteSigns = 0x80808080;
  auto positives = [&](Expr codes, int half) {
    return Expr(b, machine.lookUpNibbles(smallCodes, i32(0x0c080604), codes, half));
  };
  // Each of a word's two halves, as its positive and its negative values.
  auto decode = [&](Value word) {
    Expr codes(b, word), flipped = codes ^ nibbleSigns;
    return std::array{std::pair(positives(codes, 0), positives(flipped, 0)),
                      std::pair(positives(codes, 1), positives(flipped, 1))};
  };
  DenseMap<Value, Values> signedBytes;
  auto decodeSigned = [&](Value word) {
    if (!signedBytes.contains(word))
      for (auto [plus, minus] : decode(word))
        signedBytes[word].push_back(((plus | byteSigns) - minus) ^ byteSigns);
    return signedBytes[word];
  };

  Values lhs = words.pack(values[op.getLhs()]), rhs = words.pack(values[op.getRhs()]), results;
  size_t perResult = shapeOf(op.getLhs()).back() / 8;
  for (size_t first = 0; first < lhs.size(); first += perResult) {
    // These bits are an `f32` whose last place is 1/4, so the sums need no conversion.
    Value added = i32(0x4a400000), subtracted = added;
    for (size_t index : llvm::seq(first, first + perResult))
      for (auto [half, factors] : llvm::zip_equal(decode(lhs[index]), decodeSigned(rhs[index]))) {
        added = machine.dotBytes(half.first, factors, added);
        subtracted = machine.dotBytes(half.second, factors, subtracted);
      }
    results.push_back(Expr(b, added).bitcast(b.getF32Type()) -
                      Expr(b, subtracted).bitcast(b.getF32Type()));
  }
  values[op] = results;
}
