//===- Tcgen05.h - NVIDIA's instructions for tensor memory ----------------===//

#ifndef LOWERING_NVVM_TCGEN05_H
#define LOWERING_NVVM_TCGEN05_H

#include "lowering/gpu/threads/TensorMemoryUnit.h"

namespace tile {

std::unique_ptr<TensorMemoryUnit> createTcgen05(mlir::ImplicitLocOpBuilder &builder);

} // namespace tile

#endif
