//===- ShareOperands.cpp - Stage a dot's operands in shared memory --------===//
//
// Where tiles are staged in registers, two kinds of operand are written to shared
// memory once, and each use gets a read of its own, as with a ring. A prefetched
// one then frees its registers for the next load. And one that a dot sums along
// its rows and another along its columns has no layout that suits both.
//
// Leaves:   tiles that would take most of shared memory.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

/// The narrowest tile that `operand` is a view of, and which of its axes `axis` is.
static std::pair<Value, int64_t> sourceOf(Value operand, int64_t axis) {
  Operation *op = operand.getDefiningOp();
  if (auto permute = dyn_cast_if_present<PermuteOp>(op))
    return sourceOf(permute.getSource(), permute.getOrder()[axis]);
  auto convert = dyn_cast_if_present<ConvertOp>(op);
  bool widens = convert && bitsOf(convert.getSource().getType()) >= 8 &&
                bitsOf(convert.getSource().getType()) < bitsOf(operand.getType());
  if (widens || isa_and_present<SliceOp, MaskOp, lower::PadOp>(op))
    return sourceOf(op->getOperand(0), axis);
  return {operand, axis};
}

static bool isPrefetched(Value tile) {
  auto carried = dyn_cast<BlockArgument>(tile);
  auto loop = dyn_cast<scf::ForOp>(tile.getParentBlock()->getParentOp());
  return carried && loop && loop.getTiedLoopYieldedValue(carried)->get().getDefiningOp<LoadOp>();
}

LogicalResult tile::shareOperands(Kernel &kernel) {
  if (!kernel.target.stagesInRegisters || !kernel.isFast())
    return success();
  llvm::MapVector<Value, unsigned> summedAxes;
  kernel.function.walk([&](DotOp dot) {
    for (auto [source, axis] : {sourceOf(dot.getLhs(), 1), sourceOf(dot.getRhs(), 0)})
      summedAxes[source] |= 1 << axis;
  });
  for (auto [source, axes] : summedAxes) {
    RankedTensorType type = tileType(source);
    bool isStaged =
        isPrefetched(source) && integerAttribute(kernel.function, plan::retreats) < lastRetreat;
    if ((!isStaged && llvm::popcount(axes) < 2) || source.getDefiningOp<lower::ReadOp>() ||
        type.getNumElements() * bitsOf(type) / 8 > kernel.target.sharedPerBlock * 3 / 4)
      continue;
    SmallVector<OpOperand *> uses(llvm::make_pointer_range(source.getUses()));
    Block *block = source.getParentBlock();
    TileBuilder b(block->getTerminator());
    b.setLoc(source.getLoc());
    b.setInsertionPointAfterValue(source);
    Value buffer = b.share(source);
    for (OpOperand *use : uses) {
      b.setInsertionPoint(block->findAncestorOpInBlock(*use->getOwner()));
      use->set(b.read(type, buffer));
    }
  }
  return success();
}
