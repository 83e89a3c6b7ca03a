//===- simulated_cuda.cpp - Streams and graphs for the mock CUDA driver ---===//
//
// Gives the mock's launches to the simulator. A stream's work runs only when the
// stream is waited for, so work on a wrong stream, or not awaited, goes missing.
//
//   MOCK_CUDA_MODULE  the LLVM IR that the object's code was made from
//
//===----------------------------------------------------------------------===//

#include "compiler/simulator/Simulator.h"

#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/SourceMgr.h"

#define _Thread_local __thread // NOLINT(bugprone-reserved-identifier)
extern "C" {
#include "test/runtime/Inputs/mock_cuda.h"
}

using namespace llvm;

static void require(bool holds, const Twine &rule) {
  if (!holds)
    reportFatalUsageError("CUDA is misused: " + rule);
}

namespace {

using Work = std::vector<std::function<void()>>;

struct Stream : mock_stream {
  Work pending;
  Work *captured = nullptr;
  int loadsBeforeCapture = 0;

  void add(std::function<void()> step) { (captured ? *captured : pending).push_back(step); }
};

Stream &streamOf(void *handle) {
  static Stream defaultStream;
  return handle ? *static_cast<Stream *>(handle) : defaultStream;
}

struct Device {
  Device() {
    SMDiagnostic problem;
    source = parseIRFile(StringRef(std::getenv("MOCK_CUDA_MODULE")), problem, context);
    require(source != nullptr, problem.getMessage());
    cantFail(simulator.load(*source));
    simulator.addBuffer("memory", nullptr, uint64_t{1} << 56, /*writable=*/true);
  }

  LLVMContext context;
  std::unique_ptr<Module> source;
  tile::Simulator simulator;
};

void queueLaunch(void **parameters) {
  static Device device;
  mock_launch launch = mock_last_launch;
  Function *kernel = device.source->getFunction(launch.symbol);
  require(kernel != nullptr, Twine("the source has no kernel ") + launch.symbol);
  std::vector<uint64_t> words;
  for (Argument &argument : kernel->args()) {
    require(!argument.hasByValAttr(), "tensor maps are not simulated here");
    words.push_back(*static_cast<uint64_t *>(parameters[argument.getArgNo()]));
  }
  streamOf(launch.config.stream).add([=]() mutable {
    SmallVector<void *> addresses(make_pointer_range(words));
    std::string fault = toString(
        device.simulator.launch(launch.symbol, launch.config.grid[0], launch.config.block[0],
                                launch.config.shared_bytes, addresses.data(), launch.overlaps));
    require(fault.empty(), fault);
  });
}

__attribute__((constructor)) void takeLaunches() { mock.on_launch = queueLaunch; }

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuDevicePrimaryCtxRelease_v2(int) { return 0; }

int cuStreamCreate(Stream **stream, unsigned) {
  *stream = new Stream;
  (*stream)->context = &mock.primary[0];
  return 0;
}

int cuStreamDestroy_v2(Stream *stream) {
  delete stream;
  return 0;
}

int cuStreamSynchronize(void *stream) {
  require(!streamOf(stream).captured, "a stream is waited for during its capture");
  for (auto &step : std::exchange(streamOf(stream).pending, {}))
    step();
  return 0;
}

int cuMemcpyHtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
  streamOf(stream).add([=] { std::memcpy(to, from, bytes); });
  return 0;
}

int cuMemcpyDtoHAsync_v2(void *to, const void *from, size_t bytes, void *stream) {
  return cuMemcpyHtoDAsync_v2(to, from, bytes, stream);
}

int cuStreamBeginCapture_v2(Stream *stream, int) {
  stream->captured = new Work;
  stream->loadsBeforeCapture = mock.function_loads;
  return 0;
}

int cuStreamEndCapture(Stream *stream, Work **graph) {
  require(mock.function_loads == stream->loadsBeforeCapture, "code is loaded during a capture");
  *graph = std::exchange(stream->captured, nullptr);
  return 0;
}

int cuGraphInstantiateWithFlags(Work **executable, Work *graph, unsigned long long) {
  *executable = new Work(*graph);
  return 0;
}

int cuGraphLaunch(Work *executable, void *stream) {
  for (auto &step : *executable)
    streamOf(stream).add(step);
  return 0;
}

int cuGraphDestroy(Work *graph) {
  delete graph;
  return 0;
}

int cuGraphExecDestroy(Work *executable) { return cuGraphDestroy(executable); }
}
// NOLINTEND(readability-identifier-naming)
