//===- CudaApi.h - The part of the CUDA driver's interface in use ---------===//
//
// Declared here so that building needs no CUDA toolkit. Handles are `void *`
// and enumerations `int`. test/runtime checks all of it against cuda.h.
//
//===----------------------------------------------------------------------===//

#ifndef RUNTIME_CUDAAPI_H
#define RUNTIME_CUDAAPI_H

#include "runtime/Driver.h"

enum {
  TILE_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
  TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
  TILE_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
  TILE_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
  TILE_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
  TILE_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
  TILE_CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0,
  TILE_CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
  TILE_CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2,
  TILE_CU_TENSOR_MAP_DATA_TYPE_UINT64 = 4,
  TILE_CU_TENSOR_MAP_SWIZZLE_NONE = 0,
  TILE_CU_TENSOR_MAP_SWIZZLE_32B = 1,
  TILE_CU_TENSOR_MAP_SWIZZLE_64B = 2,
  TILE_CU_TENSOR_MAP_SWIZZLE_128B = 3,
  TILE_CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
  TILE_CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
  TILE_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0,
  TILE_CU_LAUNCH_PARAM_END_AS_INT = 0,
  TILE_CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT = 1,
  TILE_CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT = 2,
  /// Handles up to this one name a default stream, which belongs to the current context.
  TILE_CU_STREAM_PER_THREAD = 2,
};

struct tile_cu_launch_attribute {
  int id;
  union {
    int allowed;
    uint64_t padding[8];
  } value;
};

struct tile_cu_launch_config {
  unsigned grid[3];
  unsigned block[3];
  unsigned shared_bytes;
  void *stream;
  struct tile_cu_launch_attribute *attributes;
  unsigned attribute_count;
};

/// Each entry point's symbol and parameters. All return a CUresult, 0 for success.
#define TILE_CU_FUNCTIONS(F)                                                                       \
  F(cuInit, unsigned)                                                                              \
  F(cuGetErrorString, int, const char **)                                                          \
  F(cuDeviceGet, int *, int)                                                                       \
  F(cuDeviceGetAttribute, int *, int, int)                                                         \
  F(cuDevicePrimaryCtxRetain, void **, int)                                                        \
  F(cuCtxGetCurrent, void **)                                                                      \
  F(cuCtxGetDevice, int *)                                                                         \
  F(cuCtxGetId, void *, unsigned long long *)                                                      \
  F(cuCtxPushCurrent_v2, void *)                                                                   \
  F(cuCtxPopCurrent_v2, void **)                                                                   \
  F(cuStreamGetCtx, void *, void **)                                                               \
  F(cuLibraryLoadData, void **, const void *, int *, void **, unsigned, int *, void **, unsigned)  \
  F(cuLibraryUnload, void *)                                                                       \
  F(cuLibraryGetKernel, void **, void *, const char *)                                             \
  F(cuKernelGetFunction, void **, void *)                                                          \
  F(cuKernelSetAttribute, int, int, void *, int)                                                   \
  F(cuOccupancyMaxActiveClusters, int *, void *, const struct tile_cu_launch_config *)             \
  F(cuLaunchKernelEx, const struct tile_cu_launch_config *, void *, void **, void **)              \
  F(cuTensorMapEncodeTiled, void *, int, uint32_t, void *, const uint64_t *, const uint64_t *,     \
    const uint32_t *, const uint32_t *, int, int, int, int)

/// Likewise for those that a driver may lack.
#define TILE_CU_LATER_FUNCTIONS(F) F(cuFuncGetParamInfo, void *, size_t, size_t *, size_t *)

static inline int tile_cu_map_data_type(const struct tile_rt_map_shape *shape) {
  switch (shape->element_bytes) {
  case 1:
    return TILE_CU_TENSOR_MAP_DATA_TYPE_UINT8;
  case 2:
    return TILE_CU_TENSOR_MAP_DATA_TYPE_UINT16;
  case 4:
    return TILE_CU_TENSOR_MAP_DATA_TYPE_UINT32;
  default:
    return TILE_CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

static inline int tile_cu_map_swizzle(const struct tile_rt_map_shape *shape) {
  switch (shape->swizzle_bytes) {
  case 32:
    return TILE_CU_TENSOR_MAP_SWIZZLE_32B;
  case 64:
    return TILE_CU_TENSOR_MAP_SWIZZLE_64B;
  case 128:
    return TILE_CU_TENSOR_MAP_SWIZZLE_128B;
  default:
    return TILE_CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

#endif
