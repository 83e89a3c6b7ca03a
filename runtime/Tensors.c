//===- Tensors.c - From a caller's tensor to a checked view ---------------===//

#include "runtime/Checks.h"

#include <inttypes.h>
#include <stdio.h>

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

static bool same_type(tile_dtype a, tile_dtype b) {
  return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

static tile_status fail_too_large(struct tile_rt_frame *frame, const char *name) {
  return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                      "argument '%s' is too large: its sizes or strides overflow", name);
}

static tile_status read_layout(struct tile_rt_frame *frame, const char *name,
                               const tile_tensor *tensor, int64_t *sizes, int64_t *strides) {
  if (tensor->ndim > 0 && !tensor->shape)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "argument '%s' has a null shape", name);
  int64_t count = 1;
  int64_t span = 0;
  for (int32_t axis = tensor->ndim - 1; axis >= 0; --axis) {
    int64_t size = tensor->shape[axis];
    int64_t stride = tensor->strides ? tensor->strides[axis] : count;
    if (size < 0)
      return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                          "argument '%s' has the negative size %" PRId64 " along axis %d", name,
                          size, axis);
    int64_t counted = size > 1 ? size : 1;
    int64_t reach;
    if (stride < -TILE_RT_LARGEST_SPAN || stride > TILE_RT_LARGEST_SPAN ||
        __builtin_mul_overflow(count, counted, &count) ||
        __builtin_mul_overflow(counted - 1, stride < 0 ? -stride : stride, &reach) ||
        __builtin_add_overflow(span, reach, &span) || count > TILE_RT_LARGEST_SPAN ||
        span > TILE_RT_LARGEST_SPAN)
      return fail_too_large(frame, name);
    sizes[axis] = size;
    strides[axis] = stride;
  }
  return TILE_OK;
}

/// Checks the packing of a four-bit tensor, and counts in elements what arrived in bytes.
static tile_status unpack(struct tile_rt_frame *frame, const char *name, bool in_bytes,
                          int64_t rank, int64_t *sizes, int64_t *strides) {
  int64_t packed = rank - 1;
  bool empty = false;
  for (int64_t axis = 0; axis < rank; ++axis) {
    empty |= sizes[axis] == 0;
    if (sizes[axis] > 1 && strides[axis] == 1)
      packed = axis;
  }
  if (rank == 0)
    return TILE_OK;
  // Counted in elements, the packed axis may hold only one.
  for (int64_t axis = 0; axis < rank && !in_bytes; ++axis)
    if (strides[packed] != 1 && strides[axis] == 1)
      packed = axis;
  if (!empty && sizes[packed] > 1 && strides[packed] != 1)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "argument '%s' has four-bit elements, so one axis must have stride 1",
                        name);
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
                                const struct tile_rt_parameter *parameter, int64_t *words) {
  int64_t *sizes = words + parameter->view.word + 1;
  int64_t *strides = sizes + parameter->view.rank;
  for (int64_t axis = 0; axis < parameter->view.rank; ++axis)
    if (parameter->sizes[axis] >= 0 && parameter->sizes[axis] != sizes[axis])
      return tile_rt_reject(
          frame, "argument '%s' has size %" PRId64 " along axis %" PRId64 ", expected %" PRId64,
          parameter->name, sizes[axis], axis, parameter->sizes[axis]);
  int64_t unit = parameter->unit_axis;
  if (unit < 0 || strides[unit] == 1)
    return TILE_OK;
  if (sizes[unit] > 1 && !tile_rt_is_empty(words, parameter->view))
    return tile_rt_reject(frame,
                          "argument '%s' has stride %" PRId64 " along axis %" PRId64 ", expected 1",
                          parameter->name, strides[unit], unit);
  // Frameworks report any stride for an axis that is never stepped along.
  strides[unit] = 1;
  return TILE_OK;
}

tile_status tile_rt_bind_shape(struct tile_rt_frame *frame,
                               const struct tile_rt_parameter *parameter, const tile_tensor *tensor,
                               int64_t *words) {
  const char *name = parameter->name;
  int64_t rank = parameter->view.rank;
  int64_t *view = words + parameter->view.word;
  if (!tensor) {
    for (int64_t i = 0; i <= 2 * rank; ++i)
      view[i] = 0;
    return parameter->optional ? TILE_OK : tile_rt_reject(frame, "argument '%s' is null", name);
  }

  tile_dtype expected = tile_make_dtype((uint8_t)parameter->code, (uint8_t)parameter->view.bits, 1);
  bool in_bytes =
      expected.bits == 4 && (same_type(tensor->dtype, TILE_U8) ||
                             same_type(tensor->dtype, tile_make_dtype(expected.code, 4, 2)));
  if (!in_bytes && !same_type(tensor->dtype, expected))
    return !frame->reason ? TILE_RT_MISMATCH
                          : tile_rt_reject(frame, "argument '%s' has type %s, expected %s", name,
                                           name_of(tensor->dtype).text, name_of(expected).text);
  if (tensor->ndim != rank)
    return tile_rt_reject(frame, "argument '%s' has rank %d, expected %" PRId64, name, tensor->ndim,
                          rank);

  view[0] = TILE_RT_NO_DATA;
  tile_status status = read_layout(frame, name, tensor, view + 1, view + 1 + rank);
  if (status == TILE_OK && expected.bits == 4)
    status = unpack(frame, name, in_bytes, rank, view + 1, view + 1 + rank);
  return status == TILE_OK ? match_layout(frame, parameter, words) : status;
}

tile_status tile_rt_bind_address(struct tile_rt_frame *frame,
                                 const struct tile_rt_parameter *parameter,
                                 const tile_tensor *tensor, int64_t *words,
                                 struct tile_rt_span *span) {
  if (tile_rt_is_empty(words, parameter->view))
    return TILE_OK;
  if (!tensor->data)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "argument '%s' has elements but null data",
                        parameter->name);
  uintptr_t address;
  if (__builtin_add_overflow((uintptr_t)tensor->data, tensor->byte_offset, &address))
    return fail_too_large(frame, parameter->name);
  uintptr_t alignment = (parameter->view.bits + 7) / 8;
  if (address & (alignment - 1))
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "argument '%s' is at address %#" PRIxPTR
                        ", which is not aligned to its %" PRIuPTR "-byte elements",
                        parameter->name, address, alignment);
  words[parameter->view.word] = (int64_t)address;
  *span = tile_rt_span_of(words, parameter->view);
  return span->begin <= address && address < span->end ? TILE_OK
                                                       : fail_too_large(frame, parameter->name);
}
