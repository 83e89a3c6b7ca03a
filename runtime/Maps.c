//===- Maps.c - The tensor maps of one launch -----------------------------===//
//
// The driver takes 0.1 us to encode a map, mostly to check what never changes. So
// when code is loaded, it encodes a blank for each map, and calls fill in the
// address, sizes and strides, as PTX's `tensormap.replace` does on the device.
// Their places are not documented. A blank is used only if filling it in gives the
// driver's own bytes for some sixty other tensors; otherwise each call asks the driver.
//
//===----------------------------------------------------------------------===//

#include "runtime/Checks.h"

#include <stdlib.h>
#include <string.h>

#define MAP_SIZE_LIMIT (INT64_C(1) << 31)
#define MAP_STRIDE_LIMIT (INT64_C(1) << 40)

/// Where an encoded map has what depends on its tensor.
struct fields {
  void *address;
  uint32_t format;
  uint32_t strides[TILE_RT_MAP_RANK - 1]; ///< In rows' alignments.
  uint32_t high_strides;                  ///< Four more bits of each.
  uint32_t lasts[TILE_RT_MAP_RANK];       ///< The sizes, less 1.
} __attribute__((may_alias));

TILE_RT_INLINE void fill_in(struct tile_rt_encoded_map *encoded,
                            const struct tile_rt_encoded_map *blank,
                            const struct tile_rt_map_shape *shape) {
  *encoded = *blank;
  struct fields *fields = (struct fields *)encoded;
  uint32_t high_strides = 0;
  fields->address = shape->address;
  fields->lasts[0] = (uint32_t)shape->sizes[0] - 1;
  for (uint32_t i = 1; i < shape->rank; ++i) {
    uint64_t stride = shape->strides[i - 1] / TILE_RT_MAP_ROW_ALIGNMENT;
    fields->lasts[i] = (uint32_t)shape->sizes[i] - 1;
    fields->strides[i - 1] = (uint32_t)stride;
    high_strides |= (uint32_t)(stride >> 32) << 4 * (i - 1);
  }
  fields->high_strides = high_strides;
}

/// The part of the shape that is the same for any tensor.
static void describe_box(const struct tile_rt_map *map, struct tile_rt_map_shape *shape) {
  shape->rank = (uint32_t)map->view.rank;
  shape->element_bytes = (uint32_t)(map->view.bits + 7) / 8;
  shape->swizzle_bytes = (uint32_t)map->swizzle_bytes;
  for (int64_t i = 0; i < map->view.rank; ++i)
    shape->box[i] = (uint32_t)map->box[i];
  if (map->boxes_per_copy > 1)
    shape->box[shape->rank++] = (uint32_t)map->boxes_per_copy;
}

/// The numbers are the pattern, turned further for each. That of 0 is the least tensor.
static void scatter_trial(uint64_t pattern, struct tile_rt_map_shape *shape) {
  enum { ADDRESS_BITS = 47, TURN = 7 };
  uint64_t aligned = -(uint64_t)TILE_RT_MAP_ROW_ALIGNMENT;
  uint64_t address = pattern % (UINT64_C(1) << ADDRESS_BITS) & aligned;
  shape->address = (void *)(address ? address : TILE_RT_MAP_ROW_ALIGNMENT);
  for (uint32_t i = 0; i < shape->rank; ++i) {
    pattern = pattern << TURN | pattern >> (64 - TURN);
    shape->sizes[i] = pattern % MAP_SIZE_LIMIT + 1;
    shape->strides[i] = pattern ? pattern % MAP_STRIDE_LIMIT & aligned : TILE_RT_MAP_ROW_ALIGNMENT;
  }
}

/// A well aligned cube, whose rows either overlap or follow each other, as far as strides reach.
static void cube_trial(uint64_t side, bool is_dense, struct tile_rt_map_shape *shape) {
  shape->address = (void *)(side << 16);
  uint64_t stride = shape->element_bytes;
  for (uint32_t i = 0; i < shape->rank; ++i) {
    stride = stride < MAP_STRIDE_LIMIT / side ? stride * side : MAP_STRIDE_LIMIT / 2;
    if (!is_dense || stride < TILE_RT_MAP_ROW_ALIGNMENT)
      stride = TILE_RT_MAP_ROW_ALIGNMENT;
    shape->sizes[i] = side;
    shape->strides[i] = stride;
  }
}

static bool predicts(const struct tile_rt_driver *driver, const struct tile_rt_encoded_map *blank,
                     const struct tile_rt_map_shape *shape) {
  // The driver need not write every byte.
  struct tile_rt_encoded_map theirs = {0}, ours;
  fill_in(&ours, blank, shape);
  return driver->encode_map(&theirs, shape) &&
         memcmp(ours.bytes, theirs.bytes, sizeof ours.bytes) == 0;
}

/// Two scattered trials set every bit between them. The cubes find what depends on a tensor's
/// magnitude, alignment or density, as a bit of Blackwell's maps does.
static bool make_blank(const struct tile_rt_driver *driver, const struct tile_rt_map *map,
                       struct tile_rt_encoded_map *blank) {
  static const uint64_t patterns[] = {0x9e3779b97f4a7c15, ~UINT64_C(0x9e3779b97f4a7c15)};
  struct tile_rt_map_shape shape;
  if (map->view.rank < 1 || map->view.rank + (map->boxes_per_copy > 1) > TILE_RT_MAP_RANK)
    return false;
  describe_box(map, &shape);
  scatter_trial(0, &shape);
  memset(blank, 0, sizeof *blank);
  bool is_right = driver->encode_map(blank, &shape);
  for (size_t i = 0; i < sizeof patterns / sizeof *patterns && is_right; ++i) {
    scatter_trial(patterns[i], &shape);
    is_right = predicts(driver, blank, &shape);
  }
  for (uint64_t side = 2; side < MAP_SIZE_LIMIT; side *= 2)
    for (int is_dense = 0; is_dense < 2 && is_right; ++is_dense) {
      cube_trial(side, is_dense, &shape);
      is_right = predicts(driver, blank, &shape);
    }
  return is_right;
}

void tile_rt_make_blanks(const struct tile_rt_driver *driver, struct tile_rt_version *version) {
  struct tile_rt_encoded_map *blanks = version->blanks;
  const char *setting = getenv("TILEC_CUDA_INTERNALS");
  version->has_blanks = blanks && !(setting && strcmp(setting, "0") == 0);
  for (int64_t i = 0; i < version->map_count && version->has_blanks; ++i)
    version->has_blanks = make_blank(driver, &version->maps[i], &blanks[i]);
}

/// The rest of the shape, and its rank. False if the hardware cannot describe the view. Limits are
/// powers of two, so each is tested once, on the bits of all the axes together.
TILE_RT_INLINE bool describe_map(int64_t rank, const struct tile_rt_map *map, const int64_t *words,
                                 struct tile_rt_map_shape *restrict shape) {
  struct tile_rt_view view = {map->view.word, rank, map->view.bits};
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
  uint64_t element_bytes = (uint64_t)(view.bits + 7) / 8;
  shape->sizes[0] = view.bits == 4 ? row / 2 : row;
  shape->strides[0] = 0;

  // One less than 0 has every bit, so that an empty axis and a stride of 0 are out of range.
  uint64_t all_sizes = row | (row - 1);
  uint64_t all_strides = 0;
  uint64_t below_strides = 0;
  int halving = view.bits == 4;
  for (int64_t i = 1; i < view.rank; ++i) {
    uint64_t size = sizes[map->axes[i]];
    // The driver checks even a stride that is never used.
    uint64_t bytes = size > 1 ? (uint64_t)strides[map->axes[i]] * element_bytes >> halving
                              : TILE_RT_MAP_ROW_ALIGNMENT;
    all_sizes |= size | (size - 1);
    all_strides |= bytes;
    below_strides |= bytes - 1;
    shape->sizes[i] = size;
    shape->strides[i - 1] = bytes;
  }
  if (map->boxes_per_copy > 1) {
    shape->strides[shape->rank - 1] = map->box[0] * element_bytes;
    shape->sizes[shape->rank++] = (uint32_t)shape->sizes[0] / (uint32_t)map->box[0];
    shape->sizes[0] = map->box[0];
  }
  return all_sizes < MAP_SIZE_LIMIT && (all_strides | below_strides) < MAP_STRIDE_LIMIT &&
         (all_strides | words[view.word]) % TILE_RT_MAP_ROW_ALIGNMENT == 0;
}

/// Whether the map before `map`, which is encoded, differs from it only in a usable address.
static bool repeats_previous(const struct tile_rt_map *map, const int64_t *words) {
  if (!map->is_like_previous)
    return false;
  const int64_t *view = words + map->view.word;
  return view[0] != 0 && view[0] % TILE_RT_MAP_ROW_ALIGNMENT == 0 &&
         memcmp(view + 1, words + map[-1].view.word + 1, 2 * map->view.rank * sizeof *view) == 0;
}

static bool fill_in_maps(const struct tile_rt_version *version, const int64_t *words,
                         struct tile_rt_encoded_map *encoded) {
  const struct tile_rt_encoded_map *blanks = version->blanks;
  for (int64_t i = 0; i < version->map_count; ++i) {
    const struct tile_rt_map *map = &version->maps[i];
    struct tile_rt_map_shape shape;
    if (repeats_previous(map, words)) {
      encoded[i] = encoded[i - 1];
      ((struct fields *)&encoded[i])->address = (void *)words[map->view.word];
    } else if (TILE_RT_FOR_RANK(describe_map, map->view.rank, map, words, &shape)) {
      fill_in(&encoded[i], &blanks[i], &shape);
    } else {
      return false;
    }
  }
  return true;
}

bool tile_rt_encode_maps(const struct tile_rt_driver *driver, const struct tile_rt_version *version,
                         const int64_t *words, struct tile_rt_encoded_map *encoded) {
  if (version->has_blanks)
    return fill_in_maps(version, words, encoded);
  for (int64_t i = 0; i < version->map_count; ++i) {
    const struct tile_rt_map *map = &version->maps[i];
    struct tile_rt_map_shape shape;
    if (!describe_map(map->view.rank, map, words, &shape))
      return false;
    describe_box(map, &shape);
    if (!driver->encode_map(&encoded[i], &shape))
      return false;
  }
  return true;
}
