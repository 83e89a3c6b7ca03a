//===- SimulatedDriver.cpp - The simulator as a driver --------------------===//

#include "compiler/run/SimulatedDriver.h"

#include "runtime/CudaApi.h"

#include <limits>

namespace tile {

static tile_status describeSimulator(tile_rt_frame *frame) {
  // No image is chosen yet, but a simulated program has only one.
  const auto &driver =
      *static_cast<const SimulatedDriver *>(frame->function->program->images->driver);
  frame->properties = {0, driver.simulator.processorCount, std::numeric_limits<int64_t>::max()};
  return TILE_OK;
}

static bool encodeMap(void *map, const tile_rt_map_shape *shape) {
  static constexpr uint32_t steps[TILE_RT_MAP_RANK] = {1, 1, 1, 1, 1};
  TiledTensorMapArguments arguments;
  arguments.dataType = tile_cu_map_data_type(shape);
  arguments.rank = shape->rank;
  arguments.globalAddress = shape->address;
  arguments.globalDim = shape->sizes;
  arguments.globalStrides = shape->strides;
  arguments.boxDim = shape->box;
  arguments.elementStrides = steps;
  arguments.swizzle = tile_cu_map_swizzle(shape);
  return !llvm::errorToBool(Simulator::encodeTensorMap(map, arguments));
}

/// Lets the kernel touch one of its views: the arguments that start there, or else scratch.
static void addBuffer(Simulator &simulator, const tile_rt_frame &frame, const int64_t *words,
                      tile_rt_view view, llvm::StringRef name, bool inputsAreSettled) {
  tile_rt_span span = tile_rt_span_of(words, view);
  if (span.begin == span.end)
    return;
  const tile_rt_parameter *owner = nullptr;
  for (const tile_rt_parameter &parameter :
       llvm::ArrayRef(frame.variant->parameters, frame.function->parameter_count))
    if (parameter.view.rank >= 0 && frame.words[parameter.view.word] == words[view.word])
      owner = &parameter;
  if (owner)
    name = owner->name;
  simulator.addBuffer(name.empty() ? "scratch" : name, reinterpret_cast<const void *>(span.begin),
                      span.end - span.begin, !owner || owner->written);
  if (inputsAreSettled && owner && !owner->written)
    simulator.settleLastBuffer();
}

static tile_status simulateLaunch(tile_rt_frame *frame, const tile_rt_launch_request *request) {
  const auto &driver = *static_cast<const SimulatedDriver *>(frame->image->driver);
  std::lock_guard guard(driver.lock);
  driver.simulator.clearBuffers();
  const tile_rt_kernel &kernel = *request->kernel;
  for (auto [view, name] : llvm::zip_equal(llvm::ArrayRef(kernel.views, kernel.view_count),
                                           driver.viewNames.at(kernel.name)))
    addBuffer(driver.simulator, *frame, request->words, view, name,
              frame->has_launched || !request->overlaps);
  const tile_rt_version &version = *request->version;
  driver.fault = llvm::toString(driver.simulator.launch(version.symbol, request->trips,
                                                        version.threads, version.shared_bytes,
                                                        request->parameters, request->overlaps));
  return driver.fault.empty() ? TILE_OK
                              : tile_rt_fail(frame, TILE_ERROR_DRIVER, "%s", driver.fault.c_str());
}

SimulatedDriver::SimulatedDriver() : tile_rt_driver() {
  device_types = 1 << TILE_CPU | 1 << TILE_CUDA | 1 << TILE_ROCM;
  describe = describeSimulator;
  launch = simulateLaunch;
  encode_map = encodeMap;
}

} // namespace tile
