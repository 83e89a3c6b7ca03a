//===- Checks.h - The steps by which a call is checked --------------------===//

#ifndef RUNTIME_CHECKS_H
#define RUNTIME_CHECKS_H

#include "runtime/Driver.h"

/// Stands in for the address of a tensor that is present but has no data, as null means absent.
#define TILE_RT_NO_DATA ((int64_t)TILE_WORKSPACE_ALIGNMENT)

/// No tensor spans more elements or bytes than this, so sums of offsets cannot overflow.
#define TILE_RT_LARGEST_SPAN (INT64_C(1) << 59)

#define TILE_RT_INLINE __attribute__((always_inline)) static inline

/// Calls an inline function with a rank as its first argument. The usual ranks become constants,
/// so that its loops unroll: setting them up would take longer than their few trips.
#define TILE_RT_FOR_RANK(function, rank, ...)                                                      \
  ((rank) == 2   ? function(2, __VA_ARGS__)                                                        \
   : (rank) == 4 ? function(4, __VA_ARGS__)                                                        \
   : (rank) == 3 ? function(3, __VA_ARGS__)                                                        \
   : (rank) == 1 ? function(1, __VA_ARGS__)                                                        \
                 : function(rank, __VA_ARGS__))

/// Notes why the variant does not fit, if the frame asks, and returns TILE_RT_MISMATCH.
__attribute__((format(printf, 2, 3))) tile_status tile_rt_reject(struct tile_rt_frame *frame,
                                                                 const char *format, ...);

/// Appends to a string in a buffer of TILE_RT_MESSAGE_BYTES, as far as there is room.
__attribute__((cold, format(printf, 2, 3))) void tile_rt_append(char *text, const char *format,
                                                                ...);

/// Chooses the frame's device from the tensors among `arguments`.
tile_status tile_rt_find_device(struct tile_rt_frame *frame, const int64_t *arguments);

/// Chooses the image for the frame's device.
tile_status tile_rt_find_image(struct tile_rt_frame *frame);

/// Checks each tensor's type and shape, and writes its view among `words`, without an address.
/// Fills in the frame's reaches.
tile_status tile_rt_bind_shapes(struct tile_rt_frame *frame, const struct tile_rt_variant *variant,
                                const int64_t *arguments, int64_t *words);

/// Checks each tensor's address, adds it to the view, and fills in the frame's spans.
tile_status tile_rt_bind_addresses(struct tile_rt_frame *frame, const int64_t *arguments,
                                   int64_t *words);

struct tile_rt_reach tile_rt_reach_of(const int64_t *words, struct tile_rt_view view);

static inline struct tile_rt_span tile_rt_span_at(uintptr_t address, struct tile_rt_reach reach,
                                                  int64_t bits) {
  if (bits == 4)
    return (struct tile_rt_span){address - ((reach.before + 1) >> 1),
                                 address + ((reach.after + 1) >> 1)};
  return (struct tile_rt_span){address - reach.before * (bits >> 3),
                               address + reach.after * (bits >> 3)};
}

/// Refuses memory that is written and certainly shared, the workspace's included.
tile_status tile_rt_check_overlap(struct tile_rt_frame *frame);

struct tile_rt_recorded_launch {
  const struct tile_rt_kernel *kernel;
  int64_t *words;
  int64_t trips;
};

enum { TILE_RT_RECORDED_LAUNCHES = 16, TILE_RT_RECORDED_WORDS = 512 };

/// What a dry run would have launched.
struct tile_rt_recording {
  /// False once the run has done more than this can hold. The body must then run again.
  bool is_whole;
  int64_t launch_count;
  int64_t word_count;
  struct tile_rt_recorded_launch launches[TILE_RT_RECORDED_LAUNCHES];
  int64_t words[TILE_RT_RECORDED_WORDS];
};

/// Chooses a version for each, and then starts them in order.
tile_status tile_rt_start(struct tile_rt_frame *frame,
                          const struct tile_rt_recorded_launch *launches, int64_t count);

struct tile_rt_encoded_map {
  _Alignas(TILE_RT_MAP_BYTES) char bytes[TILE_RT_MAP_BYTES];
};

/// False if one of the version's maps cannot describe its view.
bool tile_rt_encode_maps(const struct tile_rt_driver *driver, const struct tile_rt_version *version,
                         const int64_t *words, struct tile_rt_encoded_map *encoded);

static inline const int64_t *tile_rt_sizes(const int64_t *words, struct tile_rt_view view) {
  return words + view.word + 1;
}

static inline const int64_t *tile_rt_strides(const int64_t *words, struct tile_rt_view view) {
  return tile_rt_sizes(words, view) + view.rank;
}

static inline bool tile_rt_is_empty(const int64_t *words, struct tile_rt_view view) {
  bool empty = words[view.word] == 0;
  for (int64_t axis = 0; axis < view.rank; ++axis)
    empty |= tile_rt_sizes(words, view)[axis] == 0;
  return empty;
}

#endif
