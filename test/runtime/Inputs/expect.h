/* Assertions for the C programs that test generated objects. */

#ifndef TEST_RUNTIME_INPUTS_EXPECT_H
#define TEST_RUNTIME_INPUTS_EXPECT_H

#include "runtime/tile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void expect_at(bool holds, const char *text, const char *file, int line) {
  if (holds)
    return;
  fprintf(stderr, "%s:%d: failed: %s\n  last error: %s\n", file, line, text, tile_last_error());
  exit(1);
}

#define EXPECT(condition) expect_at(condition, #condition, __FILE__, __LINE__)
#define EXPECT_OK(call) EXPECT((call) == TILE_OK)
#define EXPECT_REFUSED(call, status, message)                                                      \
  EXPECT((call) == (status) && strstr(tile_last_error(), message))

#define SIZES(...) ((const int64_t[]){__VA_ARGS__})

#endif
