//===- AssignLayouts.cpp - Give every tile a layout -----------------------===//
//
// Cheap tiles are first cloned for each use, so that they are made in every
// layout that they are needed in, not converted.
//
// Ensures:  every tile's type has a layout and every buffer an order and a
//           swizzle. Elements cross warps only through `lower.write` and
//           `lower.read`: shape ops just rename registers, and reductions are
//           `lower.warp_reduce`.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/layouts/Conversion.h"
#include "lowering/gpu/layouts/LayoutSearch.h"
#include "lowering/gpu/layouts/SharedAccess.h"

#include "mlir/IR/Dominance.h"
#include "mlir/IR/PatternMatch.h"
#include "mlir/Interfaces/LoopLikeInterface.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace tile;

namespace {

constexpr int64_t mostClonedOps = 12;

void replace(Operation *op, Value replacement) {
  op->getResult(0).replaceAllUsesWith(replacement);
  op->erase();
}

/// Removes the forms that have no good layout of their own.
void simplify(Operation *op) {
  TileBuilder b(op);
  if (auto constant = dyn_cast<arith::ConstantOp>(op); constant && isTile(constant)) {
    auto element = cast<SplatElementsAttr>(constant.getValue()).getSplatValue<TypedAttr>();
    replace(op, b.splat(tileType(constant), element));
  } else if (auto slice = dyn_cast<SliceOp>(op)) {
    auto read = slice.getSource().getDefiningOp<lower::ReadOp>();
    if (!read || !read.getOrigin().empty())
      return;
    b.setInsertionPoint(read);
    auto origin = b.origin(slice.getType().getRank(), static_cast<int64_t>(slice.getAxis()),
                           b.index(static_cast<int64_t>(slice.getOffset())));
    replace(op,
            lower::ReadOp::create(b, slice.getType(), read.getBuffer(), read.getSlot(), origin));
  } else if (auto atomic = dyn_cast<AtomicOp>(op); atomic && atomic.getType().getRank() == 0) {
    // Spare threads need an axis to hold padding on.
    for (OpOperand &operand : op->getOpOperands())
      if (isTile(operand.get()))
        operand.set(b.reshape(operand.get(), {1}));
    atomic.getExtentsMutable().assign(b.index(1));
    atomic.getResult().setType(tileType(atomic.getValue()));
    b.setInsertionPointAfter(op);
    Value old = b.reshape(atomic, {});
    atomic.getResult().replaceAllUsesExcept(old, old.getDefiningOp());
  }
}

/// The ops that it takes to make `tile` again without touching memory, if they are few.
std::optional<int64_t> remakingCost(Value tile, int64_t budget) {
  Operation *op = tile.getDefiningOp();
  bool isCheap =
      isa_and_present<SplatOp, IotaOp, ConvertOp, BroadcastOp, PermuteOp, ReshapeOp>(op) ||
      (op && isa<arith::ArithDialect>(op->getDialect()) &&
       isa<IntegerType>(getElementTypeOrSelf(tile)));
  if (!isCheap || budget == 0)
    return std::nullopt;
  int64_t cost = 1;
  for (Value operand : llvm::make_filter_range(op->getOperands(), isTile)) {
    std::optional<int64_t> more = remakingCost(operand, budget - cost);
    if (!more)
      return std::nullopt;
    cost += *more;
  }
  return cost;
}

void cloneCheapTiles(func::FuncOp function) {
  SmallVector<Operation *> ops = collect<Operation *>(function);
  for (Operation *op : llvm::reverse(ops)) {
    if (op->getNumResults() != 1 || !isTile(op->getResult(0)) ||
        !(isa<BroadcastOp>(op) || remakingCost(op->getResult(0), mostClonedOps)))
      continue;
    OpBuilder builder(op);
    for (OpOperand &use : llvm::make_early_inc_range(op->getUses()))
      use.set(builder.clone(*op)->getResult(0));
    op->erase();
  }
}

/// Writes right after the tile is made and reads as late as possible, so that barriers merge. When
/// memory is short it writes as late as possible too, so that the buffers take turns in one place.
void convertInputs(const Kernel &kernel, const LayoutSolution &solution) {
  bool isShortOfMemory = integerAttribute(kernel.function, plan::retreats) >= lastRetreat;
  llvm::MapVector<Value, SmallVector<std::pair<OpOperand *, RankedTensorType>>> mismatches;
  for (auto [node, choice] : llvm::zip_equal(solution.nodes, solution.choices))
    for (auto [use, layout] : llvm::zip(node.inputs, choice))
      if (layoutOf(use->get()) != layout)
        mismatches[use->get()].emplace_back(use, withLayout(tileType(use->get()), layout));

  for (auto &[value, uses] : mismatches) {
    if (auto read = value.getDefiningOp<lower::ReadOp>()) {
      for (auto [use, type] : uses) {
        use->set(OpBuilder(read).clone(*read)->getResult(0));
        use->get().setType(type);
      }
      continue;
    }
    Block *block = value.getParentBlock();
    TileBuilder b(block->getTerminator());
    b.setLoc(value.getLoc());
    b.setInsertionPointAfterValue(value);
    auto holder = [&](OpOperand *use) { return block->findAncestorOpInBlock(*use->getOwner()); };
    llvm::stable_sort(uses, [&](auto lhs, auto rhs) {
      return holder(lhs.first)->isBeforeInBlock(holder(rhs.first));
    });
    if (isShortOfMemory)
      b.setInsertionPoint(holder(uses.front().first));
    Conversion conversion;
    if (llvm::all_equal(llvm::make_second_range(uses)))
      conversion = planConversion(kernel.target, tileType(value), layoutOf(value),
                                  layoutIn(uses.front().second));
    Value buffer = conversion.write(b, value);
    Operation *write = *buffer.user_begin();
    DenseMap<Type, Value> reads;
    for (auto [use, type] : uses) {
      Operation *user = holder(use);
      // Before a loop comes its ring, which could have this buffer's memory.
      if (isa<LoopLikeOpInterface>(user))
        b.setInsertionPointAfter(write);
      else
        b.setInsertionPoint(user);
      Value &read = reads[type];
      if (!read)
        read = conversion.read(b, type, buffer);
      use->set(read);
    }
  }
}

Value moveThroughShared(Operation *op) {
  TileBuilder b(op);
  RankedTensorType type = tileType(op->getResult(0));
  if (isa<ReshapeOp>(op))
    return lower::ReadOp::create(b, type, b.share(op->getOperand(0)), Value(), ValueRange(), true);
  int64_t axis = integerAttribute(op, "axis");
  auto at = [&](int64_t offset) { return b.origin(type.getRank(), axis, b.index(offset)); };
  if (isa<SliceOp>(op))
    return b.read(type, b.share(op->getOperand(0)), at(integerAttribute(op, "offset")));
  Value buffer = createOpenBuffer(b, op->getLoc(), type);
  lower::WriteOp::create(b, op->getOperand(0), buffer, ValueRange());
  lower::WriteOp::create(b, op->getOperand(1), buffer, at(shapeOf(op->getOperand(0))[axis]));
  return b.read(type, buffer);
}

/// Each warp reduces its part; then every thread reads all the parts and reduces those.
Value reduceByWarps(const Kernel &kernel, ReduceOp reduce) {
  TileBuilder b(reduce);
  auto axis = static_cast<int>(reduce.getAxis());
  Layout source = layoutOf(reduce.getSource()), parts = source.without(axis);
  int partBits = 0;
  for (int position : llvm::seq(kernel.target.laneBits, kernel.threadBits()))
    if (source.bits[position].axis == axis)
      parts.bits[position] = {axis, partBits++};

  Value tile = reduce.getSource();
  if (partBits > 0) {
    Coordinates shape(shapeOf(tile));
    shape[axis] = int64_t{1} << partBits;
    RankedTensorType type = reduce.getType().clone(shape);
    tile =
        lower::WarpReduceOp::create(b, withLayout(type, parts), reduce.getCombiner(), tile, axis);
    tile = b.read(type, b.share(tile));
  }
  return lower::WarpReduceOp::create(b, reduce.getType(), reduce.getCombiner(), tile, axis);
}

void mergeDuplicates(func::FuncOp function) {
  IRRewriter rewriter(function);
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

/// An operand that would fill half the registers throughout a loop is read in each trip instead.
void sinkIfLarge(Kernel &kernel, lower::ReadOp read) {
  int64_t words = countRegisters(layoutOf(read), shapeOf(read)) * bitsOf(read.getType()) / 32;
  // A baton holds its tile only during the turn.
  if (2 * words <= kernel.registerBudget() ||
      read.getBuffer().getDefiningOp()->hasAttr(plan::baton))
    return;
  SmallVector<Operation *> moved;
  Operation *user = read;
  while (user->hasOneUse() && (user == read || isa<ReshapeOp, PermuteOp>(user))) {
    moved.push_back(user);
    user = *user->user_begin();
  }
  if (user->getBlock() == read->getBlock() || !isa<DotOp>(user))
    return;
  for (Operation *op : moved)
    op->moveBefore(user);
  kernel.explain(user, "dot: an operand is too large for registers, so each trip reads it again");
}

void arrangeBuffer(const Kernel &kernel, Value buffer) {
  auto costOf = [&](const SharedLayout &choice) {
    int64_t cost = 0;
    for (Operation *user : buffer.getUsers()) {
      if (!isa<lower::ReadOp, lower::WriteOp>(user))
        continue;
      Value tile = isa<lower::ReadOp>(user) ? user->getResult(0) : user->getOperand(0);
      SharedLayout shared = seenBy(user, choice);
      cost +=
          planSharedAccess(kernel.target, shared, describeTransfer(user, layoutOf(tile), shared))
              .cost;
    }
    return cost;
  };
  SmallVector<SharedLayout> choices = sharedLayoutChoices(buffer);
  const SharedLayout *best = llvm::min_element(
      choices, [&](const auto &lhs, const auto &rhs) { return costOf(lhs) < costOf(rhs); });
  lower::BufferType type = bufferType(buffer);
  buffer.setType(lower::BufferType::get(type.getContext(), type.getTile(), type.getSlots(),
                                        best->inner, best->swizzle));
}

} // namespace

LogicalResult tile::assignLayouts(Kernel &kernel) {
  for (Operation *op : collect<Operation *>(kernel.function))
    if (op != kernel.function)
      simplify(op);
  eraseDeadOps(kernel.function);
  mergeDuplicates(kernel.function);
  cloneCheapTiles(kernel.function);

  LayoutSolution solution = searchLayouts(kernel);
  for (auto [node, choice] : llvm::zip_equal(solution.nodes, solution.choices))
    for (auto [output, layout] :
         llvm::zip(node.outputs, llvm::drop_begin(choice, node.inputs.size())))
      output.setType(withLayout(tileType(output), layout));
  convertInputs(kernel, solution);
  for (auto [node, choice] : llvm::zip_equal(solution.nodes, solution.choices)) {
    if (auto reduce = dyn_cast<ReduceOp>(node.op))
      replace(reduce, reduceByWarps(kernel, reduce));
    else if (isa<ReshapeOp, SliceOp, ConcatOp>(node.op) && !staysInRegisters(node.op, choice))
      replace(node.op, moveThroughShared(node.op));
  }

  mergeDuplicates(kernel.function);
  for (lower::ReadOp read : collect<lower::ReadOp>(kernel.function))
    sinkIfLarge(kernel, read);
  kernel.function.walk([&](lower::AllocOp alloc) { arrangeBuffer(kernel, alloc); });
  return success();
}
