/* The runtime's launch path against the mock driver. The tables are written by hand, so that each
   kind of kernel version is met whatever the compiler would choose. */

#include "runtime/Checks.h"
#include "test/runtime/Inputs/expect.h"
#include "test/runtime/Inputs/mock_cuda.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

/* The function is `f(x: f16[M, N], trips: i64)`, and launches one kernel on a `trips` x 2 grid. */

enum { KERNEL_WORDS = 8 };
#define KERNEL_VIEW {3, 2, 16}

static const struct tile_rt_kernel kernel = {"f_0", 0, 2, KERNEL_WORDS, 0, NULL};
static const struct tile_rt_requirement rows = {KERNEL_VIEW, 1, 16};
static const struct tile_rt_multiple whole_rows = {5, 8};
static const struct tile_rt_map map = {KERNEL_VIEW, SIZES(1, 0), SIZES(64, 8), 128, 1};
static struct tile_rt_encoded_map blanks[2];

#define NEEDS_ROWS                                                                                 \
  .word_count = KERNEL_WORDS, .requirement_count = 1, .requirements = &rows, .multiple_count = 1,  \
  .multiples = &whole_rows
static struct tile_rt_version versions[] = {
    {.code = "code", .symbol = "too_large", .threads = 128, .shared_bytes = MOCK_SHARED_BYTES + 1},
    {.symbol = "mapped",
     .threads = 384,
     .shared_bytes = 200 << 10,
     .overlap = TILE_RT_OVERLAPS_ANY,
     NEEDS_ROWS,
     .map_count = 1,
     .maps = &map,
     .blanks = blanks},
    {.symbol = "wide", .threads = 256, NEEDS_ROWS},
    {.symbol = "general", .threads = 128},
    {.code = "code", .symbol = "cubin", .threads = 128},
    {.code = "code", .symbol = "ptx", .threads = 128, .shared_bytes = MOCK_SHARED_BYTES + 1},
};

#define IMAGE(name, first, last, version, count)                                                   \
  {.target = (name),                                                                               \
   .driver = &tile_rt_cuda_driver,                                                                 \
   .first_architecture = (first),                                                                  \
   .last_architecture = (last),                                                                    \
   .kernel_starts = SIZES(0, count),                                                               \
   .version_count = (count),                                                                       \
   .versions = versions + (version)}
static struct tile_rt_image images[] = {IMAGE("sm_90a", 90, 90, 0, 4), IMAGE("sm_80", 80, 89, 4, 1),
                                        IMAGE("sm_80", 80, INT64_MAX, 5, 1)};
static const struct tile_rt_program program = {3, images};

static tile_status body(struct tile_rt_frame *frame, const int64_t *words) {
  EXPECT(tile_rt_processors(frame) == MOCK_PROCESSORS);
  int64_t launch[KERNEL_WORDS] = {-1, words[5], 2};
  int64_t *place = tile_rt_place_arguments(frame, &kernel, launch);
  if (place)
    memcpy(place + 3, words, 5 * sizeof *words);
  return tile_rt_launch(frame, &kernel, launch);
}

static const struct tile_rt_parameter parameters[] = {
    {"x", {0, 2, 16}, TILE_CODE_FLOAT, SIZES(-1, -1), -1, false, false},
    {"trips", {5, -1, 0}, TILE_CODE_INT, NULL, -1, false, false}};
static const struct tile_rt_variant variant = {
    .body = body, .word_count = 6, .parameters = parameters};
static const struct tile_rt_function f = {"f", &program, 2, 1, &variant};

/* No memory is here: the host must never look. */
static char *const address = (char *)0x7000;
static const int64_t shape[] = {5, 64};

static tile_status call_with(tile_tensor x, int64_t trips, void *stream) {
  tile_call call = tile_make_call(stream, NULL, 0);
  return tile_rt_call(&f, SIZES((int64_t)&x, trips), &call);
}

static tile_tensor on(int device) {
  return tile_contiguous(address, tile_cuda(device), TILE_F16, 2, shape);
}

static bool takes(const char *symbol, int offset, const int64_t *sizes, const int64_t *strides) {
  tile_tensor x = tile_strided(address + offset, tile_cuda(0), TILE_F16, 2, sizes, strides);
  return call_with(x, 1, NULL) == TILE_OK && !strcmp(mock_last_launch.symbol, symbol);
}

static void *current_context(void) {
  void *context = NULL;
  EXPECT(cuCtxGetCurrent(&context) == 0);
  return context;
}

static void check_parameters(void **values) {
  const int64_t expected[KERNEL_WORDS] = {0, 3, 2, (int64_t)address, 5, 64, 64, 1};
  for (int i = 0; i < KERNEL_WORDS; ++i)
    EXPECT(*(int64_t *)values[i] == expected[i]);
  const struct mock_map *got = values[KERNEL_WORDS];
  EXPECT(got->address == address && got->data_type == TILE_CU_TENSOR_MAP_DATA_TYPE_UINT16);
  EXPECT(got->lasts[0] == 63 && got->lasts[1] == 4 && got->strides[0] == 128 / 16);
  EXPECT(got->box[0] == 64 && got->box[1] == 8 && got->swizzle == TILE_CU_TENSOR_MAP_SWIZZLE_128B);
}

static void a_launch_has_its_parameters(void) {
  struct mock_stream stream = {&mock.primary[0]};
  mock.on_launch = check_parameters;
  EXPECT_OK(call_with(on(0), 3, &stream));
  struct tile_cu_launch_config config = mock_last_launch.config;
  EXPECT(mock.launches == 1 && mock_last_launch.overlaps && config.stream == &stream);
  EXPECT(config.grid[0] == 6 && config.block[0] == 384 && config.shared_bytes == 200 * 1024);
}

static void parameters_go_in_one_piece_if_the_driver_gives_their_places(void) {
  mock.word_count = KERNEL_WORDS;
  a_launch_has_its_parameters();
  mock.on_launch = NULL;
  EXPECT(takes("wide", 0, shape, SIZES(0, 1)) && mock.launches_in_one_piece == 2);
  EXPECT_OK(call_with(on(0), INT64_C(1) << 31, NULL));
  EXPECT(mock_last_launch.first_trip == (INT64_C(1) << 32) - 2);
}

static void calls_encode_maps_only_if_their_format_is_unknown(void) {
  EXPECT_OK(tile_rt_load(&f, tile_cuda(0)));
  mock.encoded_maps = 0;
  a_launch_has_its_parameters();
  EXPECT(mock.encoded_maps == mock.has_other_maps);
}

static void users_may_leave_every_map_to_the_driver(void) {
  setenv("TILEC_CUDA_INTERNALS", "0", 1);
  a_launch_has_its_parameters();
  EXPECT(mock.encoded_maps == 1);
}

/* Whether a call's map of `rows` x 64 elements has the flag, if the driver gives it by `rule`. */
static bool gets_flag(int device, bool (*rule)(const uint64_t *, uint64_t), int64_t rows,
                      int64_t stride) {
  mock.is_flagged = rule;
  struct tile_rt_map any = {{0, 2, 16}, SIZES(1, 0), SIZES(64, 8), 128, 1};
  struct tile_rt_version version = {.map_count = 1, .maps = &any, .blanks = blanks};
  int64_t words[] = {0x1000, rows, 64, stride, 1};
  struct tile_rt_encoded_map encoded;
  EXPECT_OK(tile_rt_load(&f, tile_cuda(device)));
  tile_rt_make_blanks(&tile_rt_cuda_driver, &version);
  EXPECT(tile_rt_encode_maps(&tile_rt_cuda_driver, &version, words, &encoded));
  return ((const struct mock_map *)&encoded)->swizzle & MOCK_MAP_FLAG;
}

static bool is_dense(const uint64_t *sizes, uint64_t stride) { return stride == 2 * sizes[0]; }
static bool is_middling(const uint64_t *sizes, uint64_t stride) {
  return sizes[1] * stride >= 1 << 17 && sizes[1] * stride < 1 << 24;
}
static bool has_many_elements(const uint64_t *sizes, uint64_t stride) {
  (void)stride;
  return sizes[0] * sizes[1] >= 1 << 16;
}

static void a_format_that_depends_on_the_tensor_gets_no_blank(void) {
  EXPECT(gets_flag(0, is_dense, 5, 64) && !gets_flag(0, is_dense, 5, 72));
  EXPECT(gets_flag(0, is_middling, 2048, 64) && !gets_flag(0, is_middling, 5, 64));
}

/* The tensor's rows overlap, so it has many elements in little memory. */
static void a_small_tensor_loses_its_flag_on_blackwell(void) {
  mock.architectures[1] = 100;
  EXPECT(gets_flag(0, has_many_elements, 2048, 8));
  EXPECT(!gets_flag(1, has_many_elements, 2048, 8));
  EXPECT(gets_flag(1, has_many_elements, 1024, 64));
}

/* Against the driver's, for every rank, and sizes and strides of every length. */
static void a_filled_blank_is_the_drivers_map(void) {
  EXPECT_OK(tile_rt_load(&f, tile_cuda(0)));
  for (int trial = 0; trial < 2000; ++trial) {
    int64_t rank = 1 + trial % 5;
    struct tile_rt_map any = {{0, rank, 16},
                              SIZES(0, 1, 2, 3, 4),
                              SIZES(64, 8, 1, 2, 1),
                              128,
                              rank < 5 && trial % 2 ? 2 : 1};
    struct tile_rt_version version = {.map_count = 1, .maps = &any, .blanks = blanks};
    int64_t words[11] = {16 * (1 + random()), 128};
    words[1 + rank] = 1;
    for (int64_t axis = 1; axis < rank; ++axis) {
      words[1 + axis] = 1 + (random() >> (1 + random() % 31));
      words[1 + rank + axis] = 8 + 8 * (random() * 31 >> random() % 36);
    }
    struct tile_rt_encoded_map theirs = {0}, ours;
    EXPECT(tile_rt_encode_maps(&tile_rt_cuda_driver, &version, words, &theirs));
    tile_rt_make_blanks(&tile_rt_cuda_driver, &version);
    EXPECT(version.has_blanks && tile_rt_encode_maps(&tile_rt_cuda_driver, &version, words, &ours));
    EXPECT(memcmp(ours.bytes, theirs.bytes, sizeof ours.bytes) == 0);
  }
}

static void the_first_fitting_version_runs(void) {
  EXPECT(takes("mapped", 16, shape, SIZES(72, 1)));
  EXPECT(takes("mapped", 0, SIZES(1, 64), SIZES(3, 1)));
  EXPECT(takes("wide", 0, shape, SIZES(0, 1)) && !mock_last_launch.overlaps);
  EXPECT(takes("wide", 0, shape, SIZES(-64, 1)));
  EXPECT(takes("wide", 0, SIZES(0, 64), SIZES(3, 3)));
  EXPECT(takes("wide", 0, SIZES(1, INT64_C(1) << 31), NULL));
  EXPECT(takes("wide", 0, shape, SIZES(INT64_C(1) << 39, 1)));
  EXPECT(takes("general", 2, shape, NULL));
  EXPECT(takes("general", 0, SIZES(5, 60), SIZES(64, 1)));
  EXPECT(takes("general", 0, shape, SIZES(68, 1)));
  EXPECT(takes("general", 0, shape, SIZES(1, 8)));
}

static void a_like_map_is_copied_only_for_an_equal_layout(void) {
  struct tile_rt_map maps[] = {map, map};
  maps[0].view.word = 0;
  maps[1].view.word = 5;
  maps[1].is_like_previous = true;
  struct tile_rt_version version = {.map_count = 2, .maps = maps, .blanks = blanks};
  struct tile_rt_encoded_map encoded[2];
  const struct mock_map *second = (const struct mock_map *)&encoded[1];
  int64_t words[] = {0x1000, 5, 64, 64, 1, 0x2000, 5, 64, 64, 1};
  EXPECT_OK(tile_rt_load(&f, tile_cuda(0)));
  tile_rt_make_blanks(&tile_rt_cuda_driver, &version);
  EXPECT(tile_rt_encode_maps(&tile_rt_cuda_driver, &version, words, encoded));
  EXPECT(second->address == (void *)0x2000 && second->strides[0] == 128 / 16);
  words[5] += 8;
  EXPECT(!tile_rt_encode_maps(&tile_rt_cuda_driver, &version, words, encoded));
  words[5] += 8;
  words[8] = 72;
  EXPECT(tile_rt_encode_maps(&tile_rt_cuda_driver, &version, words, encoded));
  EXPECT(second->address == (void *)0x2010 && second->strides[0] == 144 / 16);
}

static void a_long_grid_goes_in_pieces(void) {
  EXPECT_OK(call_with(on(0), 0, NULL));
  EXPECT_OK(call_with(on(0), -1, NULL));
  EXPECT_REFUSED(call_with(on(0), INT64_MAX, NULL), TILE_ERROR_ARGUMENT, "overflows");
  EXPECT(mock.launches == 0);
  EXPECT_OK(call_with(on(0), INT64_C(1) << 31, NULL));
  EXPECT(mock.launches == 3 && mock_last_launch.config.grid[0] == 2);
  EXPECT(mock_last_launch.first_trip == (INT64_C(1) << 32) - 2);
}

static unsigned blocks_for(int64_t trips) {
  EXPECT_OK(call_with(on(0), trips, NULL));
  return mock_last_launch.config.grid[0];
}

static void use_clusters_of_four(void) {
  versions[1].cluster_blocks = 4;
  versions[1].resident_clusters = INT64_MAX;
}

static void clusters_are_whole(void) {
  use_clusters_of_four();
  EXPECT(blocks_for(5) == 8 * 2);
  versions[1].cluster_axis = 1;
  EXPECT(blocks_for(5) == 5 * 4);
  versions[1].cluster_axis = -1;
  EXPECT(blocks_for(5) == 12);
  /* Too many for one launch. */
  EXPECT(blocks_for(INT64_C(1) << 30) == 4 && mock_last_launch.first_trip == INT32_MAX - 3);
  versions[1].persistent_blocks = 1;
  EXPECT(blocks_for(5) == 12 && blocks_for(1000) == MOCK_CLUSTERED_PROCESSORS);
}

static void a_device_with_no_room_for_a_cluster_takes_the_next_version(void) {
  use_clusters_of_four();
  mock.lacks_clusters = true;
  EXPECT(takes("wide", 0, shape, NULL));
}

static void the_architecture_picks_the_image(void) {
  mock.architectures[0] = 86;
  mock.architectures[1] = 120;
  EXPECT(takes("cubin", 0, shape, NULL));
  EXPECT_REFUSED(call_with(on(1), 1, NULL), TILE_ERROR_DEVICE, "bytes of shared memory");
  EXPECT(mock.launches == 1);
}

static void a_device_without_code_is_refused(void) {
  mock.architectures[0] = 75;
  EXPECT_REFUSED(call_with(on(0), 1, NULL), TILE_ERROR_DEVICE,
                 "architecture 75, but this object has code only for sm_90a, sm_80");
  EXPECT_REFUSED(call_with(on(2), 1, NULL), TILE_ERROR_DEVICE, "cuda:2");
  EXPECT_REFUSED(call_with(on(-1), 1, NULL), TILE_ERROR_DEVICE, "cuda:-1");
}

static void the_context_follows_the_tensors(void) {
  EXPECT_OK(call_with(on(1), 1, NULL));
  EXPECT(mock_last_launch.context == &mock.primary[1] && !current_context());

  struct mock_context first = {0, 10};
  struct mock_context second = {1, 11};
  struct mock_stream stream = {&second};
  cuCtxPushCurrent_v2(&first);
  EXPECT_OK(call_with(on(0), 1, NULL));
  EXPECT(mock_last_launch.context == &first);
  EXPECT_OK(call_with(on(1), 1, &stream));
  EXPECT(mock_last_launch.context == &second && current_context() == &first);
  stream.context = &first;
  EXPECT_REFUSED(call_with(on(1), 1, &stream), TILE_ERROR_ARGUMENT, "stream");
  EXPECT(current_context() == &first);
}

/* The mock, like the driver, refuses a function in a stream of another context. */
static void a_function_serves_only_its_own_context(void) {
  struct mock_context home = {0, 10};
  struct mock_context other = {0, 11};
  struct mock_stream stream = {&home};
  cuCtxPushCurrent_v2(&home);
  EXPECT_OK(call_with(on(0), 1, &stream));
  EXPECT_OK(call_with(on(0), 1, &stream));
  EXPECT(mock.function_launches == 1);
  stream.context = &other;
  EXPECT_OK(call_with(on(0), 1, &stream));
  EXPECT_OK(call_with(on(1), 1, NULL));
  home.id = 12;
  EXPECT_OK(call_with(on(0), 1, NULL));
  EXPECT(mock.function_launches == 1);
}

static void code_loads_once_per_context(void) {
  EXPECT_OK(tile_rt_load(&f, tile_cuda(0)));
  EXPECT(mock.libraries == 1 && mock.function_loads == 3 && mock.launches == 0);
  EXPECT(takes("mapped", 0, shape, NULL) && takes("general", 2, shape, NULL));
  EXPECT(mock.function_loads == 3);
  mock.primary[0].id = 20;
  EXPECT(takes("mapped", 0, shape, NULL));
  EXPECT(mock.libraries == 1 && mock.function_loads == 6);
  tile_rt_unload(&program);
  EXPECT(mock.libraries == 0);
  EXPECT(takes("mapped", 0, shape, NULL));
}

static void *call_often(void *device) {
  for (int i = 0; i < 100; ++i) {
    EXPECT_OK(call_with(on(*(int *)device), 1, NULL));
    EXPECT(mock_last_launch.context->device == *(int *)device);
  }
  return NULL;
}

static void threads_may_make_the_first_call_together(void) {
  pthread_t threads[8];
  int devices[] = {0, 1};
  for (int i = 0; i < 8; ++i)
    EXPECT(pthread_create(&threads[i], NULL, call_often, &devices[i % 2]) == 0);
  for (int i = 0; i < 8; ++i)
    pthread_join(threads[i], NULL);
  EXPECT(mock.launches == 800 && mock.libraries == 1);
}

static void a_failed_driver_call_is_reported_and_forgotten(void) {
  tile_status status = call_with(on(0), 1, NULL);
  EXPECT(mock.calls >= mock.failing_call);
  if (status == TILE_OK) /* A call gets by without blanks, its parameters' places or a map. */
    EXPECT(mock.launches == 1 &&
           (!strcmp(mock_last_launch.symbol, "mapped") ||
            (mock.has_other_maps && !strcmp(mock_last_launch.symbol, "wide"))));
  else
    EXPECT(strstr(tile_last_error(), "the mock refused") && mock.launches == 0);
  EXPECT(!current_context() && takes("mapped", 0, shape, NULL) && mock.libraries == 1);
}

/* The runtime remembers devices, so each case gets a process. */
static void run(void (*test)(void)) {
  int status = 0;
  if (fork() == 0) {
    test();
    exit(0);
  }
  EXPECT(wait(&status) > 0 && status == 0);
}

static void each_driver_call_fails_in_turn(void) {
  int counts[2];
  int calls = 0;
  EXPECT(pipe(counts) == 0);
  if (fork() == 0) {
    call_with(on(0), 1, NULL);
    exit(write(counts[1], &mock.calls, sizeof calls) != sizeof calls);
  }
  EXPECT(wait(NULL) > 0 && read(counts[0], &calls, sizeof calls) == sizeof calls && calls > 10);
  for (mock.failing_call = 1; mock.failing_call <= calls; ++mock.failing_call)
    run(a_failed_driver_call_is_reported_and_forgotten);
}

int main(void) {
  run(a_launch_has_its_parameters);
  run(parameters_go_in_one_piece_if_the_driver_gives_their_places);
  run(calls_encode_maps_only_if_their_format_is_unknown);
  run(users_may_leave_every_map_to_the_driver);
  run(a_format_that_depends_on_the_tensor_gets_no_blank);
  run(a_small_tensor_loses_its_flag_on_blackwell);
  run(a_filled_blank_is_the_drivers_map);
  run(the_first_fitting_version_runs);
  run(a_like_map_is_copied_only_for_an_equal_layout);
  run(a_long_grid_goes_in_pieces);
  run(clusters_are_whole);
  run(a_device_with_no_room_for_a_cluster_takes_the_next_version);
  run(the_architecture_picks_the_image);
  run(a_device_without_code_is_refused);
  run(the_context_follows_the_tensors);
  run(a_function_serves_only_its_own_context);
  run(code_loads_once_per_context);
  run(threads_may_make_the_first_call_together);
  run(each_driver_call_fails_in_turn);
  mock.has_other_maps = true;
  run(calls_encode_maps_only_if_their_format_is_unknown);
  run(the_first_fitting_version_runs);
  run(each_driver_call_fails_in_turn);
  return 0;
}
