/* Calls `stored` and `other`, the same function from two objects, as a program of 0.1 would. */

#include "other.h"
#include "stored.h"

#include <stdio.h>
#include <string.h>

#define CHECK(condition)                                                                           \
  if (!(condition))                                                                                \
  return puts(#condition), puts(tile_last_error()), 1

typedef tile_status Packed(const int64_t *, const tile_call *, size_t *);
Packed tile_packed_stored, tile_packed_other;

static char workspace[512] __attribute__((aligned(TILE_WORKSPACE_ALIGNMENT)));

static int is(tile_dtype dtype, int code, int bits) {
  return dtype.code == code && dtype.bits == bits && dtype.lanes == 1;
}

static int check_header(void) {
  CHECK(is(TILE_BOOL, 6, 8) && is(TILE_I4, 0, 4) && is(TILE_I8, 0, 8) && is(TILE_I16, 0, 16));
  CHECK(is(TILE_I32, 0, 32) && is(TILE_I64, 0, 64) && is(TILE_U4, 1, 4) && is(TILE_U8, 1, 8));
  CHECK(is(TILE_U16, 1, 16) && is(TILE_U32, 1, 32) && is(TILE_U64, 1, 64));
  CHECK(is(TILE_F16, 2, 16) && is(TILE_BF16, 4, 16) && is(TILE_F32, 2, 32) && is(TILE_F64, 2, 64));
  CHECK(is(TILE_F8E4M3, 10, 8) && is(TILE_F8E4M3FNUZ, 11, 8) && is(TILE_F8E5M2, 12, 8));
  CHECK(is(TILE_F8E8M0, 14, 8) && is(TILE_F4E2M1, 17, 4) && tile_make_dtype(1, 4, 2).lanes == 2);
  CHECK(tile_cuda(3).device_type == 2 && tile_cuda(3).device_id == 3);
  CHECK(tile_rocm(5).device_type == 10 && tile_rocm(5).device_id == 5);
  CHECK(TILE_WORKSPACE_ALIGNMENT == 256 && sizeof(tile_status) == 4);
  return 0;
}

static int check_calls(__typeof__(stored) *function, Packed *packed) {
  int32_t x_data[] = {10, -1, 20, -1, 30}, y_data[3] = {0}, extra_data[2] = {0};
  int64_t three = 3, two = 2;
  tile_tensor x = tile_strided(x_data, tile_cpu(), TILE_I32, 1, &three, &two);
  tile_tensor y = tile_contiguous(y_data, tile_cpu(), TILE_I32, 1, &three);
  tile_tensor extra = tile_contiguous(extra_data, tile_cpu(), TILE_I32, 1, &two);
  tile_call call = tile_make_call(NULL, workspace, sizeof workspace);
  /* The tuning file sets STEP to 2 at this size. */
  CHECK(function(&x, 2, NULL, &y, &call) == TILE_OK && y_data[0] == 24 && y_data[2] == 64);

  int64_t words[] = {(int64_t)&x, 0x40400000 /* 3.0f */, (int64_t)&extra, (int64_t)&y};
  size_t bytes = 0;
  CHECK(packed(words, NULL, &bytes) == TILE_OK && bytes == 256);
  CHECK(packed(words, &call, NULL) == TILE_OK && y_data[1] == 66 && extra_data[1] == 1);

  /* Whichever object fails, the program's one `tile_last_error` has its message. */
  CHECK(function(&x, 2, NULL, &y, NULL) == TILE_ERROR_WORKSPACE);
  CHECK(strstr(tile_last_error(), "workspace"));
  CHECK(function(&x, 2, &y, &y, &call) == TILE_ERROR_ARGUMENT);
  CHECK(strstr(tile_last_error(), "extra"));
  x.device = y.device = tile_rocm(0);
  CHECK(function(&x, 2, NULL, &y, &call) == TILE_ERROR_DEVICE);
  return 0;
}

int main(void) {
  CHECK(stored_load(tile_cpu()) == TILE_OK);
  return check_header() || check_calls(stored, tile_packed_stored) ||
         check_calls(other, tile_packed_other);
}
