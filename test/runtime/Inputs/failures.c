/* Calls twice.tile while one call of a driver or of the C library fails, and from many threads. */

#include "test/runtime/Inputs/expect.h"
#include "test/runtime/Inputs/mock_cuda.h"

#include <errno.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROWS = 3, THREADS = 16, NO_CALL_FAILED = 42 };

tile_status twice(const tile_tensor *x, const tile_call *call);
extern const struct tile_rt_program program __asm__("tile.program");

static bool fails(void) {
  return __atomic_add_fetch(&mock.calls, 1, __ATOMIC_RELAXED) == mock.failing_call;
}

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's names for --wrap. */
void *__real_calloc(size_t, size_t);
void *__real_aligned_alloc(size_t, size_t);
int __real_pthread_create(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

void *__wrap_calloc(size_t count, size_t size) {
  return fails() ? NULL : __real_calloc(count, size);
}

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
  return fails() ? NULL : __real_aligned_alloc(alignment, size);
}

int __wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                          void *(*work)(void *), void *argument) {
  return fails() ? EAGAIN : __real_pthread_create(thread, attributes, work, argument);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static tile_status call_on(tile_device device, void *stream) {
  _Alignas(TILE_WORKSPACE_ALIGNMENT) char workspace[512];
  _Alignas(16) uint16_t values[ROWS][64] = {0};
  tile_tensor x = tile_contiguous(values, device, TILE_F16, 2, SIZES(ROWS, 64));
  tile_call call = tile_make_call(stream, workspace, sizeof workspace);
  tile_status status = twice(&x, &call);
  EXPECT(status != TILE_OK || device.device_type != TILE_CPU || values[ROWS - 1][63] == 0x3c00);
  return status;
}

static int one_call_fails(tile_device device, void *stream) {
  tile_status status = call_on(device, stream);
  if (mock.calls < mock.failing_call)
    return status == TILE_OK ? NO_CALL_FAILED : 1;
  /* A call gets by without a tensor map or a helping thread. */
  if (status != TILE_OK)
    EXPECT(status >= TILE_ERROR_DEVICE && status <= TILE_ERROR_MEMORY &&
           !strncmp(tile_last_error(), "twice: ", 7) && strlen(tile_last_error()) > 20);
  void *context = NULL;
  EXPECT(cuCtxGetCurrent(&context) == 0 && !context);
  EXPECT_OK(call_on(device, stream));
  tile_rt_unload(&program);
  EXPECT(mock.libraries == 0);
  return 0;
}

/* The runtime remembers devices, so each turn gets a process. A sanitizer's finding fails it. */
static void each_call_fails_in_turn(tile_device device, void *stream, int least) {
  int status = 0;
  for (mock.failing_call = 1; status == 0; ++mock.failing_call) {
    if (fork() == 0)
      exit(one_call_fails(device, stream));
    EXPECT(wait(&status) > 0);
  }
  EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == NO_CALL_FAILED && mock.failing_call > least);
  mock.failing_call = 0;
}

static pthread_barrier_t first_call;

static void *call_everywhere(void *number) {
  int ordinal = (int)((intptr_t)number % MOCK_DEVICES);
  const tile_device devices[] = {tile_cuda(ordinal), tile_rocm(ordinal), tile_cpu()};
  struct mock_context own = {ordinal, 100 + (intptr_t)number};
  struct mock_stream stream = {&own};
  pthread_barrier_wait(&first_call);
  for (int i = 0; i < 12; ++i) {
    EXPECT_OK(call_on(devices[i % 3], i % 2 ? &stream : NULL));
    EXPECT_REFUSED(twice(NULL, NULL), TILE_ERROR_ARGUMENT, "'x' is null");
  }
  return NULL;
}

int main(void) {
  struct mock_stream stream = {&mock.primary[1]};
  each_call_fails_in_turn(tile_cuda(0), NULL, 20);
  each_call_fails_in_turn(tile_cuda(1), &stream, 20);
  each_call_fails_in_turn(tile_rocm(1), &stream, 12);
  each_call_fails_in_turn(tile_cpu(), NULL, 3);

  pthread_t threads[THREADS];
  pthread_barrier_init(&first_call, NULL, THREADS);
  for (intptr_t i = 0; i < THREADS; ++i)
    EXPECT(pthread_create(&threads[i], NULL, call_everywhere, (void *)i) == 0);
  for (int i = 0; i < THREADS; ++i)
    pthread_join(threads[i], NULL);
  tile_rt_unload(&program);
  EXPECT(mock.libraries == 0);
  return 0;
}
