//===- Device.cpp - Memory and timing on the CPU, CUDA or HIP -------------===//

#include "compiler/measure/Device.h"

#include "compiler/measure/Worker.h"
#include "runtime/HipApi.h"

#include <array>
#include <chrono>
#include <cstring>
#include <dlfcn.h>

namespace tile::measure {
namespace {

class Cpu : public Device {
public:
  Cpu() { name = "the CPU"; }

  void *allocate(size_t bytes) override {
    void *address = nullptr;
    if (posix_memalign(&address, TILE_WORKSPACE_ALIGNMENT, bytes) != 0)
      fail("cannot allocate " + std::to_string(bytes) + " bytes");
    return address;
  }
  void free(void *address) override { std::free(address); }
  void fill(void *address, uint8_t value, size_t bytes) override {
    std::memset(address, value, bytes);
  }
  void write(void *address, const void *from, size_t bytes) override { copy(address, from, bytes); }
  void read(void *to, const void *address, size_t bytes) override { copy(to, address, bytes); }
  void copy(void *to, const void *from, size_t bytes) override { std::memcpy(to, from, bytes); }
  void finish() override {}

  Replay record(std::function<void()> calls) override {
    return [calls = std::move(calls)] {
      auto start = std::chrono::steady_clock::now();
      calls();
      auto time = std::chrono::steady_clock::now() - start;
      return std::chrono::duration<double, std::micro>(time).count();
    };
  }
};

/// The two vendors' functions differ only in name.
struct Names {
  const char *cuda;
  const char *hip;
};

class Gpu : public Device {
public:
  explicit Gpu(int32_t type) : isCuda(type == TILE_CUDA) {
    driver = isCuda ? dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL) : tile_rt_open_hip();
    if (!driver)
      fail(std::string(isCuda ? "cannot open the CUDA driver: " : "cannot open HIP: ") + dlerror());
    id = {type, 0};
    int handle = 0;
    call({"cuInit", "hipInit"}, 0U);
    call({"cuDeviceGet", "hipDeviceGet"}, &handle, 0);
    if (void *context = nullptr; isCuda) {
      call({"cuDevicePrimaryCtxRetain", nullptr}, &context, handle);
      call({"cuCtxPushCurrent_v2", nullptr}, context);
    }
    std::array<char, 256> text{};
    call({"cuDeviceGetName", "hipDeviceGetName"}, text.data(), int(text.size() - 1), handle);
    name = text.data();
    call({"cuStreamCreate", "hipStreamCreateWithFlags"}, &stream, 0U);
    for (void **event : {&start, &end})
      call({"cuEventCreate", "hipEventCreateWithFlags"}, event, 0U);
  }

  void *allocate(size_t bytes) override {
    void *address = nullptr;
    call({"cuMemAlloc_v2", "hipMalloc"}, &address, std::max<size_t>(bytes, 1));
    return address;
  }
  void free(void *address) override { call({"cuMemFree_v2", "hipFree"}, address); }
  // The default stream, which these use, takes turns with any stream that was made without flags.
  void fill(void *address, uint8_t value, size_t bytes) override {
    call({"cuMemsetD8_v2", "hipMemsetD8"}, address, value, bytes);
  }
  void write(void *address, const void *from, size_t bytes) override {
    call({"cuMemcpyHtoD_v2", "hipMemcpyHtoD"}, address, from, bytes);
  }
  void read(void *to, const void *address, size_t bytes) override {
    call({"cuMemcpyDtoH_v2", "hipMemcpyDtoH"}, to, address, bytes);
  }
  void copy(void *to, const void *from, size_t bytes) override {
    call({"cuMemcpyDtoD_v2", "hipMemcpyDtoD"}, to, from, bytes);
  }
  void finish() override { call({"cuCtxSynchronize", "hipDeviceSynchronize"}); }

  Replay record(std::function<void()> calls) override {
    void *graph = nullptr;
    void *executable = nullptr;
    call({"cuStreamBeginCapture_v2", "hipStreamBeginCapture"}, stream, /*mode=*/0);
    calls();
    call({"cuStreamEndCapture", "hipStreamEndCapture"}, stream, &graph);
    call({"cuGraphInstantiateWithFlags", "hipGraphInstantiateWithFlags"}, &executable, graph, 0ULL);
    call({"cuGraphDestroy", "hipGraphDestroy"}, graph);
    std::shared_ptr<void> owned(executable, [this](void *last) {
      call({"cuGraphExecDestroy", "hipGraphExecDestroy"}, last);
    });
    return [this, owned] { return replay(owned.get()); };
  }

private:
  double replay(void *executable) {
    float milliseconds = 0;
    call({"cuEventRecord", "hipEventRecord"}, start, stream);
    call({"cuGraphLaunch", "hipGraphLaunch"}, executable, stream);
    call({"cuEventRecord", "hipEventRecord"}, end, stream);
    call({"cuEventSynchronize", "hipEventSynchronize"}, end);
    call({"cuEventElapsedTime", "hipEventElapsedTime"}, &milliseconds, start, end);
    return 1e3 * milliseconds;
  }

  template <typename Function>
  Function *find(const char *symbol) const {
    void *address = dlsym(driver, symbol);
    if (!address)
      fail(std::string("the driver lacks ") + symbol);
    return reinterpret_cast<Function *>(address);
  }

  template <typename... Arguments>
  void call(Names names, Arguments... arguments) const {
    const char *symbol = isCuda ? names.cuda : names.hip;
    int result = find<int(Arguments...)>(symbol)(arguments...);
    if (result == 0)
      return;
    const char *text = nullptr;
    if (isCuda)
      find<int(int, const char **)>("cuGetErrorString")(result, &text);
    else
      text = find<const char *(int)>("hipGetErrorString")(result);
    fail(std::string(symbol) + " failed: " + (text ? text : "unknown error"));
  }

  bool isCuda;
  void *driver;
  void *start = nullptr;
  void *end = nullptr;
};

} // namespace

std::unique_ptr<Device> Device::open(int32_t type) {
  if (type == TILE_CPU)
    return std::make_unique<Cpu>();
  return std::make_unique<Gpu>(type);
}

} // namespace tile::measure
