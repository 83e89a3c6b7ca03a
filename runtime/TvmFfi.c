//===- TvmFfi.c - A call through tvm-ffi's C interface --------------------===//
//
// Declares the little of that interface which it needs. An object does not link
// the library, but uses the one that its caller has loaded.
//
//===----------------------------------------------------------------------===//

#include "runtime/Checks.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

enum {
  ANY_NONE = 0,
  ANY_INTEGER = 1,
  ANY_BOOL = 2,
  ANY_FLOAT = 3,
  ANY_TENSOR_POINTER = 7,
  ANY_TENSOR_OBJECT = 70,
};

/// TVMFFIAny.
struct any {
  int32_t kind;
  uint32_t padding;
  union {
    int64_t integer;
    double real;
    void *pointer;
  };
};

struct tensor_object {
  uint64_t header[3];
  tile_tensor tensor;
};

struct library {
  void (*raise)(const char *kind, const char *message);
  void *(*stream)(int32_t device_type, int32_t device_id);
  int (*allocate)(tile_tensor *prototype, struct tensor_object **result);
  int (*release)(void *object);
};

static struct library caller;

/// Not before the first call, since this object may have been loaded first.
static void find_caller(void) {
  void *handle = dlopen("libtvm_ffi.so", RTLD_LAZY | RTLD_NOLOAD);
  handle = handle ? handle : RTLD_DEFAULT;
  caller = (struct library){
      dlsym(handle, "TVMFFIErrorSetRaisedFromCStr"), dlsym(handle, "TVMFFIEnvGetStream"),
      dlsym(handle, "TVMFFIEnvTensorAlloc"), dlsym(handle, "TVMFFIObjectDecRef")};
}

static int raise_last_error(const char *kind) {
  if (caller.raise)
    caller.raise(kind, tile_last_error());
  return -1;
}

static int result_of(tile_status status) {
  return status == TILE_OK
             ? 0
             : raise_last_error(status == TILE_ERROR_ARGUMENT ? "ValueError" : "RuntimeError");
}

static int refuse(const struct tile_rt_function *function, const char *name, const char *problem) {
  struct tile_rt_frame frame = {.function = function};
  tile_rt_fail(&frame, TILE_ERROR_ARGUMENT, "argument '%s' %s", name, problem);
  return raise_last_error("TypeError");
}

static const tile_tensor *tensor_in(const struct any *value) {
  if (value->kind == ANY_TENSOR_OBJECT)
    return &((const struct tensor_object *)value->pointer)->tensor;
  return value->kind == ANY_TENSOR_POINTER ? value->pointer : NULL;
}

static bool is_on_host(tile_device device) {
  return device.device_type == TILE_CPU || device.device_type == TILE_CUDA_HOST ||
         device.device_type == TILE_ROCM_HOST;
}

/// Returns what is wrong, or null.
static const char *read_scalar(const struct any *value, tile_dtype type, int64_t *word) {
  bool is_whole = value->kind == ANY_INTEGER || value->kind == ANY_BOOL;
  if (type.code == TILE_CODE_INT || type.code == TILE_CODE_UINT || type.code == TILE_CODE_BOOL) {
    int bits = type.code == TILE_CODE_BOOL ? 1 : type.bits;
    uint64_t least = type.code == TILE_CODE_INT ? UINT64_C(1) << (bits - 1) : 0;
    *word = value->integer;
    return !is_whole                                        ? "must be an integer"
           : bits < 64 && ((uint64_t)*word + least) >> bits ? "is out of its type's range"
                                                            : NULL;
  }
  if (!is_whole && value->kind != ANY_FLOAT)
    return "must be a number";
  double number = is_whole ? (double)value->integer : value->real;
  float single = (float)number;
  *word = 0;
  if (type.bits == 64)
    __builtin_memcpy(word, &number, sizeof number);
  else
    __builtin_memcpy(word, &single, sizeof single);
  return NULL;
}

static int call_with_given(const struct tile_rt_function *function, const int64_t *words,
                           tile_call call, tile_device device, const tile_tensor *workspace) {
  if (!workspace || workspace->ndim != 1 || workspace->shape[0] < 0 ||
      (workspace->strides && workspace->shape[0] > 1 && workspace->strides[0] != 1))
    return refuse(function, "workspace", "must be a tensor of one axis, with no gaps");
  if (is_on_host(device) ? !is_on_host(workspace->device)
                         : device.device_type != workspace->device.device_type ||
                               device.device_id != workspace->device.device_id)
    return refuse(function, "workspace", "is not on the device of the tensors");
  call.workspace = (char *)workspace->data + workspace->byte_offset;
  call.workspace_bytes = workspace->shape[0] * workspace->dtype.bits * workspace->dtype.lanes / 8;
  return result_of(tile_rt_call(function, words, &call));
}

/// The caller's framework reuses memory in the stream's order, so it can go back at once.
static int call_with_own(const struct tile_rt_function *function, const int64_t *words,
                         tile_call call, tile_device device) {
  tile_status status = tile_rt_workspace(function, words, &call, &call.workspace_bytes);
  if (status != TILE_OK || call.workspace_bytes == 0)
    return result_of(status != TILE_OK ? status : tile_rt_call(function, words, &call));
  if (is_on_host(device) || !caller.allocate) {
    if (is_on_host(device))
      call.workspace = aligned_alloc(TILE_WORKSPACE_ALIGNMENT, call.workspace_bytes);
    status = tile_rt_call(function, words, &call);
    free(call.workspace);
    return result_of(status);
  }
  int64_t size = (int64_t)call.workspace_bytes;
  tile_tensor prototype = tile_contiguous(NULL, device, TILE_U8, 1, &size);
  struct tensor_object *workspace;
  if (caller.allocate(&prototype, &workspace) != 0)
    return -1;
  int result = call_with_given(function, words, call, device, &workspace->tensor);
  caller.release(workspace);
  return result;
}

/// The body of `__tvm_ffi_F`, or with `is_query` of `__tvm_ffi_F_workspace`. `types` has each
/// parameter's.
int tile_rt_tvm_ffi(const struct tile_rt_function *function, const tile_dtype *types,
                    int64_t is_query, const struct any *values, int32_t count, struct any *result) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find_caller);
  int64_t expected = function->parameter_count;
  if (count != expected && (is_query || count != expected + 1)) {
    struct tile_rt_frame frame = {.function = function};
    tile_rt_fail(&frame, TILE_ERROR_ARGUMENT, "got %d arguments, but has %d parameters", count,
                 (int)expected);
    return raise_last_error("TypeError");
  }
  int64_t words[expected + 1];
  tile_device device = tile_cpu();
  for (int64_t i = expected - 1; i >= 0; --i) {
    const struct tile_rt_parameter *parameter = &function->variants[0].parameters[i];
    const tile_tensor *tensor = tensor_in(&values[i]);
    const char *problem = NULL;
    words[i] = (int64_t)tensor;
    if (parameter->view.rank < 0)
      problem = read_scalar(&values[i], types[i], &words[i]);
    else if (tensor)
      device = tensor->device;
    else if (values[i].kind != ANY_NONE)
      problem = "must be a tensor";
    if (problem)
      return refuse(function, parameter->name, problem);
  }

  if (is_query) {
    size_t bytes = 0;
    tile_status status = tile_rt_workspace(function, words, NULL, &bytes);
    *result = (struct any){.kind = ANY_INTEGER, .integer = (int64_t)bytes};
    return result_of(status);
  }
  tile_call call = tile_make_call(NULL, NULL, 0);
  if (caller.stream && !is_on_host(device))
    call.stream = caller.stream(device.device_type, device.device_id);
  if (count > expected && values[expected].kind != ANY_NONE)
    return call_with_given(function, words, call, device, tensor_in(&values[expected]));
  return call_with_own(function, words, call, device);
}
