//===- PyTorch.c - Reading and making plain tensors without Python --------===//
//
// PyTorch's public ways to make a tensor take longer than a launch. These use its
// stable C shim, and a few C++ functions whose linker names spell out their types.
// internals.py checks what is assumed of its objects. If anything is missing or
// differs, none of this is used.
//
//===----------------------------------------------------------------------===//

#include "runtime/python/native/Native.h"

#include <dlfcn.h>

/// An at::Tensor, which is what the shim's handles point to.
struct tensor {
  void *body;
};

struct integers {
  const int64_t *data;
  size_t count;
};

#define SHIM(name) "aoti_torch_" name

/// Each function's field, symbol, result and parameters. Those of the shim return 0 for success.
#define FUNCTIONS(F)                                                                               \
  F(get_rank, SHIM("get_dim"), int32_t, struct tensor *, int64_t *)                                \
  F(get_sizes, SHIM("get_sizes"), int32_t, struct tensor *, const int64_t **)                      \
  F(get_strides, SHIM("get_strides"), int32_t, struct tensor *, const int64_t **)                  \
  F(get_data, SHIM("get_data_ptr"), int32_t, struct tensor *, void **)                             \
  F(get_type, SHIM("get_dtype"), int32_t, struct tensor *, int32_t *)                              \
  F(get_ordinal, SHIM("get_device_index"), int32_t, struct tensor *, int32_t *)                    \
  F(new_handle, SHIM("new_uninitialized_tensor"), int32_t, struct tensor **)                       \
  F(delete_handle, SHIM("delete_tensor_object"), int32_t, struct tensor *)                         \
  F(records_gradients, SHIM("grad_mode_is_enabled"), bool, void)                                   \
  F(run_range, "torch_parallel_for", int32_t, int64_t, int64_t, int64_t,                           \
    void (*)(int64_t, int64_t, void *), void *)                                                    \
  F(make_empty,                                                                                    \
    "_ZN2at6detail21empty_strided_genericEN3c108ArrayRefIlEES3_PNS1_9AllocatorENS1_"               \
    "14DispatchKeySetENS1_10ScalarTypeE",                                                          \
    void, struct tensor *, struct integers, struct integers, void *, uint64_t, int8_t)             \
  F(wrap, "_Z16THPVariable_WrapON2at10TensorBaseE", PyObject *, struct tensor *)                   \
  F(cpu_allocator, "_ZN3c1015GetCPUAllocatorEv", void *, void)                                     \
  F(requires_gradient, "_ZNK3c1010TensorImpl13requires_gradEv", bool, void *)                      \
  F(is_profiled, "_ZN2at12hasCallbacksEv", bool, void)                                             \
  F(has_function_mode, "_ZN2at4impl27torch_function_mode_enabledEv", bool, void)

#define GPU_FUNCTIONS(F)                                                                           \
  F(count_gpus, "_ZN3c104cuda12device_countEv", int8_t, void)                                      \
  F(current_gpu, "_ZN3c104cuda9GetDeviceEPa", int32_t, int8_t *)                                   \
  F(allocate_bytes, SHIM("cuda_caching_allocator_raw_alloc"), int32_t, uint64_t, void **)          \
  F(free_bytes, SHIM("cuda_caching_allocator_raw_delete"), int32_t, void *)

static const char thread_keys_symbol[] = "_ZN3c104impl26raw_local_dispatch_key_setE";

enum { MOST_TYPES = 64 };

static struct {
  void *library; ///< Null until all the rest is known.
#define DECLARE(field, symbol, result, ...) result (*field)(__VA_ARGS__);
  FUNCTIONS(DECLARE)
  GPU_FUNCTIONS(DECLARE)
#undef DECLARE
  void *no_body;        ///< That of an undefined tensor.
  void **gpu_allocator; ///< Null if GPUs are left to the public ways.

  // See `Facts` in internals.py.
  PyObject *tensor_type;
  PyObject *parameter_type;
  Py_ssize_t keys_offset;
  unsigned long long new_keys[2], plain_keys[2], gradient_keys;
  tile_dtype types[MOST_TYPES]; ///< By PyTorch's number. Those with no lanes are unknown.
} torch;

static bool find_functions(void *library, bool has_cuda) {
  bool is_whole = dlsym(library, thread_keys_symbol) != NULL;
#define FIND(field, symbol, result, ...)                                                           \
  is_whole &= (torch.field = (result (*)(__VA_ARGS__))dlsym(library, symbol)) != NULL;
  FUNCTIONS(FIND)
  struct tensor *undefined;
  if (!is_whole || torch.new_handle(&undefined) != 0)
    return false;
  torch.no_body = undefined->body;
  torch.delete_handle(undefined);
  GPU_FUNCTIONS(FIND)
#undef FIND
  if (is_whole && has_cuda)
    torch.gpu_allocator = dlsym(library, "_ZN3c104cuda20CUDACachingAllocator9allocatorE");
  return true;
}

PyObject *open_pytorch(PyObject *module, PyObject *facts) {
  (void)module;
  unsigned long long library;
  int has_cuda;
  PyObject *types;
  if (torch.library)
    Py_RETURN_TRUE;
  if (!PyArg_ParseTuple(facts, "KpOOn(KK)(KK)KO!", &library, &has_cuda, &torch.tensor_type,
                        &torch.parameter_type, &torch.keys_offset, &torch.new_keys[0],
                        &torch.new_keys[1], &torch.plain_keys[0], &torch.plain_keys[1],
                        &torch.gradient_keys, &PyTuple_Type, &types))
    return NULL;
  for (Py_ssize_t i = 0; i < PyTuple_Size(types); ++i) {
    PyObject *type = PyTuple_GetItem(types, i);
    uint64_t number = integer_at(type, 0);
    if (number < MOST_TYPES)
      torch.types[number] = tile_make_dtype(integer_at(type, 1), integer_at(type, 2), 1);
  }
  if (find_functions((void *)library, has_cuda))
    torch.library = (void *)library;
  return PyBool_FromLong(torch.library != NULL);
}

/// Subclasses may behave otherwise, and want outputs of their own kind.
static bool is_known_type(PyObject *object) {
  PyObject *type = (PyObject *)Py_TYPE(object);
  return torch.library && (type == torch.tensor_type || type == torch.parameter_type);
}

static struct tensor *tensor_in(PyObject *object) { return (struct tensor *)(object + 1); }

/// TILE_CPU or TILE_CUDA for a tensor that is just strided memory there, and otherwise 0.
static int32_t plain_device(PyObject *object) {
  if (!is_known_type(object))
    return 0;
  uint64_t keys;
  memcpy(&keys, (char *)tensor_in(object)->body + torch.keys_offset, sizeof keys);
  keys |= torch.gradient_keys;
  if (keys == (torch.plain_keys[0] | torch.gradient_keys))
    return TILE_CPU;
  return keys == (torch.plain_keys[1] | torch.gradient_keys) && torch.gpu_allocator ? TILE_CUDA : 0;
}

/// Then there is no need to ask for ordinals. Only a tensor on a GPU may ask, since counting starts
/// CUDA, which a forked child could then not use.
static bool has_one_gpu(void) {
  static int count;
  if (count == 0)
    count = (uint8_t)torch.count_gpus();
  return count == 1;
}

bool view_plain_tensor(PyObject *object, tile_tensor *view) {
  *view = (tile_tensor){.device.device_type = plain_device(object)};
  struct tensor *tensor = tensor_in(object);
  int32_t type;
  int64_t rank;
  if (!view->device.device_type || torch.get_type(tensor, &type) || (uint32_t)type >= MOST_TYPES ||
      torch.get_rank(tensor, &rank) || torch.get_sizes(tensor, &view->shape) ||
      torch.get_strides(tensor, &view->strides) || torch.get_data(tensor, &view->data) ||
      (view->device.device_type == TILE_CUDA && !has_one_gpu() &&
       torch.get_ordinal(tensor, &view->device.device_id)))
    return false;
  view->ndim = (int32_t)rank;
  view->dtype = torch.types[type];
  return view->dtype.lanes != 0;
}

bool can_allocate_beside(const struct argument *argument) {
  int32_t device = plain_device(argument->value);
  int8_t ordinal;
  if (device != TILE_CUDA)
    return device == TILE_CPU;
  return has_one_gpu() ||
         (torch.current_gpu(&ordinal) == 0 && ordinal == argument->tensor.device.device_id);
}

/// PyTorch's number for the type of an output, or -1 to leave it to the public way. The shim logs a
/// long trace if memory runs out, and beside a large output the time saved is nothing.
static int type_to_make(const tile_tensor *output) {
  enum { MOST_BITS = 8 * (64 << 20) };
  double bits = output->dtype.bits;
  for (int32_t axis = 0; axis < output->ndim; ++axis)
    bits *= (double)output->shape[axis];
  for (int type = 0; type < MOST_TYPES && bits >= 0 && bits <= MOST_BITS; ++type)
    if (memcmp(&torch.types[type], &output->dtype, sizeof output->dtype) == 0)
      return type;
  return -1;
}

/// A reference can only be dropped through a handle.
static void drop(struct tensor *tensor) {
  struct tensor *handle;
  if (tensor->body != torch.no_body && torch.new_handle(&handle) == 0) {
    *handle = *tensor;
    torch.delete_handle(handle);
  }
  tensor->body = torch.no_body;
}

struct order {
  struct argument *arguments;
  Py_ssize_t count;
  struct tensor made; ///< Until it has moved into its object.
};

static void fill_order(int64_t begin, int64_t end, void *context) {
  (void)begin;
  (void)end;
  struct order *order = context;
  for (Py_ssize_t i = 0; i < order->count; ++i) {
    tile_tensor *output = &order->arguments[i].tensor;
    int type = order->arguments[i].is_allocated ? type_to_make(output) : -1;
    if (type < 0)
      continue;
    bool is_on_gpu = output->device.device_type == TILE_CUDA;
    void *allocator =
        is_on_gpu ? __atomic_load_n(torch.gpu_allocator, __ATOMIC_ACQUIRE) : torch.cpu_allocator();
    struct tensor made;
    torch.make_empty(&made, (struct integers){output->shape, output->ndim},
                     (struct integers){output->strides, output->ndim}, allocator,
                     torch.new_keys[is_on_gpu], (int8_t)type);
    order->made = made;
    if (torch.get_data(&order->made, &output->data) == 0)
      order->arguments[i].value = torch.wrap(&order->made);
    drop(&order->made);
  }
}

void make_plain_tensors(struct argument *arguments, Py_ssize_t count) {
  struct order order = {arguments, count, {torch.no_body}};
  // C cannot catch a C++ exception, but the shim does. It runs a range of one in this thread.
  torch.run_range(0, 1, 1, fill_order, &order);
  drop(&order.made);
  PyErr_Clear();
}

void *allocate_on_gpu(size_t bytes) {
  void *address;
  return torch.allocate_bytes(bytes, &address) == 0 ? address : NULL;
}

void free_on_gpu(void *address) { torch.free_bytes(address); }

bool is_plain_operand(PyObject *object) {
  return plain_device(object) &&
         !(torch.requires_gradient(tensor_in(object)->body) && torch.records_gradients());
}

bool is_dispatch_plain(void) {
  // The keys that this thread adds and removes, each as their difference from the default.
  static _Thread_local const uint64_t *keys;
  if (!keys && torch.library)
    keys = dlsym(torch.library, thread_keys_symbol);
  return keys && ((keys[0] | keys[1]) & ~torch.gradient_keys) == 0 && !torch.has_function_mode() &&
         !torch.is_profiled();
}
