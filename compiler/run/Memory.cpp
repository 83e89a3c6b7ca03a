//===- Memory.cpp - Where `tilec run` keeps tensors during a call ---------===//

#include "compiler/run/Memory.h"

#include "runtime/HipApi.h"

#include "llvm/Support/MathExtras.h"

#include <dlfcn.h>
#include <vector>

using namespace llvm;

namespace tile {
namespace {

class HostMemory : public Memory {
public:
  ~HostMemory() override {
    for (void *block : blocks)
      std::free(block);
  }

  Expected<void *> allocate(size_t bytes, uint8_t fill) override {
    void *block =
        std::aligned_alloc(TILE_WORKSPACE_ALIGNMENT, alignTo(bytes, TILE_WORKSPACE_ALIGNMENT));
    if (!block)
      return createStringError("cannot allocate " + Twine(bytes) + " bytes");
    blocks.push_back(block);
    return std::memset(block, fill, bytes);
  }

  Error write(void *address, StringRef contents) override {
    std::memcpy(address, contents.data(), contents.size());
    return Error::success();
  }

  Error read(const void *address, std::string &contents) override {
    std::memcpy(contents.data(), address, contents.size());
    return Error::success();
  }

  Error finish() override { return Error::success(); }

private:
  std::vector<void *> blocks;
};

/// The two vendors' functions for memory differ only in name.
struct DriverNames {
  const char *allocate, *free, *fill, *write, *read, *finish;
};

class DeviceMemory : public Memory {
public:
  DeviceMemory(void *driver, DriverNames names) : driver(driver), names(names) {}
  ~DeviceMemory() override {
    for (void *block : blocks)
      consumeError(call(names.free, block));
  }

  Expected<void *> allocate(size_t bytes, uint8_t fill) override {
    void *block = nullptr;
    if (Error error = call(names.allocate, &block, bytes))
      return error;
    blocks.push_back(block);
    if (Error error = call(names.fill, block, fill, bytes))
      return error;
    return block;
  }

  Error write(void *address, StringRef contents) override {
    return call(names.write, address, contents.data(), contents.size());
  }

  Error read(const void *address, std::string &contents) override {
    return call(names.read, contents.data(), address, contents.size());
  }

  Error finish() override { return call(names.finish); }

  template <typename... Arguments>
  Error call(const char *name, Arguments... arguments) {
    auto *function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    if (!function)
      return createStringError("the driver lacks " + Twine(name));
    int result = function(arguments...);
    if (result == 0)
      return Error::success();
    const char *text = nullptr;
    if (void *describe = dlsym(driver, "cuGetErrorString"))
      reinterpret_cast<int (*)(int, const char **)>(describe)(result, &text);
    else if (void *describe = dlsym(driver, "hipGetErrorString"))
      text = reinterpret_cast<const char *(*)(int)>(describe)(result);
    return createStringError(Twine(name) + " failed: " + (text ? text : "unknown error"));
  }

private:
  void *driver;
  DriverNames names;
  std::vector<void *> blocks;
};

} // namespace

std::unique_ptr<Memory> Memory::onHost() { return std::make_unique<HostMemory>(); }

Expected<std::unique_ptr<Memory>> Memory::onCuda() {
  void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!driver)
    return createStringError(Twine("cannot open the CUDA driver: ") + dlerror());
  auto memory = std::make_unique<DeviceMemory>(
      driver, DriverNames{"cuMemAlloc_v2", "cuMemFree_v2", "cuMemsetD8_v2", "cuMemcpyHtoD_v2",
                          "cuMemcpyDtoH_v2", "cuCtxSynchronize"});
  int device = 0;
  void *context = nullptr;
  if (Error error = memory->call("cuInit", 0U))
    return error;
  if (Error error = memory->call("cuDeviceGet", &device, 0))
    return error;
  if (Error error = memory->call("cuDevicePrimaryCtxRetain", &context, device))
    return error;
  if (Error error = memory->call("cuCtxPushCurrent_v2", context))
    return error;
  return memory;
}

Expected<std::unique_ptr<Memory>> Memory::onHip() {
  void *driver = tile_rt_open_hip();
  if (!driver)
    return createStringError(Twine("cannot open HIP: ") + dlerror());
  auto memory = std::make_unique<DeviceMemory>(
      driver, DriverNames{"hipMalloc", "hipFree", "hipMemsetD8", "hipMemcpyHtoD", "hipMemcpyDtoH",
                          "hipDeviceSynchronize"});
  if (Error error = memory->call("hipInit", 0U))
    return error;
  if (Error error = memory->call("hipSetDevice", 0))
    return error;
  return memory;
}

} // namespace tile
