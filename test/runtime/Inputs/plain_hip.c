/* A HIP that runs nothing, and keeps its counts in the CUDA mock's state. Unlike mock_hip.cpp it is
   small enough to build with a sanitizer. */

#include "runtime/HipApi.h"
#include "test/runtime/Inputs/mock_cuda.h"

#include <stdlib.h>
#include <string.h>

static _Thread_local int current;

static bool fails(void) {
  return __atomic_add_fetch(&mock.calls, 1, __ATOMIC_RELAXED) == mock.failing_call;
}

const char *hipGetErrorString(int error) { return error ? "the mock refused" : "no error"; }

int hipInit(unsigned flags) { return fails() || flags; }

int hipGetDeviceProperties(struct tile_hip_properties *properties, int device) {
  *properties = (struct tile_hip_properties){
      .shared_bytes = 64 << 10, .processors = MOCK_PROCESSORS, .architecture = "gfx942"};
  return fails() || device >= MOCK_DEVICES;
}

int hipGetDevice(int *device) {
  *device = current;
  return fails();
}

int hipSetDevice(int device) {
  if (device != 0 && fails())
    return 1;
  current = device;
  return 0;
}

int hipModuleLoadData(void **module, const void *code) {
  if (fails())
    return 1;
  *module = memcpy(malloc(4), code, 4);
  ++mock.libraries;
  return 0;
}

int hipModuleUnload(void *module) {
  free(module);
  --mock.libraries;
  return 0;
}

int hipModuleGetFunction(void **function, void *module, const char *name) {
  *function = module;
  return fails() || !*name;
}

int hipModuleLaunchKernel(void *function, unsigned blocks, ...) {
  return fails() || blocks == 0 || memcmp(function, "\177ELF", 4) != 0;
}

int hipGetStreamDeviceId(void *stream) { return ((struct mock_stream *)stream)->context->device; }
