//===- Cpu.c - Spread a grid's trips over threads -------------------------===//
//
// Threads last for one launch. Starting one costs microseconds, and in return
// nothing outlives a call: the process may fork and the library be unloaded.
// A version that states its `threads` gets no more than that.
//
//===----------------------------------------------------------------------===//

#include "runtime/Debugging.h"
#include "runtime/Driver.h"

#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { ARENA_ALIGNMENT = 64, BATCHES_PER_THREAD = 16 };

typedef void cpu_kernel(const int64_t *parameters, int64_t begin, int64_t end, void *arena);

struct job {
  const struct tile_rt_launch_request *request;
  int64_t batch;
  int64_t claimed;
  /// The failed assert of the earliest batch, so that a call always reports the same one.
  struct {
    const char *message;
    int64_t batch_begin;
    int64_t values[TILE_RT_ASSERT_VALUES];
    int64_t value_count;
  } failure;
};

static _Thread_local struct {
  struct job *job;
  int64_t begin;
} running;

void tile_rt_cpu_fail(const char *message, const int64_t *values, int64_t value_count) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  struct job *job = running.job;
  __atomic_store_n(&job->claimed, job->request->trips, __ATOMIC_RELAXED);
  pthread_mutex_lock(&lock);
  if (!job->failure.message || running.begin < job->failure.batch_begin) {
    job->failure.message = message;
    job->failure.batch_begin = running.begin;
    job->failure.value_count = value_count;
    memcpy(job->failure.values, values, value_count * sizeof *values);
  }
  pthread_mutex_unlock(&lock);
}

/// A thread that gets no arena leaves its share to the others.
static void *work(void *argument) {
  struct job *job = argument;
  const struct tile_rt_launch_request *request = job->request;
  size_t bytes = (request->version->shared_bytes / ARENA_ALIGNMENT + 1) * ARENA_ALIGNMENT;
  void *arena = aligned_alloc(ARENA_ALIGNMENT, bytes);
  if (!arena)
    return NULL;
  cpu_kernel *kernel = (cpu_kernel *)request->version->handle;
  int64_t first = request->words[0];
  for (;;) {
    int64_t begin = __atomic_fetch_add(&job->claimed, job->batch, __ATOMIC_RELAXED);
    if (begin >= request->trips)
      break;
    int64_t end = begin + job->batch < request->trips ? begin + job->batch : request->trips;
    running.job = job;
    running.begin = begin;
    kernel(request->words + 1, first + begin, first + end, arena);
  }
  free(arena);
  return NULL;
}

static tile_status launch(struct tile_rt_frame *frame,
                          const struct tile_rt_launch_request *request) {
  int64_t processors =
      request->version->threads ? request->version->threads : frame->properties.processors;
  int64_t count = request->trips < processors ? request->trips : processors;
  struct job job = {.request = request, .batch = request->trips / (count * BATCHES_PER_THREAD) + 1};
  pthread_t helpers[count];
  int64_t started = 0;
  while (started < count - 1 && pthread_create(&helpers[started], NULL, work, &job) == 0)
    ++started;
  work(&job);
  while (started > 0)
    pthread_join(helpers[--started], NULL);
  if (job.failure.message)
    return tile_rt_refuse(frame, job.failure.message, job.failure.values, job.failure.value_count,
                          0);
  if (job.claimed < request->trips)
    return tile_rt_fail(frame, TILE_ERROR_MEMORY,
                        "cannot allocate %" PRId64 " bytes for the tiles of %s",
                        request->version->shared_bytes, request->kernel->name);
  return TILE_OK;
}

static tile_status describe(struct tile_rt_frame *frame) {
  // Counted once: `processors()` may size the workspace, which must agree from call to call.
  static int64_t counted;
  int64_t processors = __atomic_load_n(&counted, __ATOMIC_RELAXED);
  if (processors == 0) {
    cpu_set_t allowed;
    int64_t found = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
    if (__atomic_compare_exchange_n(&counted, &processors, found, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED))
      processors = found;
  }
  frame->properties = (struct tile_rt_properties){0, processors, INT64_MAX};
  return TILE_OK;
}

const struct tile_rt_driver tile_rt_cpu_driver = {
    .device_types = 1 << TILE_CPU, .describe = describe, .launch = launch};
