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
constexpr size_t maxK = 32;

inline size_t kOf(Format format) { return wordsAlongK * 32 / widthOf(format); }

/// The place of accumulator register `index` of `lane`, in a row-major matrix `n` wide.
inline size_t accumulatorPosition(size_t lane, size_t index, size_t n) {
  size_t row = lane / 4 + 8 * (index / 2 % 2);
  return row * n + 8 * (index / 4) + 2 * (lane % 4) + index % 2;
}

/// Gathers `a[16][K]` from the four registers that start at operand `first`.
inline void gatherA(Threads warp, size_t first, Format format, float *a) {
  std::array<uint32_t, rowsPerWarp * wordsAlongK> words;
  for (size_t lane = 0; lane < warpSize; ++lane)
    for (size_t index = 0; index < 4; ++index)
      words[(lane / 4 + 8 * (index % 2)) * wordsAlongK + lane % 4 + 4 * (index / 2)] =
          warp[lane].getWord(first + index);
  decode(format, words, a);
}

} // namespace tile::sim::nvidia

#endif
