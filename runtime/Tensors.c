//===- Tensors.c - From a caller's tensor to a checked view ---------------===//

#include "runtime/Checks.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct type_name {
  char text[48];
};

/// As the language spells it.
static struct type_name name_of(tile_dtype type) {
  static const struct {
    uint8_t code;
    uint8_t bits; ///< If 0, any number, which ends the name.
    char name[14];
  } names[] = {
      {TILE_CODE_INT, 0, "i"},         {TILE_CODE_UINT, 0, "u"},
      {TILE_CODE_FLOAT, 0, "f"},       {TILE_CODE_BFLOAT, 0, "bf"},
      {TILE_CODE_BOOL, 8, "bool"},     {TILE_CODE_F8E4M3, 8, "f8e4m3"},
      {TILE_CODE_F8E5M2, 8, "f8e5m2"}, {TILE_CODE_F8E4M3FNUZ, 8, "f8e4m3fnuz"},
      {TILE_CODE_F8E8M0, 8, "f8e8m0"}, {TILE_CODE_F4E2M1, 4, "f4e2m1"},
  };
  struct type_name name;
  int length = snprintf(name.text, sizeof name.text, "(code %d, %d bits)", type.code, type.bits);
  for (size_t i = 0; i < sizeof names / sizeof *names; ++i) {
    if (names[i].code == type.code && names[i].bits == 0)
      length = snprintf(name.text, sizeof name.text, "%s%d", names[i].name, type.bits);
    else if (names[i].code == type.code && names[i].bits == type.bits)
      length = snprintf(name.text, sizeof name.text, "%s", names[i].name);
  }
  if (type.lanes != 1)
    snprintf(name.text + length, sizeof name.text - length, " in %d lanes", type.lanes);
  return name;
}

static bool same_type(tile_dtype a, tile_dtype b) { return memcmp(&a, &b, sizeof a) == 0; }

__attribute__((cold, noinline)) static tile_status
refuse_type(struct tile_rt_frame *frame, const char *name, tile_dtype given, tile_dtype expected) {
  return tile_rt_reject(frame, "argument '%s' has type %s, expected %s", name, name_of(given).text,
                        name_of(expected).text);
}

static tile_status fail_too_large(struct tile_rt_frame *frame, const char *name) {
  return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                      "argument '%s' is too large: its sizes or strides overflow", name);
}

/// Copies the sizes and strides, and measures how far the elements reach, in the same pass.
static tile_status read_layout(struct tile_rt_frame *frame, const char *name,
                               const tile_tensor *tensor, int64_t *restrict sizes,
                               struct tile_rt_reach *reach) {
  int64_t rank = tensor->ndim;
  if (!tensor->shape && rank > 0)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "argument '%s' has a null shape", name);
  int64_t count = 1;
  int64_t span = 0;
  int64_t sum = 0;
  bool empty = false;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    int64_t size = sizes[axis] = tensor->shape[axis];
    int64_t stride = sizes[rank + axis] = tensor->strides ? tensor->strides[axis] : count;
    if ((uint64_t)stride + TILE_RT_LARGEST_SPAN > 2 * TILE_RT_LARGEST_SPAN)
      return fail_too_large(frame, name);
    if (size > 0) {
      int64_t step;
      if (__builtin_mul_overflow(count, size, &count) ||
          __builtin_mul_overflow(size - 1, llabs(stride), &step) ||
          __builtin_add_overflow(span, step, &span))
        return fail_too_large(frame, name);
      sum += (size - 1) * stride;
    } else if (size == 0) {
      empty = true;
    } else {
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                          "argument '%s' has the negative size %" PRId64 " along axis %" PRId64,
                          name, size, axis);
    }
  }
  if (count > TILE_RT_LARGEST_SPAN || span > TILE_RT_LARGEST_SPAN)
    return fail_too_large(frame, name);
  int64_t before = (span - sum) >> 1;
  *reach = (struct tile_rt_reach){before, empty ? 0 : span - before + 1};
  return TILE_OK;
}

/// Checks the packing of a four-bit tensor, and counts in elements what arrived in bytes.
__attribute__((noinline)) static tile_status unpack(struct tile_rt_frame *frame, const char *name,
                                                    bool in_bytes, int64_t rank, int64_t *sizes,
                                                    int64_t *strides) {
  int64_t packed = rank - 1;
  bool empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    empty |= sizes[axis] == 0;
    if (sizes[axis] > 1 && strides[axis] == 1)
      packed = axis;
  }
  if (rank == 0)
    return TILE_OK;
  // The axis before an empty one has stride 1 too.
  if (empty && strides[rank - 1] == 1)
    packed = rank - 1;
  // Counted in elements, the packed axis may hold only one.
  for (int64_t axis = 0; axis < rank && !in_bytes; ++axis)
    if (strides[packed] != 1 && strides[axis] == 1)
      packed = axis;
  if (!empty && sizes[packed] > 1 && strides[packed] != 1)
    return tile_rt_reject(
        frame, "argument '%s' has four-bit elements, so one axis must have stride 1", name);
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (in_bytes && axis == packed) {
      sizes[axis] *= 2;
      strides[axis] = 1;
    } else if (in_bytes) {
      strides[axis] *= 2;
    } else if (!empty && axis != packed && sizes[axis] > 1 && strides[axis] % 2 != 0) {
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                          "argument '%s' has four-bit elements, so its stride along axis %" PRId64
                          " must be whole bytes, but is %" PRId64 " elements",
                          name, axis, strides[axis]);
    }
  }
  return TILE_OK;
}

static tile_status match_layout(struct tile_rt_frame *frame,
                                const struct tile_rt_parameter *parameter, int64_t *sizes,
                                bool empty) {
  int64_t *strides = sizes + parameter->view.rank;
  for (int64_t axis = 0; axis < parameter->view.rank; ++axis)
    if (parameter->sizes[axis] != sizes[axis] && parameter->sizes[axis] >= 0)
      return tile_rt_reject(
          frame, "argument '%s' has size %" PRId64 " along axis %" PRId64 ", expected %" PRId64,
          parameter->name, sizes[axis], axis, parameter->sizes[axis]);
  // Frameworks report any stride for an axis that is never stepped along. The function itself
  // checks the others, and knows whether to refuse the call or try another variant.
  int64_t unit = parameter->unit_axis;
  if (unit >= 0 && (sizes[unit] <= 1 || empty))
    strides[unit] = 1;
  return TILE_OK;
}

__attribute__((noinline)) static tile_status bind_shape(struct tile_rt_frame *frame,
                                                        const struct tile_rt_parameter *parameter,
                                                        const tile_tensor *tensor, int64_t *words,
                                                        struct tile_rt_reach *reach) {
  const char *name = parameter->name;
  int64_t rank = parameter->view.rank;
  int64_t *view = words + parameter->view.word;
  if (!tensor) {
    memset(view, 0, (1 + 2 * rank) * sizeof *view);
    reach->after = 0;
    return parameter->optional ? TILE_OK : tile_rt_reject(frame, "argument '%s' is null", name);
  }

  tile_dtype expected = tile_make_dtype((uint8_t)parameter->code, (uint8_t)parameter->view.bits, 1);
  bool in_bytes = !same_type(tensor->dtype, expected);
  if (in_bytes &&
      (expected.bits != 4 || !(same_type(tensor->dtype, TILE_U8) ||
                               same_type(tensor->dtype, tile_make_dtype(expected.code, 4, 2)))))
    return frame->reason ? refuse_type(frame, name, tensor->dtype, expected) : TILE_RT_MISMATCH;
  if (tensor->ndim != rank)
    return tile_rt_reject(frame, "argument '%s' has rank %d, expected %" PRId64, name, tensor->ndim,
                          rank);

  view[0] = TILE_RT_NO_DATA;
  tile_status status = read_layout(frame, name, tensor, view + 1, reach);
  if (status == TILE_OK && expected.bits == 4) {
    status = unpack(frame, name, in_bytes, rank, view + 1, view + 1 + rank);
    if (status == TILE_OK)
      *reach = tile_rt_reach_of(words, parameter->view);
  }
  return status == TILE_OK ? match_layout(frame, parameter, view + 1, reach->after == 0) : status;
}

/// Does what `bind_shape` would for a tensor that fits, has elements of whole bytes, and has no
/// size or stride that is negative or could overflow. False for any other.
TILE_RT_INLINE bool bind_usual_shape(int64_t rank, const struct tile_rt_parameter *parameter,
                                     const tile_tensor *tensor, int64_t *restrict words,
                                     struct tile_rt_reach *reach) {
  enum { USUAL_LIMIT = 1 << 28 };
  if (!tensor || tensor->ndim != rank || !tensor->shape || tensor->dtype.code != parameter->code ||
      tensor->dtype.bits != parameter->view.bits || tensor->dtype.lanes != 1 ||
      tensor->dtype.bits < 8)
    return false;
  int64_t *sizes = words + parameter->view.word + 1;
  int64_t *strides = sizes + rank;
  uint64_t count = 1;
  uint64_t after = 1;
  for (int64_t axis = rank - 1; axis >= 0; --axis) {
    uint64_t size = sizes[axis] = tensor->shape[axis];
    uint64_t stride = strides[axis] = tensor->strides ? tensor->strides[axis] : (int64_t)count;
    if (((size - 1) | stride | count) >= USUAL_LIMIT ||
        (parameter->sizes[axis] != (int64_t)size && parameter->sizes[axis] >= 0))
      return false;
    count *= size;
    after += (size - 1) * stride;
  }
  sizes[-1] = TILE_RT_NO_DATA;
  *reach = (struct tile_rt_reach){0, (int64_t)after};
  return parameter->unit_axis < 0 || strides[parameter->unit_axis] == 1;
}

tile_status tile_rt_bind_shapes(struct tile_rt_frame *frame, const struct tile_rt_variant *variant,
                                const int64_t *arguments, int64_t *words) {
  const struct tile_rt_parameter *parameter = variant->parameters;
  const struct tile_rt_parameter *end = parameter + frame->function->parameter_count;
  for (struct tile_rt_reach *reach = frame->reaches; parameter < end;
       ++parameter, ++arguments, ++reach) {
    if (parameter->view.rank < 0) {
      words[parameter->view.word] = *arguments;
      reach->after = 0;
      continue;
    }
    const tile_tensor *tensor = (const tile_tensor *)*arguments;
    if (TILE_RT_FOR_RANK(bind_usual_shape, parameter->view.rank, parameter, tensor, words, reach))
      continue;
    tile_status status = bind_shape(frame, parameter, tensor, words, reach);
    if (status != TILE_OK)
      return status;
  }
  return TILE_OK;
}

tile_status tile_rt_bind_addresses(struct tile_rt_frame *frame, const int64_t *arguments,
                                   int64_t *restrict words) {
  struct tile_rt_span *restrict spans = frame->spans;
  for (int64_t i = 0; i < frame->function->parameter_count; ++i) {
    const struct tile_rt_parameter *parameter = &frame->variant->parameters[i];
    const tile_tensor *tensor = (const tile_tensor *)arguments[i];
    if (frame->reaches[i].after == 0) {
      spans[i] = (struct tile_rt_span){0, 0};
      continue;
    }
    if (!tensor->data)
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "argument '%s' has elements but null data",
                          parameter->name);
    uintptr_t address;
    if (__builtin_add_overflow((uintptr_t)tensor->data, tensor->byte_offset, &address))
      return fail_too_large(frame, parameter->name);
    uintptr_t alignment = ((uintptr_t)parameter->view.bits + 7) / 8;
    if (address & (alignment - 1))
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                          "argument '%s' is at address %#" PRIxPTR
                          ", which is not aligned to its %" PRIuPTR "-byte elements",
                          parameter->name, address, alignment);
    words[parameter->view.word] = (int64_t)address;
    spans[i] = tile_rt_span_at(address, frame->reaches[i], parameter->view.bits);
    if (address < spans[i].begin || spans[i].end <= address)
      return fail_too_large(frame, parameter->name);
  }
  return TILE_OK;
}
