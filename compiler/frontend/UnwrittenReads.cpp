//===- UnwrittenReads.cpp - Reads of memory that nothing has written ------===//
//
// `y[n] += v` on an output gives the right answer for as long as the memory happens
// to hold zeros. A read that an earlier trip of a serial loop could have prepared,
// such as `y[i] = y[i - 1]` or one under `if i > 0`, gets no warning.
//
//===----------------------------------------------------------------------===//

#include "compiler/frontend/UnwrittenReads.h"

#include "dialects/tile/Attributes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tile::frontend {

/// Whether all that `op` gives soon passes a `where`, an `and` or an `or`, which may drop it.
static bool isGuarded(Operation *op, int steps = 4) {
  return steps > 0 && !op->use_empty() && llvm::all_of(op->getUsers(), [&](Operation *user) {
           if (isa<arith::AndIOp, arith::OrIOp>(user))
             return getElementTypeOrSelf(user->getResult(0)).isInteger(1);
           if (auto choice = dyn_cast<arith::SelectOp>(user))
             return choice.getCondition().getDefiningOp() != op;
           return isMemoryEffectFree(user) && isGuarded(user, steps - 1);
         });
}

static bool mayFollowEarlierTrip(AccessOp read, AccessOp next) {
  bool isConditional = isa<LoadOp>(read) && isGuarded(read), isRepeated = false;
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
