//===- SizeClasses.cpp - Which sizes of a host function are always equal --===//

#include "lowering/host/SizeClasses.h"

#include "dialects/tile/Tile.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace tile;

SizeClasses::SizeClasses(func::FuncOp host) {
  for (RequireOp require : host.getOps<RequireOp>()) {
    auto comparison = require.getCondition().getDefiningOp<arith::CmpIOp>();
    if (comparison && comparison.getPredicate() == arith::CmpIPredicate::eq)
      equal.unionSets(canonical({comparison.getLhs(), -1}), canonical({comparison.getRhs(), -1}));
  }
}

SizeClasses::Size SizeClasses::canonical(Size size) {
  auto [value, axis] = size;
  if (auto scratch = value.getDefiningOp<ScratchOp>())
    return canonical({scratch.getSizes()[axis], -1});
  if (auto assumption = value.getDefiningOp<AssumeMultipleOp>())
    return canonical({assumption.getSource(), -1});
  if (auto dim = value.getDefiningOp<DimOp>())
    return canonical({dim.getView(), dim.getAxis()});
  return size;
}

int64_t SizeClasses::classOf(Value value, int64_t axis) {
  Size leader = equal.getOrInsertLeaderValue(canonical({value, axis}));
  return numbers.try_emplace(leader, numbers.size()).first->second;
}
