/* What the four examples share: arrays on the chosen device, random inputs, and the report. */

#ifndef EXAMPLES_DEMO_SUPPORT_H
#define EXAMPLES_DEMO_SUPPORT_H

#include "trimul.h" /* Every generated header declares the tile_ types. */

/* A contiguous tensor, and its values as doubles on the host. Both last until the program ends. */
typedef struct Array {
  tile_tensor tensor;
  double *values;
  int64_t count;
} Array;

/* Chooses the first GPU if there is one, else the CPU, and returns its name. */
const char *openDevice(void);

/* The values start as zeros. The types are f32, f16, bf16, f8e4m3, f4e2m1 and i32. */
Array makeArray(tile_dtype type, int rank, const int64_t *shape);
#define ARRAY(type, ...)                                                                           \
  makeArray(type, sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]){__VA_ARGS__})

/* Rounds the values to the array's type and copies them to its tensor. */
Array upload(Array array);

/* Uploads normally distributed values. */
Array fillNormal(Array array, double deviation);

tile_call makeCall(size_t workspaceBytes);

/* Exits with the runtime's message unless the status is TILE_OK. */
void require(tile_status status);

/* Waits for the device, then reads the clock. */
double seconds(void);

/* Calls a generated function, and sets `time` to the seconds that a call takes once it is warm. */
#define RUN(time, function, ...)                                                                   \
  do {                                                                                             \
    size_t bytes = 0;                                                                              \
    require(function##_workspace(__VA_ARGS__, NULL, &bytes));                                      \
    tile_call call = makeCall(bytes);                                                              \
    require(function(__VA_ARGS__, &call));                                                         \
    double start = seconds();                                                                      \
    for (int i = 0; i < TIMED_CALLS; ++i)                                                          \
      require(function(__VA_ARGS__, &call));                                                       \
    (time) = (seconds() - start) / TIMED_CALLS;                                                    \
  } while (0)
enum { TIMED_CALLS = 5 };

/* The relative L2 error of the array's tensor, taking its values as the right answer. */
double relativeError(Array output);

typedef struct Result {
  const char *shape;
  double error, bound, seconds;
} Result;

Result runTrimul(void);
Result runGdn(void);
Result runMla(void);
Result runGemv(void);

#endif
