//===- HipApi.h - The part of HIP's interface in use ----------------------===//
//
// Declared here so that building needs no ROCm. Handles are `void *` and
// enumerations `int`. test/runtime checks all of it against HIP's header.
//
//===----------------------------------------------------------------------===//

#ifndef RUNTIME_HIPAPI_H
#define RUNTIME_HIPAPI_H

#include "runtime/Driver.h"

enum {
  /// Handles up to this one name a default stream, which belongs to the current device.
  TILE_HIP_STREAM_PER_THREAD = 2,
};

/// What the symbol `hipGetDeviceProperties` fills in every release: the layout of HIP 5.
struct tile_hip_properties {
  char before_shared_bytes[264];
  size_t shared_bytes;
  char before_processors[64];
  int processors;
  char before_architecture[56];
  char architecture[256]; ///< Such as `gfx942:sramecc+:xnack-`.
  char rest[140];
};

/// Each entry point's symbol and parameters. All return an int: but for the last, 0 for success.
#define TILE_HIP_FUNCTIONS(F)                                                                      \
  F(hipInit, unsigned)                                                                             \
  F(hipGetDeviceProperties, struct tile_hip_properties *, int)                                     \
  F(hipGetDevice, int *)                                                                           \
  F(hipSetDevice, int)                                                                             \
  F(hipModuleLoadData, void **, const void *)                                                      \
  F(hipModuleUnload, void *)                                                                       \
  F(hipModuleGetFunction, void **, void *, const char *)                                           \
  F(hipModuleLaunchKernel, void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,     \
    unsigned, void *, void **, void **)                                                            \
  F(hipGetStreamDeviceId, void *)

#ifdef __cplusplus
extern "C" {
#endif

/// The copy of HIP that the process already uses, or else the newest. If null, `dlerror` says why.
void *tile_rt_open_hip(void);

#ifdef __cplusplus
}
#endif

#endif
