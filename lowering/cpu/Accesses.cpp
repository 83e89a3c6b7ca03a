//===- Accesses.cpp - Loads, stores and atomics ---------------------------===//
//
// The elements that take part in an access form a box within the tile, so the
// loops run over that box and test nothing. Only gathered indices are checked
// one by one. Contiguous rows are copied whole.
//
//===----------------------------------------------------------------------===//

#include "lowering/cpu/Values.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tile::cpu {
namespace {

/// The part of a tile that lies in a view, and where it lies.
class Access {
public:
  /// `offset` counts elements from the view's pointer.
  using ElementBody = function_ref<void(const Position &at, Expr offset)>;
  using RowBody = function_ref<void(const Position &start, Value address, Value bytes)>;

  Access(Values &values, AccessOp op, RankedTensorType type);

  /// Whether some element might take no part.
  Value mayBePartial() const;
  /// Visits each element that takes part, in row-major order. If given, `row` instead takes the
  /// rows whose bytes are the same in the view as in a buffer.
  void visit(ElementBody element, RowBody row = nullptr) const;

  Value address(Expr offset) const;
  /// These two take and give register types.
  Value read(Expr offset) const;
  void write(Expr offset, Expr element) const;

private:
  struct Range {
    Expr begin;
    Expr end;
    Expr stride;
  };
  struct Gather {
    Buffer indices;
    Expr size;
    Expr stride;
  };

  void visitFrom(Position at, Expr offset, ElementBody element, RowBody row) const;
  void visitGathered(const Position &at, Expr offset, ElementBody element) const;
  unsigned width() const { return type.getElementTypeBitWidth(); }
  Expr nibbleShift(Expr offset) const { return (offset.toUnsigned(8) & 1) << 2; }

  Values &values;
  RankedTensorType type;
  Value pointer;
  /// The offset of the tile's first element, gathered axes aside.
  Expr origin;
  /// Whether the indices that drop an axis are inside the view.
  Expr isInside;
  SmallVector<Range> ranges;
  SmallVector<Gather> gathers;
};

} // namespace

Access::Access(Values &values, AccessOp op, RankedTensorType type)
    : values(values), type(type), origin(values.index(0)),
      isInside(Expr::get(values.b, APInt(1, 1))) {
  Value view = op.getView();
  pointer =
      LLVM::IntToPtrOp::create(values.b, values.pointerType(), Value(values.viewWord(view, 0)));
  // An absent view has sizes of 0, but one of rank 0 has only its null pointer to show it.
  if (op.getIndices().empty())
    isInside = values.viewWord(view, 0).notEquals(0);
  for (auto [extent, size] : llvm::zip_equal(op.getExtents(), type.getShape()))
    ranges.push_back(
        {values.index(0), values.scalar(extent).atLeast(0).atMost(size), values.index(0)});

  for (auto [viewAxis, index, tileAxis] : llvm::enumerate(op.getIndices(), op.getAxes())) {
    Expr size = values.viewSize(view, static_cast<int64_t>(viewAxis));
    Expr stride = values.viewStride(view, static_cast<int64_t>(viewAxis));
    if (isTile(index)) {
      gathers.push_back({values.stored(index), size, stride});
      continue;
    }
    Expr first = values.scalar(index);
    origin = origin + first * stride;
    if (tileAxis < 0) {
      isInside = isInside & first.belowUnsigned(size);
      continue;
    }
    // Clamping changes no element's fate, and keeps the subtractions from overflowing.
    first = first.atLeast(-type.getDimSize(tileAxis)).atMost(size);
    Range &range = ranges[tileAxis];
    range = {(-first).atLeast(0), range.end.atMostUnsigned(size - first), stride};
  }
}

Value Access::mayBePartial() const {
  if (!gathers.empty())
    return isInside.like(1);
  Expr isWhole = isInside;
  for (auto [range, size] : llvm::zip_equal(ranges, type.getShape()))
    isWhole = isWhole & (range.end - range.begin).equals(size);
  return isWhole ^ 1;
}

void Access::visit(ElementBody element, RowBody row) const {
  bool rowsMayMatch =
      gathers.empty() && width() >= 8 && !ranges.empty() && type.getShape().back() > 1;
  Expr hasElements = isInside;
  for (const Range &range : ranges)
    hasElements = hasElements & (range.begin < range.end);
  values.when(hasElements, [&] { visitFrom({}, origin, element, rowsMayMatch ? row : nullptr); });
}

void Access::visitFrom(Position at, Expr offset, ElementBody element, RowBody row) const {
  if (at.size() == ranges.size())
    return visitGathered(at, offset, element);
  const Range &range = ranges[at.size()];
  at.push_back(range.begin);
  if (type.getDimSize(at.size() - 1) == 1)
    return visitFrom(at, offset, element, row);

  auto visitEach = [&] {
    values.scalarLoop(range.begin, range.end, 1, [&](Expr coordinate) {
      at.back() = coordinate;
      visitFrom(at, offset + coordinate * range.stride, element, row);
    });
  };
  if (!row || at.size() < ranges.size())
    return visitEach();

  OpBuilder::InsertionGuard guard(values.b);
  auto branch = scf::IfOp::create(values.b, range.stride.equals(1), /*withElseRegion=*/true);
  values.b.setInsertionPointToStart(branch.thenBlock());
  Value start = address(offset + range.begin);
  row(at, start, (range.end - range.begin) * (width() / 8));
  values.b.setInsertionPointToStart(branch.elseBlock());
  visitEach();
}

void Access::visitGathered(const Position &at, Expr offset, ElementBody element) const {
  if (gathers.empty())
    return element(at, offset);
  Expr takesPart = isInside.like(1);
  for (const Gather &gather : gathers) {
    Expr index = values.expr(values.load(gather.indices, at));
    takesPart = takesPart & index.belowUnsigned(gather.size);
    offset = offset + index * gather.stride;
  }
  values.when(takesPart, [&] { element(at, offset); });
}

Value Access::address(Expr offset) const {
  return values.advance(pointer, storageType(type.getElementType()),
                        width() == 4 ? offset.shiftRightSigned(1) : offset);
}

Value Access::read(Expr offset) const {
  Expr item = values.read(address(offset), storageType(type.getElementType()));
  if (width() == 1)
    return item.notEquals(0);
  return width() == 4 ? (item >> nibbleShift(offset)).toUnsigned(4) : item;
}

void Access::write(Expr offset, Expr element) const {
  Value target = address(offset);
  if (width() < 8)
    element = element.toUnsigned(8);
  if (width() == 4) {
    Expr shift = nibbleShift(offset);
    Expr neighbour = values.read(target, element.type()) & (element.like(0xf0) >> shift);
    element = neighbour | (element << shift);
  }
  values.write(target, element);
}

static Buffer allocateResult(Values &values, const Access &access, Value result) {
  Buffer buffer = values.allocate(tileType(result));
  values.when(access.mayBePartial(), [&] { values.clear(buffer); });
  values.bind(result, buffer);
  return buffer;
}

void lowerLoad(Values &values, LoadOp op) {
  Access access(values, op, op.getType());
  Buffer result = allocateResult(values, access, op.getResult());
  access.visit(
      [&](const Position &at, Expr offset) { values.store(result, at, access.read(offset)); },
      [&](const Position &start, Value address, Value bytes) {
        values.copyBytes(values.address(result, start), address, bytes);
      });
}

void lowerStore(Values &values, StoreOp op) {
  Buffer source = values.stored(op.getValue());
  Access access(values, op, source.type);
  access.visit([&](const Position &at,
                   Expr offset) { access.write(offset, values.expr(values.load(source, at))); },
               [&](const Position &start, Value address, Value bytes) {
                 values.copyBytes(address, values.address(source, start), bytes);
               });
}

/// Retries a compare-and-swap of the element's bits, so that every combiner means exactly what it
/// does in a reduction. Returns the old element.
static Value combineAtomically(Values &values, Combiner combiner, Value address, Expr operand) {
  ImplicitLocOpBuilder &b = values.b;
  Type bits = b.getIntegerType(operand.width());
  auto guess = LLVM::LoadOp::create(b, bits, address, operand.width() / 8);
  guess.setOrdering(LLVM::AtomicOrdering::monotonic);

  auto retry = scf::WhileOp::create(b, bits, guess.getResult());
  Expr expected =
      values.expr(b.createBlock(&retry.getBefore(), {}, bits, b.getLoc())->getArgument(0));
  Expr combined = values.expr(emitCombine(b, combiner, expected.bitcast(operand.type()), operand));
  Value outcome =
      LLVM::AtomicCmpXchgOp::create(b, address, expected, combined.bits(),
                                    LLVM::AtomicOrdering::seq_cst, LLVM::AtomicOrdering::monotonic);
  Value found = LLVM::ExtractValueOp::create(b, outcome, 0);
  scf::ConditionOp::create(b, expected.notEquals(found), found);
  scf::YieldOp::create(b, b.createBlock(&retry.getAfter(), {}, bits, b.getLoc())->getArguments());
  b.setInsertionPointAfter(retry);
  return values.expr(retry.getResult(0)).bitcast(operand.type());
}

void lowerAtomic(Values &values, AtomicOp op) {
  Access access(values, op, op.getType());
  Buffer result = allocateResult(values, access, op.getResult());
  access.visit([&](const Position &at, Expr offset) {
    Expr operand = values.element(op.getValue(), at);
    values.store(result, at,
                 combineAtomically(values, op.getCombiner(), access.address(offset), operand));
  });
}

} // namespace tile::cpu
