//===- Native.h - Calling an exported function from Python ----------------===//
//
// This module is the part of a call that must take no more than microseconds.
// The package around it reads signatures and knows the frameworks.
//
// A function that returns `bool` has raised an exception if it returns false.
//
//===----------------------------------------------------------------------===//

#ifndef RUNTIME_PYTHON_NATIVE_NATIVE_H
#define RUNTIME_PYTHON_NATIVE_NATIVE_H

#define Py_LIMITED_API 0x030B0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "runtime/python/native/DLPack.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RANK = 8 };

struct parameter {
  PyObject *name;
  int is_tensor;
  tile_dtype scalar_type;
  int optional;
  int written;
  int returned;
  int allocatable;
};

/// See `Size` in signature.py. It is `constant` unless one of the others says otherwise.
struct size {
  int64_t constant;
  Py_ssize_t parameter; ///< Or -1.
  int64_t axis;
  char operation;
  struct size *operands; ///< Two, owned, or null.
};

/// See `Layout` in signature.py.
struct layout {
  uint8_t code;
  uint8_t bits;
  int rank;
  int unit_axis;
  PyObject *type_name;
  int64_t fixed[MAX_RANK];
  struct size sizes[MAX_RANK];
};

struct function {
  PyObject base;
  PyObject *name;
  tile_status (*packed)(const int64_t *words, const tile_call *call, size_t *bytes);
  const char *(*last_error)(void);
  Py_ssize_t count;
  struct parameter *parameters; ///< One more than `count`: the workspace comes last.
  Py_ssize_t variant_count;
  struct layout *layouts;    ///< `count` for each variant.
  Py_ssize_t decisive_count; ///< See `Signature.decisive_count`.
  /// The workspace to offer a call that is not planned first, or -1 to plan it; see
  /// `try_unplanned`.
  int64_t offered_bytes;
  PyObject *arguments; ///< Of the constructor, which own all that is borrowed above.
};

/// What frameworks.py says of one type of tensor. It lasts as long as the process.
struct framework {
  PyObject *methods;
  const struct dlpack_exchange *exchange; ///< Or null.
  bool has_buffers;
  bool waits;
};

/// What a plain tensor needs comes first, to touch few cache lines.
struct argument {
  PyObject *value; ///< Owned. Null if none was given.
  PyObject *export;
  bool is_allocated;
  bool has_buffer;
  tile_tensor tensor;
  int64_t shape[MAX_RANK];
  int64_t strides[MAX_RANK];
  Py_buffer buffer;
};

struct call {
  struct function *function;
  struct argument *arguments;
  int64_t *words;

  // The first tensor decides these.
  const struct argument *first;
  const struct framework *framework;
  void *stream;
  bool allocates_directly; ///< See `can_allocate_beside`. Asked only if it is needed.

  const struct layout *variant; ///< That which shaped the outputs, if any are to be allocated.
  bool defies_guess;            ///< Whether `guess_outputs` would have taken another.
  size_t workspace_bytes;
};

static inline bool is_on_host(tile_device device) {
  return device.device_type == TILE_CPU || device.device_type == TILE_CUDA_HOST ||
         device.device_type == TILE_ROCM_HOST;
}

static inline int64_t integer_at(PyObject *tuple, Py_ssize_t index) {
  return PyLong_AsLongLong(PyTuple_GetItem(tuple, index));
}

static inline void free_instance(PyObject *self) {
  PyTypeObject *type = Py_TYPE(self);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(type);
}

// Arguments.c

/// Fills in each argument's `value`.
bool bind_arguments(struct call *call, PyObject *positional, PyObject *keywords);
bool read_scalar(struct call *call, Py_ssize_t index);
/// Raises `type` with the names of the function and the argument, then `problem`.
bool refuse(const struct call *call, Py_ssize_t index, PyObject *type, const char *problem, ...);
/// Raises the package's exception for `status`, unless that is TILE_OK.
bool check_status(const struct function *function, tile_status status);

// Tensors.c

/// Describes the argument's `value` in its `tensor`.
bool read_tensor(struct call *call, Py_ssize_t index);
void release_argument(struct argument *argument);

// Outputs.c

/// Fills in the function's layouts from `Signature.layouts`.
bool read_layouts(struct function *function, PyObject *variants);
void free_layouts(struct function *function);
/// Shapes the outputs that were not given, and sizes the workspace.
bool plan_call(struct call *call);
/// Shapes them by the first variant that could fit, without asking the function. False, with no
/// exception, if none could.
bool guess_outputs(struct call *call);
/// The shape, the type's name and the contiguous axis of a planned output.
PyObject *describe_output(const struct call *call, Py_ssize_t index);
bool allocate_outputs(struct call *call);

// PyTorch.c. A tensor is plain if it is just strided memory, of a release whose insides are known.
// Only the first of these raises anything.

PyObject *open_pytorch(PyObject *module, PyObject *facts);
/// False if the object is no plain tensor. The view borrows the tensor's sizes, as PyTorch's own
/// kernels do while other threads run.
bool view_plain_tensor(PyObject *object, tile_tensor *view);
/// Whether the argument is a plain tensor on the CPU or the current GPU, as the next two require.
bool can_allocate_beside(const struct argument *argument);
/// Gives a `value` and `data` to each argument that is to be allocated, as far as it can.
void make_plain_tensors(struct argument *arguments, Py_ssize_t count);
void *allocate_on_gpu(size_t bytes);
void free_on_gpu(void *address);
/// Whether the object is a plain tensor that autograd would not follow.
bool is_plain_operand(PyObject *object);
/// Whether nothing in this thread watches or transforms ops.
bool is_dispatch_plain(void);

// Shortcut.c

PyObject *make_shortcut_type(void);

#endif
