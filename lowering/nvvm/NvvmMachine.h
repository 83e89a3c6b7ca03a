//===- NvvmMachine.h - NVIDIA's instructions ------------------------------===//

#ifndef LOWERING_NVVM_NVVMMACHINE_H
#define LOWERING_NVVM_NVVMMACHINE_H

#include "lowering/gpu/threads/Machine.h"

namespace tile {

std::unique_ptr<Machine> createNvvmMachine(mlir::ImplicitLocOpBuilder &builder);

} // namespace tile

#endif
