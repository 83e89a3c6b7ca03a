//===- Tensors.c - From any framework's tensor to a tile_tensor -----------===//
//
// The quickest way that a type offers is taken: PyTorch's insides, DLPack's table of C
// functions, the buffer protocol, or else whatever its framework's `export` returns.
//
//===----------------------------------------------------------------------===//

#include "runtime/python/native/Native.h"

static const struct dlpack_exchange *exchange_of(PyObject *methods) {
  PyObject *capsule = PyObject_GetAttrString(methods, "exchange");
  const struct dlpack_exchange *table =
      capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  PyErr_Clear();
  while (table && table->version.major != DLPACK_MAJOR)
    table = table->older;
  return table && table->view ? table : NULL;
}

static bool has_flag(PyObject *methods, const char *name) {
  PyObject *flag = PyObject_GetAttrString(methods, name);
  Py_XDECREF(flag);
  return flag == Py_True;
}

static const struct framework *framework_of(PyObject *type) {
  // The table keeps both alive.
  static PyObject *known, *last_type;
  static const struct framework *last;
  if (type == last_type)
    return last;
  if (!known && !(known = PyDict_New()))
    return NULL;
  PyObject *entry = PyDict_GetItemWithError(known, type);
  if (entry) {
    last_type = type;
    return last = (const struct framework *)PyBytes_AsString(entry);
  }

  PyObject *module = PyImport_ImportModule("tilec.frameworks");
  PyObject *methods = module ? PyObject_CallMethod(module, "of_type", "(O)", type) : NULL;
  Py_XDECREF(module);
  if (!methods)
    return NULL;
  struct framework found = {.methods = methods,
                            .exchange = exchange_of(methods),
                            .has_buffers = has_flag(methods, "has_buffers"),
                            .waits = has_flag(methods, "waits")};
  // Another thread may have got there first, and be using its entry.
  entry = PyBytes_FromStringAndSize((const char *)&found, sizeof found);
  PyObject *kept = entry ? PyObject_CallMethod(known, "setdefault", "OO", type, entry) : NULL;
  Py_XDECREF(entry);
  Py_XDECREF(kept);
  return kept ? (const struct framework *)PyBytes_AsString(kept) : NULL;
}

/// The sizes are copied, since their owner may change them once other threads can run. A rank
/// that no parameter has is refused before any are read.
static void copy_tensor(struct argument *argument, const tile_tensor *tensor) {
  for (int32_t axis = 0; axis < tensor->ndim && axis < MAX_RANK; ++axis) {
    argument->shape[axis] = tensor->shape[axis];
    argument->strides[axis] = tensor->strides ? tensor->strides[axis] : 0;
  }
  argument->tensor = *tensor;
  argument->tensor.shape = argument->shape;
  argument->tensor.strides = tensor->strides ? argument->strides : NULL;
}

static int code_of_format(const char *format) {
  format += format[0] == '@' || format[0] == '=' || format[0] == '<';
  if (!format[0] || format[1])
    return -1;
  return strchr("efd", format[0])      ? TILE_CODE_FLOAT
         : strchr("bhilqn", format[0]) ? TILE_CODE_INT
         : strchr("BHILQN", format[0]) ? TILE_CODE_UINT
         : format[0] == '?'            ? TILE_CODE_BOOL
                                       : -1;
}

/// Raises nothing: `export` deals with what this cannot.
static bool try_buffer(struct argument *argument, uint64_t *flags) {
  Py_buffer *buffer = &argument->buffer;
  if (PyObject_GetBuffer(argument->value, buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return false;
  }
  argument->has_buffer = true;
  int code = code_of_format(buffer->format ? buffer->format : "B");
  if (code < 0)
    return false;
  for (int axis = 0; axis < buffer->ndim && axis < MAX_RANK; ++axis) {
    Py_ssize_t stride = buffer->strides ? buffer->strides[axis] : 0;
    if (stride % buffer->itemsize != 0 && buffer->shape[axis] > 1)
      return false;
    argument->shape[axis] = buffer->shape[axis];
    argument->strides[axis] = stride / buffer->itemsize;
  }
  argument->tensor =
      tile_strided(buffer->buf, tile_cpu(), tile_make_dtype(code, 8 * buffer->itemsize, 1),
                   buffer->ndim, argument->shape, buffer->strides ? argument->strides : NULL);
  *flags = buffer->readonly ? DLPACK_READ_ONLY : 0;
  return true;
}

/// See `_fields` in frameworks.py.
static bool read_fields(struct argument *argument, uint64_t *flags) {
  tile_tensor *tensor = &argument->tensor;
  unsigned long long address;
  PyObject *shape, *strides;
  int is_read_only;
  *tensor = tile_strided(NULL, tile_cpu(), TILE_U8, 0, argument->shape, argument->strides);
  if (!PyArg_ParseTuple(argument->export, "K(ii)(bbH)O!O!p", &address, &tensor->device.device_type,
                        &tensor->device.device_id, &tensor->dtype.code, &tensor->dtype.bits,
                        &tensor->dtype.lanes, &PyTuple_Type, &shape, &PyTuple_Type, &strides,
                        &is_read_only))
    return false;
  tensor->data = (void *)(uintptr_t)address;
  tensor->ndim = (int32_t)PyTuple_Size(shape);
  for (int32_t axis = 0; axis < tensor->ndim && axis < MAX_RANK && !PyErr_Occurred(); ++axis) {
    argument->shape[axis] = integer_at(shape, axis);
    argument->strides[axis] = integer_at(strides, axis);
  }
  *flags = is_read_only ? DLPACK_READ_ONLY : 0;
  return !PyErr_Occurred();
}

/// A capsule that keeps its name still owns the tensor, and frees it when it goes.
static bool read_capsule(struct argument *argument, uint64_t *flags) {
  if (PyCapsule_IsValid(argument->export, "dltensor")) {
    copy_tensor(argument, PyCapsule_GetPointer(argument->export, "dltensor"));
    return true;
  }
  const struct dlpack_managed *managed =
      PyCapsule_GetPointer(argument->export, "dltensor_versioned");
  if (!managed)
    return false;
  if (managed->version.major != DLPACK_MAJOR) {
    PyErr_Format(PyExc_BufferError, "DLPack %u is not supported", managed->version.major);
    return false;
  }
  copy_tensor(argument, &managed->tensor);
  *flags = managed->flags;
  return true;
}

/// See `PyTorch.check_values`.
static bool check_values(const struct framework *framework, PyObject *tensor) {
  PyObject *result = PyObject_CallMethod(framework->methods, "check_values", "(O)", tensor);
  Py_XDECREF(result);
  return result != NULL;
}

static bool describe(struct call *call, Py_ssize_t index, const struct framework *framework,
                     uint64_t *flags) {
  struct argument *argument = &call->arguments[index];
  if (framework->exchange) {
    tile_tensor tensor;
    if (framework->exchange->view(argument->value, &tensor) != 0)
      return false;
    copy_tensor(argument, &tensor);
    return check_values(framework, argument->value);
  }
  if (framework->has_buffers && try_buffer(argument, flags))
    return true;
  argument->export =
      call->first ? PyObject_CallMethod(framework->methods, "export", "OK", argument->value,
                                        (unsigned long long)(uintptr_t)call->stream)
                  : PyObject_CallMethod(framework->methods, "export", "(O)", argument->value);
  if (!argument->export)
    return false;
  return PyTuple_Check(argument->export) ? read_fields(argument, flags)
                                         : read_capsule(argument, flags);
}

/// Says which argument a framework's complaint is about.
static bool blame(const struct call *call, Py_ssize_t index) {
  if (!PyErr_ExceptionMatches(PyExc_Exception))
    return false;
  PyObject *type, *error, *trace;
  PyErr_Fetch(&type, &error, &trace);
  PyErr_NormalizeException(&type, &error, &trace);
  // PyTorch adds a C++ stack trace to some.
  PyObject *text = PyObject_Str(error);
  PyObject *parts = text ? PyObject_CallMethod(text, "partition", "s", "\n") : NULL;
  if (parts)
    refuse(call, index, PyExc_TypeError, "cannot be used as a tensor: %U",
           PyTuple_GetItem(parts, 0));
  Py_XDECREF(parts);
  Py_XDECREF(text);
  Py_XDECREF(type);
  Py_XDECREF(error);
  Py_XDECREF(trace);
  return false;
}

static bool find_stream(struct call *call) {
  tile_device device = call->first->tensor.device;
  if (is_on_host(device))
    return true;
  const struct dlpack_exchange *exchange = call->framework->exchange;
  if (exchange)
    return exchange->current_stream(device.device_type, device.device_id, &call->stream) == 0;
  PyObject *stream =
      PyObject_CallMethod(call->framework->methods, "stream", "(O)", call->first->value);
  if (stream)
    call->stream = PyLong_AsVoidPtr(stream);
  Py_XDECREF(stream);
  return !PyErr_Occurred();
}

bool read_tensor(struct call *call, Py_ssize_t index) {
  struct argument *argument = &call->arguments[index];
  call->words[index] = (int64_t)(intptr_t)&argument->tensor;
  bool is_plain = view_plain_tensor(argument->value, &argument->tensor);
  if (is_plain && call->first)
    return true;
  PyTypeObject *type = Py_TYPE(argument->value);
  const struct framework *framework = call->first && Py_TYPE(call->first->value) == type
                                          ? call->framework
                                          : framework_of((PyObject *)type);
  uint64_t flags = 0;
  if (!framework || !(is_plain || describe(call, index, framework, &flags)))
    return blame(call, index);
  if (call->function->parameters[index].written && flags & (DLPACK_READ_ONLY | DLPACK_COPIED))
    return refuse(call, index, PyExc_ValueError, "is written, but is %s",
                  flags & DLPACK_READ_ONLY ? "read-only" : "a copy");
  if (flags & DLPACK_PADDED)
    return refuse(call, index, PyExc_TypeError, "must have two elements to a byte");
  if (call->first)
    return true;
  call->first = argument;
  call->framework = framework;
  return find_stream(call);
}

void release_argument(struct argument *argument) {
  if (argument->has_buffer)
    PyBuffer_Release(&argument->buffer);
  argument->has_buffer = false;
  Py_CLEAR(argument->export);
  Py_CLEAR(argument->value);
}
