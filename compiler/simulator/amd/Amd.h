//===- Amd.h - What the simulator's core needs of AMD GPUs ----------------===//

#ifndef COMPILER_SIMULATOR_AMD_AMD_H
#define COMPILER_SIMULATOR_AMD_AMD_H

#include "compiler/simulator/Site.h"

namespace tile::sim::amd {

enum class Chip : uint8_t { Gfx942, Gfx950 };

const InstructionSet &instructionSet(Chip chip);

} // namespace tile::sim::amd

#endif
