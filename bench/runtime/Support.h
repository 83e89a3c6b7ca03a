//===- Support.h - The CUDA driver and a compiled library, opened by name -===//

#ifndef BENCH_RUNTIME_SUPPORT_H
#define BENCH_RUNTIME_SUPPORT_H

#include "runtime/tile.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <string>
#include <vector>

inline void require(bool holds, const std::string &complaint) {
  if (holds)
    return;
  std::printf("FAIL %s\n", complaint.c_str());
  std::fflush(stdout);
  std::_Exit(1);
}

class Library {
public:
  explicit Library(const std::string &path) : handle(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL)) {
    require(handle != nullptr, "cannot open " + path);
  }
  Library(const Library &) = delete;
  Library &operator=(const Library &) = delete;
  ~Library() { dlclose(handle); }

  template <typename Function>
  Function *find(const std::string &name) const {
    void *address = dlsym(handle, name.c_str());
    require(address != nullptr, "there is no " + name);
    return reinterpret_cast<Function *>(address);
  }

  void check(tile_status status) const {
    if (status != TILE_OK)
      require(false, find<const char *()>("tile_last_error")());
  }

private:
  void *handle;
};

inline const Library &driver() {
  static const auto *library = new Library("libcuda.so.1");
  return *library;
}

template <typename... Arguments>
void cu(const std::string &name, Arguments... arguments) {
  int result = driver().find<int(Arguments...)>(name)(arguments...);
  require(result == 0, name + " gave error " + std::to_string(result));
}

inline void enterPrimaryContext() {
  void *context = nullptr;
  cu("cuInit", 0U);
  cu("cuDevicePrimaryCtxRetain", &context, 0);
  cu("cuCtxPushCurrent_v2", context);
}

inline void *newStream() {
  void *stream = nullptr;
  cu("cuStreamCreate", &stream, /*non-blocking*/ 1U);
  return stream;
}

/// Zeros in the current context, which last as long as that does.
class Tensor {
public:
  Tensor(tile_dtype type, std::vector<int64_t> sizes) : shape(std::move(sizes)) {
    for (int64_t size : shape)
      count *= size;
    void *data = nullptr;
    cu("cuMemAlloc_v2", &data, count * type.bits / 8);
    cu("cuMemsetD8_v2", data, 0, count * type.bits / 8);
    cu("cuCtxSynchronize");
    view = tile_contiguous(data, tile_cuda(0), type, int32_t(shape.size()), shape.data());
  }
  Tensor(const Tensor &) = delete;
  Tensor &operator=(const Tensor &) = delete;

  std::vector<int64_t> shape;
  size_t count = 1;
  tile_tensor view{};
};

/// A graph of what `calls` launches on `stream`.
template <typename Calls>
void *capture(void *stream, Calls calls) {
  void *graph = nullptr;
  cu("cuStreamBeginCapture_v2", stream, /*global mode*/ 0);
  calls();
  cu("cuStreamEndCapture", stream, &graph);
  return graph;
}

#endif
