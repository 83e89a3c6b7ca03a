/* A matrix-vector product on NVFP4: four-bit values with one eight-bit scale for every 16. */

#include "Support.h"
#include "nvfp4_gemv.h"

enum { M = 512, K = 2048, BLOCK = 16 };

Result runGemv(void) {
  Array a = fillNormal(ARRAY(TILE_F4E2M1, 1, M, K), 3);
  Array b = fillNormal(ARRAY(TILE_F4E2M1, 1, K), 3);
  Array aScale = fillNormal(ARRAY(TILE_F8E4M3, 1, M, K / BLOCK), 0.25);
  Array bScale = fillNormal(ARRAY(TILE_F8E4M3, 1, K / BLOCK), 0.25);
  Array out = ARRAY(TILE_F16, 1, M);

  double time;
  RUN(time, nvfp4_gemv, &a.tensor, &b.tensor, &aScale.tensor, &bScale.tensor, &out.tensor);

  for (int m = 0; m < M; ++m)
    for (int k = 0; k < K; ++k)
      out.values[m] += a.values[m * K + k] * aScale.values[(m * K + k) / BLOCK] * b.values[k] *
                       bScale.values[k / BLOCK];
  return (Result){"M512 K2048 L1", relativeError(out), 5e-4, time};
}
