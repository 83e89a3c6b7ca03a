//===- NvvmMachine.h - NVIDIA's instructions ------------------------------===//

#ifndef LOWERING_NVVM_NVVMMACHINE_H
#define LOWERING_NVVM_NVVMMACHINE_H

#include "lowering/gpu/Target.h"
#include "lowering/gpu/threads/Machine.h"

namespace tile {

std::unique_ptr<Machine> createNvvmMachine(mlir::ImplicitLocOpBuilder &builder,
                                           const Target &target);

} // namespace tile

#endif
