/* Right and wrong calls of calls.tile, on the CPU. */

#include "test/runtime/Inputs/expect.h"

#include <pthread.h>

/* The compiler checks these against the generated header, which the test includes first. */
typedef const tile_tensor *tensor;
tile_status scale(tensor, float, tensor, tensor, const tile_call *);
tile_status scale_load(tile_device);
tile_status reverse_twice(tensor, int64_t, tensor, const tile_call *);
tile_status reverse_twice_workspace(tensor, int64_t, tensor, const tile_call *, size_t *);
tile_status which(tensor, tensor, const tile_call *);
tile_status widen(tensor, tensor, const tile_call *);
tile_status echo(bool, int8_t, uint16_t, uint32_t, int64_t, float, float, double, tensor,
                 const tile_call *);
tile_status count_trips(int64_t, int64_t, int64_t, tensor, const tile_call *);
tile_status count_trips_workspace(int64_t, int64_t, int64_t, tensor, const tile_call *, size_t *);

static float input[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
static float output[12];
static char workspace[1024] __attribute__((aligned(256)));
static const int64_t two_by_three[] = {2, 3};

static tile_tensor matrix(const void *data, const int64_t *strides) {
  return tile_strided(data, tile_cpu(), TILE_F32, 2, two_by_three, strides);
}

static tile_status doubled(tile_tensor x, tile_tensor y) { return scale(&x, 2, NULL, &y, NULL); }

static bool output_is(const float *expected) {
  return !memcmp(output, expected, 6 * sizeof(float));
}

static void strides_and_offsets_are_followed(void) {
  tile_tensor y = matrix(output, NULL);
  EXPECT_OK(doubled(matrix(input, NULL), y));
  EXPECT(output_is((float[]){0, 2, 4, 6, 8, 10}));
  EXPECT_OK(doubled(matrix(input + 5, SIZES(0, -2)), y));
  EXPECT(output_is((float[]){10, 6, 2, 10, 6, 2}));
  tile_tensor x = matrix(input, SIZES(1, 2));
  x.byte_offset = sizeof(float);
  tile_tensor bias = tile_contiguous(input, tile_cpu(), TILE_F32, 1, SIZES(3));
  EXPECT_OK(scale(&x, 1, &bias, &y, NULL));
  EXPECT(output_is((float[]){1, 4, 7, 2, 5, 8}));
}

static void empty_tensors_succeed(void) {
  tile_tensor empty = tile_contiguous(NULL, tile_cpu(), TILE_F32, 2, SIZES(0, 3));
  EXPECT_OK(doubled(empty, empty));
  empty = tile_contiguous(NULL, tile_cpu(), TILE_I32, 1, SIZES(0));
  EXPECT_OK(reverse_twice(&empty, 0, &empty, NULL));
}

static void a_wrong_tensor_is_named(void) {
  const tile_tensor x = matrix(input, NULL);
  const tile_tensor y = matrix(output, NULL);
  memset(output, 0, sizeof output);
#define EXPECT_WRONG_Y(field, value, message)                                                      \
  do {                                                                                             \
    tile_tensor wrong = y;                                                                         \
    wrong.field = value;                                                                           \
    EXPECT_REFUSED(doubled(x, wrong), TILE_ERROR_ARGUMENT, message);                               \
  } while (0)
  EXPECT_WRONG_Y(dtype, TILE_BF16, "scale: argument 'y' has type bf16, expected f32");
  EXPECT_WRONG_Y(dtype.lanes, 4, "'y' has type f32 in 4 lanes");
  EXPECT_WRONG_Y(ndim, 1, "'y' has rank 1, expected 2");
  EXPECT_WRONG_Y(shape, SIZES(2, 4), "'y'");
  EXPECT_WRONG_Y(shape, SIZES(2, -3), "'y' has the negative size -3");
  EXPECT_WRONG_Y(shape, SIZES(INT64_C(1) << 40, INT64_C(1) << 40), "'y' is too large");
  EXPECT_WRONG_Y(strides, SIZES(INT64_MIN, 1), "'y' is too large");
  EXPECT_WRONG_Y(strides, SIZES(-(INT64_C(1) << 55), 1), "'y' is too large");
  EXPECT_WRONG_Y(shape, NULL, "'y' has a null shape");
  EXPECT_WRONG_Y(data, NULL, "'y' has elements but null data");
  EXPECT_WRONG_Y(byte_offset, 2, "not aligned");
  EXPECT_WRONG_Y(device, tile_cuda(1), "'y' is on cuda:1, but 'x' is on cpu");
  EXPECT_REFUSED(scale(NULL, 2, NULL, &y, NULL), TILE_ERROR_ARGUMENT, "'x' is null");
  EXPECT_REFUSED(scale(&x, 0, NULL, &y, NULL), TILE_ERROR_ARGUMENT, "factor != 0");
  EXPECT_REFUSED(scale(&x, 2, NULL, &y, &(tile_call){0}), TILE_ERROR_ARGUMENT, "'call'");
  EXPECT(output_is((float[6]){0}));
}

static void a_device_without_code_is_refused(void) {
  tile_tensor x = matrix(input, NULL);
  x.device = tile_cuda(0);
  EXPECT_REFUSED(doubled(x, x), TILE_ERROR_DEVICE,
                 "'x' is on cuda:0, but this object has code only for cpu");
  EXPECT_REFUSED(scale_load((tile_device){-5, 0}), TILE_ERROR_DEVICE, "device type -5");
  EXPECT_OK(scale_load(tile_cpu()));
}

static void only_certain_overlap_is_refused(void) {
  tile_tensor x = matrix(input, NULL);
  EXPECT_REFUSED(doubled(x, matrix(output, SIZES(0, 1))), TILE_ERROR_ARGUMENT, "overlap itself");
  EXPECT_REFUSED(doubled(x, matrix(output, SIZES(2, 1))), TILE_ERROR_ARGUMENT, "overlap itself");
  EXPECT_OK(doubled(x, matrix(output, SIZES(3, 2))));
  EXPECT_REFUSED(doubled(matrix(output, NULL), matrix(output + 5, SIZES(1, 2))),
                 TILE_ERROR_ARGUMENT, "'y' is written, but overlaps argument 'x'");
  EXPECT_OK(doubled(matrix(output, NULL), matrix(output + 6, NULL)));
  EXPECT_OK(doubled(matrix(output, SIZES(6, 1)), matrix(output + 3, SIZES(6, 1))));
}

static void the_workspace_is_checked_before_any_launch(void) {
  int32_t from[3] = {1, 2, 3};
  int32_t to[3] = {0};
  tile_tensor x = tile_contiguous(NULL, tile_cpu(), TILE_I32, 1, SIZES(3));
  tile_tensor y = x;
  size_t bytes = 0;
  EXPECT_OK(reverse_twice_workspace(&x, 3, &y, NULL, &bytes));
  EXPECT(bytes >= sizeof from && bytes <= 256);
  EXPECT_REFUSED(reverse_twice_workspace(&x, 3, &y, NULL, NULL), TILE_ERROR_ARGUMENT, "'bytes'");

  x.data = from;
  y.data = to;
  tile_call call = tile_make_call(NULL, workspace, bytes - 1);
  EXPECT_REFUSED(reverse_twice(&x, 3, &y, NULL), TILE_ERROR_WORKSPACE, "has 0 bytes");
  EXPECT_REFUSED(reverse_twice(&x, 3, &y, &call), TILE_ERROR_WORKSPACE, "this call needs");
  call = tile_make_call(NULL, workspace + 16, bytes);
  EXPECT_REFUSED(reverse_twice(&x, 3, &y, &call), TILE_ERROR_WORKSPACE, "multiple of 256");
  call.workspace = workspace;
  tile_call older = call;
  older.size = offsetof(tile_call, workspace);
  EXPECT_REFUSED(reverse_twice(&x, 3, &y, &older), TILE_ERROR_WORKSPACE, "has 0 bytes");
  tile_tensor inside = tile_contiguous(workspace + 4, tile_cpu(), TILE_I32, 1, SIZES(3));
  EXPECT_REFUSED(reverse_twice(&inside, 3, &y, &call), TILE_ERROR_WORKSPACE, "'x' overlaps");
  EXPECT_REFUSED(reverse_twice(&x, 2, &y, &call), TILE_ERROR_ARGUMENT, "N <= limit");
  EXPECT(to[0] == 0 && to[2] == 0);

  struct {
    tile_call known;
    void *later_field;
  } newer = {call, NULL};
  newer.known.size = sizeof newer;
  EXPECT_OK(reverse_twice(&x, 3, &y, &newer.known));
  EXPECT(!memcmp(from, to, sizeof to));
}

static void loops_launch_and_share_their_scratch(void) {
  int32_t count = 0;
  tile_tensor total = tile_contiguous(&count, tile_cpu(), TILE_I32, 1, SIZES(1));
  size_t bytes = 0;
  EXPECT_OK(count_trips_workspace(50, 31, 5, &total, NULL, &bytes));
  EXPECT(bytes == 1024);
  tile_call call = tile_make_call(NULL, workspace, bytes);
  EXPECT_OK(count_trips(50, 31, 5, &total, &call));
  EXPECT(count == 50 * 31 * 5);
  EXPECT_OK(count_trips_workspace(1, 4, 129, &total, NULL, &bytes));
  EXPECT(bytes == 4 * 640);
  EXPECT_REFUSED(count_trips(1, -1, 1, &total, &call), TILE_ERROR_ARGUMENT, "negative size");
  EXPECT_REFUSED(count_trips(1, INT64_C(1) << 32, INT64_C(1) << 32, &total, &call),
                 TILE_ERROR_ARGUMENT, "overflows");
}

static int32_t variant_for(tile_dtype type, int64_t size) {
  int32_t chosen = 0;
  tile_tensor x = tile_contiguous(input, tile_cpu(), type, 1, &size);
  tile_tensor tag = tile_contiguous(&chosen, tile_cpu(), TILE_I32, 1, SIZES(1));
  return which(&x, &tag, NULL) == TILE_OK ? chosen : -1;
}

static void the_first_fitting_variant_runs(void) {
  EXPECT(variant_for(TILE_F32, 2) == 1);
  EXPECT(variant_for(TILE_F32, 3) == 2);
  EXPECT(variant_for(TILE_I32, 1) == 3);
  EXPECT_REFUSED(variant_for(TILE_F32, 5), -1, "no variant fits");
  EXPECT(strstr(tile_last_error(), "K <= 4") && strstr(tile_last_error(), "expected i32"));
}

static bool widens_to(tile_dtype type, const int64_t *shape, const int64_t *strides,
                      const int32_t *expected) {
  static const uint8_t packed[] = {0x10, 0x32, 0x54, 0x76};
  int32_t wide[8] = {0};
  tile_tensor x = tile_strided(packed, tile_cpu(), type, 2, shape, strides);
  tile_tensor y = tile_contiguous(wide, tile_cpu(), TILE_I32, 2, SIZES(2, 4));
  return widen(&x, &y, NULL) == TILE_OK && !memcmp(wide, expected, sizeof wide);
}

static void four_bit_tensors_arrive_in_three_forms(void) {
  const int32_t rows[] = {0, 1, 2, 3, 4, 5, 6, 7};
  const int32_t columns[] = {0, 2, 4, 6, 1, 3, 5, 7};
  EXPECT(widens_to(TILE_U4, SIZES(2, 4), NULL, rows));
  EXPECT(widens_to(TILE_U8, SIZES(2, 2), NULL, rows));
  EXPECT(widens_to(tile_make_dtype(TILE_CODE_UINT, 4, 2), SIZES(2, 2), SIZES(2, 1), rows));
  EXPECT(widens_to(TILE_U4, SIZES(2, 4), SIZES(1, 2), columns));
  EXPECT_REFUSED(widens_to(TILE_U4, SIZES(2, 4), SIZES(3, 1), rows), false, "whole bytes");
  EXPECT_REFUSED(widens_to(TILE_U8, SIZES(2, 2), SIZES(0, 2), rows), false, "stride 1");
}

static void scalars_of_every_width_arrive(void) {
  double got[8];
  const double expected[] = {1, -128, 65535, 4294967295.0, -0x1p62, 2048, 0.1f, 0.1};
  tile_tensor out = tile_contiguous(got, tile_cpu(), TILE_F64, 1, SIZES(8));
  EXPECT_OK(echo(true, -128, 65535, UINT32_MAX, INT64_MIN / 2, 2049, 0.1f, 0.1, &out, NULL));
  for (int i = 0; i < 8; ++i)
    EXPECT(got[i] == expected[i]);
}

static void *fail_on_another_thread(void *unused) {
  EXPECT(!strcmp(tile_last_error(), ""));
  EXPECT_REFUSED(scale(NULL, 1, NULL, NULL, NULL), TILE_ERROR_ARGUMENT, "scale:");
  return unused;
}

static void each_thread_has_its_message(void) {
  pthread_t other;
  EXPECT_REFUSED(widen(NULL, NULL, NULL), TILE_ERROR_ARGUMENT, "widen:");
  EXPECT(pthread_create(&other, NULL, fail_on_another_thread, NULL) == 0);
  pthread_join(other, NULL);
  EXPECT(strstr(tile_last_error(), "widen:"));
}

int main(void) {
  strides_and_offsets_are_followed();
  empty_tensors_succeed();
  a_wrong_tensor_is_named();
  a_device_without_code_is_refused();
  only_certain_overlap_is_refused();
  the_workspace_is_checked_before_any_launch();
  loops_launch_and_share_their_scratch();
  the_first_fitting_variant_runs();
  four_bit_tensors_arrive_in_three_forms();
  scalars_of_every_width_arrive();
  each_thread_has_its_message();
  return 0;
}
