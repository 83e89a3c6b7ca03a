//===- Overlap.c - Refuse written memory that is certainly shared ---------===//
//
// Whether two strided tensors meet is an integer programme, and tensors that
// interleave without meeting are common: q, k and v as slices of one buffer.
// So only overlap that is cheap to prove is refused.
//
//===----------------------------------------------------------------------===//

#include "runtime/Checks.h"

static int64_t magnitude(int64_t value) { return value < 0 ? -value : value; }

struct tile_rt_reach tile_rt_reach_of(const int64_t *words, struct tile_rt_view view) {
  if (tile_rt_is_empty(words, view))
    return (struct tile_rt_reach){0, 0};
  struct tile_rt_reach reach = {0, 1};
  for (int64_t axis = 0; axis < view.rank; ++axis) {
    int64_t last = (tile_rt_sizes(words, view)[axis] - 1) * tile_rt_strides(words, view)[axis];
    *(last < 0 ? &reach.before : &reach.after) += magnitude(last);
  }
  return reach;
}

struct tile_rt_span tile_rt_span_of(const int64_t *words, struct tile_rt_view view) {
  return tile_rt_span_at((uintptr_t)words[view.word], tile_rt_reach_of(words, view), view.bits);
}

/// Whether each axis steps past all the later ones, as it does in most tensors.
static bool is_row_major(const int64_t *words, struct tile_rt_view view) {
  int64_t last = 0;
  for (int64_t axis = view.rank - 1; axis >= 0; --axis) {
    int64_t steps = tile_rt_sizes(words, view)[axis] - 1;
    if (tile_rt_strides(words, view)[axis] <= last && steps > 0)
      return false;
    last += steps * tile_rt_strides(words, view)[axis];
  }
  return true;
}

/// Whether a step along one axis is no step, or is also some steps along another.
__attribute__((noinline)) static bool overlaps_itself(const int64_t *words,
                                                      struct tile_rt_view view) {
  const int64_t *sizes = tile_rt_sizes(words, view);
  const int64_t *strides = tile_rt_strides(words, view);
  int64_t count = 1;
  int64_t positions = 1;
  for (int64_t outer = 0; outer < view.rank; ++outer) {
    if (sizes[outer] == 1)
      continue;
    int64_t step = magnitude(strides[outer]);
    if (step == 0)
      return true;
    count *= sizes[outer];
    positions += (sizes[outer] - 1) * step;
    for (int64_t inner = 0; inner < view.rank; ++inner) {
      int64_t unit = magnitude(strides[inner]);
      if (inner != outer && unit <= step && step <= (sizes[inner] - 1) * unit && step % unit == 0)
        return true;
    }
  }
  return count > positions;
}

/// Whether the elements fill their span: each axis steps over exactly the ones inside it.
__attribute__((noinline)) static bool is_dense(const int64_t *words, struct tile_rt_view view) {
  const int64_t *sizes = tile_rt_sizes(words, view);
  const int64_t *strides = tile_rt_strides(words, view);
  int64_t filled = 1;
  for (int64_t round = 0; round < view.rank; ++round)
    for (int64_t axis = 0; axis < view.rank; ++axis)
      if (magnitude(strides[axis]) == filled)
        filled *= sizes[axis];
  for (int64_t axis = 0; axis < view.rank; ++axis)
    if (sizes[axis] > 1 && magnitude(strides[axis]) >= filled)
      return false;
  return true;
}

/// The first and last bytes of a span always belong to elements.
static bool holds_an_end(struct tile_rt_span dense, struct tile_rt_span other) {
  return (dense.begin <= other.begin && other.begin < dense.end) ||
         (dense.begin < other.end && other.end <= dense.end);
}

static bool intersect(struct tile_rt_span a, struct tile_rt_span b) {
  return a.begin < b.end && b.begin < a.end;
}

/// Given that the spans intersect.
__attribute__((noinline)) static bool certainly_meet(const int64_t *words, struct tile_rt_view a,
                                                     struct tile_rt_span a_span,
                                                     struct tile_rt_view b,
                                                     struct tile_rt_span b_span) {
  return words[a.word] == words[b.word] || a_span.begin == b_span.begin ||
         a_span.end == b_span.end || (holds_an_end(a_span, b_span) && is_dense(words, a)) ||
         (holds_an_end(b_span, a_span) && is_dense(words, b));
}

static tile_status check_written(struct tile_rt_frame *frame, const struct tile_rt_span *spans,
                                 int64_t index) {
  const struct tile_rt_parameter *parameters = frame->variant->parameters;
  const struct tile_rt_parameter *written = &parameters[index];
  if (!is_row_major(frame->words, written->view) && overlaps_itself(frame->words, written->view))
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "argument '%s' is written, but its strides make it overlap itself",
                        written->name);
  for (int64_t i = 0; i < frame->function->parameter_count; ++i)
    if (intersect(spans[index], spans[i]) && i != index &&
        certainly_meet(frame->words, written->view, spans[index], parameters[i].view, spans[i]))
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                          "argument '%s' is written, but overlaps argument '%s'", written->name,
                          parameters[i].name);
  return TILE_OK;
}

tile_status tile_rt_check_overlap(struct tile_rt_frame *frame) {
  const struct tile_rt_span *spans = frame->spans;
  const struct tile_rt_parameter *parameters = frame->variant->parameters;
  int64_t count = frame->function->parameter_count;
  // Last first: of two written tensors, the later one is the likelier mistake.
  for (int64_t i = count - 1; i >= 0; --i) {
    if (!parameters[i].written || spans[i].begin == spans[i].end)
      continue;
    tile_status status = check_written(frame, spans, i);
    if (status != TILE_OK)
      return status;
  }
  if (frame->scratch_peak == 0)
    return TILE_OK;
  uintptr_t base = (uintptr_t)frame->call.workspace;
  struct tile_rt_span workspace = {base, base + frame->scratch_peak};
  for (int64_t i = 0; i < count; ++i)
    if (intersect(spans[i], workspace) &&
        (holds_an_end(workspace, spans[i]) ||
         (holds_an_end(spans[i], workspace) && is_dense(frame->words, parameters[i].view))))
      return tile_rt_fail(frame, TILE_ERROR_WORKSPACE, "argument '%s' overlaps the workspace",
                          parameters[i].name);
  return TILE_OK;
}
