//===- Nvidia.h - What the simulator's core needs of NVIDIA GPUs ----------===//

#ifndef COMPILER_SIMULATOR_NVIDIA_NVIDIA_H
#define COMPILER_SIMULATOR_NVIDIA_NVIDIA_H

#include "compiler/simulator/Simulator.h"
#include "compiler/simulator/Site.h"

namespace tile::sim::nvidia {

const InstructionSet &instructionSet();

llvm::Error encodeTensorMap(void *map, const TiledTensorMapArguments &arguments);

} // namespace tile::sim::nvidia

#endif
