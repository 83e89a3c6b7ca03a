/* Gated DeltaNet's state recurrence for one head, in chunks of 64 steps. */

#include "Support.h"
#include "gdn_fwd_h.h"

#include <math.h>

enum { T = 512, K = 64, V = 64, CHUNK = 64 };

/* Writes the values of the chunk that starts at `begin`, and the next state unless that is null. */
static void advance(int begin, const double *k, const double *w, const double *u, const double *g,
                    const double *state, double *next, double *fresh) {
  double last = g[begin + CHUNK - 1];
  for (int i = 0; next && i < K * V; ++i)
    next[i] = state[i] * exp(last);
  for (int t = begin; t < begin + CHUNK; ++t)
    for (int v = 0; v < V; ++v) {
      double value = u[t * V + v];
      for (int d = 0; d < K; ++d)
        value -= w[t * K + d] * state[d * V + v];
      fresh[t * V + v] = value;
      for (int d = 0; next && d < K; ++d)
        next[d * V + v] += k[t * K + d] * value * exp(last - g[t]);
    }
}

Result runGdn(void) {
  Array k = fillNormal(ARRAY(TILE_F32, 1, T, 1, K), 1 / sqrt(K));
  Array w = fillNormal(ARRAY(TILE_F32, 1, T, 1, K), 0.5 / sqrt(K));
  Array u = fillNormal(ARRAY(TILE_F32, 1, T, 1, V), 1);
  Array g = ARRAY(TILE_F32, 1, T, 1);
  for (int t = 0; t < T; ++t)
    g.values[t] = -0.01 * (t % CHUNK + 1);
  upload(g);
  Array h = ARRAY(TILE_F32, 1, T / CHUNK, 1, K, V), fresh = ARRAY(TILE_F32, 1, T, 1, V);

  double time;
  RUN(time, gdn_fwd_h, &k.tensor, &w.tensor, &u.tensor, &g.tensor, &h.tensor, &fresh.tensor);

  double *state = h.values;
  for (int begin = 0; begin < T; begin += CHUNK, state += K * V)
    advance(begin, k.values, w.values, u.values, g.values, state,
            begin + CHUNK < T ? state + K * V : NULL, fresh.values);
  return (Result){"B1 T512 H1 K64 V64", fmax(relativeError(h), relativeError(fresh)), 2e-5, time};
}
