//===- Entry.cpp - A kernel's parameters, prologue and requirements -------===//

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/Cluster.h"
#include "lowering/gpu/TensorMemory.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/Scalars.h"

using namespace mlir;
using namespace tile;

static Overlap overlapOf(func::FuncOp function) {
  if (collect<lower::JoinOp>(function).empty())
    return Overlap::None;
  auto isSettled = [](Value argument) { return argumentAttribute(argument, attr::settled); };
  return llvm::any_of(function.getArguments(), isSettled) ? Overlap::OfSameCall : Overlap::Any;
}

KernelVersion ThreadEmitter::run() {
  func::FuncOp source = kernel.function;
  version.symbol = source.getName();
  version.threads =
      kernel.consumerThreads() + (kernel.hasProducer() ? kernel.producerShare().threads : 0);
  version.persistentBlocks = source->hasAttr(plan::persistent) ? kernel.residentBlocks() : 0;
  version.clusterBlocks = clusterBlocks(source);
  version.clusterAxis = static_cast<int>(integerAttribute(source, plan::clusterAxis, -1));
  version.sharedBytes = integerAttribute(source, plan::sharedBytes);
  version.overlap = overlapOf(source);
  collectTensorMaps();

  b.setLoc(source.getLoc());
  b.setInsertionPoint(source);
  LLVM::LLVMFuncOp function = createFunction();
  b.setInsertionPointToStart(function.addEntryBlock(b));
  thread = Expr(b, machine.threadId()) & (kernel.threads() - 1);
  if (!version.tensorMaps.empty() || source->hasAttr(plan::tensorColumns) ||
      !collect<lower::AsyncDotOp>(source).empty())
    warpStart = machine.roles->firstLane(machine.threadId());
  bindParameters(function);
  initialiseRings();
  // Before the next launch may start, whose blocks could otherwise take the columns and then wait.
  allocateTensorMemory();
  // The call's inputs were settled before this launch was admitted.
  if (version.overlap == Overlap::OfSameCall)
    machine.launches->admitNextLaunch();
  prepareCodeDots();

  emitRoles();
  LLVM::ReturnOp::create(b, ValueRange());
  indices.requireRanges();
  source.erase();
  return std::move(version);
}

void ThreadEmitter::collectTensorMaps() {
  kernel.function.walk([&](AccessOp access) {
    auto copyIn = dyn_cast<lower::CopyInOp>(*access);
    auto copyOut = dyn_cast<lower::CopyOutOp>(*access);
    if (copyIn ? !copyIn.getRing().getDefiningOp<lower::RingOp>().getBulk()
               : !copyOut || !copyOut.getBulk())
      return;
    TensorMap map = describeMap(access);
    auto *same = llvm::find(version.tensorMaps, map);
    mapIndices[access] = same - version.tensorMaps.begin();
    if (same == version.tensorMaps.end())
      version.tensorMaps.push_back(map);
  });
}

LLVM::LLVMFuncOp ThreadEmitter::createFunction() {
  MLIRContext *context = b.getContext();
  SmallVector<Type> types = {b.getI64Type()};
  for (Type type : kernel.function.getArgumentTypes()) {
    auto view = dyn_cast<ViewType>(type);
    if (view)
      types.push_back(LLVM::LLVMPointerType::get(context, globalSpace));
    types.append(view ? 2 * view.getRank() : 1, b.getI64Type());
  }
  size_t firstMap = types.size();
  types.append(version.tensorMaps.size(), LLVM::LLVMPointerType::get(context));
  auto function = LLVM::LLVMFuncOp::create(
      b, version.symbol, LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(context), types));
  // Registers are not saved for blocks that shared memory has no room for.
  int64_t fitting = kernel.target.sharedPerProcessor / std::max(1U, version.sharedBytes);
  machine.markKernel(function, version.threads,
                     std::clamp<int64_t>(fitting, 1, kernel.residentBlocks()));
  if (kernel.hasProducer() && kernel.producerShare().launchRegisters)
    machine.roles->launchWithRegisters(function, kernel.producerShare().launchRegisters);
  if (version.clusterBlocks > 1)
    machine.cluster->markCluster(function, version.clusterBlocks);
  for (size_t argument : llvm::seq(firstMap, types.size()))
    machine.bulk->markTensorMap(function, argument);
  return function;
}

void ThreadEmitter::bindParameters(LLVM::LLVMFuncOp function) {
  ValueRange rest = function.getArguments();
  auto take = [&](size_t count) {
    ValueRange taken = rest.take_front(count);
    rest = rest.drop_front(count);
    return taken;
  };
  size_t gridRank = integerAttribute(kernel.function, attr::kernel);
  Expr earlierTrips(b, take(1).front());
  firstTrip = indices.trip(Expr(b, machine.blockId()).toUnsigned(64) + earlierTrips);
  hiddenZero = (earlierTrips >> 63).toUnsigned(32);
  for (int axis : llvm::seq(static_cast<int>(gridRank)))
    gridExtents.push_back(indices.extent(axis, take(1).front()));
  for (auto [argument, position] :
       llvm::zip(kernel.function.getArguments(), placeOf({b, firstTrip}).positions))
    values[argument] = {position};
  // Equal sizes share a parameter, so that their bounds checks merge.
  DenseMap<int64_t, Value> sizeOfClass;
  for (Value argument : kernel.function.getArguments().drop_front(gridRank)) {
    Expr first(b, take(1).front());
    if (auto view = dyn_cast<ViewType>(argument.getType())) {
      Values sizes = take(view.getRank());
      Values strides = take(view.getRank());
      // An absent tensor's sizes are 0, whatever its type says.
      bool isPresent = !argumentAttribute(argument, attr::optional);
      for (int axis : llvm::seq(static_cast<int>(view.getRank()))) {
        std::optional<int64_t> sameAs = isPresent ? sizeClass(argument, axis) : std::nullopt;
        Value &size = sizes[axis];
        if (isPresent && ShapedType::isStatic(view.getShape()[axis]))
          size = i64(view.getShape()[axis]);
        else if (sameAs && sizeOfClass.contains(*sameAs))
          size = sizeOfClass[*sameAs];
        else
          size = indices.size(argument, axis, size);
        if (sameAs)
          sizeOfClass.try_emplace(*sameAs, size);
        strides[axis] = indices.stride(argument, axis, strides[axis]);
      }
      views[argument] = {first, sizes, strides};
    } else {
      Expr bits = first.toUnsigned(bitsOf(argument.getType()));
      values[argument] = {indices.scalar(argument, bits.bitcast(registerType(argument.getType())))};
    }
  }
  maps = rest;
}

void ThreadEmitter::emit(lower::TripsOp op) {
  values[op.getFirst()] = {firstTrip};
  values[op.getEnd()] = {indices.trip(tripCount())};
  values[op.getStep()] = {indices.blocks(Expr(b, machine.roles->blockCount()).toUnsigned(64))};
}

Values ThreadEmitter::gridPosition(Expr trip, ValueRange extents, int64_t group) {
  Values positions(extents.size());
  auto divide = [&](Expr &number, Value divisor) {
    auto [quotient, remainder] = indices.quotientAndRemainder(number, divisor);
    number = quotient;
    return remainder;
  };
  size_t axis = extents.size();
  auto bind = [&](Expr position) {
    --axis;
    positions[axis] = indices.position(static_cast<int>(axis), position);
  };

  // With `group`, trips run down that many rows before they move to the next column, so that the
  // blocks in flight share both rows and columns in the cache.
  if (group > 1 && axis >= 2) {
    group = std::min<int64_t>(group, std::numeric_limits<uint16_t>::max());
    Expr rows(b, extents[axis - 2]), columns(b, extents[axis - 1]);
    Expr column = divide(trip, columns);
    Expr top = axis == 2 ? trip : divide(trip, rows);
    Expr inBand = divide(top, i64(group));
    top = top * group;
    column = inBand * columns + column;
    Expr row = divide(column, (rows - top).atMost(group));
    bind(column);
    bind(top + row);
  }
  while (axis > 0)
    bind(axis == 1 ? trip : divide(trip, extents[axis - 1]));
  return positions;
}

unsigned ThreadEmitter::launchArgument(Value argument) const {
  return cast<BlockArgument>(argument).getArgNumber() -
         integerAttribute(kernel.function, attr::kernel);
}

void ThreadEmitter::requireRows(Value view, int64_t elements) {
  unsigned argument = launchArgument(view);
  unsigned bytes = elements * memoryBits(cast<ViewType>(view.getType()).getElementType()) / 8;
  for (RowRequirement &requirement : version.requirements)
    if (requirement.argument == argument) {
      requirement.alignment = std::max(requirement.alignment, bytes);
      return;
    }
  version.requirements.push_back({argument, static_cast<unsigned>(unitAxis(view)), bytes});
}

void ThreadEmitter::requireWholeRows(Value view, int64_t elements) {
  if (ShapedType::isDynamic(cast<ViewType>(view.getType()).getShape()[unitAxis(view)]))
    requireMultiple(view, unitAxis(view), elements);
}

void ThreadEmitter::requireStride(Value view, unsigned axis, int64_t largest) {
  for (StrideRequirement &stride : version.strides)
    if (stride.argument == launchArgument(view) && stride.axis == axis) {
      stride.largest = std::min(stride.largest, largest);
      return;
    }
  version.strides.push_back({launchArgument(view), axis, largest});
}

void ThreadEmitter::requireMultiple(Value argument, int axis, int64_t factor) {
  for (MultipleRequirement &multiple : version.multiples)
    if (multiple.argument == launchArgument(argument) && multiple.axis == axis) {
      multiple.factor = std::max<unsigned>(multiple.factor, factor);
      return;
    }
  version.multiples.push_back({launchArgument(argument), axis, static_cast<unsigned>(factor)});
}
