//===- Load.cpp - The runtime under load, on a real GPU -------------------===//

#include "bench/runtime/Support.h"

#include <algorithm>
#include <array>
#include <barrier>
#include <malloc.h>
#include <memory>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace {

std::string path;

/// Calls of `chain` whose results say which call gave them.
class Chain {
public:
  explicit Chain(void *stream) : stream(stream) {
    cu("cuMemsetD16_v2", w.view.data, halves[1], w.count);
    cu("cuCtxSynchronize");
  }

  void prepare(int number) {
    expected = float(depth * (number % halves.size() + 1));
    cu("cuMemsetD16Async", a.view.data, halves[number % halves.size()], a.count, stream);
    cu("cuMemsetD8Async", workspace.view.data, 0xff, workspace.count, stream);
    cu("cuMemsetD8Async", y.view.data, 0xff, y.count * sizeof(float), stream);
  }

  void call(const Library &library) const {
    tile_call record = tile_make_call(stream, workspace.view.data, workspace.count);
    using View = const tile_tensor *;
    library.check(library.find<tile_status(View, View, View, tile_call *)>("chain")(
        &a.view, &w.view, &y.view, &record));
  }

  void verify() const {
    std::vector<float> results(y.count);
    cu("cuMemcpyDtoHAsync_v2", results.data(), y.view.data, y.count * sizeof(float), stream);
    cu("cuStreamSynchronize", stream);
    require(std::ranges::count(results, expected) == std::ssize(results), "a result is wrong");
  }

  void runOnce(const Library &library, int number) {
    prepare(number);
    call(library);
    verify();
  }

private:
  static constexpr int64_t rows = 300, depth = 128;
  static constexpr std::array<uint16_t, 5> halves{0, 0x3c00, 0x4000, 0x4200, 0x4400}; // 0 to 4

  void *stream;
  Tensor a{TILE_F16, {rows, depth}}, w{TILE_F16, {depth, 64}}, y{TILE_F32, {rows, 64}};
  Tensor workspace{TILE_U8, {rows * depth * 2}};
  float expected = 0;
};

struct Usage {
  Usage() : heap(int64_t(mallinfo2().uordblks + mallinfo2().hblkhd)) {
    size_t free = 0, total = 0;
    cu("cuMemGetInfo_v2", &free, &total);
    device = int64_t(total - free);
  }

  /// Less than a byte for each repeat on the device, and than the least allocation on the host.
  void requireNoGrowth(int64_t repeats) const {
    Usage now;
    std::printf("     growth: %ld bytes of heap, %ld on the device\n", now.heap - heap,
                now.device - device);
    require(now.heap - heap < std::min<int64_t>(16 * repeats, 1 << 16) && now.device <= device,
            "memory grew");
  }

  int64_t heap, device;
};

void sixteenThreadsOnTheirOwnStreams() {
  Library library(path);
  std::barrier firstCall(16);
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 16; ++thread)
    threads.emplace_back([&, thread] {
      enterPrimaryContext();
      Chain chain(newStream());
      firstCall.arrive_and_wait();
      for (int number = 0; number < 200; ++number)
        chain.runOnce(library, thread + number);
    });
}

void twoContextsOneOfThemReplaced() {
  Library library(path);
  std::array<void *, 2> contexts{};
  std::array<std::unique_ptr<Chain>, 2> chains;
  for (int number = 0; number < 40; ++number) {
    void *&context = contexts[number % 2];
    if (number == 20)
      cu("cuCtxDestroy_v2", context);
    if (number < 2 || number == 20) {
      cu("cuCtxCreate_v2", &context, 0U, 0);
      chains[number % 2] = std::make_unique<Chain>(newStream());
    }
    cu("cuCtxSetCurrent", context);
    chains[number % 2]->runOnce(library, number);
  }
}

void aThreadThatHasMadeNoCudaCall() {
  Library library(path);
  for (void *stream : {static_cast<void *>(nullptr), newStream()}) {
    Chain chain(stream);
    chain.prepare(3);
    std::thread([&] {
      chain.call(library);
      void *context = nullptr;
      cu("cuCtxGetCurrent", &context);
      require(!context, "the call left the thread a context");
    }).join();
    chain.verify();
  }
}

void aHundredReplaysOnADirtyWorkspace() {
  Library library(path);
  void *stream = newStream();
  Chain chain(stream);
  library.check(library.find<tile_status(tile_device)>("chain_load")(tile_cuda(0)));
  void *executable = nullptr;
  cu("cuGraphInstantiateWithFlags", &executable, capture(stream, [&] { chain.call(library); }),
     0ULL);
  for (int number = 0; number < 100; ++number) {
    chain.prepare(number);
    cu("cuGraphLaunch", executable, stream);
    chain.verify();
  }
}

void aMillionCalls() {
  constexpr int warmUp = 20'000, calls = 1'000'000;
  Library library(path);
  Tensor x(TILE_I32, {1});
  tile_call record = tile_make_call(newStream(), nullptr, 0);
  auto *step = library.find<tile_status(const tile_tensor *, tile_call *)>("step");
  auto run = [&](int count) {
    for (int i = 0; i < count; ++i)
      library.check(step(&x.view, &record));
    cu("cuCtxSynchronize");
  };
  run(warmUp);
  Usage before;
  run(calls);
  before.requireNoGrowth(calls);
  int total = 0;
  cu("cuMemcpyDtoH_v2", &total, x.view.data, sizeof total);
  require(total == warmUp + calls, "a call was lost");
}

void aLibraryLoadedAndUnloaded() {
  constexpr int loads = 200;
  Chain chain(newStream());
  auto run = [&](int count) {
    for (int number = 0; number < count; ++number) {
      chain.runOnce(Library(path), number);
      require(!dlopen(path.c_str(), RTLD_NOW | RTLD_NOLOAD), "the library stayed loaded");
    }
  };
  run(50);
  Usage before;
  run(loads);
  before.requireNoGrowth(loads);
}

/// In a process of its own, so that its first call is the library's first.
bool passes(const char *name, void (*test)()) {
  std::fflush(stdout);
  if (fork() == 0) {
    alarm(60);
    enterPrimaryContext();
    test();
    std::exit(0);
  }
  int status = 0;
  bool passed = wait(&status) > 0 && status == 0;
  std::printf("%s %s\n", passed ? "ok  " : "FAIL", name);
  return passed;
}

} // namespace

int main(int argc, char **argv) {
  require(argc == 2, "usage: load FOLDER-OF-LIBRARIES");
  path = std::string(argv[1]) + "/calls.so";
  bool passed = passes("16 threads on their own streams", sixteenThreadsOnTheirOwnStreams);
  passed &= passes("two contexts, one of them replaced", twoContextsOneOfThemReplaced);
  passed &= passes("a thread that has made no CUDA call", aThreadThatHasMadeNoCudaCall);
  passed &= passes("100 graph replays on a dirty workspace", aHundredReplaysOnADirtyWorkspace);
  passed &= passes("a million calls", aMillionCalls);
  passed &= passes("a library loaded and unloaded 250 times", aLibraryLoadedAndUnloaded);
  return passed ? 0 : 1;
}
