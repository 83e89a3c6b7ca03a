//===- StageStores.cpp - Send stores through shared memory ----------------===//
//
// A store marked `plan.copy` writes a buffer of its own. The copies out of one
// block start together, after its last such write, so they share their barriers.
// They are drained when the buffers are next written, and finally after the
// outermost loop or at the end of the block.
//
// Once a plan has retreated, a lone large tile leaves in pieces through one
// buffer, because a deeper ring is worth more.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/WideAccess.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;
using namespace tile;

/// Whether `index` is the induction variable plus something that the loop does not change.
static bool followsLoop(Value index, scf::ForOp loop) {
  auto sum = index.getDefiningOp<arith::AddIOp>();
  if (!sum)
    return index == loop.getInductionVar();
  return (loop.isDefinedOutsideOfLoop(sum.getRhs()) && followsLoop(sum.getLhs(), loop)) ||
         (loop.isDefinedOutsideOfLoop(sum.getLhs()) && followsLoop(sum.getRhs(), loop));
}

/// Whether two trips of `loop` are known to store to different places.
static bool advances(StoreOp store, Operation *loop) {
  auto counted = dyn_cast<scf::ForOp>(loop);
  // Trips of the grid may not share an element.
  if (counted && counted.getStep().getDefiningOp<lower::TripsOp>())
    return true;
  std::optional<int64_t> step = counted ? getConstantIntValue(counted.getStep()) : std::nullopt;
  for (auto [index, axis] : llvm::zip_equal(store.getIndices(), store.getAxes()))
    if (step && followsLoop(index, counted) &&
        *step >= (axis < 0 ? 1 : shapeOf(store.getValue())[axis]))
      return true;
  return false;
}

/// Replaces `store` with stores of equal parts of its tile, if it is large and can be cut.
static SmallVector<StoreOp> cut(const Kernel &kernel, StoreOp store) {
  constexpr int64_t mostBytes = 32768;
  RankedTensorType tile = tileType(store.getValue());
  int inner = WideAccess(kernel, store).inner;
  int64_t count = tile.getNumElements() * bitsOf(tile) / 8 / mostBytes;
  if (count < 2 || tile.getRank() != 2 ||
      tile.getDimSize(inner) * bitsOf(tile) % (count * 1024) != 0)
    return {store};
  Coordinates shape(tile.getShape());
  shape[inner] /= count;
  TileBuilder b(store);
  SmallVector<StoreOp> pieces;
  for (int64_t first = 0; first < tile.getDimSize(inner); first += shape[inner]) {
    SmallVector<Value> indices(store.getIndices()), extents(store.getExtents());
    Value &index = indices[unitAxis(store.getView())];
    index = b.add(index, b.index(first));
    extents[inner] = ExtentOp::create(b, b.index(first), extents[inner], shape[inner]);
    Value piece = SliceOp::create(b, tile.clone(shape), store.getValue(), inner, first);
    pieces.push_back(StoreOp::create(b, piece, store.getView(), indices, extents, store.getAxes()));
    pieces.back()->setAttr(plan::copy, store->getAttr(plan::copy));
  }
  store.erase();
  return pieces;
}

static void stage(Kernel &kernel, SmallVector<StoreOp> stores) {
  bool isBulk = isBulkCopy(stores.front());
  Operation *outermost = nullptr;
  bool mayRepeat = false;
  for (Operation *op = stores.front()->getParentOp(); op != kernel.function; op = op->getParentOp())
    if (isa<LoopLikeOpInterface>(op)) {
      outermost = op;
      mayRepeat |= !llvm::all_of(stores, [&](StoreOp store) { return advances(store, op); });
    }

  size_t together = stores.size();
  if (isBulk && together == 1 && integerAttribute(kernel.function, plan::retreats) > 0)
    stores = cut(kernel, stores.front());

  TileBuilder b(outermost ? outermost : stores.front());
  b.setLoc(stores.front()->getLoc());
  SmallVector<Value> buffers;
  for (StoreOp store : ArrayRef(stores).take_front(together)) {
    RankedTensorType tile = tileType(store.getValue());
    int inner = WideAccess(kernel, store).inner;
    auto type = lower::BufferType::get(b.getContext(), tile, 1, inner,
                                       SharedLayout::widestSwizzle(tile, inner));
    buffers.push_back(lower::AllocOp::create(b, type, IntegerAttr()));
  }

  for (size_t first = 0; first < stores.size(); first += together) {
    MutableArrayRef<StoreOp> batch = MutableArrayRef(stores).slice(first, together);
    b.setInsertionPoint(batch.front());
    if (outermost || first > 0)
      lower::DrainOp::create(b, buffers, isBulk, mayRepeat);
    for (auto [store, buffer] : llvm::zip_equal(batch, buffers)) {
      b.setInsertionPoint(store);
      lower::WriteOp::create(b, store.getLoc(), store.getValue(), buffer, ValueRange());
    }
    for (auto [store, buffer] : llvm::zip_equal(batch, buffers))
      lower::CopyOutOp::create(b, store.getLoc(), buffer, isBulk, store.getView(),
                               store.getIndices(), store.getExtents(), store.getAxes());
  }
  if (outermost)
    b.setInsertionPointAfter(outermost);
  else
    b.setInsertionPoint(b.getBlock()->getTerminator());
  lower::DrainOp::create(b, buffers, isBulk, false);
  for (StoreOp store : stores)
    store.erase();
}

LogicalResult tile::stageStores(Kernel &kernel) {
  llvm::MapVector<Block *, SmallVector<StoreOp>> byBlock;
  for (StoreOp store : collect<StoreOp>(kernel.function))
    if (store->hasAttr(plan::copy))
      byBlock[store->getBlock()].push_back(store);
  for (auto &[block, stores] : byBlock)
    stage(kernel, stores);
  return success();
}
