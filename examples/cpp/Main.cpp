// Serves requests on two streams: first by plain calls, then by replaying a CUDA graph.
// This uses the driver API; a cudaStream_t and memory from cudaMalloc pass in just the same way.

#include "normalise.h"

#include <cuda.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void require(bool holds, const char *message) {
  if (holds)
    return;
  std::fprintf(stderr, "error: %s\n", message);
  std::exit(1);
}

static void check(CUresult result) {
  const char *message = "unknown CUDA error";
  cuGetErrorString(result, &message);
  require(result == CUDA_SUCCESS, message);
}

static void check(tile_status status) { require(status == TILE_OK, tile_last_error()); }

static void *pointer(CUdeviceptr address) { return reinterpret_cast<void *>(address); }

namespace {

/// One stream's buffers. Calls that may overlap in time each need a workspace of their own.
class Worker {
public:
  explicit Worker(int64_t count) : count(count), values(count) {
    check(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    check(cuMemAlloc(&input, bytes()));
    check(cuMemAlloc(&output, bytes()));
    x = tile_contiguous(pointer(input), tile_cuda(0), TILE_F32, 1, &this->count);
    y = tile_contiguous(pointer(output), tile_cuda(0), TILE_F32, 1, &this->count);

    size_t workspaceBytes = 0;
    check(normalise_workspace(&x, &y, nullptr, &workspaceBytes));
    check(cuMemAlloc(&workspace, workspaceBytes));
    call = tile_make_call(stream, pointer(workspace), workspaceBytes);
  }
  Worker(const Worker &) = delete;
  Worker &operator=(const Worker &) = delete;

  ~Worker() {
    if (replay)
      cuGraphExecDestroy(replay);
    for (CUdeviceptr memory : {input, output, workspace})
      cuMemFree(memory);
    cuStreamDestroy(stream);
  }

  /// From now on, requests replay a graph of the call.
  void capture() {
    CUgraph graph = nullptr;
    check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    check(normalise(&x, &y, &call));
    check(cuStreamEndCapture(stream, &graph));
    check(cuGraphInstantiateWithFlags(&replay, graph, 0));
    check(cuGraphDestroy(graph));
  }

  void start(int request) {
    for (int64_t i = 0; i < count; ++i)
      values[i] = static_cast<float>((i + request) % 7 - request);
    check(cuMemcpyHtoDAsync(input, values.data(), bytes(), stream));
    if (replay)
      check(cuGraphLaunch(replay, stream));
    else
      check(normalise(&x, &y, &call));
  }

  /// Waits for the request, and returns the largest error in its result.
  double finish() {
    std::vector<float> result(count);
    check(cuMemcpyDtoHAsync(result.data(), output, bytes(), stream));
    check(cuStreamSynchronize(stream));
    double squares = 0, worst = 0;
    for (float value : values)
      squares += value * value;
    for (int64_t i = 0; i < count; ++i) {
      double error = std::abs(result[i] - values[i] / std::sqrt(squares));
      worst = error > worst || std::isnan(error) ? error : worst;
    }
    return worst;
  }

private:
  size_t bytes() const { return count * sizeof(float); }

  int64_t count;
  std::vector<float> values;
  CUstream stream = nullptr;
  CUdeviceptr input = 0, output = 0, workspace = 0;
  tile_tensor x{}, y{};
  tile_call call{};
  CUgraphExec replay = nullptr;
};

} // namespace

int main() {
  CUcontext context = nullptr;
  check(cuInit(0));
  check(cuDevicePrimaryCtxRetain(&context, 0));
  check(cuCtxPushCurrent(context));
  // Code is otherwise loaded by the first call, which a server would rather not wait for.
  check(normalise_load(tile_cuda(0)));

  Worker workers[] = {Worker(5000), Worker(3001)};
  for (int request = 0; request < 4; ++request) {
    for (Worker &worker : workers) {
      if (request == 2)
        worker.capture();
      worker.start(request);
    }
    for (Worker &worker : workers)
      require(worker.finish() < 1e-6, "the result is wrong");
    std::printf("request %d by %s: right on both streams\n", request,
                request < 2 ? "a call" : "a graph");
  }
}
