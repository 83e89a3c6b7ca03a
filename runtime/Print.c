//===- Print.c - Scalars and tiles as text --------------------------------===//

#include "runtime/Checks.h"
#include "runtime/Debugging.h"
#include "runtime/Driver.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// With the fewest digits that tell the number from its neighbours.
static void print_float(double number, bool is_single) {
  char text[32] = "nan";
  for (int digits = is_single ? FLT_DIG : DBL_DIG; !isnan(number); ++digits) {
    snprintf(text, sizeof text, "%.*g", digits, number);
    if (digits == DBL_DECIMAL_DIG ||
        (is_single ? strtof(text, NULL) : strtod(text, NULL)) == number)
      break;
  }
  fprintf(stdout, "%s%s", text, text[strspn(text, "-0123456789")] ? "" : ".0");
}

static void print_word(int64_t kind, int64_t word) {
  union {
    int64_t word;
    float as_f32;
    double as_f64;
  } bits = {word};
  if (kind == TILE_RT_PRINT_BOOL)
    fputs(word ? "True" : "False", stdout);
  else if (kind == TILE_RT_PRINT_SIGNED)
    fprintf(stdout, "%" PRId64, word);
  else if (kind == TILE_RT_PRINT_UNSIGNED)
    fprintf(stdout, "%" PRIu64, (uint64_t)word);
  else if (kind != TILE_RT_PRINT_NOTHING)
    print_float(kind == TILE_RT_PRINT_F32 ? bits.as_f32 : bits.as_f64, kind == TILE_RT_PRINT_F32);
}

/// Prints part number `part` of those that the axes before `axis` divide the tile into.
static void print_part(int64_t kind, int64_t rank, const int64_t *sizes, const int64_t *words,
                       int64_t axis, int64_t part) {
  if (axis == rank) {
    print_word(kind, words[part]);
    return;
  }
  fputs("[", stdout);
  for (int64_t i = 0; i < sizes[axis] && i < sizes[rank + axis]; ++i) {
    if (i > 0 && axis + 1 == rank)
      fputs(", ", stdout);
    else if (i > 0)
      fprintf(stdout, ",\n%*s", (int)axis + 1, "");
    print_part(kind, rank, sizes, words, axis + 1, part * sizes[axis] + i);
  }
  fputs("]", stdout);
}

void tile_rt_print(const char *text, int64_t kind, int64_t rank, const int64_t *sizes,
                   const int64_t *words) {
  fputs(text, stdout);
  print_part(kind, rank, sizes, words, 0, 0);
  // What comes next may be a crash, or may never end.
  if (strchr(text, '\n'))
    fflush(stdout);
}

void tile_rt_print_on_host(const struct tile_rt_frame *frame, const char *text, int64_t kind,
                           int64_t word) {
  if (frame->launching)
    tile_rt_print(text, kind, 0, NULL, &word);
  else if (frame->recording)
    frame->recording->is_whole = false;
}
