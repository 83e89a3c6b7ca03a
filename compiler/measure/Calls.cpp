//===- Calls.cpp - One shape's tensors, and calls on them -----------------===//
//
// Times as bench/yardstick/timing.py does. A replay starts with cold caches, and
// its calls share no tensor, so none finds its inputs there.
//
//===----------------------------------------------------------------------===//

#include "compiler/measure/Calls.h"

#include "compiler/measure/Folder.h"
#include "compiler/measure/Values.h"
#include "compiler/measure/Worker.h"

#include <algorithm>
#include <array>
#include <dlfcn.h>

namespace tile::measure {

static constexpr size_t sweptBytes = size_t{512} << 20;
/// A replay makes enough calls to touch this much memory, but no more than `mostCalls`.
static constexpr size_t replayBytes = size_t{1} << 30;
static constexpr size_t mostCalls = 64;

Library::Library(const Plan &plan)
    : device(Device::open(plan.deviceType)),
      handle(dlopen((plan.folder + "/" + folder::library).c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (!handle)
    fail(dlerror());
  if (plan.deviceType != TILE_CPU)
    swept = device->allocate(sweptBytes + sizeof(uint32_t));
}

void *Library::find(const char *symbol) const {
  void *address = dlsym(handle, symbol);
  if (!address)
    fail(std::string(folder::library) + " is not the plan's; prepare the folder again");
  return address;
}

const tile_rt_function *Library::function(const std::string &symbol) const {
  return static_cast<const tile_rt_function *>(find(symbol.c_str()));
}

/// Without the function's name, which is not the user's.
std::string Library::lastError() const {
  std::string message = reinterpret_cast<decltype(&tile_last_error)>(find("tile_last_error"))();
  return message.substr(message.find(' ') + 1);
}

std::optional<std::string> Library::workspaceBytes(const tile_rt_function *function,
                                                   const int64_t *words, size_t &bytes) const {
  auto *ask = reinterpret_cast<decltype(&tile_rt_workspace)>(find("tile_rt_workspace"));
  return ask(function, words, nullptr, &bytes) == TILE_OK ? std::nullopt
                                                          : std::optional(lastError());
}

void Library::call(const tile_rt_function *function, const int64_t *words, void *workspace,
                   size_t bytes) const {
  tile_call record = tile_make_call(device->stream, workspace, bytes);
  auto *run = reinterpret_cast<decltype(&tile_rt_call)>(find("tile_rt_call"));
  if (run(function, words, &record) != TILE_OK)
    fail(lastError());
}

void Library::sweepCaches() const {
  if (!swept)
    return;
  const int64_t count = sweptBytes / sizeof(uint32_t);
  const int64_t one = 1;
  tile_tensor words = tile_contiguous(swept, device->id, TILE_U32, 1, &count);
  tile_tensor sink =
      tile_contiguous(static_cast<char *>(swept) + sweptBytes, device->id, TILE_U32, 1, &one);
  std::array arguments{reinterpret_cast<int64_t>(&words), reinterpret_cast<int64_t>(&sink)};
  call(function(folder::sweepSymbol), arguments.data(), nullptr, 0);
}

Calls::Calls(const Library &library, const Shape &shape)
    : library(library), device(*library.device), shape(shape) {
  for (const Parameter &parameter : shape.parameters) {
    footprint += parameter.bytes;
    initial.push_back(parameter.read ? initialBytes(parameter, initial.size()) : "");
  }
  size_t count = device.id.device_type == TILE_CPU
                     ? 1
                     : std::min((replayBytes - 1) / std::max<size_t>(footprint, 1) + 1, mostCalls);
  for (size_t copy = 0; copy < count; ++copy) {
    copies.push_back(allocateArguments());
    for (size_t index = 0; index < initial.size(); ++index) {
      if (copy == 0)
        initialise(index);
      else if (!initial[index].empty())
        device.copy(copies[copy].tensors[index].data, copies[0].tensors[index].data,
                    shape.parameters[index].bytes);
    }
  }
  device.finish();
}

Calls::~Calls() {
  for (const Arguments &copy : copies)
    for (const tile_tensor &tensor : copy.tensors)
      if (tensor.data)
        device.free(tensor.data);
  if (workspace)
    device.free(workspace);
}

Calls::Arguments Calls::allocateArguments() {
  Arguments arguments{std::vector<tile_tensor>(shape.parameters.size()), {}};
  for (const Parameter &parameter : shape.parameters) {
    tile_tensor &tensor = arguments.tensors[arguments.words.size()];
    if (parameter.isTensor)
      tensor = tile_strided(device.allocate(parameter.bytes), device.id, parameter.dtype,
                            int32_t(parameter.shape.size()), parameter.shape.data(),
                            parameter.strides.data());
    arguments.words.push_back(parameter.isTensor ? reinterpret_cast<int64_t>(&tensor)
                                                 : parameter.scalar);
  }
  return arguments;
}

void Calls::initialise(size_t parameter) {
  size_t bytes = shape.parameters[parameter].bytes;
  auto *data = static_cast<char *>(copies[0].tensors[parameter].data);
  const std::string &start = initial[parameter];
  if (bytes == 0)
    return;
  // Nearly every float type reads these bytes as NaN, which shows up an element left unwritten.
  if (start.empty())
    return device.fill(data, 0xff, bytes);
  device.write(data, start.data(), start.size());
  for (size_t done = start.size(); done < bytes; done *= 2)
    device.copy(data + done, data, std::min(done, bytes - done));
}

std::optional<std::string> Calls::admit(const Candidate &candidate) {
  size_t bytes = 0;
  if (auto refusal =
          library.workspaceBytes(library.function(candidate.symbol), copies[0].words.data(), bytes))
    return refusal;
  if (bytes > workspaceBytes) {
    if (workspace)
      device.free(workspace);
    workspace = device.allocate(bytes);
    workspaceBytes = bytes;
  }
  return std::nullopt;
}

void Calls::run(const Candidate &candidate) {
  library.call(library.function(candidate.symbol), copies[0].words.data(), workspace,
               workspaceBytes);
  device.finish();
}

void Calls::runAfresh(const Candidate &candidate, uint8_t dirt, Outputs &outputs) {
  for (size_t index = 0; index < initial.size(); ++index)
    if (shape.parameters[index].written)
      initialise(index);
  if (workspace)
    device.fill(workspace, dirt, workspaceBytes);
  run(candidate);
  outputs.resize(initial.size());
  for (size_t index = 0; index < initial.size(); ++index) {
    const Parameter &parameter = shape.parameters[index];
    if (!parameter.written || parameter.bytes == 0)
      continue;
    outputs[index].resize(parameter.bytes);
    device.read(outputs[index].data(), copies[0].tensors[index].data, parameter.bytes);
  }
}

Device::Replay Calls::record(const Candidate &candidate) {
  Device::Replay replay = device.record([this, function = library.function(candidate.symbol)] {
    for (const Arguments &copy : copies)
      library.call(function, copy.words.data(), workspace, workspaceBytes);
  });
  return [this, replay = std::move(replay)] {
    library.sweepCaches();
    return replay() / double(copies.size());
  };
}

} // namespace tile::measure
