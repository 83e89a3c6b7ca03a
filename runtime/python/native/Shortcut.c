//===- Shortcut.c - Calling an op's kernel past PyTorch's dispatcher ------===//
//
// Boxing the arguments and unboxing them again takes the dispatcher 2 to 5 us. A
// shortcut calls the kernel itself when the dispatcher would do nothing else: the
// operands are plain, and no mode, transform, gradient or profiler is at work.
//
//===----------------------------------------------------------------------===//

#include "runtime/python/native/Native.h"

/// See `Shortcut` in _native.pyi.
struct shortcut {
  PyObject base;
  PyObject *kernel;
  PyObject *dispatch;
  const char *kinds;
  Py_ssize_t count;
  PyObject *registrations;
  PyObject *is_only_kernel;
  Py_ssize_t registration_count; ///< When `is_only_kernel` was last asked.
  bool is_open;
  PyObject *arguments; ///< Of the constructor, which own all that is borrowed above.
};

static bool is_plain(PyObject *value, char kind) {
  int overflow = 0;
  switch (kind) {
  case 'b':
    return PyBool_Check(value);
  case 'f':
  case 'i':
    if (!PyLong_CheckExact(value))
      return kind == 'f' && PyFloat_CheckExact(value);
    PyLong_AsLongLongAndOverflow(value, &overflow);
    return !overflow;
  default:
    return value == Py_None ? kind == '?' : is_plain_operand(value);
  }
}

static PyObject *call_shortcut(PyObject *object, PyObject *positional, PyObject *keywords) {
  struct shortcut *self = (struct shortcut *)object;
  Py_ssize_t registration_count = PySet_Size(self->registrations);
  if (registration_count != self->registration_count) {
    PyObject *answer = PyObject_CallNoArgs(self->is_only_kernel);
    if (!answer)
      return NULL;
    self->is_open = answer == Py_True;
    self->registration_count = registration_count;
    Py_DECREF(answer);
  }
  bool is_direct = self->is_open && (!keywords || PyDict_Size(keywords) == 0) &&
                   PyTuple_Size(positional) == self->count && is_dispatch_plain();
  for (Py_ssize_t i = 0; is_direct && i < self->count; ++i)
    is_direct = is_plain(PyTuple_GetItem(positional, i), self->kinds[i]);
  return is_direct ? PyObject_Call(self->kernel, positional, NULL)
                   : PyObject_Call(self->dispatch, positional, keywords);
}

static void free_shortcut(PyObject *self) {
  Py_XDECREF(((struct shortcut *)self)->arguments);
  free_instance(self);
}

static PyObject *new_shortcut(PyTypeObject *type, PyObject *arguments, PyObject *keywords) {
  (void)keywords;
  PyObject *object = PyType_GenericAlloc(type, 0);
  struct shortcut *self = (struct shortcut *)object;
  if (!self)
    return NULL;
  self->arguments = Py_NewRef(arguments);
  self->registration_count = -1;
  if (!PyArg_ParseTuple(arguments, "OOs#O!O", &self->kernel, &self->dispatch, &self->kinds,
                        &self->count, &PySet_Type, &self->registrations, &self->is_only_kernel))
    Py_CLEAR(object);
  return object;
}

PyObject *make_shortcut_type(void) {
  static PyType_Slot slots[] = {
      {Py_tp_new, new_shortcut}, {Py_tp_dealloc, free_shortcut}, {Py_tp_call, call_shortcut}, {0}};
  static PyType_Spec specification = {"tilec._native.Shortcut", sizeof(struct shortcut), 0,
                                      Py_TPFLAGS_DEFAULT, slots};
  return PyType_FromSpec(&specification);
}
