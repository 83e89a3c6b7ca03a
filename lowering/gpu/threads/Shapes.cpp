//===- Shapes.cpp - Ops that rename or replace a thread's own registers ---===//

#include "lowering/gpu/threads/ThreadEmitter.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace tile;

/// `source` gives the operand and the place in it that each register of the result comes from.
void ThreadEmitter::rename(Operation *op,
                           function_ref<std::pair<Value, Coordinates>(Coordinates)> source) {
  Registers own = registersOf(op->getResult(0));
  SmallVector<Registers, 2> theirs = llvm::map_to_vector<2>(op->getOperands(), registersOf);
  Values results;
  for (int64_t index : llvm::seq(own.size())) {
    auto [operand, place] = source(own.coordinates(index));
    results.push_back(values[operand][theirs[operand == op->getOperand(0) ? 0 : 1].index(place)]);
  }
  values[op->getResult(0)] = results;
}

void ThreadEmitter::emitShapeOp(Operation *op) {
  Value source = op->getOperand(0), result = op->getResult(0);
  if (isa<SplatOp, ScalarOp>(op)) {
    Value element = scalar(source);
    if (isa<ScalarOp>(op) && (element.getType().isInteger(32) || element.getType().isInteger(64)))
      element = machine.uniform(element);
    values[result].assign(isTile(result) ? registersOf(result).size() : 1, element);
    return;
  }
  Shape from = shapeOf(source);
  SmallVector<int64_t> fromStrides = computeStrides(from),
                       toStrides = computeStrides(shapeOf(result));
  int64_t axis = integerAttribute(op, "axis"), offset = integerAttribute(op, "offset");
  rename(op, [&](Coordinates place) -> std::pair<Value, Coordinates> {
    if (isa<BroadcastOp>(op)) {
      for (auto [position, size] : llvm::zip_equal(place, from))
        position = size == 1 ? 0 : position;
    } else if (isa<ReshapeOp>(op)) {
      place = delinearize(place.empty() ? 0 : linearize(place, toStrides), fromStrides);
    } else if (auto permute = dyn_cast<PermuteOp>(op)) {
      place = applyPermutation(ArrayRef(place), invertPermutationVector(permute.getOrder()));
    } else if (isa<SliceOp>(op)) {
      place[axis] += offset;
    } else if (place[axis] >= from[axis]) {
      place[axis] -= from[axis];
      return {cast<ConcatOp>(op).getSecond(), place};
    }
    return {source, place};
  });
}

void ThreadEmitter::emit(IotaOp op) {
  Expr first = coordinate(layoutOf(op), 0).toUnsigned(bitsOf(op.getType()));
  Registers registers = registersOf(op);
  values[op] = llvm::map_to_vector(registers.along(0),
                                   [&](int64_t offset) -> Value { return first + offset; });
}

void ThreadEmitter::emit(MaskOp op) {
  auto axis = static_cast<int>(op.getAxis());
  Registers registers = registersOf(op);
  // Usually nothing is past the extent, and a branch is cheaper than many selects. It does
  // need the whole tile in registers at once.
  constexpr int64_t fewestForBranch = 32, mostForBranch = 64;
  Expr extent = scalar(op.getExtent()).toUnsigned(32);
  scf::IfOp branch;
  if (registers.size() >= fewestForBranch && registers.size() <= mostForBranch) {
    branch =
        scf::IfOp::create(b, carriedTypes(op.getResult()), extent < shapeOf(op)[axis], true, true);
    b.setInsertionPointToStart(branch.elseBlock());
    scf::YieldOp::create(b, carry(op.getSource()));
    b.setInsertionPointToStart(branch.thenBlock());
  }
  Expr left = extent - coordinate(layoutOf(op), axis);
  DenseMap<int64_t, Value> isPast;
  for (int64_t offset : registers.along(axis))
    isPast[offset] = left <= offset;
  Values results = values[op.getSource()];
  for (auto [index, element] : llvm::enumerate(results)) {
    Expr past(b, isPast[registers.coordinates(static_cast<int64_t>(index))[axis]]);
    element = Expr(b, element).unless(past, scalar(op.getFill()));
  }
  values[op] = results;
  if (branch) {
    scf::YieldOp::create(b, carry(op.getResult()));
    b.setInsertionPointAfter(branch);
    receive(op.getResult(), branch.getResults());
  }
}

void ThreadEmitter::emit(lower::PadOp op) {
  Registers own = registersOf(op), theirs = registersOf(op.getSource());
  Layout layout = layoutOf(op);
  Values sources = values[op.getSource()];
  Expr fill = zero(sources.front().getType());
  Values results(own.size(), fill);
  for (int64_t index : llvm::seq(theirs.size())) {
    Coordinates place = theirs.coordinates(index);
    Value inside = isInside(layout, shapeOf(op.getSource()), place);
    results[own.index(place)] = inside ? fill.unless({b, inside}, sources[index]) : sources[index];
  }
  values[op] = results;
}

void ThreadEmitter::emit(lower::RepackOp op) {
  Registers own = registersOf(op), theirs = registersOf(op.getSource());
  Values sources = values[op.getSource()], results;
  Type element = registerType(getElementTypeOrSelf(op));
  for (int64_t index : llvm::seq(own.size())) {
    Coordinates place = own.coordinates(index);
    int64_t &position = place[op.getAxis()];
    if (bitsOf(element) == 8) {
      position *= 2;
      Value low = sources[theirs.index(place)];
      ++position;
      auto [word, pair] = words.packPair(low, sources[theirs.index(place)]);
      results.push_back(words.elementAt({word, 8 * static_cast<unsigned>(pair)}, element));
    } else {
      bool isHigh = position % 2 != 0;
      position /= 2;
      Words::Origin origin = words.locate(sources[theirs.index(place)]);
      origin.shift += isHigh ? 4 : 0;
      results.push_back(words.elementAt(origin, element));
    }
  }
  values[op] = results;
}
