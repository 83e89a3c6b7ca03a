//===- Device.h - Memory and timing on the CPU, CUDA or HIP ---------------===//

#ifndef COMPILER_MEASURE_DEVICE_H
#define COMPILER_MEASURE_DEVICE_H

#include "runtime/tile.h"

#include <functional>
#include <memory>
#include <string>

namespace tile::measure {

/// The first device of its kind. A failure ends the worker.
class Device {
public:
  /// Makes the recorded calls again, and returns the microseconds that they took.
  using Replay = std::function<double()>;

  static std::unique_ptr<Device> open(int32_t type);
  virtual ~Device() = default;

  /// Aligned for a workspace.
  virtual void *allocate(size_t bytes) = 0;
  virtual void free(void *address) = 0;
  // These wait for the calls before them, and the calls after them wait for these.
  virtual void fill(void *address, uint8_t value, size_t bytes) = 0;
  virtual void write(void *address, const void *from, size_t bytes) = 0;
  virtual void read(void *to, const void *address, size_t bytes) = 0;
  virtual void copy(void *to, const void *from, size_t bytes) = 0;
  virtual void finish() = 0;

  /// `calls` launches on `stream`.
  virtual Replay record(std::function<void()> calls) = 0;

  tile_device id = tile_cpu();
  std::string name;
  void *stream = nullptr;
};

} // namespace tile::measure

#endif
