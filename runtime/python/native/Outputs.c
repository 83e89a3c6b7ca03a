//===- Outputs.c - Shaping and allocating the outputs left out ------------===//
//
// Variants may differ in their outputs. Each that the inputs could fit is asked
// in turn, by a query of the workspace with outputs that have no data yet.
//
//===----------------------------------------------------------------------===//

#include "runtime/python/native/Native.h"

/// The fields of `Layout` in signature.py.
enum { CODE, BITS, TYPE_NAME, UNIT_AXIS, FIXED, SIZES };

static bool is_to_allocate(const struct call *call, Py_ssize_t index) {
  return call->function->parameters[index].allocatable && !call->arguments[index].value;
}

/// In elements, also where four-bit ones arrived as bytes; see `unpack` in runtime/Tensors.c.
static int64_t size_of(const tile_tensor *tensor, PyObject *layout, int64_t axis) {
  if (axis >= tensor->ndim || axis >= MAX_RANK)
    return 0;
  if (tensor->dtype.bits * tensor->dtype.lanes != 8 || integer_at(layout, BITS) != 4)
    return tensor->shape[axis];
  int64_t packed = tensor->ndim - 1;
  for (int32_t other = 0; other < tensor->ndim && other < MAX_RANK; ++other)
    if (tensor->shape[other] > 1 && tensor->strides && tensor->strides[other] == 1)
      packed = other;
  return (int64_t)((uint64_t)tensor->shape[axis] * (axis == packed ? 2 : 1));
}

/// See `Size` in signature.py. Nonsense wraps, and the function then refuses it.
static int64_t evaluate(const struct call *call, PyObject *size) {
  if (!PyTuple_Check(size))
    return PyLong_AsLongLong(size);
  if (PyTuple_Size(size) == 2) {
    int64_t index = integer_at(size, 0), axis = integer_at(size, 1);
    return axis < 0 ? call->words[index]
                    : size_of(&call->arguments[index].tensor, PyTuple_GetItem(call->variant, index),
                              axis);
  }
  int64_t a = evaluate(call, PyTuple_GetItem(size, 1));
  int64_t b = evaluate(call, PyTuple_GetItem(size, 2));
  Py_UCS4 operation = PyUnicode_ReadChar(PyTuple_GetItem(size, 0), 0);
  if (operation == '+' || operation == '*')
    return (int64_t)(operation == '+' ? (uint64_t)a + (uint64_t)b : (uint64_t)a * (uint64_t)b);
  if (b <= 0)
    return 0;
  int64_t quotient = a / b - (a % b < 0), remainder = a % b + (a % b < 0 ? b : 0);
  return operation == '%' ? remainder : quotient + (operation == 'c' && remainder != 0);
}

static bool could_fit(const struct call *call, PyObject *variant) {
  for (Py_ssize_t i = 0; i < call->function->count; ++i) {
    if (!call->function->parameters[i].is_tensor || !call->arguments[i].value)
      continue;
    const tile_tensor *tensor = &call->arguments[i].tensor;
    PyObject *layout = PyTuple_GetItem(variant, i), *fixed = PyTuple_GetItem(layout, FIXED);
    int64_t bits = integer_at(layout, BITS);
    bool has_type = tensor->dtype.code == integer_at(layout, CODE) && tensor->dtype.bits == bits;
    bool is_bytes = bits == 4 && tensor->dtype.code == TILE_CODE_UINT && tensor->dtype.bits == 8;
    if ((!has_type && !is_bytes) || tensor->ndim != PyTuple_Size(fixed))
      return false;
    for (int32_t axis = 0; axis < tensor->ndim; ++axis) {
      int64_t size = integer_at(fixed, axis);
      if (size >= 0 && size != size_of(tensor, layout, axis))
        return false;
    }
  }
  return true;
}

/// Row-major, but with the axis that must have stride 1 moved last.
static void shape_output(struct call *call, Py_ssize_t index) {
  struct argument *output = &call->arguments[index];
  PyObject *layout = PyTuple_GetItem(call->variant, index), *sizes = PyTuple_GetItem(layout, SIZES);
  int32_t rank = (int32_t)PyTuple_Size(sizes);
  for (int32_t axis = 0; axis < rank; ++axis)
    output->shape[axis] = evaluate(call, PyTuple_GetItem(sizes, axis));

  tile_dtype type = tile_make_dtype(integer_at(layout, CODE), integer_at(layout, BITS), 1);
  int64_t unit = integer_at(layout, UNIT_AXIS);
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

static tile_status try_variant(struct call *call, PyObject *variant) {
  call->variant = variant;
  for (Py_ssize_t i = 0; variant && i < call->function->count; ++i)
    if (is_to_allocate(call, i))
      shape_output(call, i);
  return call->function->packed(call->words, NULL, &call->workspace_bytes);
}

bool plan_call(struct call *call) {
  const struct function *function = call->function;
  bool allocates = false;
  for (Py_ssize_t i = 0; i < function->count; ++i)
    allocates |= is_to_allocate(call, i);
  if (!allocates)
    return check_status(function, try_variant(call, NULL));

  PyObject *likeliest = NULL;
  for (Py_ssize_t i = 0; i < PyTuple_Size(function->variants); ++i) {
    PyObject *variant = PyTuple_GetItem(function->variants, i);
    if (!could_fit(call, variant))
      continue;
    if (try_variant(call, variant) == TILE_OK)
      return true;
    likeliest = likeliest ? likeliest : variant;
  }
  PyObject *to_blame = likeliest ? likeliest : PyTuple_GetItem(function->variants, 0);
  return check_status(function, try_variant(call, to_blame));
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
  PyObject *layout = PyTuple_GetItem(call->variant, index);
  return Py_BuildValue("NOO", tuple_of(output->shape, output->tensor.ndim),
                       PyTuple_GetItem(layout, TYPE_NAME), PyTuple_GetItem(layout, UNIT_AXIS));
}

/// The framework's quick allocator for the call's device. Null if it has none, or on an exception.
static PyObject *find_allocator(const struct call *call) {
  const struct framework *framework = call->framework;
  tile_device device = call->first->tensor.device;
  if (device.device_type == TILE_CPU)
    return framework->empty_on_cpu;
  if (!framework->empty_on_gpu ||
      (device.device_type != TILE_CUDA && device.device_type != TILE_ROCM))
    return NULL;
  PyObject *current = PyObject_CallNoArgs(framework->current_gpu);
  bool is_current = current && PyLong_AsLong(current) == device.device_id;
  Py_XDECREF(current);
  return is_current ? framework->empty_on_gpu : NULL;
}

static PyObject *make_output(const struct call *call, Py_ssize_t index, PyObject *allocator) {
  const struct argument *output = &call->arguments[index];
  PyObject *name = PyTuple_GetItem(PyTuple_GetItem(call->variant, index), TYPE_NAME);
  PyObject *dtype = allocator ? PyDict_GetItem(call->framework->dtypes, name) : NULL;
  if (!dtype) {
    static PyObject *method;
    if (!method && !(method = PyUnicode_InternFromString("output")))
      return NULL;
    PyObject *description = describe_output(call, index);
    PyObject *made = description ? PyObject_CallMethodObjArgs(call->framework->methods, method,
                                                              call->first->value, description, NULL)
                                 : NULL;
    Py_XDECREF(description);
    return made;
  }
  PyObject *shape = tuple_of(output->shape, output->tensor.ndim);
  PyObject *strides = shape ? tuple_of(output->strides, output->tensor.ndim) : NULL;
  PyObject *made =
      strides ? PyObject_CallFunctionObjArgs(allocator, shape, strides, dtype, NULL) : NULL;
  Py_XDECREF(shape);
  Py_XDECREF(strides);
  return made;
}

static bool allocate_output(struct call *call, Py_ssize_t index, PyObject *allocator) {
  struct argument *output = &call->arguments[index];
  // Counted in bytes, the shape of a four-bit tensor need not show which axis is packed.
  bool is_packed = output->tensor.dtype.bits == 4;
  if (!(output->value = make_output(call, index, allocator)) || !read_tensor(call, index))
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
  Py_ssize_t index = 0;
  while (index < call->function->count && !is_to_allocate(call, index))
    ++index;
  if (index == call->function->count)
    return true;
  if (!call->first)
    return refuse(call, index, PyExc_TypeError, "is missing, and no input gives its device");
  PyObject *allocator = find_allocator(call);
  if (!allocator && PyErr_Occurred())
    return false;
  for (; index < call->function->count; ++index)
    if (is_to_allocate(call, index) && !allocate_output(call, index, allocator))
      return false;
  return true;
}
