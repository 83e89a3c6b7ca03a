//===- Clusters.cpp - A block's place in its cluster ----------------------===//
//
// Trips are numbered cluster by cluster, spare ones included, so a block's rank
// is the low bits of its own number and of each of its trips'.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Cluster.h"
#include "lowering/gpu/threads/ThreadEmitter.h"

using namespace mlir;
using namespace tile;

Expr ThreadEmitter::rankInCluster() {
  return Expr(b, machine.blockId()) & (clusterBlocks(kernel.function) - 1);
}

Values ThreadEmitter::clusterExtents() {
  Values extents = gridExtents;
  if (int64_t axis = integerAttribute(kernel.function, plan::clusterAxis, -1); axis >= 0)
    extents[axis] =
        ((Expr(b, extents[axis]) - 1) >> llvm::Log2_64(clusterBlocks(kernel.function))) + 1;
  return extents;
}

Expr ThreadEmitter::countOf(ValueRange extents) {
  Expr count = i64(1);
  for (Value extent : extents)
    count = count * extent;
  return count;
}

Expr ThreadEmitter::tripCount() {
  int64_t blocks = clusterBlocks(kernel.function);
  Expr count = countOf(clusterExtents());
  return kernel.function->hasAttr(plan::clusterAxis) ? count * blocks
                                                     : (count + (blocks - 1)) & -blocks;
}

ThreadEmitter::Place ThreadEmitter::placeOf(Expr trip) {
  int64_t blocks = clusterBlocks(kernel.function);
  int64_t group = hint(kernel.function, "group").value_or(1);
  if (blocks == 1)
    return {gridPosition(trip, gridExtents, group), boolean(true)};
  int64_t axis = integerAttribute(kernel.function, plan::clusterAxis, -1);
  if (axis < 0) {
    Expr last = countOf(gridExtents) - 1;
    return {gridPosition(trip.atMost(last), gridExtents, group), trip <= last};
  }
  if (axis + 2 == std::ssize(gridExtents))
    group = llvm::divideCeilSigned(group, blocks);
  Values positions = gridPosition(trip >> llvm::Log2_64(blocks), clusterExtents(), group);
  Expr own = Expr(b, positions[axis]) * blocks + rankInCluster().toUnsigned(64);
  Expr last = Expr(b, gridExtents[axis]) - 1;
  positions[axis] = own.atMost(last);
  return {positions, own <= last};
}

Expr ThreadEmitter::isRealTrip(Operation *op) {
  if (clusterBlocks(kernel.function) == 1)
    return boolean(true);
  auto loop = dyn_cast<scf::ForOp>(kernel.function.front().findAncestorOpInBlock(*op));
  bool persists = loop && loop.getStep().getDefiningOp<lower::TripsOp>();
  return placeOf(persists ? scalar(loop.getInductionVar()) : Expr(b, firstTrip)).isReal;
}
