/* Calls two separately compiled copies of step.tile. */

#include "test/runtime/Inputs/expect.h"

tile_status add_step(const tile_tensor *x, const tile_call *call);
tile_status add_other(const tile_tensor *x, const tile_call *call);

int main(void) {
  int32_t value = 0;
  tile_tensor x = tile_contiguous(&value, tile_cpu(), TILE_I32, 1, SIZES(1));
  EXPECT_OK(add_step(&x, NULL));
  EXPECT_OK(add_other(&x, NULL));
  EXPECT(value == 11);
  EXPECT_REFUSED(add_step(NULL, NULL), TILE_ERROR_ARGUMENT, "add_step:");
  EXPECT_REFUSED(add_other(NULL, NULL), TILE_ERROR_ARGUMENT, "add_other:");
  return 0;
}
