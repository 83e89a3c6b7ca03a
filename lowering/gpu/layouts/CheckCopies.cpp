//===- CheckCopies.cpp - Refuse a copy that has lost its plan's premise ---===//
//
// Threads copy in chunks only where the plan has proved their alignment. The
// emitter proves it again, after other passes have rewritten the indices, and the
// search for factors has a limit. Its other way to copy takes no gathers.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/WideAccess.h"

using namespace mlir;
using namespace tile;

LogicalResult tile::checkCopies(Kernel &kernel) {
  for (lower::CopyInOp copy : collect<lower::CopyInOp>(kernel.function))
    if (kernel.isFast() && !copy.getRing().getDefiningOp<lower::RingOp>().getBulk() &&
        !WideAccess(kernel, copy).startsAligned(copy))
      return emitError(copy.getLoc(), "the compiler lost track of this load's alignment; please "
                                      "report that, and simplify its indices meanwhile");
  return success();
}
