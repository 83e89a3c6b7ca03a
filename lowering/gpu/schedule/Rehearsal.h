//===- Rehearsal.h - Fetch a kernel's first tiles before it may read them -===//

#ifndef LOWERING_GPU_SCHEDULE_REHEARSAL_H
#define LOWERING_GPU_SCHEDULE_REHEARSAL_H

#include "lowering/gpu/Kernel.h"

namespace tile {

/// Puts code before `join` that fetches the first large tiles after it into the L2 cache.
void rehearseLoads(Kernel &kernel, lower::JoinOp join);

} // namespace tile

#endif
