//===- Matrices.cpp - MFMA, plain and scaled ------------------------------===//
//
// With tiles of side S, lane `l` holds part of row `l % S` of A and of column `l % S` of B and D.
// Its group, `l / S`, says which part.
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/amd/Models.h"

namespace tile::sim::amd {
namespace {

/// Operands' numbers. Modifiers and scales follow.
constexpr size_t resultD = 0, operandA = 1, operandB = 2, operandC = 3;

constexpr size_t mostElements = 2048;
using Operands = std::array<float, mostElements>;
using Sums = std::array<float, 1024>;

struct Shape {
  size_t side, depth;

  /// Where register `index` of `lane` lies in the row-major D.
  size_t placeOfSum(size_t lane, size_t index) const {
    return (index % 4 + 4 * (lane / side) + 8 * (index / 4)) * side + lane % side;
  }
  size_t sumsPerLane() const { return side * side / waveSize; }
};

} // namespace

/// Gives the rows of A or the columns of B. A lane's elements are `runs` stretches of K.
static void gatherOperand(Threads wave, Shape shape, size_t operand, Format format, size_t runs,
                          float *values) {
  size_t rowBytes = shape.depth * widthOf(format) / 8;
  size_t runBytes = rowBytes * shape.side / waveSize / runs;
  std::array<uint32_t, mostElements / 4> words;
  auto *bytes = reinterpret_cast<char *>(words.data());
  bool isScalar = runs * runBytes <= sizeof(uint64_t);
  if (!isScalar && wave[0].site->operands[operand].bytes < runs * runBytes)
    wave[0].fail("an operand has too few registers for its format");
  for (auto [index, lane] : llvm::enumerate(wave)) {
    uint64_t bits = lane.get(operand);
    const char *held = isScalar ? reinterpret_cast<char *>(&bits) : lane.bytes(operand);
    char *start = bytes + index % shape.side * rowBytes + index / shape.side * runBytes;
    for (size_t run = 0; run < runs; ++run)
      std::memcpy(start + run * rowBytes / runs, held + run * runBytes, runBytes);
  }
  decode(format, {words.data(), shape.side * rowBytes / 4}, values);
}

/// Sets each element of D to `combine(its element of C, its place)`.
template <typename Element, typename Combine>
static void accumulate(Threads wave, Shape shape, Combine combine) {
  for (auto [number, lane] : llvm::enumerate(wave)) {
    std::array<Element, 16> registers;
    std::memcpy(registers.data(), lane.bytes(operandC), shape.sumsPerLane() * sizeof(Element));
    for (size_t index = 0; index < shape.sumsPerLane(); ++index)
      registers[index] = combine(registers[index], shape.placeOfSum(number, index));
    std::memcpy(lane.bytes(resultD), registers.data(), shape.sumsPerLane() * sizeof(Element));
  }
}

static void multiply(Threads wave, Shape shape, Format formatA, Format formatB) {
  if (wave[0].get(4) != 0 || wave[0].get(5) != 0 || wave[0].get(6) != 0)
    wave[0].fail("cannot simulate an MFMA that broadcasts or rotates lanes");
  Operands a, columns, b;
  gatherOperand(wave, shape, operandA, formatA, 1, a.data());
  gatherOperand(wave, shape, operandB, formatB, 1, columns.data());
  transpose(columns.data(), shape.side, shape.depth, b.data());
  Sums sums;
  std::fill_n(sums.begin(), shape.side * shape.side, -0.0F);
  multiplyAdd(sums.data(), a.data(), b.data(), shape.side, shape.side, shape.depth);
  // A sum of 64 products of bytes is exact in a float.
  if (formatA == Format::S8)
    accumulate<uint32_t>(wave, shape, [&](uint32_t c, size_t at) { return c + int32_t(sums[at]); });
  else
    accumulate<float>(wave, shape, [&](float c, size_t at) { return c + sums[at]; });
}

static size_t bindMultiply(Match match, Site &site) {
  llvm::StringRef name = match[1];
  Shape shape{numberIn(name.take_front(2)), numberIn(name.rsplit('x').second)};
  ChipFormat formatA(match[2]);
  ChipFormat formatB(match.back());
  site.model = [=](Thread &thread) {
    thread.block.meet(thread, waveSize, [&](Threads wave) {
      multiply(wave, shape, formatA.in(thread), formatB.in(thread));
    });
  };
  return 7;
}

static void gatherScaled(Threads wave, Shape shape, size_t operand, float *values) {
  static constexpr std::array formats = {Format::E4M3, Format::E5M2, Format::E2M3, Format::E3M2,
                                         Format::E2M1};
  uint32_t code = wave[0].getWord(operand + 3);
  if (code >= formats.size())
    wave[0].fail("there is no operand format " + llvm::Twine(code));
  gatherOperand(wave, shape, operand, formats[code], widthOf(formats[code]) == 8 ? 2 : 1, values);
}

/// By lane: the factor of its row or column, in the block of K that has its group's number.
static std::array<double, waveSize> gatherScales(Threads wave, size_t selector) {
  // The back end takes two constant zeros to mean the instruction without scales.
  auto isZero = [&](size_t operand) {
    return wave[0].site->operands[operand].mask == 0 && wave[0].get(operand) == 0;
  };
  bool isUnscaled = isZero(7) && isZero(9);
  std::array<double, waveSize> factors;
  for (auto [factor, lane] : llvm::zip(factors, wave)) {
    uint8_t code = isUnscaled ? 127 : lane.getWord(selector + 1) >> lane.getWord(selector) % 4 * 8;
    factor = code == 0xFF ? NAN : std::ldexp(1.0, code - 127);
  }
  return factors;
}

static void multiplyScaled(Threads wave, Shape shape) {
  constexpr size_t blockDepth = 32;
  size_t side = shape.side;
  Operands rows, columns, a, b;
  gatherScaled(wave, shape, operandA, rows.data());
  gatherScaled(wave, shape, operandB, columns.data());
  transpose(columns.data(), side, shape.depth, b.data());
  std::array<double, waveSize> scalesA = gatherScales(wave, 6);
  std::array<double, waveSize> scalesB = gatherScales(wave, 8);

  std::array<double, std::tuple_size_v<Sums>> totals = {};
  for (size_t block = 0; block < shape.depth / blockDepth; ++block) {
    for (size_t row = 0; row < side; ++row)
      std::copy_n(&rows[row * shape.depth + block * blockDepth], blockDepth, &a[row * blockDepth]);
    Sums sums = {};
    multiplyAdd(sums.data(), a.data(), &b[block * blockDepth * side], side, side, blockDepth);
    for (size_t row = 0; row < side; ++row)
      for (size_t column = 0; column < side; ++column)
        totals[row * side + column] += sums[row * side + column] * scalesA[block * side + row] *
                                       scalesB[block * side + column];
  }
  accumulate<float>(wave, shape, [&](float c, size_t at) { return float(c + totals[at]); });
}

static size_t bindMultiplyScaled(Match match, Site &site) {
  site.model = [shape = Shape{numberIn(match[1]), numberIn(match[2])}](Thread &thread) {
    thread.block.meet(thread, waveSize, [&](Threads wave) { multiplyScaled(wave, shape); });
  };
  return 10;
}

llvm::ArrayRef<ModelEntry> matrixModels() {
  static constexpr ModelEntry entries[] = {
      {"mfma.f32.(16x16x4|32x32x2)(f32)", bindMultiply},
      {"mfma.f32.(16x16x8|32x32x4).(xf32)", bindMultiply},
      {"mfma.f32.(16x16x16|32x32x8)(f16)", bindMultiply},
      {"mfma.f32.(16x16x16|32x32x8)(bf16).1k", bindMultiply},
      {"mfma.f32.(16x16x32|32x32x16).(b?f16)", bindMultiply},
      {"mfma.f32.(16x16x32|32x32x16).(fp8|bf8).(fp8|bf8)", bindMultiply},
      {"mfma.i32.(16x16x32|32x32x16|16x16x64|32x32x32).(i8)", bindMultiply},
      {"mfma.scale.f32.(16|32)x[0-9]+x(128|64).f8f6f4", bindMultiplyScaled},
  };
  return entries;
}

} // namespace tile::sim::amd
