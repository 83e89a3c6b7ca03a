//===- Memory.cpp - Where `tilec run` keeps tensors during a call ---------===//

#include "compiler/run/Memory.h"

#include "runtime/tile.h"

#include "llvm/Support/DynamicLibrary.h"
#include "llvm/Support/MathExtras.h"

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

class CudaMemory : public Memory {
public:
  ~CudaMemory() override {
    for (void *block : blocks)
      consumeError(call("cuMemFree_v2", block));
  }

  Error open() {
    std::string reason;
    driver = sys::DynamicLibrary::getPermanentLibrary("libcuda.so.1", &reason);
    if (!driver.isValid())
      return createStringError("cannot open the CUDA driver: " + reason);
    int device = 0;
    void *context = nullptr;
    if (Error error = call("cuInit", 0U))
      return error;
    if (Error error = call("cuDeviceGet", &device, 0))
      return error;
    if (Error error = call("cuDevicePrimaryCtxRetain", &context, device))
      return error;
    return call("cuCtxPushCurrent_v2", context);
  }

  Expected<void *> allocate(size_t bytes, uint8_t fill) override {
    void *block = nullptr;
    if (Error error = call("cuMemAlloc_v2", &block, bytes))
      return error;
    blocks.push_back(block);
    if (Error error = call("cuMemsetD8_v2", block, fill, bytes))
      return error;
    return block;
  }

  Error write(void *address, StringRef contents) override {
    return call("cuMemcpyHtoD_v2", address, contents.data(), contents.size());
  }

  Error read(const void *address, std::string &contents) override {
    return call("cuMemcpyDtoH_v2", contents.data(), address, contents.size());
  }

  Error finish() override { return call("cuCtxSynchronize"); }

private:
  template <typename... Arguments>
  Error call(const char *name, Arguments... arguments) {
    auto *function = reinterpret_cast<int (*)(Arguments...)>(driver.getAddressOfSymbol(name));
    if (!function)
      return createStringError("the CUDA driver lacks " + Twine(name));
    int result = function(arguments...);
    if (result == 0)
      return Error::success();
    const char *text = nullptr;
    if (void *describe = driver.getAddressOfSymbol("cuGetErrorString"))
      reinterpret_cast<int (*)(int, const char **)>(describe)(result, &text);
    return createStringError(Twine(name) + " failed: " + (text ? text : "unknown error"));
  }

  sys::DynamicLibrary driver;
  std::vector<void *> blocks;
};

} // namespace

std::unique_ptr<Memory> Memory::onHost() { return std::make_unique<HostMemory>(); }

Expected<std::unique_ptr<Memory>> Memory::onCuda() {
  auto memory = std::make_unique<CudaMemory>();
  if (Error error = memory->open())
    return error;
  return memory;
}

} // namespace tile
