//===- LoopSlice.cpp - The part of a loop that computes addresses ---------===//

#include "lowering/gpu/schedule/LoopSlice.h"

#include "dialects/tile/Facts.h"
#include "lowering/gpu/Kernel.h"

using namespace mlir;
using namespace tile;

scf::ForOp tile::loopOverTrips(Block &kernelBody) {
  for (scf::ForOp loop : kernelBody.getOps<scf::ForOp>())
    if (loop.getStep().getDefiningOp<lower::TripsOp>())
      return loop;
  return nullptr;
}

/// A clone might get another layout, and so add its terms in another order.
static bool regroups(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  bool adds = reduce ? reduce.getCombiner() == Combiner::Add
                     : isa<CumSumOp, DotScaledOp, lower::CodeDotOp>(op);
  return adds && isa<FloatType>(getElementTypeOrSelf(op->getResult(0)));
}

bool tile::canRunAhead(scf::ForOp loop, Operation *op) {
  llvm::SetVector<Value> needed(op->operand_begin(), op->operand_end());
  for (size_t next = 0; next < needed.size(); ++next) {
    Value value = needed[next];
    if (value.getParentBlock() != loop.getBody() || value == loop.getInductionVar())
      continue;
    Operation *source = value.getDefiningOp();
    if (!source || source->getNumRegions() > 0 || isa<DotOp>(source) || regroups(source))
      return false;
    auto load = dyn_cast<LoadOp>(source);
    if (load ? isWritten(load.getView()) : !isMemoryEffectFree(source))
      return false;
    needed.insert_range(source->getOperands());
  }
  return true;
}

/// The plan relies on the factors of `original`. A clone lies deeper, where the search for them may
/// give up.
static Value keepFactor(OpBuilder &builder, Value original, Value clone) {
  int64_t factor = knownMultiple(original);
  if (factor == 1 || isKnownMultiple(clone, factor))
    return clone;
  return AssumeMultipleOp::create(builder, clone.getLoc(), clone, factor);
}

LoopSlice::LoopSlice(scf::ForOp loop, Value position) : body(loop.getBody()), position(position) {}

Value LoopSlice::clone(OpBuilder &builder, Value value) {
  if (value.getParentBlock() != body || clones.contains(value))
    return clones.lookupOrDefault(value);
  if (Operation *source = value.getDefiningOp()) {
    clone(builder, source->getOperands());
    makeRepeatable(source);
    builder.clone(*source, clones)->removeAttr(plan::copy);
  } else {
    clones.map(value, position);
  }
  if (value.getType().isInteger(64))
    clones.map(value, keepFactor(builder, value, clones.lookup(value)));
  return clones.lookup(value);
}

SmallVector<Value> LoopSlice::clone(OpBuilder &builder, ValueRange values) {
  return llvm::map_to_vector(values, [&](Value value) { return clone(builder, value); });
}
