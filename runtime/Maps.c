//===- Maps.c - The tensor maps of one launch -----------------------------===//

#include "runtime/Checks.h"

#include <string.h>

#define MAP_SIZE_LIMIT (INT64_C(1) << 31)
#define MAP_STRIDE_LIMIT (INT64_C(1) << 40)

/// False if the hardware cannot describe the view. Limits are powers of two, so each is tested
/// once, on the bits of all the axes together.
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

/// Whether the map before `map`, which is encoded, differs from it only in a usable address.
static bool repeats_previous(const struct tile_rt_map *map, const int64_t *words) {
  if (!map->is_like_previous)
    return false;
  const int64_t *view = words + map->view.word;
  return view[0] != 0 && view[0] % TILE_RT_MAP_ROW_ALIGNMENT == 0 &&
         memcmp(view + 1, words + map[-1].view.word + 1, 2 * map->view.rank * sizeof *view) == 0;
}

bool tile_rt_encode_maps(const struct tile_rt_driver *driver, const struct tile_rt_version *version,
                         const int64_t *words, struct tile_rt_encoded_map *encoded) {
  const struct tile_rt_map *end = version->maps + version->map_count;
  for (const struct tile_rt_map *map = version->maps; map < end; ++map, ++encoded) {
    struct tile_rt_map_shape shape;
    if (driver->move_map && repeats_previous(map, words)) {
      *encoded = encoded[-1];
      if (!driver->move_map(encoded, (void *)words[map->view.word]))
        return false;
    } else if (!TILE_RT_FOR_RANK(describe_map, map->view.rank, map, words, &shape) ||
               !driver->encode_map(encoded, &shape)) {
      return false;
    }
  }
  return true;
}
