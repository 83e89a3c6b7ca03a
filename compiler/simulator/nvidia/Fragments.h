//===- Fragments.h - Where a warp's registers lie in a matrix of 16 rows --===//
//
// Lane `l` is in group `l / 4`, which picks its rows, and has place `l % 4`, which picks its
// columns. `mma.sync` and `wgmma` agree on all of this.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_FRAGMENTS_H
#define COMPILER_SIMULATOR_NVIDIA_FRAGMENTS_H

#include "compiler/simulator/Numbers.h"
#include "compiler/simulator/nvidia/Models.h"

namespace tile::sim::nvidia {

constexpr size_t rowsPerWarp = 16;
/// One instruction takes 32 bytes of K, whatever the format.
constexpr size_t wordsAlongK = 8;
constexpr size_t maxK = 64;

inline size_t kOf(Format format) { return wordsAlongK * 32 / widthOf(format); }

/// One register of a warp, as a view of a row-major matrix of words. The lanes of a group hold
/// words that lie `placeStride` apart, and each group starts a row.
struct Fragment {
  size_t operand;
  size_t start, rowStride, placeStride;

  template <typename Word>
  void gather(Threads warp, Word *matrix) const {
    Operand source = warp[0].site->operands[operand];
    forEachLane([&](size_t lane, size_t position) {
      matrix[position] = llvm::bit_cast<Word>(warp[lane].word(source));
    });
  }
  template <typename Word>
  void scatter(Threads warp, const Word *matrix) const {
    size_t slot = warp[0].site->operands[operand].slot;
    forEachLane([&](size_t lane, size_t position) {
      warp[lane].frame[slot] = llvm::bit_cast<uint32_t>(matrix[position]);
    });
  }

private:
  template <typename Visit>
  void forEachLane(Visit visit) const {
    size_t perRow = rowStride, perPlace = placeStride;
    for (size_t group = 0, position = start; group < 8; ++group, position += perRow) {
#pragma unroll
      for (size_t place = 0; place < 4; ++place)
        visit(4 * group + place, position + place * perPlace);
    }
  }
};

/// Register `index` of an accumulator `n` wide, whose registers start at operand `first`.
inline Fragment accumulatorFragment(size_t first, size_t index, size_t n) {
  return {first + index, 8 * (index / 2 % 2) * n + 8 * (index / 4) + index % 2, n, 2};
}

/// Gathers `a[16][K]` from the four registers that start at operand `first`.
inline void gatherA(Threads warp, size_t first, Format format, float *a) {
  std::array<uint32_t, rowsPerWarp * wordsAlongK> words;
  for (size_t index = 0; index < 4; ++index)
    Fragment{first + index, 8 * (index % 2) * wordsAlongK + 4 * (index / 2), wordsAlongK, 1}.gather(
        warp, words.data());
  decode(format, words, a);
}

} // namespace tile::sim::nvidia

#endif
