//===- UnwrittenReads.cpp - Reads of memory that nothing has written ------===//
//
// `y[n] += v` on an output gives the right answer for as long as the memory happens
// to hold zeros. A read that an earlier trip of a serial loop could have prepared,
// such as `y[i] = y[i - 1]` or one under `if i > 0`, gets no warning.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/UnwrittenReads.h"

#include "dialects/tile/Attributes.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tile::frontend {

static bool mayFollowEarlierTrip(AccessOp read, AccessOp next) {
  bool isConditional = false, isRepeated = false;
  for (Operation *op = read->getParentOp(); op; op = op->getParentOp()) {
    isConditional |= isa<scf::IfOp>(op);
    if (isa<scf::ForOp, scf::WhileOp>(op)) {
      if (isConditional)
        return true;
      isRepeated = true;
    }
  }
  bool isUpdate = isa<AtomicOp>(read) || (next && next.getIndices() == read.getIndices());
  return isRepeated && next && !isUpdate;
}

void warnOfUnwrittenReads(Emitter &e, func::FuncOp function) {
  // Each view's first access, and the first write after it.
  llvm::MapVector<Value, std::pair<AccessOp, AccessOp>> accesses;
  function.walk([&](AccessOp op) {
    auto &[first, write] = accesses[op.getView()];
    if (!first)
      first = op;
    else if (!write && !isa<LoadOp>(op))
      write = op;
  });
  for (auto [view, pair] : accesses) {
    auto [first, write] = pair;
    if (isa<StoreOp>(first) || mayFollowEarlierTrip(first, write))
      continue;
    auto text = [&](StringRef name) {
      auto argument = dyn_cast<BlockArgument>(view);
      return argument && argument.getOwner() == &function.front()
                 ? function.getArgAttrOfType<StringAttr>(argument.getArgNumber(), name).getValue()
                 : "";
    };
    if (view.getDefiningOp<ScratchOp>())
      e.warn(first.getLoc(), "this reads scratch before anything has written it");
    else if (text(attr::access) == "out")
      e.warn(first.getLoc(), "this reads '" + text(attr::name) +
                                 "' before anything has written it; declare it InOut if the "
                                 "caller gives its contents");
  }
}

} // namespace tile::frontend
