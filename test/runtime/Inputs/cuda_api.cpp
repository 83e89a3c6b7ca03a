// Succeeds only if runtime/CudaApi.h agrees with the real cuda.h.

#include "runtime/CudaApi.h"

#if __has_include(<cuda.h>)
#include "test/runtime/Inputs/alike.h"

#include <cuda.h>

#define SAME_VALUE(name) static_assert(TILE_##name == static_cast<int>(name))
SAME_VALUE(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
SAME_VALUE(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_VALUE(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_VALUE(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME_VALUE(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_VALUE(CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
SAME_VALUE(CU_TENSOR_MAP_DATA_TYPE_UINT8);
SAME_VALUE(CU_TENSOR_MAP_DATA_TYPE_UINT16);
SAME_VALUE(CU_TENSOR_MAP_DATA_TYPE_UINT32);
SAME_VALUE(CU_TENSOR_MAP_DATA_TYPE_UINT64);
SAME_VALUE(CU_TENSOR_MAP_SWIZZLE_NONE);
SAME_VALUE(CU_TENSOR_MAP_SWIZZLE_32B);
SAME_VALUE(CU_TENSOR_MAP_SWIZZLE_64B);
SAME_VALUE(CU_TENSOR_MAP_SWIZZLE_128B);
SAME_VALUE(CU_TENSOR_MAP_INTERLEAVE_NONE);
SAME_VALUE(CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
SAME_VALUE(CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                                     \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs))
SAME_FIELD(tile_cu_launch_attribute, value, CUlaunchAttribute, value);
SAME_FIELD(tile_cu_launch_config, block, CUlaunchConfig, blockDimX);
SAME_FIELD(tile_cu_launch_config, shared_bytes, CUlaunchConfig, sharedMemBytes);
SAME_FIELD(tile_cu_launch_config, stream, CUlaunchConfig, hStream);
SAME_FIELD(tile_cu_launch_config, attributes, CUlaunchConfig, attrs);
SAME_FIELD(tile_cu_launch_config, attribute_count, CUlaunchConfig, numAttrs);
static_assert(sizeof(CUtensorMap) == TILE_RT_MAP_BYTES &&
              alignof(CUtensorMap) <= TILE_RT_MAP_BYTES);

// cuda.h renames a function whose interface has changed, and the symbol to look up changes too.
#define SPELLING(name) #name
#define SAME_FUNCTION(name, ...)                                                                   \
  static_assert(Parameters<__VA_ARGS__>::match(name) && sizeof(#name) == sizeof(SPELLING(name)));
TILE_CU_FUNCTIONS(SAME_FUNCTION)

int main() {
  return reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD) != TILE_CU_STREAM_PER_THREAD;
}
#endif
