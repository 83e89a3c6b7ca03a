//===- HostCost.cpp - The host's time for a call, above its bare launches -===//
//
// The bare launches are the call's own kernels, parameters and attributes, read back from a
// captured graph and given straight to the driver. Their tensor maps are encoded
// already, so encoding counts as the call's cost.
//
//===----------------------------------------------------------------------===//

#include "bench/runtime/Support.h"
#include "runtime/CudaApi.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <functional>

namespace {

constexpr double allowedMicroseconds = 2;
constexpr int rounds = 301;
/// Few enough that the driver's queue never fills.
constexpr int callsPerRound = 50;

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelNode {
  void *function;
  std::array<unsigned, 3> grid, block;
  unsigned sharedBytes;
  void **parameters, **extra;
  void *kernel, *context;
};

struct Launch {
  KernelNode node;
  bool overlaps;
};

/// The graph holds two calls, because only an edge shows that a launch may overlap the one before.
std::vector<Launch> launchesOfSecondCall(void *graph) {
  std::vector<void *> nodes(64);
  size_t count = nodes.size();
  cu("cuGraphGetNodes", graph, nodes.data(), &count);
  std::vector<Launch> launches;
  for (size_t i = count / 2; i < count; ++i) {
    Launch &launch = launches.emplace_back();
    cu("cuGraphKernelNodeGetParams_v2", nodes[i], &launch.node);
    void *before = nullptr;
    std::array<uint8_t, 8> edge{}; // CUgraphEdgeData: two ports, then the type.
    size_t edges = 1;
    cu("cuGraphNodeGetDependencies_v2", nodes[i], &before, edge.data(), &edges);
    launch.overlaps = edge[2] != 0;
  }
  return launches;
}

double microsecondsPerCall(const std::function<void()> &call) {
  cu("cuCtxSynchronize");
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < callsPerRound; ++i)
    call();
  auto time = std::chrono::steady_clock::now() - start;
  return std::chrono::duration<double, std::micro>(time).count() / callsPerRound;
}

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

template <typename... Tensors>
bool measure(const std::string &path, const std::string &name, const Tensors &...tensors) {
  Library library(path);
  size_t bytes = 0;
  library.check(library.find<tile_status(const decltype(tensors.view) *..., void *, size_t *)>(
      name + "_workspace")(&tensors.view..., nullptr, &bytes));
  Tensor workspace(TILE_U8, {int64_t(bytes) + 1});
  tile_call record = tile_make_call(newStream(), workspace.view.data, bytes);
  auto *function = library.find<tile_status(const decltype(tensors.view) *..., tile_call *)>(name);
  auto call = [&] { library.check(function(&tensors.view..., &record)); };
  call();

  std::vector<Launch> launches = launchesOfSecondCall(capture(record.stream, [&] {
    call();
    call();
  }));
  auto *launch =
      driver().find<int(tile_cu_launch_config *, void *, void **, void **)>("cuLaunchKernelEx");
  tile_cu_launch_attribute overlap{TILE_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
  auto bare = [&] {
    for (const auto &[node, overlaps] : launches) {
      tile_cu_launch_config config{{node.grid[0], 1, 1},
                                   {node.block[0], 1, 1},
                                   node.sharedBytes,
                                   record.stream,
                                   &overlap,
                                   overlaps};
      if (launch(&config, node.function, node.parameters, node.extra) != 0)
        require(false, "a bare launch of " + name);
    }
  };

  std::vector<double> ours, theirs, above;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(microsecondsPerCall(call));
    theirs.push_back(microsecondsPerCall(bare));
    above.push_back(ours.back() - theirs.back());
  }
  cu("cuCtxSynchronize");
  bool isCheap = median(above) <= allowedMicroseconds;
  std::printf("%-8s %2zu tensors, %zu launches (%td overlap): call %5.2f us, bare %5.2f us, above "
              "%5.2f us%s\n",
              name.c_str(), sizeof...(tensors), launches.size(),
              std::ranges::count(launches, true, &Launch::overlaps), median(ours), median(theirs),
              median(above), isCheap ? "" : "  FAIL");
  return isCheap;
}

} // namespace

int main(int argc, char **argv) {
  require(argc == 2, "usage: host-cost FOLDER-OF-LIBRARIES");
  std::string folder = argv[1];
  enterPrimaryContext();
  bool passed = measure(folder + "/calls.so", "step", Tensor(TILE_I32, {1024}));
  passed &= measure(folder + "/matmul.so", "matmul", Tensor(TILE_F16, {256, 128}),
                    Tensor(TILE_F16, {128, 256}), Tensor(TILE_F16, {256, 256}));
  Tensor row(TILE_F32, {128});
  Tensor square(TILE_F32, {128, 128});
  passed &= measure(folder + "/trimul.so", "trimul", Tensor(TILE_F32, {1, 64, 64, 128}),
                    Tensor(TILE_F32, {1, 64, 64}), row, row, square, square, square, square, square,
                    row, row, square, Tensor(TILE_F32, {1, 64, 64, 128}));
  return passed ? 0 : 1;
}
