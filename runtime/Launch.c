//===- Launch.c - Choose a kernel's version and launch it -----------------===//

#include "runtime/Checks.h"

#include <inttypes.h>

#define MOST_TRIPS_PER_LAUNCH ((INT64_C(1) << 31) - 1)
#define MAP_SIZE_LIMIT (INT64_C(1) << 31)
#define MAP_STRIDE_LIMIT (INT64_C(1) << 40)

struct encoded_map {
  _Alignas(TILE_RT_MAP_BYTES) char bytes[TILE_RT_MAP_BYTES];
};

static bool meets(const struct tile_rt_requirement *requirement, const int64_t *words) {
  struct tile_rt_view view = requirement->view;
  const int64_t *sizes = tile_rt_sizes(words, view);
  const int64_t *strides = tile_rt_strides(words, view);
  // The alignment is a power of two, so one test serves the address and every stride.
  uint64_t offsets = 0;
  bool fits = true;
  for (int64_t axis = 0; axis < view.rank; ++axis) {
    if (sizes[axis] > 1 && axis == requirement->unit_axis)
      fits = strides[axis] == 1;
    else if (sizes[axis] > 1)
      offsets |= strides[axis];
  }
  uint64_t in_bits = (uint64_t)words[view.word] * 8 | offsets * view.bits;
  return (fits && (in_bits & (requirement->alignment * 8 - 1)) == 0) ||
         tile_rt_is_empty(words, view);
}

/// False if the hardware cannot describe the view. Limits are powers of two, so each is tested
/// once, on the bits of all the axes together.
static bool describe_map(const struct tile_rt_map *map, const int64_t *words,
                         struct tile_rt_map_shape *restrict shape) {
  struct tile_rt_view view = map->view;
  if (view.rank < 1 || view.rank > TILE_RT_MAP_RANK || words[view.word] == 0)
    return false;
  const int64_t *sizes = tile_rt_sizes(words, view);
  const int64_t *strides = tile_rt_strides(words, view);
  uint64_t row = sizes[map->axes[0]];
  // Half a byte past the end would be read from memory instead of being zero.
  if ((row > 1 && strides[map->axes[0]] != 1) || row * view.bits % 8 != 0)
    return false;
  shape->address = (void *)words[view.word];
  shape->rank = (uint32_t)view.rank;
  shape->element_bytes = (uint32_t)(view.bits + 7) / 8;
  shape->swizzle_bytes = (uint32_t)map->swizzle_bytes;
  shape->sizes[0] = view.bits == 4 ? row / 2 : row;
  shape->strides[0] = 0;
  shape->box[0] = (uint32_t)map->box[0];

  // One less than 0 has every bit, so that an empty axis and a stride of 0 are out of range.
  uint64_t all_sizes = row | (row - 1);
  uint64_t all_strides = 0;
  uint64_t below_strides = 0;
  int halving = view.bits == 4;
  for (int64_t i = 1; i < view.rank; ++i) {
    uint64_t size = sizes[map->axes[i]];
    // The driver checks even a stride that is never used.
    uint64_t bytes = size > 1 ? (uint64_t)strides[map->axes[i]] * shape->element_bytes >> halving
                              : TILE_RT_MAP_ROW_ALIGNMENT;
    all_sizes |= size | (size - 1);
    all_strides |= bytes;
    below_strides |= bytes - 1;
    shape->sizes[i] = size;
    shape->strides[i - 1] = bytes;
    shape->box[i] = (uint32_t)map->box[i];
  }
  if (map->boxes_per_copy > 1) {
    shape->sizes[shape->rank] = shape->sizes[0] / shape->box[0];
    shape->strides[shape->rank - 1] = (uint64_t)shape->box[0] * shape->element_bytes;
    shape->box[shape->rank++] = (uint32_t)map->boxes_per_copy;
    shape->sizes[0] = shape->box[0];
  }
  return all_sizes < MAP_SIZE_LIMIT && (all_strides | below_strides) < MAP_STRIDE_LIMIT &&
         (all_strides | words[view.word]) % TILE_RT_MAP_ROW_ALIGNMENT == 0;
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

static bool is_within_limits(const struct tile_rt_version *version, const int64_t *words,
                             int64_t trips) {
  bool fits = version->most_trips == 0 || trips <= version->most_trips;
  for (int64_t i = 0; i < version->range_count; ++i) {
    const struct tile_rt_range *range = &version->ranges[i];
    fits &= range->least <= words[range->word] && words[range->word] <= range->most;
  }
  for (int64_t i = 0; i < version->stride_count; ++i) {
    const struct tile_rt_stride *limit = &version->strides[i];
    fits &= tile_rt_sizes(words, limit->view)[limit->axis] <= 1 ||
            (uint64_t)tile_rt_strides(words, limit->view)[limit->axis] <= (uint64_t)limit->largest;
  }
  return fits;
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

/// Returns TILE_RT_MISMATCH, having launched nothing, if the version does not fit.
__attribute__((noinline)) static tile_status try_version(struct tile_rt_frame *frame,
                                                         const struct tile_rt_kernel *kernel,
                                                         const struct tile_rt_version *version,
                                                         int64_t *words, int64_t trips) {
  const struct tile_rt_driver *driver = frame->image->driver;
  if (version->shared_bytes > frame->properties.shared_bytes)
    return TILE_RT_MISMATCH;
  for (int64_t i = 0; i < version->requirement_count; ++i)
    if (!meets(&version->requirements[i], words))
      return TILE_RT_MISMATCH;
  for (int64_t i = 0; i < version->multiple_count; ++i)
    if (words[version->multiples[i].word] & (version->multiples[i].factor - 1))
      return TILE_RT_MISMATCH;
  if (!is_within_limits(version, words, trips))
    return TILE_RT_MISMATCH;

  struct encoded_map maps[version->map_count + 1];
  void *parameters[kernel->word_count + version->map_count];
  for (int64_t i = 0; i < version->map_count; ++i) {
    struct tile_rt_map_shape shape;
    if (!describe_map(&version->maps[i], words, &shape) || !driver->encode_map(&maps[i], &shape))
      return TILE_RT_MISMATCH;
    parameters[kernel->word_count + i] = &maps[i];
  }
  for (int64_t i = 0; i < kernel->word_count; ++i)
    parameters[i] = &words[i];

  struct tile_rt_launch_request request = {kernel, version, words, parameters, 0, false};
  int64_t most = MOST_TRIPS_PER_LAUNCH;
  if (driver->most_threads_per_launch)
    most = driver->most_threads_per_launch / version->threads;
  if (version->cluster_blocks > 1) {
    most -= most % version->cluster_blocks;
    trips = blocks_in_clusters(frame, version, words, trips);
    if (trips == 0)
      return TILE_RT_MISMATCH;
  } else if (version->persistent_blocks > 0) {
    int64_t resident = version->persistent_blocks * frame->properties.processors;
    trips = trips < resident ? trips : resident;
  }
  if (version->most_trips > 0)
    add_reciprocals(words + 1, kernel->grid_rank);
  tile_status status = TILE_OK;
  for (words[0] = 0; words[0] < trips && status == TILE_OK; words[0] += request.trips) {
    int64_t left = trips - words[0];
    request.trips = left < most ? left : most;
    request.overlaps = version->overlap == TILE_RT_OVERLAPS_ANY ||
                       (version->overlap == TILE_RT_OVERLAPS_SAME_CALL && frame->has_launched);
    status = driver->launch(frame, &request);
    frame->has_launched = true;
  }
  return status;
}

int64_t tile_rt_is_launching(struct tile_rt_frame *frame) { return frame->launching; }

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

  const struct tile_rt_image *image = frame->image;
  const struct tile_rt_version *version = image->versions + image->kernel_starts[kernel->index];
  const struct tile_rt_version *last =
      image->versions + image->kernel_starts[kernel->index + 1] - 1;
  // The last version takes any tensors, so this is the only way for none to fit.
  if (last->shared_bytes > frame->properties.shared_bytes)
    return tile_rt_fail(frame, TILE_ERROR_DEVICE,
                        "%s needs %" PRId64 " bytes of shared memory, but the device has %" PRId64,
                        kernel->name, last->shared_bytes, frame->properties.shared_bytes);
  if (!frame->launching)
    return TILE_OK;
  for (; version <= last; ++version) {
    tile_status status = try_version(frame, kernel, version, words, trips);
    if (status != TILE_RT_MISMATCH)
      return status;
  }
  return tile_rt_fail(frame, TILE_ERROR_DRIVER, "no version of %s fits its tensors", kernel->name);
}
