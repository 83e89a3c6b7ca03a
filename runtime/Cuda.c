//===- Cuda.c - Load and launch through the CUDA driver -------------------===//
//
// Each kernel becomes one CUlibrary, which serves every context. Whatever
// is set up once is published with release stores, so later calls take no lock.
// Most programs have one context. For the first, the image's home, each kernel's
// function is kept too, which spares the driver a search at every launch.
//
//===----------------------------------------------------------------------===//

#include "runtime/CudaApi.h"

#include <dlfcn.h>
#include <pthread.h>

enum { MOST_DEVICES = 64, BLACKWELL_MAJOR = 10 };

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
  TILE_CU_FUNCTIONS(DECLARE)
  TILE_CU_LATER_FUNCTIONS(DECLARE)
#undef DECLARE
} api;

static struct device {
  bool described;
  int handle;
  struct tile_rt_properties properties;
  void *primary_context;
} devices[MOST_DEVICES];

static bool opened;
static bool has_blackwell;
static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

static tile_status fail(struct tile_rt_frame *frame, tile_status status, const char *function,
                        int result) {
  const char *text = NULL;
  api.cuGetErrorString(result, &text);
  return tile_rt_fail(frame, status, "%s failed for cuda:%d: %s (%d)", function,
                      frame->device.device_id, text ? text : "unknown error", result);
}

/// Calls the driver, and returns `status` from the enclosing function if that fails.
#define TRY(status, function, ...)                                                                 \
  do {                                                                                             \
    int result = api.function(__VA_ARGS__);                                                        \
    if (result != 0)                                                                               \
      return fail(frame, status, #function, result);                                               \
  } while (0)

static tile_status with_setup_lock(struct tile_rt_frame *frame,
                                   tile_status (*step)(struct tile_rt_frame *)) {
  pthread_mutex_lock(&setup_lock);
  tile_status status = step(frame);
  pthread_mutex_unlock(&setup_lock);
  return status;
}

static struct device *device_of(const struct tile_rt_frame *frame) {
  return &devices[frame->device.device_id];
}

static tile_status open_driver(struct tile_rt_frame *frame) {
  void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library)
    return tile_rt_fail(frame, TILE_ERROR_DEVICE, "cannot open the CUDA driver: %s", dlerror());
  const char *missing = NULL;
#define FIND(name, ...)                                                                            \
  if (!(api.name = (int (*)(__VA_ARGS__))dlsym(library, #name)))                                   \
    missing = #name;
  TILE_CU_FUNCTIONS(FIND)
  if (missing) {
    dlclose(library);
    return tile_rt_fail(frame, TILE_ERROR_DEVICE, "the CUDA driver is too old: it lacks %s",
                        missing);
  }
  TILE_CU_LATER_FUNCTIONS(FIND)
#undef FIND
  TRY(TILE_ERROR_DEVICE, cuInit, 0);
  opened = true;
  return TILE_OK;
}

static tile_status describe_once(struct tile_rt_frame *frame) {
  struct device *device = device_of(frame);
  tile_status status = opened ? TILE_OK : open_driver(frame);
  if (status != TILE_OK || device->described)
    return status;
  static const int attributes[] = {TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
                                   TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR,
                                   TILE_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
                                   TILE_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN};
  int values[4];
  TRY(TILE_ERROR_DEVICE, cuDeviceGet, &device->handle, frame->device.device_id);
  for (int i = 0; i < 4; ++i)
    TRY(TILE_ERROR_DRIVER, cuDeviceGetAttribute, &values[i], attributes[i], device->handle);
  device->properties =
      (struct tile_rt_properties){values[0] * 10 + values[1], values[2], values[3]};
  if (values[0] == BLACKWELL_MAJOR)
    __atomic_store_n(&has_blackwell, true, __ATOMIC_RELAXED);
  __atomic_store_n(&device->described, true, __ATOMIC_RELEASE);
  return TILE_OK;
}

static tile_status describe(struct tile_rt_frame *frame) {
  if (frame->device.device_id < 0 || frame->device.device_id >= MOST_DEVICES)
    return tile_rt_fail(frame, TILE_ERROR_DEVICE, "there is no device cuda:%d",
                        frame->device.device_id);
  if (!__atomic_load_n(&device_of(frame)->described, __ATOMIC_ACQUIRE)) {
    tile_status status = with_setup_lock(frame, describe_once);
    if (status != TILE_OK)
      return status;
  }
  frame->properties = device_of(frame)->properties;
  return TILE_OK;
}

/// The context is never released: launches may outlast the call, and memory the object.
static tile_status retain_primary_context(struct tile_rt_frame *frame) {
  struct device *device = device_of(frame);
  void *context = device->primary_context;
  if (!context)
    TRY(TILE_ERROR_DRIVER, cuDevicePrimaryCtxRetain, &context, device->handle);
  __atomic_store_n(&device->primary_context, context, __ATOMIC_RELEASE);
  return TILE_OK;
}

/// Keeps the thread's context if it is on the right device. Otherwise switches to the stream's or,
/// for a default stream, to the device's primary context.
static tile_status choose_context(struct tile_rt_frame *frame, void **context) {
  struct device *device = device_of(frame);
  int current;

  if (*context && api.cuCtxGetDevice(&current) == 0 && current == device->handle)
    return TILE_OK;

  if ((uintptr_t)frame->call.stream > TILE_CU_STREAM_PER_THREAD) {
    TRY(TILE_ERROR_DRIVER, cuStreamGetCtx, frame->call.stream, context);
  } else {
    if (!__atomic_load_n(&device->primary_context, __ATOMIC_ACQUIRE)) {
      tile_status status = with_setup_lock(frame, retain_primary_context);
      if (status != TILE_OK)
        return status;
    }
    *context = __atomic_load_n(&device->primary_context, __ATOMIC_RELAXED);
  }
  TRY(TILE_ERROR_DRIVER, cuCtxPushCurrent_v2, *context);
  frame->switched_context = true;
  TRY(TILE_ERROR_DRIVER, cuCtxGetDevice, &current);
  if (current != device->handle)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "the stream of argument 'call' is on cuda:%d, but the tensors on cuda:%d",
                        current, frame->device.device_id);
  return TILE_OK;
}

/// A cluster must lie within one part of the chip, so some processors may stay idle. The kernel
/// itself tells the driver the size of its clusters.
static tile_status count_clusters(struct tile_rt_frame *frame, struct tile_rt_version *version,
                                  void *function) {
  struct tile_cu_launch_config config = {.grid = {(unsigned)version->cluster_blocks, 1, 1},
                                         .block = {(unsigned)version->threads, 1, 1},
                                         .shared_bytes = (unsigned)version->shared_bytes};
  int count;
  TRY(TILE_ERROR_DRIVER, cuOccupancyMaxActiveClusters, &count, function, &config);
  if (count < version->resident_clusters)
    __atomic_store_n(&version->resident_clusters, count, __ATOMIC_RELAXED);
  return TILE_OK;
}

/// The driver copies parameters faster in one piece than one by one. Only it knows the gap before
/// the maps, whose alignment counts from a base of its own. 0 if it does not say.
static int64_t measure_parameters(const struct tile_rt_version *version, void *function) {
  size_t offset, size;
  if (!api.cuFuncGetParamInfo ||
      api.cuFuncGetParamInfo(function, version->word_count + version->map_count - 1, &offset,
                             &size) != 0)
    return 0;
  size_t gap = offset + size - version->word_count * sizeof(int64_t) -
               version->map_count * TILE_RT_MAP_BYTES;
  bool is_expected = version->map_count > 0 ? gap < TILE_RT_MAP_BYTES && gap % 8 == 0 : gap == 0;
  return is_expected ? (int64_t)(offset + size) : 0;
}

/// Loads every version now: the driver would wait for its first launch, and may then synchronise.
static tile_status load_in_current_context(struct tile_rt_frame *frame) {
  struct tile_rt_image *image = frame->image;
  void *library = NULL;
  for (int64_t i = 0; i < image->version_count; ++i) {
    struct tile_rt_version *version = &image->versions[i];
    if (version->library) {
      library = version->library;
    } else if (version->code) {
      TRY(TILE_ERROR_DRIVER, cuLibraryLoadData, &library, version->code, NULL, NULL, 0, NULL, NULL,
          0);
      version->library = library;
    }
    void *handle = version->handle;
    if (!handle) {
      TRY(TILE_ERROR_DRIVER, cuLibraryGetKernel, &handle, library, version->symbol);
      version->handle = handle;
    }
    if (version->shared_bytes > frame->properties.shared_bytes)
      continue;
    void *function;
    TRY(TILE_ERROR_DRIVER, cuKernelSetAttribute,
        TILE_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)version->shared_bytes, handle,
        device_of(frame)->handle);
    TRY(TILE_ERROR_DRIVER, cuKernelGetFunction, &function, handle);
    if (!image->home_context) {
      version->function = function;
      version->parameter_bytes = measure_parameters(version, function);
      tile_rt_make_blanks(image->driver, version);
    }
    tile_status status =
        version->cluster_blocks > 1 ? count_clusters(frame, version, function) : TILE_OK;
    if (status != TILE_OK)
      return status;
  }
  if (!image->home_context) {
    image->home_device = frame->device.device_id;
    __atomic_store_n(&image->home_context, frame->context_number, __ATOMIC_RELEASE);
  }
  return TILE_OK;
}

/// A new context may reuse the address of an old one, but never its number, which is not 0.
static tile_status number_context(struct tile_rt_frame *frame, void *context) {
  unsigned long long id;
  TRY(TILE_ERROR_DRIVER, cuCtxGetId, context, &id);
  frame->context_number = id + 1;
  return TILE_OK;
}

/// Whether the thread's context, the stream's and the tensors' device are all the image's home.
static tile_status check_for_home(struct tile_rt_frame *frame, void *context) {
  uint64_t home = __atomic_load_n(&frame->image->home_context, __ATOMIC_ACQUIRE);
  if (!context || !home || frame->image->home_device != frame->device.device_id)
    return TILE_OK;
  void *of_stream = context;
  if ((uintptr_t)frame->call.stream > TILE_CU_STREAM_PER_THREAD)
    TRY(TILE_ERROR_DRIVER, cuStreamGetCtx, frame->call.stream, &of_stream);
  tile_status status = number_context(frame, context);
  frame->is_at_home = status == TILE_OK && frame->context_number == home && of_stream == context;
  return status;
}

static tile_status enter(struct tile_rt_frame *frame) {
  struct tile_rt_image *image = frame->image;
  void *context;
  TRY(TILE_ERROR_DRIVER, cuCtxGetCurrent, &context);
  tile_status status = check_for_home(frame, context);
  if (status != TILE_OK || frame->is_at_home)
    return status;
  status = choose_context(frame, &context);
  if (status != TILE_OK || image->version_count == 0)
    return status;
  status = number_context(frame, context);
  if (status != TILE_OK)
    return status;
  for (int i = 0; i < TILE_RT_CONTEXTS; ++i)
    if (__atomic_load_n(&image->loaded_contexts[i], __ATOMIC_ACQUIRE) == frame->context_number)
      return TILE_OK;
  status = with_setup_lock(frame, load_in_current_context);
  if (status == TILE_OK) {
    uint64_t slot = __atomic_fetch_add(&image->load_count, 1, __ATOMIC_RELAXED) % TILE_RT_CONTEXTS;
    __atomic_store_n(&image->loaded_contexts[slot], frame->context_number, __ATOMIC_RELEASE);
  }
  return status;
}

static void leave(struct tile_rt_frame *frame) {
  void *context;
  if (frame->switched_context)
    api.cuCtxPopCurrent_v2(&context);
}

/// NVIDIA's release notes (driver 595.71.05) say to clear this bit for a tensor of under 128 KiB.
/// Drivers may set it if the tensor is not dense, and Blackwell then faults now and then.
static void mend_small_map(unsigned char *map, const struct tile_rt_map_shape *shape) {
  enum { SMALL_BYTES = 128 << 10, LARGE_TENSOR_BIT = 85 };
  unsigned __int128 bytes = shape->sizes[0] * shape->element_bytes;
  for (uint32_t i = 1; i < shape->rank; ++i)
    bytes += (unsigned __int128)(shape->sizes[i] - 1) * shape->strides[i - 1];
  if (bytes < SMALL_BYTES)
    map[LARGE_TENSOR_BIT / 8] &= ~(1 << LARGE_TENSOR_BIT % 8);
}

static bool encode_map(void *map, const struct tile_rt_map_shape *shape) {
  static const uint32_t steps[TILE_RT_MAP_RANK] = {1, 1, 1, 1, 1};
  if (api.cuTensorMapEncodeTiled(map, tile_cu_map_data_type(shape), shape->rank, shape->address,
                                 shape->sizes, shape->strides, shape->box, steps,
                                 TILE_CU_TENSOR_MAP_INTERLEAVE_NONE, tile_cu_map_swizzle(shape),
                                 TILE_CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                 TILE_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) != 0)
    return false;
  if (__atomic_load_n(&has_blackwell, __ATOMIC_RELAXED))
    mend_small_map(map, shape);
  return true;
}

static tile_status launch(struct tile_rt_frame *frame,
                          const struct tile_rt_launch_request *request) {
  const struct tile_rt_version *version = request->version;
  struct tile_cu_launch_attribute overlap = {
      TILE_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {.allowed = 1}};
  struct tile_cu_launch_config config = {.grid = {(unsigned)request->trips, 1, 1},
                                         .block = {(unsigned)version->threads, 1, 1},
                                         .shared_bytes = (unsigned)version->shared_bytes,
                                         .stream = frame->call.stream,
                                         .attributes = &overlap,
                                         .attribute_count = request->overlaps ? 1 : 0};
  void *kernel = frame->is_at_home ? version->function : version->handle;
  size_t bytes = version->parameter_bytes;
  void *piece[] = {(void *)TILE_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT, request->words,
                   (void *)TILE_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT, &bytes,
                   (void *)TILE_CU_LAUNCH_PARAM_END_AS_INT};
  TRY(TILE_ERROR_DRIVER, cuLaunchKernelEx, &config, kernel, bytes ? NULL : request->parameters,
      bytes ? piece : NULL);
  return TILE_OK;
}

static void unload(struct tile_rt_image *image) {
  // The lock is held only while another thread is still loading, or in a child forked just then.
  if (pthread_mutex_trylock(&setup_lock) != 0)
    return;
  __atomic_store_n(&image->home_context, 0, __ATOMIC_RELAXED);
  for (int i = 0; i < TILE_RT_CONTEXTS; ++i)
    __atomic_store_n(&image->loaded_contexts[i], 0, __ATOMIC_RELAXED);
  for (int64_t i = 0; i < image->version_count; ++i) {
    struct tile_rt_version *version = &image->versions[i];
    if (version->library)
      api.cuLibraryUnload(version->library);
    version->library = version->handle = NULL;
  }
  pthread_mutex_unlock(&setup_lock);
}

const struct tile_rt_driver tile_rt_cuda_driver = {.device_types = 1 << TILE_CUDA,
                                                   .describe = describe,
                                                   .launch = launch,
                                                   .enter = enter,
                                                   .leave = leave,
                                                   .encode_map = encode_map,
                                                   .unload = unload};
