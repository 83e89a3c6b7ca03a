//===- JoinLaunches.cpp - Wait for earlier launches as late as possible ---===//
//
// Where a launch may start before earlier ones have ended, the kernel waits just
// before the first statement that touches memory which they may use. A settled
// tensor is not such memory, so what depends only on those overlaps the launch
// before. The wait is in the outermost block, so every block passes it, and the
// end of this launch implies the end of all earlier ones.
//
// The next launch is admitted only after that, when the call's inputs are settled.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

using namespace mlir;
using namespace tile;

LogicalResult tile::joinLaunches(Kernel &kernel) {
  if (!kernel.target.overlapsLaunches)
    return success();
  auto isUnsettled = [](AccessOp access) {
    return !argumentAttribute(access.getView(), attr::settled);
  };
  Block &body = kernel.function.front();
  Operation *first = &*llvm::find_if(body.without_terminator(), [&](Operation &op) {
    return llvm::any_of(collect<AccessOp>(&op), isUnsettled);
  });
  // A copy stays with the `acquire` before it.
  if (auto copy = dyn_cast<lower::CopyInOp>(first))
    first = copy.getSlot().getDefiningOp();
  TileBuilder b(first);
  lower::JoinOp::create(b);
  return success();
}
