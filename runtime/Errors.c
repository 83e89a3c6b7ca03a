//===- Errors.c - Each thread's message -----------------------------------===//

#include "runtime/Checks.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The linker keeps one copy of these two for all the objects of a program, whichever release made
// them. Their names and the buffer's size can therefore never change.
__attribute__((weak)) _Thread_local char tile_last_error_text[1024];
__attribute__((weak)) const char *tile_last_error(void) { return tile_last_error_text; }

_Static_assert(sizeof tile_last_error_text == TILE_RT_MESSAGE_BYTES, "messages fill the buffer");

static void append_list(char *text, const char *format, va_list values) {
  size_t used = strlen(text);
  vsnprintf(text + used, TILE_RT_MESSAGE_BYTES - used, format, values);
}

void tile_rt_append(char *text, const char *format, ...) {
  va_list values;
  va_start(values, format);
  append_list(text, format, values);
  va_end(values);
}

tile_status tile_rt_fail(const struct tile_rt_frame *frame, tile_status status, const char *format,
                         ...) {
  if (frame->tentative)
    return status;
  snprintf(tile_last_error_text, TILE_RT_MESSAGE_BYTES, "%s: ", frame->function->name);
  va_list values;
  va_start(values, format);
  append_list(tile_last_error_text, format, values);
  va_end(values);
  return status;
}

tile_status tile_rt_reject(struct tile_rt_frame *frame, const char *format, ...) {
  if (frame->reason) {
    va_list values;
    va_start(values, format);
    vsnprintf(frame->reason, TILE_RT_MESSAGE_BYTES, format, values);
    va_end(values);
  }
  return TILE_RT_MISMATCH;
}

tile_status tile_rt_refuse(struct tile_rt_frame *frame, const char *message, const int64_t *values,
                           int64_t value_count, int64_t selects) {
  if (selects && !frame->reason)
    return TILE_RT_MISMATCH;
  char text[TILE_RT_MESSAGE_BYTES] = "";
  for (const char *next = message; *next; ++next) {
    size_t digits = *next == '{' ? strspn(next + 1, "0123456789") : 0;
    int64_t index = digits && next[digits + 1] == '}' ? strtol(next + 1, NULL, 10) : value_count;
    if (index < value_count) {
      tile_rt_append(text, "%" PRId64, values[index]);
      next += digits + 1;
    } else {
      tile_rt_append(text, "%c", *next);
    }
  }
  return selects ? tile_rt_reject(frame, "%s", text)
                 : tile_rt_fail(frame, TILE_ERROR_ARGUMENT, "%s", text);
}
