/* Objects of different releases link together, so none of this may ever change. */

#include "runtime/tile.h"

#define PINNED(condition) _Static_assert(condition, #condition)

/* DLPack's DLTensor. */
PINNED(sizeof(tile_tensor) == 48 && offsetof(tile_tensor, device) == 8);
PINNED(offsetof(tile_tensor, ndim) == 16 && offsetof(tile_tensor, dtype) == 20);
PINNED(offsetof(tile_tensor, shape) == 24 && offsetof(tile_tensor, strides) == 32);
PINNED(offsetof(tile_tensor, byte_offset) == 40 && offsetof(tile_device, device_id) == 4);
PINNED(offsetof(tile_dtype, bits) == 1 && offsetof(tile_dtype, lanes) == 2);
PINNED(TILE_CPU == 1 && TILE_CUDA == 2 && TILE_CUDA_HOST == 3 && TILE_CUDA_MANAGED == 13);
PINNED(TILE_ROCM == 10 && TILE_ROCM_HOST == 11);
PINNED(TILE_CODE_INT == 0 && TILE_CODE_UINT == 1 && TILE_CODE_FLOAT == 2);
PINNED(TILE_CODE_BFLOAT == 4 && TILE_CODE_BOOL == 6 && TILE_CODE_F4E2M1 == 17);
PINNED(TILE_CODE_F8E4M3 == 10 && TILE_CODE_F8E4M3FNUZ == 11);
PINNED(TILE_CODE_F8E5M2 == 12 && TILE_CODE_F8E8M0 == 14);

PINNED(offsetof(tile_call, size) == 0 && offsetof(tile_call, stream) == 8);
PINNED(offsetof(tile_call, workspace) == 16 && offsetof(tile_call, workspace_bytes) == 24);
PINNED(TILE_OK == 0 && TILE_ERROR_ARGUMENT == 1 && TILE_ERROR_WORKSPACE == 2);
PINNED(TILE_ERROR_DEVICE == 3 && TILE_ERROR_DRIVER == 4 && TILE_ERROR_MEMORY == 5);

#define SIZE_OF(type, field) sizeof(((type *)0)->field)
PINNED(sizeof(tile_device) == 8 && sizeof(tile_dtype) == 4 && SIZE_OF(tile_tensor, ndim) == 4);
PINNED(SIZE_OF(tile_device, device_type) == 4 && SIZE_OF(tile_device, device_id) == 4);
PINNED(SIZE_OF(tile_dtype, lanes) == 2 && SIZE_OF(tile_tensor, byte_offset) == 8);
PINNED(SIZE_OF(tile_tensor, shape[0]) == 8 && SIZE_OF(tile_tensor, strides[0]) == 8);
PINNED(SIZE_OF(tile_call, size) == 8 && SIZE_OF(tile_call, workspace_bytes) == 8);
