//===- Numbers.h - The number formats of GPU registers --------------------===//

#ifndef COMPILER_SIMULATOR_NUMBERS_H
#define COMPILER_SIMULATOR_NUMBERS_H

#include "llvm/ADT/APFloat.h"
#include "llvm/ADT/ArrayRef.h"

#include <cmath>

namespace tile::sim {

enum class Format : uint8_t {
  F32,
  TF32,
  F16,
  BF16,
  E4M3,
  E5M2,
  E4M3FNUZ,
  E5M2FNUZ,
  E2M3,
  E3M2,
  E2M1,
  S8,
  U8
};

/// From its name in lower case, with or without `x2` after it.
Format formatNamed(llvm::StringRef name);
/// The bits that an element takes in a register.
unsigned widthOf(Format format);

/// Unpacks the elements of `words`, low bits first. A TF32 ignores its low 13 bits.
void decode(Format format, llvm::ArrayRef<uint32_t> words, float *values);
/// Rounds to a floating-point format. With `saturate`, the result is never infinite.
uint32_t encode(Format format, float value,
                llvm::RoundingMode rounding = llvm::RoundingMode::NearestTiesToEven,
                bool saturate = false);
/// `value`, or zero if it is subnormal and `flushes`.
inline float flushed(float value, bool flushes = true) {
  return flushes && std::fpclassify(value) == FP_SUBNORMAL ? std::copysign(0.0F, value) : value;
}

void transpose(const float *source, size_t rows, size_t columns, float *result);
/// `d[m][n] += a[m][k] * b[k][n]`, summed in order of `k`. `m` and `n` are multiples of 8.
void multiplyAdd(float *d, const float *a, const float *b, size_t m, size_t n, size_t k);

} // namespace tile::sim

#endif
