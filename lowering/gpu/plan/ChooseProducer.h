//===- ChooseProducer.h - Whether a kernel's blocks should persist --------===//

#ifndef LOWERING_GPU_PLAN_CHOOSEPRODUCER_H
#define LOWERING_GPU_PLAN_CHOOSEPRODUCER_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// By its hints or by the compiler's choice. It needs only the loops' rings to be planned.
bool wantsToPersist(const Kernel &kernel);

} // namespace tile

#endif
