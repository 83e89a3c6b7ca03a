#include "Support.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static void fail(const char *message) {
  fprintf(stderr, "error: %s\n", message);
  exit(1);
}

void require(tile_status status) {
  if (status != TILE_OK)
    fail(tile_last_error());
}

/* The device. The CUDA driver is opened at run time, so that the program starts without one. */

static void *cuda;

#define CUDA(name, parameters, ...) ((int(*) parameters)dlsym(cuda, #name))(__VA_ARGS__)

const char *openDevice(void) {
  static char name[128];
  void *context = NULL;
  cuda = dlopen("libcuda.so.1", RTLD_NOW);
  if (cuda && !CUDA(cuInit, (unsigned), 0) &&
      !CUDA(cuDevicePrimaryCtxRetain, (void **, int), &context, 0) &&
      !CUDA(cuCtxSetCurrent, (void *), context) &&
      !CUDA(cuDeviceGetName, (char *, int, int), name, sizeof name, 0))
    return name;
  cuda = NULL;
  return "the CPU";
}

static void *allocateOnHost(size_t bytes) {
  void *memory = NULL;
  if (posix_memalign(&memory, TILE_WORKSPACE_ALIGNMENT, bytes + 1))
    fail("out of memory");
  return memset(memory, 0, bytes);
}

static void *allocate(size_t bytes) {
  void *memory = NULL;
  if (!cuda)
    return allocateOnHost(bytes);
  if (CUDA(cuMemAlloc_v2, (void **, size_t), &memory, bytes + 1))
    fail("out of device memory");
  return memory;
}

static void copy(void *to, const void *from, size_t bytes) {
  if (!cuda)
    memcpy(to, from, bytes);
  else if (CUDA(cuMemcpy, (void *, const void *, size_t), to, from, bytes))
    fail("a copy to or from the device failed");
}

double seconds(void) {
  if (cuda && CUDA(cuCtxSynchronize, (void)))
    fail("a kernel failed");
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

tile_call makeCall(size_t workspaceBytes) {
  return tile_make_call(NULL, allocate(workspaceBytes), workspaceBytes);
}

/* Floats of any width, as bits. Inputs are finite and in range, or saturate in f4e2m1. */

static int exponentBits(tile_dtype type) {
  return type.bits == 4                                    ? 2
         : type.bits == 8                                  ? 4
         : type.bits == 16 && type.code == TILE_CODE_FLOAT ? 5
                                                           : 8;
}

static double decode(tile_dtype type, uint32_t bits) {
  if (type.code == TILE_CODE_INT)
    return (int32_t)bits;
  int fractionBits = type.bits - 1 - exponentBits(type), bias = (1 << (exponentBits(type) - 1)) - 1;
  uint32_t sign = 1u << (type.bits - 1), one = 1u << fractionBits;
  int exponent = (int)((bits & (sign - 1)) >> fractionBits);
  double magnitude = exponent ? ldexp(one + bits % one, exponent - bias - fractionBits)
                              : ldexp(bits % one, 1 - bias - fractionBits);
  return bits & sign ? -magnitude : magnitude;
}

static uint32_t encode(tile_dtype type, double value) {
  if (type.code == TILE_CODE_INT)
    return (uint32_t)(int32_t)value;
  int fractionBits = type.bits - 1 - exponentBits(type), bias = (1 << (exponentBits(type) - 1)) - 1;
  int exponent = (int)fmax(logb(value), 1 - bias);
  double steps = rint(ldexp(fabs(value), fractionBits - exponent));
  uint32_t sign = 1u << (type.bits - 1);
  double bits = fmin(ldexp(exponent + bias - 1, fractionBits) + steps, sign - 1);
  return (uint32_t)bits | (value < 0 ? sign : 0);
}

/* Arrays. */

static size_t byteCount(Array array) { return (array.count * array.tensor.dtype.bits + 7) / 8; }

Array makeArray(tile_dtype type, int rank, const int64_t *shape) {
  size_t shapeBytes = rank * sizeof *shape;
  int64_t *sizes = memcpy(allocateOnHost(shapeBytes), shape, shapeBytes);
  Array array = {tile_contiguous(NULL, cuda ? tile_cuda(0) : tile_cpu(), type, rank, sizes), NULL,
                 1};
  for (int axis = 0; axis < rank; ++axis)
    array.count *= shape[axis];
  array.values = allocateOnHost(array.count * sizeof(double));
  array.tensor.data = allocate(byteCount(array));
  return array;
}

Array upload(Array array) {
  tile_dtype type = array.tensor.dtype;
  uint8_t *bytes = allocateOnHost(byteCount(array));
  for (int64_t i = 0; i < array.count; ++i) {
    uint32_t bits = encode(type, array.values[i]);
    array.values[i] = decode(type, bits);
    if (type.bits == 4)
      bytes[i / 2] |= bits << i % 2 * 4;
    else
      memcpy(bytes + i * type.bits / 8, &bits, type.bits / 8);
  }
  copy(array.tensor.data, bytes, byteCount(array));
  free(bytes);
  return array;
}

Array fillNormal(Array array, double deviation) {
  for (int64_t i = 0; i < array.count; ++i)
    array.values[i] = deviation * sqrt(-2 * log(1 - drand48())) * cos(2 * M_PI * drand48());
  return upload(array);
}

double relativeError(Array output) {
  int width = output.tensor.dtype.bits / 8;
  uint8_t *bytes = allocateOnHost(byteCount(output));
  copy(bytes, output.tensor.data, byteCount(output));
  double miss = 0, size = 0;
  for (int64_t i = 0; i < output.count; ++i) {
    uint32_t bits = 0;
    memcpy(&bits, bytes + i * width, width);
    miss += pow(decode(output.tensor.dtype, bits) - output.values[i], 2);
    size += pow(output.values[i], 2);
  }
  free(bytes);
  return sqrt(miss / size);
}
