//===- SimulatedDriver.h - The simulator as one of the runtime's drivers --===//

#ifndef COMPILER_RUN_SIMULATEDDRIVER_H
#define COMPILER_RUN_SIMULATEDDRIVER_H

#include "compiler/simulator/Simulator.h"
#include "runtime/Driver.h"

#include "llvm/ADT/StringMap.h"

#include <mutex>
#include <vector>

namespace tile {

/// Takes tensors in host memory, whether they claim to be on the CPU or on a GPU.
struct SimulatedDriver : tile_rt_driver {
  SimulatedDriver();

  llvm::StringMap<std::vector<std::string>> viewNames; ///< As in `HostCode`.

  // The runtime holds drivers as constants.
  mutable std::mutex lock;
  mutable Simulator simulator;
  mutable std::string fault; ///< The simulator's whole report on the last launch, if it failed.
};

} // namespace tile

#endif
