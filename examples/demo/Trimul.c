/* AlphaFold's outgoing triangle update, without a mask. */

#include "trimul.h"
#include "Support.h"

#include <math.h>

enum { N = 48, D = 128 }; /* The hidden width is 128 too. */
enum { LEFT, RIGHT, LEFT_GATE, RIGHT_GATE, OUT_GATE, OUT, MATRICES };

static void normalise(const double *x, const Array *weightAndBias, double *y) {
  double mean = 0, variance = 0;
  for (int d = 0; d < D; ++d)
    mean += x[d] / D;
  for (int d = 0; d < D; ++d)
    variance += pow(x[d] - mean, 2) / D;
  for (int d = 0; d < D; ++d)
    y[d] = (x[d] - mean) / sqrt(variance + 1e-5) * weightAndBias[0].values[d] +
           weightAndBias[1].values[d];
}

static double project(const double *x, Array matrix, int row) {
  double sum = 0;
  for (int d = 0; d < D; ++d)
    sum += x[d] * matrix.values[row * D + d];
  return sum;
}

static double sigmoid(double x) { return 1 / (1 + exp(-x)); }

static void reference(const double *x, const Array *norms, const Array *matrices, double *out) {
  static double left[N * N][D], right[N * N][D], gate[N * N][D];
  double row[D];
  for (int pair = 0; pair < N * N; ++pair) {
    normalise(&x[pair * D], &norms[0], row);
    for (int h = 0; h < D; ++h) {
      double p[OUT];
      for (int m = 0; m < OUT; ++m)
        p[m] = project(row, matrices[m], h);
      left[pair][h] = p[LEFT] * sigmoid(p[LEFT_GATE]);
      right[pair][h] = p[RIGHT] * sigmoid(p[RIGHT_GATE]);
      gate[pair][h] = sigmoid(p[OUT_GATE]);
    }
  }
  for (int pair = 0; pair < N * N; ++pair) {
    double triangles[D] = {0};
    for (int k = 0; k < N; ++k)
      for (int h = 0; h < D; ++h)
        triangles[h] += left[pair / N * N + k][h] * right[pair % N * N + k][h];
    normalise(triangles, &norms[2], row);
    for (int h = 0; h < D; ++h)
      row[h] *= gate[pair][h];
    for (int d = 0; d < D; ++d)
      out[pair * D + d] = project(row, matrices[OUT], d);
  }
}

Result runTrimul(void) {
  Array x = fillNormal(ARRAY(TILE_F32, 1, N, N, D), 1), out = ARRAY(TILE_F32, 1, N, N, D);
  Array norms[4], matrices[MATRICES];
  for (int i = 0; i < 4; ++i)
    norms[i] = fillNormal(ARRAY(TILE_F32, D), 1);
  for (int i = 0; i < MATRICES; ++i)
    matrices[i] = fillNormal(ARRAY(TILE_F32, D, D), 1 / sqrt(D));

  double time;
  RUN(time, trimul, &x.tensor, /*mask=*/NULL, &norms[0].tensor, &norms[1].tensor,
      &matrices[LEFT].tensor, &matrices[RIGHT].tensor, &matrices[LEFT_GATE].tensor,
      &matrices[RIGHT_GATE].tensor, &matrices[OUT_GATE].tensor, &norms[2].tensor, &norms[3].tensor,
      &matrices[OUT].tensor, &out.tensor);

  reference(x.values, norms, matrices, out.values);
  return (Result){"B1 N48 D128", relativeError(out), 1.5e-3, time};
}
