//===- DLPack.h - The part of DLPack 1 in use -----------------------------===//
//
// Its DLTensor is a tile_tensor.
//
//===----------------------------------------------------------------------===//

#ifndef RUNTIME_PYTHON_NATIVE_DLPACK_H
#define RUNTIME_PYTHON_NATIVE_DLPACK_H

#include "runtime/tile.h"

enum { DLPACK_MAJOR = 1, DLPACK_READ_ONLY = 1, DLPACK_COPIED = 2, DLPACK_PADDED = 4 };

struct dlpack_version {
  uint32_t major;
  uint32_t minor;
};

/// DLManagedTensorVersioned.
struct dlpack_managed {
  struct dlpack_version version;
  void *context;
  void (*release)(struct dlpack_managed *);
  uint64_t flags;
  tile_tensor tensor;
};

/// DLPackExchangeAPI, by which a framework offers its tensors to C with no Python in between.
struct dlpack_exchange {
  struct dlpack_version version;
  const struct dlpack_exchange *older;
  int (*allocate)(tile_tensor *prototype, struct dlpack_managed **result, void *context,
                  void (*report)(void *context, const char *kind, const char *message));
  void *export_managed;
  void *import_managed;
  int (*view)(void *object, tile_tensor *result); ///< May be null.
  int (*current_stream)(int32_t device_type, int32_t device_id, void **result);
};

#endif
