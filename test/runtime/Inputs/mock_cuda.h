/* A stand-in for libcuda.so.1 that runs nothing. It enforces the driver's rules on contexts and
   shared memory, records what it is asked, and can fail any one call. */

#ifndef TEST_RUNTIME_INPUTS_MOCK_CUDA_H
#define TEST_RUNTIME_INPUTS_MOCK_CUDA_H

#include "runtime/CudaApi.h"

enum { MOCK_DEVICES = 2, MOCK_PROCESSORS = 132, MOCK_SHARED_BYTES = 227 * 1024 };

/* Those that clusters can fill. */
enum { MOCK_CLUSTERED_PROCESSORS = 120 };

struct mock_context {
  int device;
  unsigned long long id;
};

/* A stream that is not a default one. */
struct mock_stream {
  struct mock_context *context;
};

struct mock_launch {
  const char *symbol;
  const char *image;
  struct tile_cu_launch_config config;
  bool overlaps;
  struct mock_context *context;
  int64_t first_trip;
};

/* What the mock writes into a tensor map. All but the format and the box lie as on an H100. */
struct mock_map {
  void *address;
  uint16_t data_type;
  uint16_t swizzle;
  uint32_t strides[4]; /* In 16 bytes. */
  uint32_t high_strides;
  uint32_t lasts[5];
  uint32_t box[5];
  uint64_t first_size; /* Only if the mock `has_other_maps`. */
};

/* Bit 85 of a map, as a bit of its `swizzle`. */
enum { MOCK_MAP_FLAG = 32 };

extern struct mock_state {
  int architectures[MOCK_DEVICES]; /* MOCK_CUDA_ARCHITECTURE overrides the first. */
  int failing_call;                /* Counted from 1. */
  bool lacks_clusters;
  bool has_other_maps;
  /* Says which maps get MOCK_MAP_FLAG, from a tensor's first two sizes and its rows' stride. */
  bool (*is_flagged)(const uint64_t *sizes, uint64_t stride);
  int word_count; /* If it is set, the driver knows that each kernel has these, and then maps. */
  int encoded_maps;
  int launches_in_one_piece;
  int function_launches; /* Those given a context's function, and not the kernel. */
  void (*on_launch)(void **parameters);
  struct mock_context primary[MOCK_DEVICES];

  int calls;
  int libraries; /* Loaded and not unloaded. */
  int function_loads;
  int launches;
} mock;

extern _Thread_local struct mock_launch mock_last_launch;

#define DECLARE(name, ...) int name(__VA_ARGS__);
TILE_CU_FUNCTIONS(DECLARE)
TILE_CU_LATER_FUNCTIONS(DECLARE)
#undef DECLARE

#endif
