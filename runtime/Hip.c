//===- Hip.c - Load and launch through HIP --------------------------------===//
//
// A HIP module serves one device, so an image has a table of them. Whatever is
// set up once is published with release stores, so later calls take no lock.
//
//===----------------------------------------------------------------------===//

#include "runtime/HipApi.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

// `atexit` needs a C compiler's start files, and cannot be undone.
int register_at_exit(void (*handler)(void *), void *argument, void *owner) __asm__("__cxa_atexit");
void run_exit_handlers(void *owner) __asm__("__cxa_finalize");

enum { MOST_DEVICES = 64 };

static struct {
#define DECLARE(name, ...) int (*name)(__VA_ARGS__);
  TILE_HIP_FUNCTIONS(DECLARE)
#undef DECLARE
  const char *(*hipGetErrorString)(int);
} hip;

static struct device {
  bool described;
  struct tile_rt_properties properties;
} devices[MOST_DEVICES];

/// One version on one device.
struct loaded {
  void *module; ///< Null if that of the version before holds this one too.
  void *function;
};

/// An image's `library`.
struct modules {
  bool exiting;
  struct loaded *on[MOST_DEVICES]; ///< Each has an item for every version.
};

static bool opened;
static pthread_mutex_t setup_lock = PTHREAD_MUTEX_INITIALIZER;

static tile_status check(struct tile_rt_frame *frame, tile_status status, const char *function,
                         int result) {
  if (result == 0)
    return TILE_OK;
  return tile_rt_fail(frame, status, "%s failed for rocm:%d: %s (%d)", function,
                      frame->device.device_id, hip.hipGetErrorString(result), result);
}

/// Calls HIP, and is `status` if that fails.
#define CALL(status, function, ...) check(frame, status, #function, hip.function(__VA_ARGS__))

void *tile_rt_open_hip(void) {
  // The caller's streams mean nothing to another copy than the one that made them.
  static const int modes[] = {RTLD_NOLOAD, 0};
  static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};
  void *library = NULL;
  for (int mode = 0; mode < 2; ++mode)
    for (int name = 0; name < 3 && !library; ++name)
      library = dlopen(names[name], RTLD_NOW | RTLD_LOCAL | modes[mode]);
  return library;
}

static tile_status open_driver(struct tile_rt_frame *frame) {
  void *library = tile_rt_open_hip();
  if (!library)
    return tile_rt_fail(frame, TILE_ERROR_DEVICE, "cannot open HIP: %s", dlerror());
  const char *missing = NULL;
#define FIND(name, ...)                                                                            \
  if (!(hip.name = (__typeof__(hip.name))dlsym(library, #name)))                                   \
    missing = #name;
  TILE_HIP_FUNCTIONS(FIND)
  FIND(hipGetErrorString, int)
#undef FIND
  if (missing) {
    dlclose(library);
    return tile_rt_fail(frame, TILE_ERROR_DEVICE, "this version of HIP lacks %s", missing);
  }
  tile_status status = CALL(TILE_ERROR_DEVICE, hipInit, 0);
  opened = status == TILE_OK;
  return status;
}

static tile_status describe_once(struct tile_rt_frame *frame, struct device *device) {
  tile_status status = opened ? TILE_OK : open_driver(frame);
  if (status != TILE_OK || device->described)
    return status;
  struct tile_hip_properties given = {0};
  status = CALL(TILE_ERROR_DEVICE, hipGetDeviceProperties, &given, frame->device.device_id);
  if (status != TILE_OK)
    return status;
  device->properties =
      (struct tile_rt_properties){strtol(given.architecture + strlen("gfx"), NULL, 16),
                                  given.processors, (int64_t)given.shared_bytes};
  __atomic_store_n(&device->described, true, __ATOMIC_RELEASE);
  return TILE_OK;
}

static tile_status describe(struct tile_rt_frame *frame) {
  int ordinal = frame->device.device_id;
  if (ordinal < 0 || ordinal >= MOST_DEVICES)
    return tile_rt_fail(frame, TILE_ERROR_DEVICE, "there is no device rocm:%d", ordinal);
  tile_status status = TILE_OK;
  if (!__atomic_load_n(&devices[ordinal].described, __ATOMIC_ACQUIRE)) {
    pthread_mutex_lock(&setup_lock);
    status = describe_once(frame, &devices[ordinal]);
    pthread_mutex_unlock(&setup_lock);
  }
  if (status == TILE_OK)
    frame->properties = devices[ordinal].properties;
  return status;
}

static struct loaded *loaded_versions(const struct tile_rt_frame *frame) {
  struct modules *modules = __atomic_load_n(&frame->image->library, __ATOMIC_ACQUIRE);
  return modules ? __atomic_load_n(&modules->on[frame->device.device_id], __ATOMIC_ACQUIRE) : NULL;
}

/// At exit HIP shuts down before an object's destructor runs, and must not be called after that.
static void note_exit(void *modules) { ((struct modules *)modules)->exiting = true; }

static struct modules *modules_of(struct tile_rt_image *image) {
  if (image->library)
    return image->library;
  struct modules *modules = calloc(1, sizeof *modules);
  if (!modules || register_at_exit(note_exit, modules, modules) != 0) {
    free(modules);
    return NULL;
  }
  __atomic_store_n(&image->library, modules, __ATOMIC_RELEASE);
  return modules;
}

static void unload_versions(const struct tile_rt_image *image, struct loaded *versions) {
  for (int64_t i = 0; versions && i < image->version_count; ++i)
    if (versions[i].module)
      hip.hipModuleUnload(versions[i].module);
  free(versions);
}

static tile_status load_on_current_device(struct tile_rt_frame *frame) {
  if (loaded_versions(frame))
    return TILE_OK;
  struct tile_rt_image *image = frame->image;
  struct modules *modules = modules_of(image);
  struct loaded *versions = modules ? calloc(image->version_count, sizeof *versions) : NULL;
  if (!versions)
    return tile_rt_fail(frame, TILE_ERROR_MEMORY, "the host has no memory left to load kernels");
  tile_status status = TILE_OK;
  void *module = NULL;
  for (int64_t i = 0; i < image->version_count && status == TILE_OK; ++i) {
    if (image->versions[i].code) {
      status = CALL(TILE_ERROR_DRIVER, hipModuleLoadData, &module, image->versions[i].code);
      versions[i].module = status == TILE_OK ? module : NULL;
    }
    if (status == TILE_OK)
      status = CALL(TILE_ERROR_DRIVER, hipModuleGetFunction, &versions[i].function, module,
                    image->versions[i].symbol);
  }
  if (status == TILE_OK)
    __atomic_store_n(&modules->on[frame->device.device_id], versions, __ATOMIC_RELEASE);
  else
    unload_versions(image, versions);
  return status;
}

static tile_status enter(struct tile_rt_frame *frame) {
  int ordinal = frame->device.device_id;
  if ((uintptr_t)frame->call.stream > TILE_HIP_STREAM_PER_THREAD &&
      hip.hipGetStreamDeviceId(frame->call.stream) != ordinal)
    return tile_rt_fail(frame, TILE_ERROR_ARGUMENT,
                        "the stream of argument 'call' is not on rocm:%d, as the tensors are",
                        ordinal);
  tile_status status = CALL(TILE_ERROR_DRIVER, hipGetDevice, &frame->previous_device);
  if (status == TILE_OK && frame->previous_device != ordinal) {
    status = CALL(TILE_ERROR_DRIVER, hipSetDevice, ordinal);
    frame->switched_context = status == TILE_OK;
  }
  if (status != TILE_OK || frame->image->version_count == 0 || loaded_versions(frame))
    return status;
  pthread_mutex_lock(&setup_lock);
  status = load_on_current_device(frame);
  pthread_mutex_unlock(&setup_lock);
  return status;
}

static void leave(struct tile_rt_frame *frame) {
  if (frame->switched_context)
    hip.hipSetDevice(frame->previous_device);
}

static tile_status launch(struct tile_rt_frame *frame,
                          const struct tile_rt_launch_request *request) {
  const struct tile_rt_version *version = request->version;
  void *function = loaded_versions(frame)[version - frame->image->versions].function;
  return CALL(TILE_ERROR_DRIVER, hipModuleLaunchKernel, function, (unsigned)request->trips, 1, 1,
              (unsigned)version->threads, 1, 1, (unsigned)version->shared_bytes, frame->call.stream,
              request->parameters, NULL);
}

static void unload(struct tile_rt_image *image) {
  struct modules *modules = __atomic_load_n(&image->library, __ATOMIC_ACQUIRE);
  if (!modules || modules->exiting)
    return;
  image->library = NULL;
  run_exit_handlers(modules);
  for (int i = 0; i < MOST_DEVICES; ++i)
    unload_versions(image, modules->on[i]);
  free(modules);
}

const struct tile_rt_driver tile_rt_hip_driver = {.device_types = 1 << TILE_ROCM,
                                                  .describe = describe,
                                                  .launch = launch,
                                                  .enter = enter,
                                                  .leave = leave,
                                                  .unload = unload,
                                                  .most_threads_per_launch = UINT32_MAX};
