//===- Outputs.c - Shaping and allocating the outputs left out ------------===//
//
// Variants may differ in their outputs. Each that the inputs could fit is asked
// in turn, by a query of the workspace with outputs that have no data yet.
//
//===----------------------------------------------------------------------===//

#include "runtime/python/native/Native.h"

static struct size read_size(PyObject *size) {
  if (!PyTuple_Check(size))
    return (struct size){.constant = PyLong_AsLongLong(size), .parameter = -1};
  if (PyTuple_Size(size) == 2)
    return (struct size){.parameter = integer_at(size, 0), .axis = integer_at(size, 1)};
  struct size *operands = PyMem_Calloc(2, sizeof *operands);
  if (!operands)
    PyErr_NoMemory();
  for (int i = 0; operands && i < 2; ++i)
    operands[i] = read_size(PyTuple_GetItem(size, 1 + i));
  return (struct size){.operation = (char)PyUnicode_ReadChar(PyTuple_GetItem(size, 0), 0),
                       .operands = operands};
}

static void free_size(struct size size) {
  for (int i = 0; size.operands && i < 2; ++i)
    free_size(size.operands[i]);
  PyMem_Free(size.operands);
}

static bool read_layout(PyObject *fields, struct layout *layout) {
  PyObject *fixed, *sizes;
  if (!PyArg_ParseTuple(fields, "bbUiO!O", &layout->code, &layout->bits, &layout->type_name,
                        &layout->unit_axis, &PyTuple_Type, &fixed, &sizes))
    return false;
  layout->rank = (int)PyTuple_Size(fixed);
  if (layout->rank > MAX_RANK)
    PyErr_Format(PyExc_ValueError, "a parameter has more than %d axes", MAX_RANK);
  for (int axis = 0; axis < layout->rank && !PyErr_Occurred(); ++axis) {
    layout->fixed[axis] = integer_at(fixed, axis);
    if (sizes != Py_None)
      layout->sizes[axis] = read_size(PyTuple_GetItem(sizes, axis));
  }
  return !PyErr_Occurred();
}

bool read_layouts(struct function *function, PyObject *variants) {
  function->variant_count = PyTuple_Size(variants);
  Py_ssize_t count = function->variant_count * function->count;
  if (!(function->layouts = PyMem_Calloc(count + 1, sizeof(struct layout)))) {
    PyErr_NoMemory();
    return false;
  }
  for (Py_ssize_t i = 0; i < count; ++i) {
    PyObject *variant = PyTuple_GetItem(variants, i / function->count);
    if (!read_layout(PyTuple_GetItem(variant, i % function->count), &function->layouts[i]))
      return false;
  }
  return true;
}

void free_layouts(struct function *function) {
  for (Py_ssize_t i = 0; function->layouts && i < function->variant_count * function->count; ++i)
    for (int axis = 0; axis < MAX_RANK; ++axis)
      free_size(function->layouts[i].sizes[axis]);
  PyMem_Free(function->layouts);
}

static bool is_to_allocate(const struct call *call, Py_ssize_t index) {
  return call->function->parameters[index].allocatable && !call->arguments[index].value;
}

/// In elements, also where four-bit ones arrived as bytes; see `unpack` in runtime/Tensors.c.
static int64_t size_of(const tile_tensor *tensor, const struct layout *layout, int64_t axis) {
  if (axis >= tensor->ndim || axis >= MAX_RANK)
    return 0;
  if (layout->bits != 4 || tensor->dtype.bits * tensor->dtype.lanes != 8)
    return tensor->shape[axis];
  int64_t packed = tensor->ndim - 1;
  bool empty = false;
  for (int32_t other = 0; other < tensor->ndim && other < MAX_RANK; ++other) {
    empty |= tensor->shape[other] == 0;
    if (tensor->shape[other] > 1 && tensor->strides && tensor->strides[other] == 1)
      packed = other;
  }
  if (empty && tensor->strides && tensor->strides[tensor->ndim - 1] == 1)
    packed = tensor->ndim - 1;
  return (int64_t)((uint64_t)tensor->shape[axis] * (axis == packed ? 2 : 1));
}

/// Nonsense wraps, and the function then refuses it.
static int64_t evaluate(const struct call *call, const struct size *size) {
  if (!size->operands) {
    Py_ssize_t index = size->parameter;
    return index < 0 ? size->constant
           : size->axis < 0
               ? call->words[index]
               : size_of(&call->arguments[index].tensor, &call->variant[index], size->axis);
  }
  int64_t a = evaluate(call, &size->operands[0]);
  int64_t b = evaluate(call, &size->operands[1]);
  char operation = size->operation;
  if (operation == '+' || operation == '*')
    return (int64_t)(operation == '+' ? (uint64_t)a + (uint64_t)b : (uint64_t)a * (uint64_t)b);
  if (b <= 0)
    return 0;
  int64_t quotient = a / b - (a % b < 0), remainder = a % b + (a % b < 0 ? b : 0);
  return operation == '%' ? remainder : quotient + (operation == 'c' && remainder != 0);
}

static bool could_fit(const struct call *call, const struct layout *variant, Py_ssize_t count) {
  for (Py_ssize_t i = 0; i < count; ++i) {
    if (!call->function->parameters[i].is_tensor || !call->arguments[i].value)
      continue;
    const tile_tensor *tensor = &call->arguments[i].tensor;
    const struct layout *layout = &variant[i];
    bool has_type = tensor->dtype.code == layout->code && tensor->dtype.bits == layout->bits;
    bool is_bytes =
        layout->bits == 4 && tensor->dtype.code == TILE_CODE_UINT && tensor->dtype.bits == 8;
    if ((!has_type && !is_bytes) || tensor->ndim != layout->rank)
      return false;
    for (int32_t axis = 0; axis < tensor->ndim; ++axis)
      if (layout->fixed[axis] >= 0 && layout->fixed[axis] != size_of(tensor, layout, axis))
        return false;
  }
  return true;
}

/// Row-major, but with the axis that must have stride 1 moved last.
static void shape_output(struct call *call, Py_ssize_t index) {
  struct argument *output = &call->arguments[index];
  const struct layout *layout = &call->variant[index];
  int32_t rank = layout->rank;
  for (int32_t axis = 0; axis < rank; ++axis)
    output->shape[axis] = evaluate(call, &layout->sizes[axis]);

  tile_dtype type = tile_make_dtype(layout->code, layout->bits, 1);
  int64_t unit = layout->unit_axis;
  uint64_t step = rank > 0 ? output->shape[unit] + (type.bits == 4 && output->shape[unit] % 2) : 0;
  step += step == 0;
  for (int32_t axis = rank - 1; axis >= 0; --axis) {
    output->strides[axis] = axis == unit ? 1 : (int64_t)step;
    step *= axis == unit || output->shape[axis] == 0 ? 1 : output->shape[axis];
  }
  tile_device device = call->first ? call->first->tensor.device : tile_cpu();
  output->tensor = tile_strided(NULL, device, type, rank, output->shape, output->strides);
  call->words[index] = (int64_t)(intptr_t)&output->tensor;
}

static void shape_outputs(struct call *call, const struct layout *variant) {
  call->variant = variant;
  for (Py_ssize_t i = 0; variant && i < call->function->count; ++i)
    if (is_to_allocate(call, i))
      shape_output(call, i);
}

static bool allocates(const struct call *call) {
  for (Py_ssize_t i = 0; i < call->function->count; ++i)
    if (is_to_allocate(call, i))
      return true;
  return false;
}

/// The first from `variant` on that the first `count` arguments could fit, or null.
static const struct layout *next_candidate(const struct call *call, const struct layout *variant,
                                           Py_ssize_t count) {
  const struct function *function = call->function;
  const struct layout *end = function->layouts + function->variant_count * function->count;
  while (variant < end && !could_fit(call, variant, count))
    variant += function->count;
  return variant < end ? variant : NULL;
}

bool guess_outputs(struct call *call) {
  if (!allocates(call))
    return true;
  shape_outputs(call,
                next_candidate(call, call->function->layouts, call->function->decisive_count));
  return call->variant != NULL;
}

static tile_status try_variant(struct call *call, const struct layout *variant) {
  shape_outputs(call, variant);
  return call->function->packed(call->words, NULL, &call->workspace_bytes);
}

bool plan_call(struct call *call) {
  const struct function *function = call->function;
  if (!allocates(call))
    return check_status(function, try_variant(call, NULL));
  const struct layout *likeliest = next_candidate(call, function->layouts, function->count);
  for (const struct layout *variant = likeliest; variant;
       variant = next_candidate(call, variant + function->count, function->count))
    if (try_variant(call, variant) == TILE_OK) {
      call->defies_guess = variant != likeliest;
      return true;
    }
  return check_status(function, try_variant(call, likeliest ? likeliest : function->layouts));
}

static PyObject *tuple_of(const int64_t *numbers, int32_t count) {
  PyObject *tuple = PyTuple_New(count);
  for (int32_t i = 0; tuple && i < count; ++i) {
    PyObject *number = PyLong_FromLongLong(numbers[i]);
    if (!number || PyTuple_SetItem(tuple, i, number) != 0)
      Py_CLEAR(tuple);
  }
  return tuple;
}

PyObject *describe_output(const struct call *call, Py_ssize_t index) {
  const struct argument *output = &call->arguments[index];
  const struct layout *layout = &call->variant[index];
  return Py_BuildValue("NOi", tuple_of(output->shape, output->tensor.ndim), layout->type_name,
                       layout->unit_axis);
}

static PyObject *make_output(const struct call *call, Py_ssize_t index) {
  PyObject *description = describe_output(call, index);
  PyObject *made = description ? PyObject_CallMethod(call->framework->methods, "output", "OO",
                                                     call->first->value, description)
                               : NULL;
  Py_XDECREF(description);
  return made;
}

static bool allocate_output(struct call *call, Py_ssize_t index) {
  if (!call->first)
    return refuse(call, index, PyExc_TypeError, "is missing, and no input gives its device");
  struct argument *output = &call->arguments[index];
  // Counted in bytes, the shape of a four-bit tensor need not show which axis is packed.
  bool is_packed = output->tensor.dtype.bits == 4;
  if (!(output->value = make_output(call, index)) || !read_tensor(call, index))
    return false;
  if (is_packed) {
    tile_tensor bytes = output->tensor;
    shape_output(call, index);
    output->tensor.data = bytes.data;
    output->tensor.byte_offset = bytes.byte_offset;
  }
  return true;
}

bool allocate_outputs(struct call *call) {
  bool lacks_workspace = call->workspace_bytes > 0 && !call->arguments[call->function->count].value;
  call->allocates_directly =
      (call->variant || lacks_workspace) && call->first && can_allocate_beside(call->first);
  if (!call->variant)
    return true;
  for (Py_ssize_t i = 0; i < call->function->count; ++i)
    call->arguments[i].is_allocated = is_to_allocate(call, i);
  if (call->allocates_directly)
    make_plain_tensors(call->arguments, call->function->count);
  // After a failure, the slower way raises the framework's own exception.
  for (Py_ssize_t i = 0; i < call->function->count; ++i)
    if (is_to_allocate(call, i) && !allocate_output(call, i))
      return false;
  return true;
}
