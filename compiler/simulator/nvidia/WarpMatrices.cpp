//===- WarpMatrices.cpp - ldmatrix, stmatrix and mma.sync -----------------===//

#include "compiler/simulator/Memory.h"
#include "compiler/simulator/nvidia/Fragments.h"
#include "compiler/simulator/nvidia/State.h"

namespace tile::sim::nvidia {

/// Eight rows of eight 16-bit elements.
using Matrix = std::array<std::array<uint16_t, 8>, 8>;

/// The element of `matrix` that is half `half` of the register of `lane`.
static uint16_t &elementOf(Matrix &matrix, size_t lane, size_t half, bool transposed) {
  size_t group = lane / 4;
  size_t place = 2 * (lane % 4) + half;
  return transposed ? matrix[place][group] : matrix[group][place];
}

static Span rowGivenBy(const Thread &lane, size_t operand) {
  return {Space::Shared, lane.getWord(operand), 16, 16};
}

static void loadMatrices(Threads warp, size_t count, bool transposed) {
  // The read is the whole warp's: once any lane has its registers, the memory may be reused.
  Stamp &stamp = State::of(warp[0]).warpLoads[warp[0].index / warpSize];
  ++stamp.tick;
  std::array<Matrix, 4> matrices;
  for (size_t row = 0; row < 8 * count; ++row) {
    const Thread &lane = warp[row];
    std::memcpy(matrices[row / 8][row % 8].data(),
                lane.block.memory.read(lane, rowGivenBy(lane, count), stamp), 16);
  }
  for (size_t lane = 0; lane < warpSize; ++lane) {
    warp[lane].knowledge.learn(stamp);
    for (size_t index = 0; index < count; ++index)
      warp[lane].set(index, elementOf(matrices[index], lane, 0, transposed) |
                                uint32_t(elementOf(matrices[index], lane, 1, transposed)) << 16);
  }
}

static void storeMatrices(Threads warp, size_t count, bool transposed) {
  for (size_t index = 0; index < count; ++index) {
    Matrix matrix;
    for (size_t lane = 0; lane < warpSize; ++lane)
      for (size_t half = 0; half < 2; ++half)
        elementOf(matrix, lane, half, transposed) = warp[lane].getWord(1 + index) >> 16 * half;
    for (auto [row, lane] : llvm::zip(matrix, warp.drop_front(8 * index)))
      lane.block.memory.write(lane, rowGivenBy(lane, 0), row.data(), lane.knowledge.now());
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
  std::array<float, rowsPerWarp * n> d;
  for (size_t lane = 0; lane < warpSize; ++lane) {
    for (size_t index = 0; index < 2; ++index)
      words[lane / 4 * wordsAlongK + lane % 4 + 4 * index] = warp[lane].getWord(firstB + index);
    for (size_t index = 0; index < 4; ++index)
      d[accumulatorPosition(lane, index, n)] = isInteger ? 0 : warp[lane].getFloat(firstC + index);
  }
  std::array<float, n * maxK> columns;
  std::array<float, n * maxK> b;
  decode(formatB, words, columns.data());
  transpose(columns.data(), n, k, b.data());

  // A sum of 32 products of bytes is exact in a float.
  multiplyAdd(d.data(), a.data(), b.data(), rowsPerWarp, n, k);
  for (size_t lane = 0; lane < warpSize; ++lane) {
    for (size_t index = 0; index < 4; ++index) {
      float sum = d[accumulatorPosition(lane, index, n)];
      if (isInteger)
        warp[lane].set(index, warp[lane].getWord(firstC + index) + int32_t(sum));
      else
        warp[lane].setFloat(index, sum);
    }
  }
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
