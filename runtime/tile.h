/* The types that every function compiled by tilec takes. Self-contained C99, and valid C++. */

#ifndef TILE_RUNTIME_TILE_H
#define TILE_RUNTIME_TILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN: C has no `using`, scoped enums or `nullptr`. */

typedef int32_t tile_status;
enum {
  TILE_OK = 0,
  TILE_ERROR_ARGUMENT = 1,  /* A wrong tensor or scalar, a failed assert, or no fitting variant. */
  TILE_ERROR_WORKSPACE = 2, /* The workspace is missing, small, misaligned or overlaps a tensor. */
  TILE_ERROR_DEVICE = 3,    /* No such device, no driver for it, or no code for it. */
  TILE_ERROR_DRIVER = 4,    /* The driver failed to load or to launch the code. */
  TILE_ERROR_MEMORY = 5     /* The host is out of memory. */
};

/* DLPack's device types. */
enum {
  TILE_CPU = 1,
  TILE_CUDA = 2,
  TILE_CUDA_HOST = 3,
  TILE_ROCM = 10,
  TILE_ROCM_HOST = 11,
  TILE_CUDA_MANAGED = 13
};

typedef struct tile_device {
  int32_t device_type;
  int32_t device_id;
} tile_device;

/* DLPack's type codes. */
enum {
  TILE_CODE_INT = 0,
  TILE_CODE_UINT = 1,
  TILE_CODE_FLOAT = 2,
  TILE_CODE_BFLOAT = 4,
  TILE_CODE_BOOL = 6,
  TILE_CODE_F8E4M3 = 10,
  TILE_CODE_F8E4M3FNUZ = 11,
  TILE_CODE_F8E5M2 = 12,
  TILE_CODE_F8E8M0 = 14,
  TILE_CODE_F4E2M1 = 17
};

typedef struct tile_dtype {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} tile_dtype;

/* Has the layout of DLPack's DLTensor. The first element is `byte_offset` bytes past `data`. */
typedef struct tile_tensor {
  void *data;
  tile_device device;
  int32_t ndim;
  tile_dtype dtype;
  const int64_t *shape;
  const int64_t *strides; /* In elements. Null means row-major with no gaps. */
  uint64_t byte_offset;
} tile_tensor;

enum { TILE_WORKSPACE_ALIGNMENT = 256 };

/* A null tile_call means the default stream and no workspace. */
typedef struct tile_call {
  size_t size;  /* sizeof(tile_call): fields past it count as zero. */
  void *stream; /* A CUstream, cudaStream_t or hipStream_t. The CPU ignores it. */
  void *workspace;
  size_t workspace_bytes;
} tile_call;

/* The message of this thread's last failed call; empty if there was none. */
const char *tile_last_error(void);

static inline tile_dtype tile_make_dtype(uint8_t code, uint8_t bits, uint16_t lanes) {
  tile_dtype dtype = {code, bits, lanes};
  return dtype;
}

#define TILE_BOOL tile_make_dtype(TILE_CODE_BOOL, 8, 1)
#define TILE_I4 tile_make_dtype(TILE_CODE_INT, 4, 1)
#define TILE_I8 tile_make_dtype(TILE_CODE_INT, 8, 1)
#define TILE_I16 tile_make_dtype(TILE_CODE_INT, 16, 1)
#define TILE_I32 tile_make_dtype(TILE_CODE_INT, 32, 1)
#define TILE_I64 tile_make_dtype(TILE_CODE_INT, 64, 1)
#define TILE_U4 tile_make_dtype(TILE_CODE_UINT, 4, 1)
#define TILE_U8 tile_make_dtype(TILE_CODE_UINT, 8, 1)
#define TILE_U16 tile_make_dtype(TILE_CODE_UINT, 16, 1)
#define TILE_U32 tile_make_dtype(TILE_CODE_UINT, 32, 1)
#define TILE_U64 tile_make_dtype(TILE_CODE_UINT, 64, 1)
#define TILE_F16 tile_make_dtype(TILE_CODE_FLOAT, 16, 1)
#define TILE_BF16 tile_make_dtype(TILE_CODE_BFLOAT, 16, 1)
#define TILE_F32 tile_make_dtype(TILE_CODE_FLOAT, 32, 1)
#define TILE_F64 tile_make_dtype(TILE_CODE_FLOAT, 64, 1)
#define TILE_F8E4M3 tile_make_dtype(TILE_CODE_F8E4M3, 8, 1)
#define TILE_F8E4M3FNUZ tile_make_dtype(TILE_CODE_F8E4M3FNUZ, 8, 1)
#define TILE_F8E5M2 tile_make_dtype(TILE_CODE_F8E5M2, 8, 1)
#define TILE_F8E8M0 tile_make_dtype(TILE_CODE_F8E8M0, 8, 1)
#define TILE_F4E2M1 tile_make_dtype(TILE_CODE_F4E2M1, 4, 1)

static inline tile_device tile_cpu(void) {
  tile_device device = {TILE_CPU, 0};
  return device;
}

static inline tile_device tile_cuda(int32_t ordinal) {
  tile_device device = {TILE_CUDA, ordinal};
  return device;
}

static inline tile_device tile_rocm(int32_t ordinal) {
  tile_device device = {TILE_ROCM, ordinal};
  return device;
}

/* The tensor points at `shape` and `strides`, which must last until the call returns. */
static inline tile_tensor tile_strided(const void *data, tile_device device, tile_dtype dtype,
                                       int32_t ndim, const int64_t *shape, const int64_t *strides) {
  tile_tensor tensor = {(void *)(uintptr_t)data, device, ndim, dtype, shape, strides, 0};
  return tensor;
}

static inline tile_tensor tile_contiguous(const void *data, tile_device device, tile_dtype dtype,
                                          int32_t ndim, const int64_t *shape) {
  return tile_strided(data, device, dtype, ndim, shape, NULL);
}

static inline tile_call tile_make_call(void *stream, void *workspace, size_t workspace_bytes) {
  tile_call call = {sizeof(tile_call), stream, workspace, workspace_bytes};
  return call;
}

/* NOLINTEND */

#ifdef __cplusplus
}
#endif

#endif
