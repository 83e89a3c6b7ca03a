//===- Debugging.h - What `print` and a kernel's `assert` call ------------===//

#ifndef RUNTIME_DEBUGGING_H
#define RUNTIME_DEBUGGING_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tile_rt_frame;

// NOLINTBEGIN: C has no scoped enums.

/// What the bits of a printed word mean.
enum {
  TILE_RT_PRINT_NOTHING,
  TILE_RT_PRINT_BOOL,
  TILE_RT_PRINT_SIGNED,
  TILE_RT_PRINT_UNSIGNED,
  TILE_RT_PRINT_F32,
  TILE_RT_PRINT_F64
};

enum { TILE_RT_ASSERT_VALUES = 16 };

// NOLINTEND

/// Writes `text` and then a tile, whose elements are `words` in row-major order. `sizes` holds the
/// tile's shape and then its valid extents.
void tile_rt_print(const char *text, int64_t kind, int64_t rank, const int64_t *sizes,
                   const int64_t *words);

/// The same for one scalar of a variant's body, which prints nothing in a dry run.
void tile_rt_print_on_host(const struct tile_rt_frame *frame, const char *text, int64_t kind,
                           int64_t word);

/// Fails the launch that this thread works on, once its kernel has returned. The arguments are
/// those of `tile_rt_refuse`.
void tile_rt_cpu_fail(const char *message, const int64_t *values, int64_t value_count);

#ifdef __cplusplus
}
#endif

#endif
