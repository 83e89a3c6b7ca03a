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
SAME_VALUE(CU_LAUNCH_PARAM_END_AS_INT);
SAME_VALUE(CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT);
SAME_VALUE(CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT);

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
TILE_CU_LATER_FUNCTIONS(SAME_FUNCTION)

// What `tilec run` and the measuring program call besides. An address on the device is a pointer.
SAME_FUNCTION(cuMemAlloc_v2, void **, size_t)
SAME_FUNCTION(cuCtxSynchronize)
SAME_FUNCTION(cuDeviceGetName, char *, int, int)
SAME_FUNCTION(cuStreamCreate, void **, unsigned)
SAME_FUNCTION(cuStreamBeginCapture_v2, void *, int)
SAME_FUNCTION(cuStreamEndCapture, void *, void **)
SAME_FUNCTION(cuGraphInstantiateWithFlags, void **, void *, unsigned long long)
SAME_FUNCTION(cuGraphLaunch, void *, void *)
SAME_FUNCTION(cuGraphDestroy, void *)
SAME_FUNCTION(cuGraphExecDestroy, void *)
SAME_FUNCTION(cuEventCreate, void **, unsigned)
SAME_FUNCTION(cuEventRecord, void *, void *)
SAME_FUNCTION(cuEventSynchronize, void *)
SAME_FUNCTION(cuMemFree_v2, uintptr_t)
SAME_FUNCTION(cuMemsetD8_v2, uintptr_t, uint8_t, size_t)
SAME_FUNCTION(cuMemcpyHtoD_v2, uintptr_t, const void *, size_t)
SAME_FUNCTION(cuMemcpyDtoH_v2, void *, uintptr_t, size_t)
SAME_FUNCTION(cuMemcpyDtoD_v2, uintptr_t, uintptr_t, size_t)
// Its first version, which every driver has, takes the same parameters as the renamed one.
static_assert(Parameters<float *, void *, void *>::match(cuEventElapsedTime));
static_assert(CU_STREAM_CAPTURE_MODE_GLOBAL == 0 && CU_STREAM_DEFAULT == 0 &&
              CU_EVENT_DEFAULT == 0);

int main() {
  return reinterpret_cast<uintptr_t>(CU_STREAM_PER_THREAD) != TILE_CU_STREAM_PER_THREAD;
}
#endif
