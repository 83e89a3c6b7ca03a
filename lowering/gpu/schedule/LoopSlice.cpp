//===- LoopSlice.cpp - The part of a loop that computes addresses ---------===//

#include "lowering/gpu/schedule/LoopSlice.h"

#include "lowering/gpu/Kernel.h"

using namespace mlir;
using namespace tile;

scf::ForOp tile::loopOverTrips(Block &kernelBody) {
  for (scf::ForOp loop : kernelBody.getOps<scf::ForOp>())
    if (loop.getStep().getDefiningOp<lower::TripsOp>())
      return loop;
  return nullptr;
}

bool tile::canRunAhead(scf::ForOp loop, Operation *op) {
  llvm::SetVector<Value> needed(op->operand_begin(), op->operand_end());
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentBlock() != loop.getBody() || value == loop.getInductionVar())
      continue;
    Operation *source = value.getDefiningOp();
    if (!source || source->getNumRegions() > 0 || isa<DotOp>(source))
      return false;
    auto load = dyn_cast<LoadOp>(source);
    if (load ? isWritten(load.getView()) : !isMemoryEffectFree(source))
      return false;
    needed.insert_range(source->getOperands());
  }
  return true;
}

LoopSlice::LoopSlice(scf::ForOp loop, Value position) : body(loop.getBody()) {
  clones.map(loop.getInductionVar(), position);
}

Value LoopSlice::clone(OpBuilder &builder, Value value) {
  if (value.getParentBlock() == body && !clones.contains(value)) {
    Operation *source = value.getDefiningOp();
    clone(builder, source->getOperands());
    builder.clone(*source, clones)->removeAttr(plan::copy);
  }
  return clones.lookupOrDefault(value);
}

SmallVector<Value> LoopSlice::clone(OpBuilder &builder, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return clone(builder, value); });
}
