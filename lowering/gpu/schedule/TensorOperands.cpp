//===- TensorOperands.cpp - Bring a dot's operands to shared memory -------===//

#include "lowering/gpu/schedule/TensorOperands.h"

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/TileBuilder.h"

using namespace mlir;
using namespace tile;

namespace {

/// A whole slot that holds a tile or its transpose.
struct Source {
  explicit Source(Value tile) {
    for (; tile.getDefiningOp<PermuteOp>(); tile = tile.getDefiningOp()->getOperand(0)) {
      isTransposed ^= tile.getDefiningOp<PermuteOp>().getOrder()[0] == 1;
      hasOneUse &= tile.hasOneUse();
    }
    hasOneUse &= tile.hasOneUse();
    auto found = tile.getDefiningOp<lower::ReadOp>();
    if (found && found.getSlot() && found.getOrigin().empty() && !found.getFlat())
      read = found;
  }

  lower::BufferType type() { return read.getBuffer().getType(); }
  bool runsAlong(int axis) { return (type().getInner() == axis) != isTransposed; }
  StagedTile staged() { return {read.getBuffer(), read.getSlot(), isTransposed}; }

  /// Whether `dot` is all that reads what is copied to the slot, and only once.
  bool belongsTo(Operation *dot) {
    return hasOneUse && read->getBlock() == dot->getBlock() &&
           llvm::count_if(read.getBuffer().getUsers(), llvm::IsaPred<lower::ReadOp>) == 1;
  }

  lower::ReadOp read;
  bool isTransposed = false;
  bool hasOneUse = true;
};

} // namespace

static Value shareAs(TileBuilder &b, Value tile, int inner, int swizzle) {
  auto type = lower::BufferType::get(b.getContext(), tileType(tile), 1, inner, swizzle);
  Value buffer = lower::AllocOp::create(b, type, IntegerAttr());
  lower::WriteOp::create(b, tile, buffer, ValueRange());
  return buffer;
}

/// The bytes of rows of 4-bit floats.
static Value packPairs(TileBuilder &b, Value rows) {
  Shape shape = shapeOf(rows);
  Value codes = arith::BitcastOp::create(b, tileType(rows).clone(b.getIntegerType(4)), rows);
  Value pairs = b.reshape(b.convert(codes, b.getI8Type(), true), {shape[0], shape[1] / 2, 2});
  RankedTensorType type = tileType(pairs).clone({shape[0], shape[1] / 2, 1});
  Value low = SliceOp::create(b, type, pairs, 2, 0), high = SliceOp::create(b, type, pairs, 2, 1);
  Value bytes = b.add(low, b.multiply(high, b.splat(type, b.getI8IntegerAttr(16))));
  return b.reshape(bytes, type.getShape().drop_back());
}

/// Rows that do not run along K suit 16-bit types, and 8-bit ones that fill whole chunks.
static bool isReadable(Source &source, int depthAxis) {
  lower::BufferType type = source.type();
  return type.getSwizzle() > 0 && (source.runsAlong(depthAxis) || bitsOf(type.getTile()) <= 16);
}

StagedTile OperandStager::stageValues(Operation *dot, int side) {
  Value operand = dot->getOperand(side);
  int depthAxis = 1 - side;
  if (Source source(operand); source.read && isReadable(source, depthAxis))
    return source.staged();

  TileBuilder b(dot);
  if (bitsOf(operand.getType()) == 4) {
    // Its scales may change its signs, so each dot needs a fresh copy.
    Value bytes = packPairs(b, side == 0 ? operand : b.transpose(operand));
    return {shareAs(b, bytes, 1, SharedLayout::widestSwizzle(tileType(bytes), 1)), {}, side == 1};
  }
  // Where it is defined, which may be outside the dot's loop.
  b.setLoc(operand.getLoc());
  b.setInsertionPointAfterValue(operand);
  if (bitsOf(operand.getType()) != 16)
    return {
        shareAs(b, operand, depthAxis, SharedLayout::widestSwizzle(tileType(operand), depthAxis))};
  StagedTile &shared = written[operand];
  if (!shared.buffer)
    shared.buffer = b.share(operand);
  return shared;
}

/// If only K can end early, the copy to tensor memory does the work of the slot's `lower.trim`.
static Value absorbTrim(Source &source) {
  int inner = source.type().getInner();
  for (Operation *user : source.read.getBuffer().getUsers()) {
    auto trim = dyn_cast<lower::TrimOp>(user);
    if (!trim)
      continue;
    for (auto [viewAxis, axis] : llvm::enumerate(trim.getAxes()))
      if (axis >= 0 && axis != inner && !Bounds(trim, viewAxis).reachesEnd)
        return {};
    Value count = trim.getExtents()[inner];
    trim.erase();
    return count;
  }
  return {};
}

static StagedTile stageScales(DotScaledOp dot, int side) {
  Value scales = side == 0 ? dot.getLhsScale() : dot.getRhsScale();
  int64_t rows = shapeOf(scales)[side], count = shapeOf(scales)[1 - side];
  if (Source source(scales); source.read && source.runsAlong(1 - side) && source.belongsTo(dot) &&
                             rows % TensorLayout::lanes == 0) {
    StagedTile staged = source.staged();
    staged.count = absorbTrim(source);
    return staged;
  }
  TileBuilder b(dot);
  if (side == 1)
    scales = b.transpose(scales);
  if (int64_t excess = rows % TensorLayout::lanes)
    scales = lower::PadOp::create(
        b, tileType(scales).clone({rows - excess + TensorLayout::lanes, count}), scales);
  return {shareAs(b, scales, 1, 0)};
}

StagedOperands OperandStager::stage(Operation *dot) {
  StagedOperands operands;
  for (int side : {0, 1}) {
    operands.values.push_back(stageValues(dot, side));
    if (auto scaled = dyn_cast<DotScaledOp>(dot))
      operands.scales.push_back(stageScales(scaled, side));
  }
  return operands;
}
