//===- Module.c - The type of an exported function, and a call's steps ----===//

#include "runtime/python/native/Native.h"

/// A workspace that the call itself got. A framework's may be freed once the launches are queued,
/// since it reuses memory only in the stream's order.
struct workspace {
  void *address;
  size_t bytes;
  void *on_host;
  void *on_gpu;
  struct dlpack_managed *managed;
};

static void report_allocation(void *context, const char *kind, const char *message) {
  (void)context;
  (void)kind;
  PyErr_SetString(PyExc_MemoryError, message);
}

static bool use_given_workspace(struct call *call, struct workspace *workspace) {
  Py_ssize_t index = call->function->count;
  const struct argument *first = call->first;
  if (!read_tensor(call, index))
    return false;
  const tile_tensor *tensor = &call->arguments[index].tensor;
  if (tensor->ndim != 1 || (tensor->strides && tensor->shape[0] > 1 && tensor->strides[0] != 1))
    return refuse(call, index, PyExc_ValueError, "must have one axis, with no gaps");
  if (first && (is_on_host(first->tensor.device)
                    ? !is_on_host(tensor->device)
                    : memcmp(&first->tensor.device, &tensor->device, sizeof tensor->device) != 0))
    return refuse(call, index, PyExc_ValueError, "is not on the device of the tensors");
  workspace->address = (char *)tensor->data + tensor->byte_offset;
  workspace->bytes =
      tensor->shape[0] > 0 ? tensor->shape[0] * tensor->dtype.bits * tensor->dtype.lanes / 8 : 0;
  return true;
}

static bool find_workspace(struct call *call, struct workspace *workspace) {
  struct argument *given = &call->arguments[call->function->count];
  if (given->value)
    return use_given_workspace(call, workspace);
  workspace->bytes = call->workspace_bytes;
  if (workspace->bytes == 0)
    return true;

  if (!call->first || is_on_host(call->first->tensor.device)) {
    if (posix_memalign(&workspace->on_host, TILE_WORKSPACE_ALIGNMENT, workspace->bytes) != 0) {
      PyErr_Format(PyExc_MemoryError, "%U: no memory for a workspace of %zu bytes",
                   call->function->name, workspace->bytes);
      return false;
    }
    workspace->address = workspace->on_host;
    return true;
  }
  // After a failure, the slower ways raise the framework's own exception.
  if (call->allocates_directly && (workspace->on_gpu = allocate_on_gpu(workspace->bytes))) {
    workspace->address = workspace->on_gpu;
    return true;
  }
  int64_t size = (int64_t)workspace->bytes;
  if (!call->framework->exchange) {
    given->value = PyObject_CallMethod(call->framework->methods, "output", "O((L)si)",
                                       call->first->value, (long long)size, "u8", 0);
    return given->value && use_given_workspace(call, workspace);
  }
  tile_tensor prototype = tile_contiguous(NULL, call->first->tensor.device, TILE_U8, 1, &size);
  if (call->framework->exchange->allocate(&prototype, &workspace->managed, NULL, report_allocation))
    return false;
  workspace->address =
      (char *)workspace->managed->tensor.data + workspace->managed->tensor.byte_offset;
  return true;
}

/// Raises an exception if the function cannot be called, or not be waited for.
static void launch(struct call *call, tile_status *status) {
  struct workspace workspace = {0};
  if (!allocate_outputs(call) || !find_workspace(call, &workspace))
    return;
  tile_call record = tile_make_call(call->stream, workspace.address, workspace.bytes);
  PyThreadState *thread = PyEval_SaveThread();
  *status = call->function->packed(call->words, &record, NULL);
  PyEval_RestoreThread(thread);
  free(workspace.on_host);
  if (workspace.on_gpu)
    free_on_gpu(workspace.on_gpu);
  if (workspace.managed && workspace.managed->release)
    workspace.managed->release(workspace.managed);

  if (call->first && call->framework->waits && !is_on_host(call->first->tensor.device) &&
      (*status == TILE_OK || *status == TILE_ERROR_DRIVER)) {
    PyObject *done =
        PyObject_CallMethod(call->framework->methods, "wait", "(O)", call->first->value);
    Py_XDECREF(done);
    if (*status != TILE_OK)
      PyErr_Clear();
  }
}

/// Planning repeats half of the function's checks, and most calls need the workspace that the last
/// one did. So the function is just called. On a GPU a refusal has launched nothing, and leaves the
/// call to be planned after all. False then, with no exception.
static bool try_unplanned(struct call *call, tile_status *status) {
  Py_ssize_t count = call->function->count;
  if (call->function->offered_bytes < 0 || !call->first || is_on_host(call->first->tensor.device) ||
      !guess_outputs(call))
    return false;
  call->workspace_bytes = call->function->offered_bytes;
  call->arguments[count].is_allocated = !call->arguments[count].value;
  *status = TILE_ERROR_ARGUMENT;
  launch(call, status);
  if (*status != TILE_ERROR_ARGUMENT && *status != TILE_ERROR_WORKSPACE)
    return true;
  if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
    return true;
  PyErr_Clear();
  for (Py_ssize_t i = 0; i <= count; ++i)
    if (call->arguments[i].is_allocated)
      release_argument(&call->arguments[i]);
  return false;
}

/// None, the only `Out` tensor, or a tuple of them.
static PyObject *run(struct call *call) {
  // A larger workspace is not offered to calls that may not need it, and its own take long anyway.
  enum { MOST_OFFERED_BYTES = 4 << 20 };
  tile_status status = TILE_OK;
  if (!try_unplanned(call, &status)) {
    if (!plan_call(call))
      return NULL;
    bool is_usual = !call->defies_guess && call->workspace_bytes <= MOST_OFFERED_BYTES;
    call->function->offered_bytes = is_usual ? (int64_t)call->workspace_bytes : -1;
    launch(call, &status);
  }
  if (PyErr_Occurred() || !check_status(call->function, status))
    return NULL;
  PyObject *outputs[call->function->count + 1];
  Py_ssize_t count = 0;
  for (Py_ssize_t i = 0; i < call->function->count; ++i)
    if (call->function->parameters[i].returned)
      outputs[count++] = call->arguments[i].value;
  if (count <= 1)
    return Py_NewRef(count ? outputs[0] : Py_None);
  PyObject *tuple = PyTuple_New(count);
  for (Py_ssize_t i = 0; tuple && i < count; ++i)
    PyTuple_SetItem(tuple, i, Py_NewRef(outputs[i]));
  return tuple;
}

static PyObject *report_plan(struct call *call) {
  PyObject *outputs = plan_call(call) ? PyList_New(0) : NULL;
  for (Py_ssize_t i = 0; outputs && i < call->function->count; ++i) {
    if (!call->function->parameters[i].allocatable || call->arguments[i].value)
      continue;
    PyObject *output = describe_output(call, i);
    if (!output || PyList_Append(outputs, output) != 0)
      Py_CLEAR(outputs);
    Py_XDECREF(output);
  }
  return Py_BuildValue("KN", (unsigned long long)call->workspace_bytes, outputs);
}

static PyObject *bind_and(PyObject *(*finish)(struct call *), PyObject *self, PyObject *positional,
                          PyObject *keywords) {
  struct function *function = (struct function *)self;
  struct argument arguments[function->count + 1];
  int64_t words[function->count + 1];
  for (Py_ssize_t i = 0; i <= function->count; ++i) {
    arguments[i].value = arguments[i].export = NULL;
    arguments[i].is_allocated = arguments[i].has_buffer = false;
    words[i] = 0;
  }
  struct call call = {.function = function, .arguments = arguments, .words = words};
  bool is_good = bind_arguments(&call, positional, keywords);
  for (Py_ssize_t i = 0; is_good && i < function->count; ++i)
    if (arguments[i].value)
      is_good = function->parameters[i].is_tensor ? read_tensor(&call, i) : read_scalar(&call, i);
  PyObject *result = is_good ? finish(&call) : NULL;
  for (Py_ssize_t i = 0; i <= function->count; ++i)
    release_argument(&arguments[i]);
  return result;
}

static PyObject *call_function(PyObject *self, PyObject *positional, PyObject *keywords) {
  return bind_and(run, self, positional, keywords);
}

static PyObject *plan_function(PyObject *self, PyObject *positional, PyObject *keywords) {
  return bind_and(report_plan, self, positional, keywords);
}

static void free_function(PyObject *self) {
  struct function *function = (struct function *)self;
  PyMem_Free(function->parameters);
  free_layouts(function);
  Py_XDECREF(function->arguments);
  free_instance(self);
}

static bool read_description(struct function *function) {
  unsigned long long packed, last_error;
  PyObject *parameters, *variants;
  if (!PyArg_ParseTuple(function->arguments, "UKKO!O!n", &function->name, &packed, &last_error,
                        &PyTuple_Type, &parameters, &PyTuple_Type, &variants,
                        &function->decisive_count))
    return false;
  function->packed = (tile_status (*)(const int64_t *, const tile_call *, size_t *))packed;
  function->last_error = (const char *(*)(void))last_error;
  function->count = PyTuple_Size(parameters) - 1;
  function->parameters = PyMem_Calloc(function->count + 1, sizeof(struct parameter));
  if (!function->parameters)
    PyErr_NoMemory();
  for (Py_ssize_t i = 0; i <= function->count && !PyErr_Occurred(); ++i) {
    struct parameter *to = &function->parameters[i];
    PyArg_ParseTuple(PyTuple_GetItem(parameters, i), "Upbbpppp", &to->name, &to->is_tensor,
                     &to->scalar_type.code, &to->scalar_type.bits, &to->optional, &to->written,
                     &to->returned, &to->allocatable);
  }
  return !PyErr_Occurred() && read_layouts(function, variants);
}

static PyObject *new_function(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *self = ((allocfunc)PyType_GetSlot(type, Py_tp_alloc))(type, 0);
  if (!self)
    return NULL;
  ((struct function *)self)->arguments = Py_NewRef(arguments);
  if (!read_description((struct function *)self))
    Py_CLEAR(self);
  return self;
}

PyMODINIT_FUNC PyInit__native(void) { // NOLINT(bugprone-reserved-identifier): Python's name
  static PyMethodDef methods[] = {
      {"_plan", (PyCFunction)(void (*)(void))plan_function, METH_VARARGS | METH_KEYWORDS, NULL},
      {0}};
  static PyType_Slot slots[] = {{Py_tp_new, new_function},
                                {Py_tp_dealloc, free_function},
                                {Py_tp_call, call_function},
                                {Py_tp_methods, methods},
                                {0}};
  static PyType_Spec specification = {"tilec._native.Function", sizeof(struct function), 0,
                                      Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE, slots};
  static PyMethodDef functions[] = {{"open_pytorch", open_pytorch, METH_VARARGS, NULL}, {0}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tilec._native", .m_size = -1,
                                   .m_methods = functions};
  PyObject *module = PyModule_Create(&definition);
  PyObject *type = module ? PyType_FromSpec(&specification) : NULL;
  PyObject *shortcut = type ? make_shortcut_type() : NULL;
  if (!shortcut || PyModule_AddObjectRef(module, "Function", type) != 0 ||
      PyModule_AddObjectRef(module, "Shortcut", shortcut) != 0 ||
      PyModule_AddStringConstant(module, "version", TILE_VERSION) != 0)
    Py_CLEAR(module);
  Py_XDECREF(shortcut);
  Py_XDECREF(type);
  return module;
}
