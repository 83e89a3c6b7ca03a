//===- SharedMatrix.h - A matrix in shared memory, by its descriptor ------===//
//
// `wgmma` and `tcgen05` find their operands with the same arithmetic.
//
//===----------------------------------------------------------------------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_SHAREDMATRIX_H
#define COMPILER_SIMULATOR_NVIDIA_SHAREDMATRIX_H

#include "compiler/simulator/nvidia/Fragments.h"

namespace tile::sim::nvidia {

constexpr size_t maxN = 256;

/// Its rows run along K.
struct SharedMatrix {
  static SharedMatrix forWgmma(const Thread &thread, uint64_t bits, bool isMnMajor);
  static SharedMatrix forTcgen05(const Thread &thread, uint64_t bits, bool isMnMajor);

  /// The 16 bytes from byte `kByte` of row `row`.
  uint32_t kMajorAddress(uint32_t row, uint32_t kByte) const;
  /// The 16 bytes from byte `rowByte` across the rows, at `k`.
  uint32_t mnMajorAddress(uint32_t rowByte, uint32_t k) const;

  /// Reads `count` rows from row `first`, on behalf of `reader`. The result is `[count][K]`, or
  /// `[K][count]` with `kFirst`.
  void readRows(const Thread &reader, Stamp stamp, Format format, size_t first, size_t count,
                bool kFirst, float *values) const;

  uint32_t start, leadingOffset, strideOffset;
  uint32_t width; ///< Of the swizzle, or 16 for none.
  bool isMnMajor;
};

} // namespace tile::sim::nvidia

#endif
