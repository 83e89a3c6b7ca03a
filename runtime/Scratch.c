//===- Scratch.c - Lay tensors out in the workspace -----------------------===//

#include "runtime/Checks.h"

#include <inttypes.h>

/// Rows this long start on cache lines, which wastes at most a quarter more.
enum { LONG_ROW_BYTES = 512, CACHE_LINE_BYTES = 128, ROW_ALIGNMENT = 16 };

// Steps and widths are powers of two. Divisions here took a tenth of a call's time.
static int64_t round_up(int64_t value, int64_t step) { return (value + step - 1) & -step; }

/// Fills in the strides and returns the size in bytes, or -1 if a size is negative or too large.
TILE_RT_INLINE int64_t lay_out(int64_t rank, int64_t *sizes, int64_t bits) {
  int64_t *strides = sizes + rank;
  uint64_t row = rank > 0 ? sizes[rank - 1] : 1;
  if (row > TILE_RT_LARGEST_SPAN / 16)
    return -1;
  int64_t bytes = (int64_t)((row * bits + 7) / 8);
  bytes = round_up(bytes, bytes >= LONG_ROW_BYTES ? CACHE_LINE_BYTES : ROW_ALIGNMENT);
  if (rank > 0)
    strides[rank - 1] = 1;
  for (int64_t axis = rank - 2; axis >= 0; --axis) {
    strides[axis] = bytes * 8 >> __builtin_ctzll(bits);
    if (sizes[axis] < 0 || __builtin_mul_overflow(bytes, sizes[axis], &bytes) ||
        bytes > TILE_RT_LARGEST_SPAN)
      return -1;
  }
  return bytes;
}

__attribute__((cold, noinline)) static tile_status refuse(struct tile_rt_frame *frame,
                                                          const int64_t *sizes, int64_t rank) {
  for (int64_t axis = 0; axis < rank; ++axis)
    if (sizes[axis] < 0)
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                          "the arguments give a scratch tensor the negative size %" PRId64
                          " along axis %" PRId64,
                          sizes[axis], axis);
  return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                      "the arguments are too large: the workspace's size overflows");
}

tile_status tile_rt_scratch(struct tile_rt_frame *frame, int64_t *restrict view, int64_t rank,
                            int64_t bits) {
  int64_t bytes = TILE_RT_FOR_RANK(lay_out, rank, view + 1, bits);
  if (bytes < 0 || frame->scratch_end + bytes > TILE_RT_LARGEST_SPAN)
    return refuse(frame, view + 1, rank);
  view[0] = (frame->launching || frame->recording) && bytes > 0
                ? (int64_t)frame->call.workspace + frame->scratch_end
                : TILE_RT_NO_DATA;
  frame->scratch_end += round_up(bytes, TILE_WORKSPACE_ALIGNMENT);
  if (frame->scratch_end > frame->scratch_peak)
    frame->scratch_peak = frame->scratch_end;
  return TILE_OK;
}

int64_t tile_rt_scratch_mark(struct tile_rt_frame *frame) { return frame->scratch_end; }

void tile_rt_scratch_release(struct tile_rt_frame *frame, int64_t mark) {
  frame->scratch_end = mark;
}
