/* Calls step.tile on the CPU and then on cuda:0, and prints how the second call went. */

#include "test/runtime/Inputs/expect.h"

tile_status add_step(const tile_tensor *x, const tile_call *call);

int main(void) {
  int32_t value = 0;
  tile_tensor x = tile_contiguous(&value, tile_cpu(), TILE_I32, 1, SIZES(1));
  EXPECT_OK(add_step(&x, NULL));
  EXPECT(value == 1);
  x = tile_contiguous((void *)0x7000, tile_cuda(0), TILE_I32, 1, SIZES(130));
  tile_status status = add_step(&x, NULL);
  printf("status %d %s\n", status, tile_last_error());
  return 0;
}
