//===- ProducerSlice.cpp - What a producer warp has to compute ------------===//

#include "lowering/gpu/schedule/ProducerSlice.h"

#include "lowering/gpu/Kernel.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

ProducerSlice::ProducerSlice(ArrayRef<Operation *> roots) {
  for (Operation *root : roots)
    add(root);
  while (!pending.empty())
    add(pending.pop_back_val());
}

void ProducerSlice::add(Operation *op) {
  for (; !isa<func::FuncOp>(op) && ops.insert(op).second; op = op->getParentOp()) {
    independent &= !isa<scf::WhileOp>(op);
    auto loop = dyn_cast<scf::ForOp>(op);
    llvm::append_range(pending, op->getOperands().drop_back(loop ? loop.getNumResults() : 0));
  }
}

void ProducerSlice::add(Value value) {
  if (!values.insert(value).second)
    return;
  independent &= !isTile(value) || shapeOf(value).empty();
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *op = argument ? argument.getOwner()->getParentOp() : value.getDefiningOp();
  add(op);
  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    if (value == loop.getInductionVar())
      return;
    size_t index = argument ? argument.getArgNumber() - 1 : cast<OpResult>(value).getResultNumber();
    pending.append({loop.getInitArgs()[index], loop.getYieldedValues()[index],
                    loop.getRegionIterArgs()[index], loop.getResult(index)});
  } else if (isa<scf::IfOp>(op)) {
    for (Region &region : op->getRegions())
      pending.push_back(
          region.front().getTerminator()->getOperand(cast<OpResult>(value).getResultNumber()));
  } else if (auto load = dyn_cast<LoadOp>(op)) {
    independent &= !isWritten(load.getView());
  } else {
    independent &= !isa<AtomicOp>(op);
  }
}
