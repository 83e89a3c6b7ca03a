//===- Dots.cpp - Matrix products -----------------------------------------===//
//
// Both operands are widened once. Each element of the result then adds its
// products to the accumulator in order along K, so the blocking below changes
// the speed and not the bits. Every `precision` gets true f32.
//
//===----------------------------------------------------------------------===//

#include "lowering/cpu/Values.h"
#include "lowering/scalar/Scalars.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tile::cpu {

// A block of the result fills 8 of SSE's 16 registers.
constexpr int64_t blockRows = 4;
constexpr int64_t blockRowBytes = 32;

static Value convertedElement(Values &values, Value tile, const Position &at, bool isUnsigned,
                              Type to) {
  return emitConvert(values.b, values.element(tile, at),
                     {tileType(tile).getElementType(), isUnsigned}, {to});
}

static Buffer widen(Values &values, Value tile, bool isUnsigned, Type to) {
  if (tileType(tile).getElementType() == to)
    return values.stored(tile);
  return values.generate(tileType(tile).clone(to), [&](const Position &at) {
    return convertedElement(values, tile, at, isUnsigned, to);
  });
}

static Value multiplyAdd(ImplicitLocOpBuilder &b, Value lhs, Value rhs, Value sum) {
  if (isa<FloatType>(getElementTypeOrSelf(sum)))
    return arith::AddFOp::create(b, sum, arith::MulFOp::create(b, lhs, rhs));
  return arith::AddIOp::create(b, sum, arith::MulIOp::create(b, lhs, rhs));
}

/// Cuts `size` into blocks of `full` and a shorter last one. `body` takes each one's start and
/// size.
static void forEachBlock(Values &values, int64_t size, int64_t full,
                         function_ref<void(Expr, int64_t)> body) {
  int64_t rest = size % full;
  if (size >= full)
    values.scalarLoop(values.index(0), values.index(size - rest), full,
                      [&](Expr start) { body(start, full); });
  if (rest > 0)
    body(values.index(size - rest), rest);
}

/// `sums += lhs @ rhs`, all of one element type.
static void accumulate(Values &values, Buffer sums, Buffer lhs, Buffer rhs) {
  ImplicitLocOpBuilder &b = values.b;
  Type element = sums.type.getElementType();
  auto accumulateBlock = [&](Expr row, int64_t rows, Expr column, VectorType rowType) {
    SmallVector<Value> addresses;
    SmallVector<Value> initial;
    for (int64_t i = 0; i < rows; ++i) {
      addresses.push_back(values.address(sums, {row + i, column}));
      initial.push_back(values.read(addresses.back(), rowType));
    }
    auto loop = scf::ForOp::create(b, values.index(0), values.index(lhs.type.getDimSize(1)),
                                   values.index(1), initial);
    b.setInsertionPointToStart(loop.getBody());
    Value k = loop.getInductionVar();
    Value right = values.read(values.address(rhs, {k, column}), rowType);
    SmallVector<Value> updated;
    for (auto [i, sum] : llvm::enumerate(loop.getRegionIterArgs())) {
      Value left = vector::BroadcastOp::create(b, rowType, values.load(lhs, {row + i, k}));
      updated.push_back(multiplyAdd(b, left, right, sum));
    }
    scf::YieldOp::create(b, updated);
    b.setInsertionPointAfter(loop);
    for (auto [address, sum] : llvm::zip_equal(addresses, loop.getResults()))
      values.write(address, sum);
  };

  int64_t blockColumns = blockRowBytes / storageBytes(element);
  forEachBlock(values, sums.type.getDimSize(1), blockColumns, [&](Expr column, int64_t columns) {
    forEachBlock(values, sums.type.getDimSize(0), blockRows, [&](Expr row, int64_t rows) {
      accumulateBlock(row, rows, column, VectorType::get(columns, element));
    });
  });
}

void lowerDot(Values &values, DotOp op) {
  Type element = op.getType().getElementType();
  Buffer lhs = widen(values, op.getLhs(), op.getLhsUnsigned(), element);
  Buffer rhs = widen(values, op.getRhs(), op.getRhsUnsigned(), element);
  Buffer sums = values.duplicate(op.getAccumulator());
  accumulate(values, sums, lhs, rhs);
  values.bind(op.getResult(), sums);
}

/// `operand * scales` in f64, where `axis` is the one that runs along K.
static Buffer applyScales(Values &values, Value operand, bool isUnsigned, Value scales,
                          int64_t axis) {
  Type f64 = values.b.getF64Type();
  if (!scales)
    return widen(values, operand, isUnsigned, f64);
  Buffer factors = widen(values, scales, /*isUnsigned=*/false, f64);
  Buffer scaled = values.allocate(tileType(operand).clone(f64));
  SmallVector<int64_t> shape(factors.type.getShape());
  int64_t block = scaled.type.getDimSize(axis) / shape[axis];
  shape.insert(shape.begin() + axis + 1, block);
  values.forEachIndependent(shape, [&](const Position &split) {
    Position at = split;
    at.erase(at.begin() + axis + 1);
    Expr factor = values.expr(values.load(factors, at));
    at[axis] = values.expr(split[axis]) * block + split[axis + 1];
    values.store(scaled, at, factor * convertedElement(values, operand, at, isUnsigned, f64));
  });
  return scaled;
}

// In f32, a huge scale on one side could overflow before a tiny one on the other cancelled it.
void lowerDotScaled(Values &values, DotScaledOp op) {
  Buffer lhs = applyScales(values, op.getLhs(), op.getLhsUnsigned(), op.getLhsScale(), 1);
  Buffer rhs = applyScales(values, op.getRhs(), op.getRhsUnsigned(), op.getRhsScale(), 0);
  Type f64 = values.b.getF64Type();
  Buffer sums = values.generate(op.getType().clone(f64), [&](const Position &at) {
    return convertedElement(values, op.getAccumulator(), at, /*isUnsigned=*/false, f64);
  });
  accumulate(values, sums, lhs, rhs);
  values.bind(op.getResult(), values.generate(op.getType(), [&](const Position &at) {
    return emitConvert(values.b, values.load(sums, at), {f64}, {op.getType().getElementType()});
  }));
}

} // namespace tile::cpu
