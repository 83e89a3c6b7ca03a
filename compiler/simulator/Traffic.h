//===- Traffic.h - What a kernel's simulated launches moved ---------------===//

#ifndef COMPILER_SIMULATOR_TRAFFIC_H
#define COMPILER_SIMULATOR_TRAFFIC_H

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

namespace tile {

struct Traffic {
  /// The bytes of a thread's widest access. The bulk engine's copies count as this.
  static constexpr int64_t fullWidth = 16;

  struct Access {
    std::string tensor;   ///< Empty for shared memory.
    std::string location; ///< `file:line:column`, or empty.
    bool isWrite;
    int64_t width;

    bool operator<(const Access &other) const {
      return std::tie(tensor, location, isWrite, width) <
             std::tie(other.tensor, other.location, other.isWrite, other.width);
    }
  };

  struct Counts {
    int64_t bytes = 0;
    /// The cycles that shared memory would take without bank conflicts, and what those add.
    int64_t cycles = 0, conflictCycles = 0;
  };

  int64_t launches = 0, blocks = 0;
  std::map<Access, Counts> accesses;
};

} // namespace tile

#endif
