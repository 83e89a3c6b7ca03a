//===- WarpMatrices.cpp - ldmatrix, stmatrix and mma.sync -----------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/Fragments.h"
#include "compiler/simulator/nvidia/State.h"

namespace tile::sim::nvidia {

/// Eight rows of eight 16-bit elements, in pairs.
using Matrix = std::array<uint32_t, 32>;
static constexpr size_t wordsPerRow = 4;

static Matrix transposeOf(const Matrix &matrix) {
  using Elements = std::array<uint16_t, 64>;
  auto source = llvm::bit_cast<Elements>(matrix);
  Elements result;
  for (size_t index = 0; index < result.size(); ++index)
    result[index] = source[index % 8 * 8 + index / 8];
  return llvm::bit_cast<Matrix>(result);
}

static Span rowGivenBy(const Thread &lane, size_t operand) {
  return {Space::Shared, lane.getWord(operand), 16, 16};
}

static void loadMatrices(Threads warp, size_t count, bool transposed) {
  // The read is the whole warp's: once any lane has its registers, the memory may be reused.
  Stamp &stamp = State::of(warp[0]).warpLoads[warp[0].index / warpSize];
  ++stamp.tick;
  for (size_t index = 0; index < count; ++index) {
    Matrix matrix;
    for (auto [row, lane] : llvm::enumerate(warp.slice(8 * index, 8)))
      std::memcpy(&matrix[row * wordsPerRow],
                  lane.block.memory.read(lane, rowGivenBy(lane, count), stamp), 16);
    if (transposed)
      matrix = transposeOf(matrix);
    Fragment{index, 0, wordsPerRow, 1}.scatter(warp, matrix.data());
  }
  for (Thread &lane : warp)
    lane.knowledge.learn(stamp);
}

static void storeMatrices(Threads warp, size_t count, bool transposed) {
  for (size_t index = 0; index < count; ++index) {
    Matrix matrix;
    Fragment{1 + index, 0, wordsPerRow, 1}.gather(warp, matrix.data());
    if (transposed)
      matrix = transposeOf(matrix);
    for (auto [row, lane] : llvm::enumerate(warp.slice(8 * index, 8)))
      lane.block.memory.write(lane, rowGivenBy(lane, 0), &matrix[row * wordsPerRow],
                              lane.knowledge.now());
  }
}

static size_t bindMove(Match match, Site &site) {
  auto *move = match[1] == "ld" ? loadMatrices : storeMatrices;
  size_t count = numberIn(match[3]);
  bool transposed = match[0].contains(".trans");
  site.model = [=](Thread &thread) {
    thread.block.meet(thread, warpSize, [&](Threads warp) { move(warp, count, transposed); });
  };
  return count + 1;
}

static void multiply(Threads warp, Format formatA, Format formatB, bool isInteger) {
  constexpr size_t n = 8;
  constexpr size_t firstA = 4;
  constexpr size_t firstB = 8;
  constexpr size_t firstC = 10;
  size_t k = kOf(formatA);

  std::array<float, rowsPerWarp * maxK> a;
  gatherA(warp, firstA, formatA, a.data());
  std::array<uint32_t, n * wordsAlongK> words;
  for (size_t index = 0; index < 2; ++index)
    Fragment{firstB + index, 4 * index, wordsAlongK, 1}.gather(warp, words.data());
  std::array<float, n * maxK> columns;
  std::array<float, n * maxK> b;
  decode(formatB, words, columns.data());
  transpose(columns.data(), n, k, b.data());

  std::array<float, rowsPerWarp * n> d;
  for (size_t index = 0; index < 4; ++index)
    accumulatorFragment(firstC, index, n).gather(warp, d.data());
  if (isInteger) {
    // A sum of 32 products of bytes is exact in a float.
    std::array<float, rowsPerWarp * n> sums = {};
    multiplyAdd(sums.data(), a.data(), b.data(), rowsPerWarp, n, k);
    for (auto [total, sum] : llvm::zip(d, sums))
      total = llvm::bit_cast<float>(llvm::bit_cast<uint32_t>(total) + int32_t(sum));
  } else {
    multiplyAdd(d.data(), a.data(), b.data(), rowsPerWarp, n, k);
  }
  for (size_t index = 0; index < 4; ++index)
    accumulatorFragment(0, index, n).scatter(warp, d.data());
}

static size_t bindMultiply(Match match, Site &site) {
  Format formatA = formatNamed(match[1]);
  Format formatB = formatNamed(match[2]);
  bool isInteger = match[0].ends_with("s32");
  site.model = [=](Thread &thread) {
    thread.block.meet(thread, warpSize,
                      [&](Threads warp) { multiply(warp, formatA, formatB, isInteger); });
  };
  return 14;
}

llvm::ArrayRef<ModelEntry> warpMatrixModels() {
  static constexpr ModelEntry entries[] = {
      {"(ld|st)matrix.sync.aligned(.m8n8)?.x([124])(.trans)?(.m8n8)?(.shared|.shared::cta)?.b16",
       bindMove},
      {"mma.sync.aligned.m16n8k8.row.col.f32.(tf32).(tf32).f32", bindMultiply},
      {"mma.sync.aligned.m16n8k16.row.col.f32.(f16).(f16).f32", bindMultiply},
      {"mma.sync.aligned.m16n8k16.row.col.f32.(bf16).(bf16).f32", bindMultiply},
      {"mma.sync.aligned.m16n8k32.row.col.f32.(e4m3|e5m2).(e4m3|e5m2).f32", bindMultiply},
      {"mma.sync.aligned.m16n8k32.row.col.s32.([su]8).([su]8).s32", bindMultiply},
  };
  return entries;
}

} // namespace tile::sim::nvidia
