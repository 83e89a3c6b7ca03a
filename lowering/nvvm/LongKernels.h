//===- LongKernels.h - Keep ptxas's time in step with a kernel's length ---===//

#ifndef LOWERING_NVVM_LONGKERNELS_H
#define LOWERING_NVVM_LONGKERNELS_H

#include "lowering/gpu/Backend.h"

namespace tile {

void restrainPtxas(llvm::Function &kernel, Explainer explain);

} // namespace tile

#endif
