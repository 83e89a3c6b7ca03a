//===- LowerToLoops.cpp - Kernels as loops over buffers -------------------===//
//
// Each kernel is written afresh with the signature of CpuCode.h, one op at a
// time. This is the language's reference meaning, so it plans nothing.
//
// Expects:  outlined kernels.
// Ensures:  the module holds only those, on scalars, with an `llvm.alloca` per
//           buffer. No buffer's address passes through a block argument.
// Leaves:   schedule hints, which it ignores.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Attributes.h"
#include "lowering/cpu/Debugging.h"
#include "lowering/cpu/Passes.h"
#include "lowering/cpu/Values.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tile::cpu {
namespace {

/// The buffers in which control flow passes a list of values, one for each tile among them.
using Slots = SmallVector<Buffer>;

class KernelLowering {
public:
  KernelLowering(ImplicitLocOpBuilder &b, DebugCalls &debugCalls)
      : b(b), values(b), debugCalls(debugCalls) {}

  LogicalResult lowerKernel(func::FuncOp kernel);

private:
  void bindArguments(ValueRange arguments, Value parameters, int64_t firstWord);
  LogicalResult lowerBody(Block &block);
  LogicalResult lowerOp(Operation *op);
  void lowerTable(arith::ConstantOp op, DenseElementsAttr elements);
  void lowerConcat(ConcatOp op);

  Slots allocateSlots(ValueRange passed);
  SmallVector<Type> scalarTypes(ValueRange passed) const;
  /// Puts the tiles into `slots`, all as if at once, and returns the other values.
  SmallVector<Value> send(ValueRange passed, const Slots &slots);
  void receive(ValueRange passed, const Slots &slots, ValueRange scalars);
  /// Lowers a block that ends in `scf.yield` into the empty `target`.
  LogicalResult lowerYielding(Block &block, Block &target, const Slots &slots);
  LogicalResult lowerFor(scf::ForOp op);
  LogicalResult lowerIf(scf::IfOp op);
  LogicalResult lowerWhile(scf::WhileOp op);

  ImplicitLocOpBuilder &b;
  Values values;
  DebugCalls &debugCalls;
};

} // namespace

Slots KernelLowering::allocateSlots(ValueRange passed) {
  Slots slots;
  for (Value tile : llvm::make_filter_range(passed, isTile))
    slots.push_back(values.allocate(tileType(tile)));
  return slots;
}

SmallVector<Type> KernelLowering::scalarTypes(ValueRange passed) const {
  SmallVector<Type> types;
  for (Value value : passed)
    if (!isTile(value))
      types.push_back(isa<ViewType>(value.getType()) ? values.pointerType()
                                                     : registerType(value.getType()));
  return types;
}

SmallVector<Value> KernelLowering::send(ValueRange passed, const Slots &slots) {
  SmallVector<Value> scalars;
  Slots sources;
  for (Value value : passed) {
    if (!isTile(value)) {
      scalars.push_back(values.scalar(value));
      continue;
    }
    // A tile that lives in another slot would be overwritten before it was read, as in a swap.
    Buffer source = values.stored(value);
    bool isInSlot = llvm::is_contained(
        llvm::map_range(slots, [](Buffer slot) { return slot.pointer; }), source.pointer);
    bool staysPut = source.pointer == slots[sources.size()].pointer;
    sources.push_back(isInSlot && !staysPut ? values.duplicate(value) : source);
  }
  for (auto [slot, source] : llvm::zip_equal(slots, sources))
    if (slot.pointer != source.pointer)
      values.copy(slot, source);
  return scalars;
}

void KernelLowering::receive(ValueRange passed, const Slots &slots, ValueRange scalars) {
  const Buffer *slot = slots.begin();
  auto scalar = scalars.begin();
  for (Value value : passed) {
    if (isTile(value))
      values.bind(value, *slot++);
    else
      values.bind(value, *scalar++);
  }
}

LogicalResult KernelLowering::lowerYielding(Block &block, Block &target, const Slots &slots) {
  OpBuilder::InsertionGuard guard(b);
  target.clear();
  b.setInsertionPointToStart(&target);
  if (failed(lowerBody(block)))
    return failure();
  scf::YieldOp::create(b, send(block.getTerminator()->getOperands(), slots));
  return success();
}

LogicalResult KernelLowering::lowerFor(scf::ForOp op) {
  Slots slots = allocateSlots(op.getResults());
  SmallVector<Value> initial = send(op.getInitArgs(), slots);
  auto loop =
      scf::ForOp::create(b, values.scalar(op.getLowerBound()), values.scalar(op.getUpperBound()),
                         values.scalar(op.getStep()), initial);
  loop.setUnsignedCmp(op.getUnsignedCmp());
  values.bind(op.getInductionVar(), loop.getInductionVar());
  receive(op.getRegionIterArgs(), slots, loop.getRegionIterArgs());
  receive(op.getResults(), slots, loop.getResults());
  return lowerYielding(*op.getBody(), *loop.getBody(), slots);
}

LogicalResult KernelLowering::lowerIf(scf::IfOp op) {
  Slots slots = allocateSlots(op.getResults());
  bool hasElse = op.elseBlock() != nullptr;
  auto branch =
      scf::IfOp::create(b, scalarTypes(op.getResults()), values.scalar(op.getCondition()), hasElse);
  receive(op.getResults(), slots, branch.getResults());
  if (failed(lowerYielding(*op.thenBlock(), *branch.thenBlock(), slots)))
    return failure();
  return hasElse ? lowerYielding(*op.elseBlock(), *branch.elseBlock(), slots) : success();
}

LogicalResult KernelLowering::lowerWhile(scf::WhileOp op) {
  Slots before = allocateSlots(op.getInits());
  Slots after = allocateSlots(op.getResults());
  SmallVector<Value> initial = send(op.getInits(), before);
  auto loop = scf::WhileOp::create(b, scalarTypes(op.getResults()), initial, nullptr, nullptr);
  receive(op.getBeforeArguments(), before, loop.getBeforeArguments());
  receive(op.getAfterArguments(), after, loop.getAfterArguments());
  receive(op.getResults(), after, loop.getResults());

  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(loop.getBeforeBody());
  if (failed(lowerBody(*op.getBeforeBody())))
    return failure();
  scf::ConditionOp condition = op.getConditionOp();
  scf::ConditionOp::create(b, values.scalar(condition.getCondition()),
                           send(condition.getArgs(), after));
  return lowerYielding(*op.getAfterBody(), *loop.getAfterBody(), before);
}

void KernelLowering::lowerTable(arith::ConstantOp op, DenseElementsAttr elements) {
  Buffer table = values.allocate(tileType(op));
  Buffer flat = {table.pointer, table.type.clone({elements.getNumElements()})};
  for (auto [position, element] : llvm::enumerate(elements.getValues<TypedAttr>()))
    values.store(flat, {values.index(static_cast<int64_t>(position))}, emitConstant(b, element));
  values.bind(op, table);
}

void KernelLowering::lowerConcat(ConcatOp op) {
  Buffer joined = values.allocate(op.getType());
  int64_t offset = 0;
  for (Value part : op->getOperands()) {
    values.forEachIndependent(tileType(part).getShape(), [&](const Position &at) {
      Position target = at;
      target[op.getAxis()] = values.expr(at[op.getAxis()]) + offset;
      values.store(joined, target, values.element(part, at));
    });
    offset += tileType(part).getDimSize(op.getAxis());
  }
  values.bind(op, joined);
}

static LogicalResult checkResultTypes(Operation *op) {
  for (Type type : op->getResultTypes()) {
    auto tile = dyn_cast<RankedTensorType>(type);
    if (!tile && !type.isSignlessIntOrFloat() && !isa<ViewType>(type))
      return op->emitOpError("gives a value of type ") << type << ", which a kernel cannot hold";
    if (!tile)
      continue;
    if (!tile.hasStaticShape() || !tile.getElementType().isSignlessIntOrFloat())
      return op->emitOpError("gives a value of type ") << type << ", which is not a tile";
    int64_t bytes = storageBytes(tile.getElementType());
    for (int64_t size : tile.getShape())
      if (llvm::MulOverflow(bytes, size, bytes) || bytes > maxArenaBytes)
        return emitError(op->getLoc())
               << "this tile, " << type << ", is too large for the cpu target, whose limit is "
               << maxArenaBytes << " bytes";
  }
  return success();
}

LogicalResult KernelLowering::lowerOp(Operation *op) {
  if (auto loop = dyn_cast<scf::ForOp>(op))
    return lowerFor(loop);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return lowerIf(branch);
  if (auto loop = dyn_cast<scf::WhileOp>(op))
    return lowerWhile(loop);
  if (Values::isPointwise(op)) {
    values.lowerPointwise(op);
    return success();
  }
  if (DenseElementsAttr elements;
      isa<arith::ConstantOp>(op) && matchPattern(op, m_Constant(&elements))) {
    lowerTable(cast<arith::ConstantOp>(op), elements);
    return success();
  }

  bool isKnown = true;
  TypeSwitch<Operation *>(op)
      .Case([&](LoadOp load) { lowerLoad(values, load); })
      .Case([&](StoreOp store) { lowerStore(values, store); })
      .Case([&](AtomicOp atomic) { lowerAtomic(values, atomic); })
      .Case([&](DotOp dot) { lowerDot(values, dot); })
      .Case([&](DotScaledOp dot) { lowerDotScaled(values, dot); })
      .Case([&](ReduceOp reduce) { lowerReduce(values, reduce); })
      .Case([&](CumSumOp sum) { lowerCumSum(values, sum); })
      .Case([&](ConcatOp concat) { lowerConcat(concat); })
      .Case<PrintOp, AssertOp>([&](auto typed) { debugCalls.lower(values, typed); })
      .Case([&](ReshapeOp reshape) {
        values.bind(reshape, Buffer{values.stored(reshape.getSource()).pointer, reshape.getType()});
      })
      .Case([&](ScalarOp scalar) { values.bind(scalar, values.element(scalar.getSource(), {})); })
      .Case(
          [&](AssumeMultipleOp assume) { values.bind(assume, values.scalar(assume.getSource())); })
      .Case([&](DimOp dim) {
        values.bind(dim, values.viewSize(dim.getView(), dim.getAxisAttr().getInt()));
      })
      .Case([&](StrideOp stride) {
        values.bind(stride, values.viewStride(stride.getView(), stride.getAxisAttr().getInt()));
      })
      .Case([&](PresentOp present) {
        values.bind(present, values.viewWord(present.getView(), 0).notEquals(0));
      })
      .Case([&](ExtentOp extent) {
        Expr begin = values.scalar(extent.getBegin());
        Expr end = values.scalar(extent.getEnd()).atLeast(begin);
        values.bind(extent, (end - begin).atMostUnsigned(extent.getSize()));
      })
      .Default([&](Operation *) { isKnown = false; });
  return isKnown ? success() : op->emitOpError("cannot run in a kernel");
}

LogicalResult KernelLowering::lowerBody(Block &block) {
  for (Operation &op : block.without_terminator()) {
    b.setLoc(op.getLoc());
    if (failed(checkResultTypes(&op)) || failed(lowerOp(&op)))
      return failure();
  }
  return success();
}

void KernelLowering::bindArguments(ValueRange arguments, Value parameters, int64_t firstWord) {
  int64_t word = firstWord;
  for (Value argument : arguments) {
    Value address = values.advance(parameters, b.getI64Type(), values.index(word++));
    if (auto view = dyn_cast<ViewType>(argument.getType())) {
      values.bind(argument, address);
      word += 2 * view.getRank();
      continue;
    }
    Type type = registerType(argument.getType());
    Expr bits = values.read(address, b.getI64Type());
    values.bind(argument, bits.toUnsigned(type.getIntOrFloatBitWidth()).bitcast(type));
  }
}

LogicalResult KernelLowering::lowerKernel(func::FuncOp kernel) {
  int64_t gridRank = kernel->getAttrOfType<IntegerAttr>(attr::kernel).getInt();
  if (!kernel.getBody().hasOneBlock())
    return kernel.emitError("a kernel's body must be one block");

  Type pointer = values.pointerType();
  Type i64 = b.getI64Type();
  auto function = func::FuncOp::create(b, kernel.getName(),
                                       b.getFunctionType({pointer, i64, i64, pointer}, {}));
  for (KernelArgument argument : {Parameters, Arena})
    function.setArgAttr(argument, LLVM::LLVMDialect::getNoAliasAttrName(), b.getUnitAttr());
  b.setInsertionPointToStart(function.addEntryBlock());
  Value parameters = function.getArgument(Parameters);
  bindArguments(kernel.getArguments().drop_front(gridRank), parameters, gridRank);

  LogicalResult result = success();
  values.scalarLoop(
      function.getArgument(BeginTrip), function.getArgument(EndTrip), 1, [&](Expr trip) {
        for (int64_t axis = gridRank - 1; axis > 0; --axis) {
          Expr extent = values.read(values.advance(parameters, i64, values.index(axis)), i64);
          values.bind(kernel.getArgument(axis), trip.apply<arith::RemUIOp>(extent));
          trip = trip.apply<arith::DivUIOp>(extent);
        }
        if (gridRank > 0)
          values.bind(kernel.getArgument(0), trip);
        result = lowerBody(kernel.getBody().front());
      });
  func::ReturnOp::create(b);
  return result;
}

LogicalResult lowerToLoops(ModuleOp module) {
  DebugCalls debugCalls(module);
  for (Operation &op : llvm::make_early_inc_range(*module.getBody())) {
    auto kernel = dyn_cast<func::FuncOp>(op);
    if (kernel && kernel->hasAttrOfType<IntegerAttr>(attr::kernel)) {
      ImplicitLocOpBuilder b(kernel.getLoc(), kernel);
      if (failed(KernelLowering(b, debugCalls).lowerKernel(kernel)))
        return failure();
    }
    op.erase();
  }
  return success();
}

} // namespace tile::cpu
