//===- Calls.h - One shape's tensors, and calls on them -------------------===//

#ifndef COMPILER_MEASURE_CALLS_H
#define COMPILER_MEASURE_CALLS_H

#include "compiler/measure/Device.h"
#include "compiler/measure/Plan.h"
#include "runtime/Program.h"

#include <optional>

namespace tile::measure {

/// The folder's library on a device.
class Library {
public:
  explicit Library(const Plan &plan);

  const tile_rt_function *function(const std::string &symbol) const;
  /// The runtime's message, if it refuses.
  std::optional<std::string> workspaceBytes(const tile_rt_function *function, const int64_t *words,
                                            size_t &bytes) const;
  void call(const tile_rt_function *function, const int64_t *words, void *workspace,
            size_t bytes) const;
  /// Leaves only clean lines in a GPU's caches, and keeps it busy while the host queues more.
  void sweepCaches() const;

  std::unique_ptr<Device> device;

private:
  void *find(const char *symbol) const;
  std::string lastError() const;

  void *handle;
  void *swept = nullptr;
};

class Calls {
public:
  /// The bytes of each parameter that is written.
  using Outputs = std::vector<std::string>;

  Calls(const Library &library, const Shape &shape);
  Calls(const Calls &) = delete;
  Calls &operator=(const Calls &) = delete;
  ~Calls();

  /// Makes room for the candidate's workspace, before any is recorded. Returns why it is refused.
  std::optional<std::string> admit(const Candidate &candidate);

  /// Calls once, and waits.
  void run(const Candidate &candidate);
  /// The same from the initial inputs, with each byte of the workspace set to `dirt`.
  void runAfresh(const Candidate &candidate, uint8_t dirt, Outputs &outputs);

  /// Back-to-back calls, each on its own copy of the tensors. Gives microseconds per call.
  Device::Replay record(const Candidate &candidate);

  size_t tensorBytes() const { return footprint; }

private:
  struct Arguments {
    std::vector<tile_tensor> tensors;
    std::vector<int64_t> words;
  };

  Arguments allocateArguments();
  void initialise(size_t parameter);

  const Library &library;
  Device &device;
  const Shape &shape;
  size_t footprint = 0;
  std::vector<std::string> initial;
  std::vector<Arguments> copies;
  void *workspace = nullptr;
  size_t workspaceBytes = 0;
};

} // namespace tile::measure

#endif
