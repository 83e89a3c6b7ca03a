/* See mock_cuda.h. With MOCK_CUDA_LOG set, it prints what it loads and launches. */

#include "test/runtime/Inputs/mock_cuda.h"

#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INVALID = 1, DEFAULT_SHARED_BYTES = 48 * 1024 };

/* A kernel in one context. Its null first field tells it from a kernel. */
struct function {
  const char *no_symbol;
  struct kernel *kernel;
  unsigned long long context;
};

struct kernel {
  const char *symbol;
  const char *image;
  int shared_bytes[MOCK_DEVICES];
  struct function functions[2]; /* That of the first context, and that of the latest. */
};

struct library {
  const char *image;
  int count;
  struct kernel kernels[32];
};

struct mock_state mock = {.architectures = {90, 90}, .primary = {{0, 1}, {1, 2}}};
_Thread_local struct mock_launch mock_last_launch;

static bool initialised;
static _Thread_local struct mock_context *stack[8];
static _Thread_local int depth;
static _Thread_local float *captured; /* The milliseconds of the graph being captured. */

static int count(int *counter) { return __atomic_add_fetch(counter, 1, __ATOMIC_RELAXED); }

#define REQUIRE(condition)                                                                         \
  if (count(&mock.calls) == mock.failing_call || !(condition))                                     \
  return INVALID

int cuInit(unsigned flags) {
  REQUIRE(flags == 0);
  const char *architecture = getenv("MOCK_CUDA_ARCHITECTURE");
  if (architecture)
    mock.architectures[0] = atoi(architecture);
  initialised = true;
  return 0;
}

int cuGetErrorString(int error, const char **text) {
  *text = error ? "the mock refused" : "no error";
  return 0;
}

int cuDeviceGet(int *device, int ordinal) {
  REQUIRE(initialised && ordinal < MOCK_DEVICES);
  *device = ordinal;
  return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  REQUIRE(initialised);
  if (attribute == TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
    *value = mock.architectures[device] / 10;
  else if (attribute == TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
    *value = mock.architectures[device] % 10;
  else if (attribute == TILE_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
    *value = MOCK_PROCESSORS;
  else
    *value = MOCK_SHARED_BYTES;
  return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  REQUIRE(initialised);
  *context = &mock.primary[device];
  return 0;
}

int cuCtxGetCurrent(void **context) {
  REQUIRE(true);
  *context = stack[depth];
  return 0;
}

int cuCtxGetDevice(int *device) {
  REQUIRE(depth > 0);
  *device = stack[depth]->device;
  return 0;
}

int cuCtxGetId(void *context, unsigned long long *id) {
  REQUIRE(context);
  *id = ((struct mock_context *)context)->id;
  return 0;
}

int cuCtxPushCurrent_v2(void *context) {
  REQUIRE(context && depth < 7);
  stack[++depth] = context;
  return 0;
}

int cuCtxPopCurrent_v2(void **context) {
  if (depth == 0)
    abort();
  *context = stack[depth--];
  return 0;
}

int cuStreamGetCtx(void *stream, void **context) {
  REQUIRE((uintptr_t)stream > TILE_CU_STREAM_PER_THREAD);
  *context = ((struct mock_stream *)stream)->context;
  return 0;
}

/* From the ELF header's flags, where its place depends on the ABI's version. */
static int cubin_architecture(const Elf64_Ehdr *header) {
  return (int)(header->e_flags >> (header->e_ident[EI_ABIVERSION] >= 8 ? 8 : 0)) & 0xff;
}

int cuLibraryLoadData(void **handle, const void *code, int *jit_options, void **jit_values,
                      unsigned jit_count, int *options, void **values, unsigned option_count) {
  REQUIRE(!jit_options && !jit_values && !jit_count && !options && !values && !option_count);
  struct library *library = calloc(1, sizeof *library);
  library->image = code;
  *handle = library;
  ++mock.libraries;
  const char *target = strstr(code, ".target ");
  if (getenv("MOCK_CUDA_LOG") && target)
    printf("load PTX %.*s\n", (int)strcspn(target, "\n"), target);
  else if (getenv("MOCK_CUDA_LOG"))
    printf("load a cubin for sm_%d\n", cubin_architecture(code));
  return 0;
}

int cuLibraryUnload(void *library) {
  free(library);
  --mock.libraries;
  if (getenv("MOCK_CUDA_LOG"))
    puts("unload");
  return 0;
}

int cuLibraryGetKernel(void **kernel, void *handle, const char *symbol) {
  struct library *library = handle;
  bool is_ptx = strstr(library->image, ".target ");
  REQUIRE(library->count < 32 && (!is_ptx || strstr(library->image, symbol)));
  library->kernels[library->count] = (struct kernel){.symbol = symbol, .image = library->image};
  *kernel = &library->kernels[library->count++];
  return 0;
}

int cuKernelGetFunction(void **function, void *handle) {
  REQUIRE(depth > 0);
  struct kernel *kernel = handle;
  struct function *first = kernel->functions;
  struct function *found = first + (first->kernel && first->context != stack[depth]->id);
  if (!found->kernel || found != first)
    *found = (struct function){NULL, kernel, stack[depth]->id};
  *function = found;
  ++mock.function_loads;
  return 0;
}

int cuKernelSetAttribute(int attribute, int value, void *kernel, int device) {
  REQUIRE(attribute == TILE_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES &&
          value <= MOCK_SHARED_BYTES);
  __atomic_store_n(&((struct kernel *)kernel)->shared_bytes[device], value, __ATOMIC_RELAXED);
  return 0;
}

int cuOccupancyMaxActiveClusters(int *clusters, void *function,
                                 const struct tile_cu_launch_config *config) {
  struct kernel *kernel = ((struct function *)function)->kernel;
  REQUIRE(depth > 0 && config->grid[0] > 1 && config->block[0] > 0 &&
          (int)config->shared_bytes <= kernel->shared_bytes[stack[depth]->device]);
  *clusters = mock.lacks_clusters ? 0 : MOCK_CLUSTERED_PROCESSORS / (int)config->grid[0];
  return 0;
}

/* As on an H100, maps are aligned in a bank that has 16 bytes before the parameters. */
static size_t offset_of_parameter(size_t index) {
  size_t words = mock.word_count;
  return index < words ? 8 * index : (8 * words + 16 + 63) / 64 * 64 - 16 + 128 * (index - words);
}

int cuFuncGetParamInfo(void *function, size_t index, size_t *offset, size_t *size) {
  REQUIRE(function && mock.word_count > 0);
  *offset = offset_of_parameter(index);
  *size = index < (size_t)mock.word_count ? 8 : 128;
  return 0;
}

int cuLaunchKernelEx(const struct tile_cu_launch_config *config, void *handle, void **parameters,
                     void **extra) {
  struct kernel *kernel = handle;
  if (!kernel->symbol) {
    const struct function *function = handle;
    const struct mock_stream *stream = config->stream;
    bool is_default = (uintptr_t)stream <= TILE_CU_STREAM_PER_THREAD;
    if (depth == 0 || function->context != (is_default ? stack[depth] : stream->context)->id)
      return INVALID;
    kernel = function->kernel;
    count(&mock.function_launches);
  }
  void *in_piece[32];
  if (extra && !parameters && extra[0] == (void *)1 && extra[2] == (void *)2 && !extra[4]) {
    parameters = in_piece;
    for (size_t i = 0; i < 32; ++i)
      in_piece[i] = offset_of_parameter(i) < *(size_t *)extra[3]
                        ? (char *)extra[1] + offset_of_parameter(i)
                        : NULL;
    count(&mock.launches_in_one_piece);
    extra = NULL;
  }
  REQUIRE(depth > 0 && !extra && config->grid[0] > 0 && config->grid[0] <= INT32_MAX &&
          config->block[0] > 0 && config->block[0] <= 1024);
  int allowed = __atomic_load_n(&kernel->shared_bytes[stack[depth]->device], __ATOMIC_RELAXED);
  if ((int)config->shared_bytes > (allowed ? allowed : DEFAULT_SHARED_BYTES))
    return INVALID;
  bool overlaps =
      config->attribute_count == 1 && config->attributes->value.allowed == 1 &&
      config->attributes->id == TILE_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
  mock_last_launch = (struct mock_launch){kernel->symbol, kernel->image, *config,
                                          overlaps,       stack[depth],  *(int64_t *)parameters[0]};
  count(&mock.launches);
  if (captured)
    *captured += (float)config->block[0] / 1000;
  if (mock.on_launch)
    mock.on_launch(parameters);
  if (getenv("MOCK_CUDA_LOG"))
    printf("launch %s on %u blocks\n", kernel->symbol, config->grid[0]);
  return 0;
}

int cuTensorMapEncodeTiled(void *map, int data_type, uint32_t rank, void *address,
                           const uint64_t *sizes, const uint64_t *strides, const uint32_t *box,
                           const uint32_t *steps, int interleave, int swizzle, int promotion,
                           int fill) {
  REQUIRE((uintptr_t)map % 64 == 0 && (uintptr_t)address % 16 == 0 && steps[0] == 1 &&
          !interleave && !fill && promotion <= 3 && (rank == 1 || strides[0] % 16 == 0));
  struct mock_map *record = map;
  *record = (struct mock_map){address, data_type, swizzle,
                              .first_size = mock.has_other_maps ? sizes[0] : 0};
  for (uint32_t i = 0; i < rank; ++i) {
    record->lasts[i] = sizes[i] - 1;
    record->box[i] = box[i];
  }
  for (uint32_t i = 0; i + 1 < rank; ++i) {
    record->strides[i] = strides[i] >> 4;
    record->high_strides |= strides[i] >> 36 << 4 * i;
  }
  if (mock.is_flagged && rank > 1 && mock.is_flagged(sizes, strides[0]))
    record->swizzle |= MOCK_MAP_FLAG;
  count(&mock.encoded_maps);
  return 0;
}

/* What `tilec run` needs besides. Device memory is host memory. */

int cuMemAlloc_v2(void **address, size_t bytes) {
  REQUIRE(depth > 0 && bytes > 0);
  *address = aligned_alloc(256, (bytes + 255) / 256 * 256);
  return 0;
}

int cuMemFree_v2(void *address) {
  free(address);
  return 0;
}

int cuMemsetD8_v2(void *address, unsigned char value, size_t bytes) {
  memset(address, value, bytes);
  return 0;
}

int cuMemcpyHtoD_v2(void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return 0;
}

int cuMemcpyDtoH_v2(void *to, const void *from, size_t bytes) {
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuCtxSynchronize(void) { return depth > 0 ? 0 : INVALID; }

/* What the measuring program needs besides. In a graph, a launch takes a microsecond for each
   thread of a block; nothing else takes any time. A graph and an event are each their time. */

static float now;

int cuMemcpyDtoD_v2(void *to, const void *from, size_t bytes) {
  return cuMemcpyHtoD_v2(to, from, bytes);
}

int cuDeviceGetName(char *name, int room, int device) {
  return snprintf(name, room, "mock %d", device) < room ? 0 : INVALID;
}

int cuStreamCreate(struct mock_stream **stream, unsigned flags) {
  REQUIRE(depth > 0 && flags <= 1);
  *stream = malloc(sizeof **stream);
  (*stream)->context = stack[depth];
  return 0;
}

int cuStreamBeginCapture_v2(void *stream, int mode) {
  REQUIRE(stream && mode == 0 && !captured);
  captured = calloc(1, sizeof *captured);
  return 0;
}

int cuStreamEndCapture(void *stream, float **graph) {
  REQUIRE(stream && captured);
  *graph = captured;
  captured = NULL;
  return 0;
}

int cuGraphInstantiateWithFlags(float **executable, const float *graph, unsigned long long flags) {
  REQUIRE(flags == 0);
  *executable = malloc(sizeof *graph);
  **executable = *graph;
  return 0;
}

int cuGraphDestroy(void *graph) { return cuMemFree_v2(graph); }

int cuGraphExecDestroy(void *executable) { return cuMemFree_v2(executable); }

int cuGraphLaunch(const float *executable, void *stream) {
  REQUIRE(stream && !captured);
  now += *executable;
  return 0;
}

int cuEventCreate(float **event, unsigned flags) {
  REQUIRE(depth > 0 && flags == 0);
  *event = calloc(1, sizeof **event);
  return 0;
}

int cuEventRecord(float *event, void *stream) {
  REQUIRE(stream);
  *event = now;
  return 0;
}

int cuEventSynchronize(void *event) { return event ? 0 : INVALID; }

int cuEventElapsedTime(float *milliseconds, const float *start, const float *end) {
  *milliseconds = *end - *start;
  now = 0;
  return 0;
}

/* And the executed tests. */

int cuCtxSetCurrent(void *context) { return cuCtxPushCurrent_v2(context); }
