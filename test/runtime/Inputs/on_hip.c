/* Opens a library made from step.tile, and calls it on the mock's devices. */

#include "test/runtime/Inputs/expect.h"

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__ /* NOLINT(bugprone-reserved-identifier) */
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <pthread.h>

enum { COUNT = 130, THREADS = 4 };

static tile_status (*add_step)(const tile_tensor *x, const tile_call *call);
static tile_status (*add_step_load)(tile_device device);
static const char *(*last_error)(void);

const char *tile_last_error(void) { return last_error ? last_error() : dlerror(); }

static int current_device(void) {
  int device = -1;
  EXPECT(hipGetDevice(&device) == hipSuccess);
  return device;
}

/* Calls from a thread whose device is 0, and checks the whole result or that nothing changed. */
static tile_status step_on(int device, hipStream_t stream) {
  int32_t *values;
  EXPECT(hipSetDevice(device) == hipSuccess);
  EXPECT(hipMalloc((void **)&values, COUNT * sizeof *values) == hipSuccess);
  EXPECT(hipSetDevice(0) == hipSuccess);
  for (int i = 0; i < COUNT; ++i)
    values[i] = i;
  tile_tensor x = tile_contiguous(values, tile_rocm(device), TILE_I32, 1, SIZES(COUNT));
  tile_call call = tile_make_call(stream, NULL, 0);
  tile_status status = add_step(&x, &call);
  EXPECT(current_device() == 0);
  for (int i = 0; i < COUNT; ++i)
    EXPECT(values[i] == i + (status == TILE_OK));
  EXPECT(hipFree(values) == hipSuccess);
  return status;
}

static void *step_in_thread(void *unused) {
  EXPECT_OK(step_on(2, hipStreamPerThread));
  return unused;
}

static void use_every_device(void) {
  hipStream_t stream;
  EXPECT(hipSetDevice(1) == hipSuccess && hipStreamCreate(&stream) == hipSuccess);
  EXPECT_OK(add_step_load(tile_rocm(0)));
  EXPECT(current_device() == 1);
  EXPECT_OK(step_on(1, stream));
  EXPECT_OK(step_on(0, NULL));
  EXPECT_REFUSED(step_on(0, stream), TILE_ERROR_ARGUMENT, "stream of argument 'call'");
  EXPECT_REFUSED(step_on(3, NULL), TILE_ERROR_DEVICE, "rocm:3, a gfx90a, but this object has");
  EXPECT_REFUSED(add_step_load(tile_rocm(4)), TILE_ERROR_DEVICE, "invalid device ordinal");
  EXPECT_REFUSED(add_step_load(tile_rocm(-1)), TILE_ERROR_DEVICE, "no device rocm:-1");

  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; ++i)
    EXPECT(pthread_create(&threads[i], NULL, step_in_thread, NULL) == 0);
  for (int i = 0; i < THREADS; ++i)
    EXPECT(pthread_join(threads[i], NULL) == 0);

  int32_t value = 0;
  tile_tensor x = tile_contiguous(&value, (tile_device){TILE_ROCM_HOST, 0}, TILE_I32, 1, SIZES(1));
  EXPECT(add_step(&x, NULL) == TILE_OK && value == 1);
  x = tile_contiguous((void *)0x7000, tile_rocm(0), TILE_I32, 1, SIZES(INT64_C(1) << 32));
  EXPECT_OK(add_step(&x, NULL));
}

int main(int argc, char **argv) {
  void *library = dlopen(argv[1], RTLD_NOW);
  EXPECT(library != NULL);
  add_step = dlsym(library, "add_step");
  add_step_load = dlsym(library, "add_step_load");
  last_error = dlsym(library, "tile_last_error");
  if (argc > 2) {
    /* The function named fails once. The library then stays open until the process exits. */
    EXPECT(step_on(0, NULL) != TILE_OK && strstr(tile_last_error(), argv[2]));
    EXPECT_OK(step_on(0, NULL));
    return 0;
  }
  use_every_device();
  return dlclose(library);
}
#endif
