/* Calls a kernel on host memory, and shows what a refused call looks like. */

#include "softmax.h"

#include <stdio.h>

int main(void) {
  float scores[2][4] = {{1, 1, 1, 1}, {0, 1, 2, 3}};
  float weights[2][4];
  int64_t shape[] = {2, 4};
  tile_tensor x = tile_contiguous(scores, tile_cpu(), TILE_F32, 2, shape);
  tile_tensor y = tile_contiguous(weights, tile_cpu(), TILE_F32, 2, shape);

  if (softmax(&x, &y, NULL) != TILE_OK) {
    fprintf(stderr, "%s\n", tile_last_error());
    return 1;
  }
  for (int row = 0; row < 2; ++row)
    printf("%.3f %.3f %.3f %.3f\n", weights[row][0], weights[row][1], weights[row][2],
           weights[row][3]);

  y.dtype = TILE_F16;
  if (softmax(&x, &y, NULL) == TILE_OK)
    return 1;
  printf("refused: %s\n", tile_last_error());
  return 0;
}
