//===- Arguments.c - Matching arguments to parameters, and scalars --------===//

#include "runtime/python/native/Native.h"

bool refuse(const struct call *call, Py_ssize_t index, PyObject *type, const char *problem, ...) {
  PyErr_Clear();
  va_list values;
  va_start(values, problem);
  PyObject *text = PyUnicode_FromFormatV(problem, values);
  va_end(values);
  if (text)
    PyErr_Format(type, "%U: argument '%U' %U", call->function->name,
                 call->function->parameters[index].name, text);
  Py_XDECREF(text);
  return false;
}

bool check_status(const struct function *function, tile_status status) {
  if (status == TILE_OK)
    return true;
  PyObject *message = PyUnicode_FromFormat("%s", function->last_error());
  PyObject *errors = message ? PyImport_ImportModule("tilec.errors") : NULL;
  PyObject *error =
      errors ? PyObject_CallMethod(errors, "for_status", "iO", status, message) : NULL;
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(errors);
  Py_XDECREF(message);
  return false;
}

static Py_ssize_t find_parameter(const struct function *function, PyObject *name) {
  for (Py_ssize_t i = 0; i <= function->count; ++i)
    if (function->parameters[i].name == name)
      return i;
  for (Py_ssize_t i = 0; i <= function->count && PyUnicode_Check(name); ++i)
    if (PyUnicode_Compare(function->parameters[i].name, name) == 0)
      return i;
  return -1;
}

bool bind_arguments(struct call *call, PyObject *positional, PyObject *keywords) {
  const struct function *function = call->function;
  Py_ssize_t given = PyTuple_Size(positional);
  if (given > function->count) {
    PyErr_Format(PyExc_TypeError, "%U: got %zd arguments, but has %zd parameters", function->name,
                 given, function->count);
    return false;
  }
  for (Py_ssize_t i = 0; i < given; ++i)
    call->arguments[i].value = Py_NewRef(PyTuple_GetItem(positional, i));

  PyObject *name, *value;
  for (Py_ssize_t position = 0; keywords && PyDict_Next(keywords, &position, &name, &value);) {
    Py_ssize_t index = find_parameter(function, name);
    if (index < 0) {
      PyErr_Format(PyExc_TypeError, "%U: there is no parameter %R", function->name, name);
      return false;
    }
    if (call->arguments[index].value)
      return refuse(call, index, PyExc_TypeError, "is given twice");
    call->arguments[index].value = Py_NewRef(value);
  }

  for (Py_ssize_t i = 0; i <= function->count; ++i) {
    const struct parameter *parameter = &function->parameters[i];
    if (call->arguments[i].value == Py_None)
      Py_CLEAR(call->arguments[i].value);
    if (!call->arguments[i].value && !parameter->optional && !parameter->allocatable)
      return refuse(call, i, PyExc_TypeError, "is missing%s",
                    parameter->returned ? ", and no input gives its shape" : "");
  }
  return true;
}

static bool read_integer(struct call *call, Py_ssize_t index, tile_dtype type) {
  PyObject *value = call->arguments[index].value;
  PyObject *number = PyNumber_Index(value);
  if (!number)
    return refuse(call, index, PyExc_TypeError, "must be an integer, not %R", Py_TYPE(value));
  bool is_signed = type.code == TILE_CODE_INT;
  uint64_t bits =
      is_signed ? (uint64_t)PyLong_AsLongLong(number) : PyLong_AsUnsignedLongLong(number);
  Py_DECREF(number);
  uint64_t above_least = is_signed ? bits + (UINT64_C(1) << (type.bits - 1)) : bits;
  if (PyErr_Occurred() || (type.bits < 64 && above_least >> type.bits))
    return refuse(call, index, PyExc_OverflowError, "has type %s%d, which cannot hold %R",
                  is_signed ? "i" : "u", type.bits, value);
  call->words[index] = (int64_t)bits;
  return true;
}

bool read_scalar(struct call *call, Py_ssize_t index) {
  tile_dtype type = call->function->parameters[index].scalar_type;
  if (type.code == TILE_CODE_INT || type.code == TILE_CODE_UINT)
    return read_integer(call, index, type);

  PyObject *value = call->arguments[index].value;
  double number = PyFloat_AsDouble(value);
  bool is_number = number != -1 || !PyErr_Occurred();
  if (type.code == TILE_CODE_BOOL) {
    call->words[index] = number != 0;
    return (is_number && (number == 0 || number == 1)) ||
           refuse(call, index, PyExc_TypeError, "must be True or False, not %R", value);
  }
  union {
    int64_t word;
    float as_f32;
    double as_f64;
  } bits = {0};
  if (type.bits == 64)
    bits.as_f64 = number;
  else
    bits.as_f32 = (float)number;
  call->words[index] = bits.word;
  return is_number ||
         refuse(call, index, PyExc_TypeError, "must be a number, not %R", Py_TYPE(value));
}
