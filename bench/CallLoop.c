// What python_cost.py compares with: the same call, made from C.

#include "runtime/tile.h"

// NOLINTNEXTLINE(misc-use-internal-linkage)
tile_status call_loop(tile_status (*packed)(const int64_t *, const tile_call *, size_t *),
                      const int64_t *arguments, void *workspace, size_t bytes, int count) {
  tile_call call = tile_make_call(NULL, workspace, bytes);
  tile_status status = TILE_OK;
  for (int i = 0; i < count && status == TILE_OK; ++i)
    status = packed(arguments, &call, NULL);
  return status;
}
