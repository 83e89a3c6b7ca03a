//===- Launch.c - Choose a kernel's version and launch it -----------------===//

#include "runtime/Checks.h"

#include <inttypes.h>
#include <string.h>

#define MOST_TRIPS_PER_LAUNCH ((INT64_C(1) << 31) - 1)

TILE_RT_INLINE bool meets(int64_t rank, const struct tile_rt_requirement *requirement,
                          const int64_t *words) {
  struct tile_rt_view view = {requirement->view.word, rank, requirement->view.bits};
  const int64_t *sizes = tile_rt_sizes(words, view);
  const int64_t *strides = tile_rt_strides(words, view);
  int64_t unit = requirement->unit_axis;
  // The alignment is a power of two, so one test serves the address and every stride.
  uint64_t offsets = 0;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (axis != unit && sizes[axis] > 1)
      offsets |= strides[axis];
  uint64_t in_bits = (uint64_t)words[view.word] * 8 | offsets * view.bits;
  return ((in_bits & (requirement->alignment * 8 - 1)) == 0 &&
          (unit < 0 || unit >= rank || strides[unit] == 1 || sizes[unit] <= 1)) ||
         tile_rt_is_empty(words, view);
}

/// The blocks that run `trips` in whole clusters, or 0 if the device cannot.
static int64_t blocks_in_clusters(const struct tile_rt_frame *frame,
                                  const struct tile_rt_version *version, const int64_t *words,
                                  int64_t trips) {
  int64_t size = version->cluster_blocks;
  int64_t length = version->cluster_axis < 0 ? trips : words[1 + version->cluster_axis];
  int64_t clusters = trips / length * ((length - 1) / size + 1);
  int64_t resident = __atomic_load_n(&version->resident_clusters, __ATOMIC_RELAXED);
  if (resident == 0 || clusters > INT64_MAX / size)
    return 0;
  if (version->persistent_blocks > 0) {
    int64_t wanted = (version->persistent_blocks * frame->properties.processors - 1) / size + 1;
    resident = resident < wanted ? resident : wanted;
    clusters = clusters < resident ? clusters : resident;
  }
  return clusters * size;
}

__attribute__((noinline)) static bool fits(const struct tile_rt_version *version,
                                           const int64_t *words, int64_t trips) {
  for (int64_t i = 0; i < version->requirement_count; ++i) {
    const struct tile_rt_requirement *rows = &version->requirements[i];
    if (!TILE_RT_FOR_RANK(meets, rows->view.rank, rows, words))
      return false;
  }
  for (int64_t i = 0; i < version->multiple_count; ++i)
    if (words[version->multiples[i].word] & (version->multiples[i].factor - 1))
      return false;
  for (int64_t i = 0; i < version->range_count; ++i) {
    const struct tile_rt_range *range = &version->ranges[i];
    if (words[range->word] < range->least || words[range->word] > range->most)
      return false;
  }
  for (int64_t i = 0; i < version->stride_count; ++i) {
    const struct tile_rt_stride *limit = &version->strides[i];
    if (tile_rt_sizes(words, limit->view)[limit->axis] > 1 &&
        (uint64_t)tile_rt_strides(words, limit->view)[limit->axis] > (uint64_t)limit->largest)
      return false;
  }
  return version->most_trips == 0 || trips <= version->most_trips;
}

/// With these a block finds its place in the grid without dividing; see lowering/gpu/DeviceCode.h.
static void add_reciprocals(int64_t *extents, int64_t rank) {
  for (int64_t axis = 1; axis < rank; ++axis) {
    uint64_t extent = extents[axis];
    int shift = 63 - __builtin_clzll(2 * extent - 1);
    uint64_t reciprocal = ((UINT64_C(1) << (31 + shift)) + extent - 1) / extent;
    extents[axis] = (int64_t)(reciprocal << 32 | extent);
  }
}

enum { GROUP = 8 };

/// Writes whole groups, so it may write past `count`.
static void point_at_each(const int64_t *words, int64_t count, void **pointers) {
  typedef uintptr_t group __attribute__((vector_size(GROUP * sizeof(void *))));
  group next = (uintptr_t)words + (group){0, 1, 2, 3, 4, 5, 6, 7} * sizeof *words;
  for (int64_t i = 0; i < count; i += GROUP, next += GROUP * sizeof *words)
    memcpy(pointers + i, &next, sizeof next);
}

static const struct tile_rt_version *first_version(const struct tile_rt_image *image,
                                                   int64_t kernel) {
  return image->versions + image->kernel_starts[kernel];
}

/// The room, counted in maps, that a copy of the kernel's words may need before its maps.
static int64_t room_for_words(const struct tile_rt_kernel *kernel) {
  return (int64_t)(kernel->word_count * sizeof(int64_t) / TILE_RT_MAP_BYTES) + 2;
}

/// Fills in the request and its maps for the first version that fits, with all its blocks as
/// `trips`. False if none does.
static bool prepare(const struct tile_rt_frame *frame, const struct tile_rt_recorded_launch *launch,
                    struct tile_rt_encoded_map *maps, struct tile_rt_launch_request *request) {
  const struct tile_rt_kernel *kernel = launch->kernel;
  int64_t *words = launch->words;
  const struct tile_rt_version *end = first_version(frame->image, kernel->index + 1);
  for (const struct tile_rt_version *version = first_version(frame->image, kernel->index);
       version < end; ++version) {
    int64_t trips = launch->trips;
    if (version->shared_bytes > frame->properties.shared_bytes || !fits(version, words, trips) ||
        (version->map_count > 0 &&
         !tile_rt_encode_maps(frame->image->driver, version, words, maps)))
      continue;
    if (version->cluster_blocks > 1) {
      trips = blocks_in_clusters(frame, version, words, trips);
    } else if (version->persistent_blocks > 0) {
      int64_t resident = version->persistent_blocks * frame->properties.processors;
      trips = trips < resident ? trips : resident;
    }
    if (trips == 0)
      continue;
    if (version->most_trips > 0)
      add_reciprocals(words + 1, kernel->grid_rank);
    if (version->parameter_bytes == 0) {
      point_at_each(words, kernel->word_count, request->parameters);
      for (int64_t i = 0; i < version->map_count; ++i)
        request->parameters[kernel->word_count + i] = &maps[i];
    } else if (version->map_count > 0) {
      words = memcpy((char *)(maps + version->map_count) - version->parameter_bytes, words,
                     kernel->word_count * sizeof *words);
    }
    *request =
        (struct tile_rt_launch_request){kernel, version, words, request->parameters, trips, false};
    return true;
  }
  return false;
}

/// A grid that is too long for one launch goes in pieces, each with its first trip as word 0.
static tile_status issue(struct tile_rt_frame *frame, struct tile_rt_launch_request *request) {
  int64_t *first = request->words;
  const struct tile_rt_driver *driver = frame->image->driver;
  const struct tile_rt_version *version = request->version;
  int64_t trips = request->trips;
  int64_t most = MOST_TRIPS_PER_LAUNCH;
  if (driver->most_threads_per_launch)
    most = driver->most_threads_per_launch / version->threads;
  if (version->cluster_blocks > 1)
    most -= most % version->cluster_blocks;
  tile_status status = TILE_OK;
  for (*first = 0; *first < trips && status == TILE_OK; *first += request->trips) {
    request->trips = trips - *first < most ? trips - *first : most;
    request->overlaps = version->overlap == TILE_RT_OVERLAPS_ANY ||
                        (version->overlap == TILE_RT_OVERLAPS_SAME_CALL && frame->has_launched);
    status = driver->launch(frame, request);
    frame->has_launched = true;
  }
  return status;
}

// A driver's launch sweeps the processor's nearest caches, so work between two of them is slow.
tile_status tile_rt_start(struct tile_rt_frame *frame,
                          const struct tile_rt_recorded_launch *launches, int64_t count) {
  int64_t map_count = 0;
  int64_t word_count = 0;
  for (int64_t i = 0; i < count; ++i) {
    const struct tile_rt_kernel *kernel = launches[i].kernel;
    word_count += kernel->word_count;
    map_count += room_for_words(kernel);
    for (const struct tile_rt_version *version = first_version(frame->image, kernel->index);
         version < first_version(frame->image, kernel->index + 1); ++version)
      map_count += version->map_count;
  }
  struct tile_rt_encoded_map maps[map_count + 1];
  void *parameters[word_count + map_count + GROUP];
  struct tile_rt_launch_request requests[count + 1];

  map_count = word_count = 0;
  for (int64_t i = 0; i < count; ++i) {
    map_count += room_for_words(launches[i].kernel);
    requests[i].parameters = parameters + word_count + map_count;
    if (!prepare(frame, &launches[i], maps + map_count, &requests[i]))
      return tile_rt_fail(frame, TILE_ERROR_DRIVER, "no version of %s fits its tensors",
                          launches[i].kernel->name);
    word_count += launches[i].kernel->word_count;
    map_count += requests[i].version->map_count;
  }
  tile_status status = TILE_OK;
  for (int64_t i = 0; i < count && status == TILE_OK; ++i)
    status = issue(frame, &requests[i]);
  return status;
}

int64_t *tile_rt_place_arguments(struct tile_rt_frame *frame, const struct tile_rt_kernel *kernel,
                                 int64_t *words) {
  struct tile_rt_recording *recording = frame->recording;
  if (frame->launching)
    return words;
  if (!recording)
    return NULL;
  recording->is_whole &= recording->launch_count < TILE_RT_RECORDED_LAUNCHES &&
                         recording->word_count + kernel->word_count <= TILE_RT_RECORDED_WORDS;
  return recording->is_whole ? recording->words + recording->word_count : NULL;
}

/// The arguments are in their place already.
static void record(struct tile_rt_recording *recording, struct tile_rt_recorded_launch launch) {
  int64_t *kept = recording->words + recording->word_count;
  for (int64_t axis = 0; axis < launch.kernel->grid_rank; ++axis)
    kept[1 + axis] = launch.words[1 + axis];
  launch.words = kept;
  recording->word_count += launch.kernel->word_count;
  recording->launches[recording->launch_count++] = launch;
}

tile_status tile_rt_launch(struct tile_rt_frame *frame, const struct tile_rt_kernel *kernel,
                           int64_t *words) {
  int64_t trips = 1;
  bool overflows = false;
  for (int64_t axis = 0; axis < kernel->grid_rank; ++axis) {
    if (words[1 + axis] <= 0)
      return TILE_OK;
    overflows |= __builtin_mul_overflow(trips, words[1 + axis], &trips);
  }
  if (overflows)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "the arguments are too large: the number of trips in %s overflows",
                        kernel->name);

  const struct tile_rt_version *last = first_version(frame->image, kernel->index + 1) - 1;
  // The last version takes any tensors, so this is the only way for none to fit.
  if (last->shared_bytes > frame->properties.shared_bytes)
    return tile_rt_fail(frame, TILE_ERROR_DEVICE,
                        "%s needs %" PRId64 " bytes of shared memory, but the device has %" PRId64,
                        kernel->name, last->shared_bytes, frame->properties.shared_bytes);
  struct tile_rt_recorded_launch launch = {kernel, words, trips};
  if (frame->launching)
    return tile_rt_start(frame, &launch, 1);
  if (frame->recording && frame->recording->is_whole)
    record(frame->recording, launch);
  return TILE_OK;
}
