/* One decoding step of latent attention over an fp8 cache, for two sequences of unequal length. */

#include "Support.h"
#include "mla_decode.h"

#include <math.h>

enum { BATCH = 2, HEADS = 16, KEY = 576, VALUE = 512, FIRST = 65, TOKENS = FIRST + 1000 };

static void attend(const double *query, const double *cache, int length, double scale,
                   double *out) {
  double total = 0;
  for (int t = 0; t < length; ++t, cache += KEY) {
    double score = 0;
    for (int d = 0; d < KEY; ++d)
      score += query[d] * cache[d] * scale;
    double weight = exp(score / sqrt(KEY));
    total += weight;
    for (int d = 0; d < VALUE; ++d)
      out[d] += weight * cache[d] * scale;
  }
  for (int d = 0; d < VALUE; ++d)
    out[d] /= total;
}

Result runMla(void) {
  Array q = fillNormal(ARRAY(TILE_BF16, BATCH, HEADS, KEY), 1);
  Array kv = fillNormal(ARRAY(TILE_F8E4M3, TOKENS, KEY), 50);
  Array scale = ARRAY(TILE_F32, 1), starts = ARRAY(TILE_I32, BATCH + 1);
  scale.values[0] = 0.02;
  starts.values[1] = FIRST;
  starts.values[2] = TOKENS;
  upload(scale);
  upload(starts);
  Array out = ARRAY(TILE_BF16, BATCH, HEADS, VALUE);

  double time;
  RUN(time, mla_decode, &q.tensor, &kv.tensor, &scale.tensor, &starts.tensor, &out.tensor);

  for (int row = 0; row < BATCH * HEADS; ++row) {
    int begin = (int)starts.values[row / HEADS], end = (int)starts.values[row / HEADS + 1];
    attend(&q.values[row * KEY], &kv.values[begin * KEY], end - begin, scale.values[0],
           &out.values[row * VALUE]);
  }
  return (Result){"B2 S65..1000", relativeError(out), 6e-3, time};
}
