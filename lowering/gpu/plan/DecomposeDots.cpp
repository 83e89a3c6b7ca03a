//===- DecomposeDots.cpp - Reduce every dot to what the target multiplies -===//
//
// Ensures:  each remaining dot, scaled or not, has operands that an MMA
//           instruction takes and extents that are multiples of its shape, and
//           is marked if that instruction is asynchronous.
//           Dots with one row or column, and dots of types that no MMA takes,
//           have become ordinary arithmetic.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Stages.h"
#include "lowering/gpu/TileBuilder.h"
#include "lowering/gpu/plan/TensorDots.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

namespace {

struct Operand {
  Value values;
  bool isUnsigned = false;
  Value scales = {};

  Type type() const { return getElementTypeOrSelf(values); }
};

/// `accumulator + lhs @ rhs`, as it is being rewritten.
struct Product {
  Operand lhs, rhs;
  Value accumulator;

  int64_t rows() const { return shapeOf(accumulator)[0]; }
  int64_t columns() const { return shapeOf(accumulator)[1]; }
  int64_t depth() const { return shapeOf(lhs.values)[1]; }
  Type resultElement() const { return getElementTypeOrSelf(accumulator); }
};

/// The bits of precision that a value of this type may have.
int precisionOf(Type type) {
  if (auto number = dyn_cast<FloatType>(type))
    return static_cast<int>(number.getFPMantissaWidth());
  return bitsOf(type);
}

bool fitsBf16(Type type) { return type.isBF16() || bitsOf(type) <= 8; }
bool fitsF16(Type type) {
  return type.isF16() || (bitsOf(type) <= 8 && !isa<Float8E8M0FNUType>(type));
}

int64_t roundUp(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

class Decomposer {
public:
  Decomposer(Kernel &kernel, Operation *op) : kernel(kernel), op(op), b(op) {}

  Value decompose(Product product, Precision precision) {
    if (product.rows() == 1 && product.columns() > 1)
      return b.transpose(decompose(transposed(product), precision));
    if (product.columns() == 1)
      return multiplyVector(product);
    if (Value result = multiplyInTensorMemory(product))
      return result;
    if (takesScales(product.lhs, 1) && takesScales(product.rhs, 0) && isa<DotScaledOp>(op))
      return multiplyScaled(product);
    dequantise(product.lhs, 1);
    dequantise(product.rhs, 0);
    if (shouldSwap(product)) {
      kernel.explain(op, "dot: too few rows, so its operands are swapped");
      return b.transpose(decompose(transposed(product), precision));
    }

    Type lhs = product.lhs.type(), rhs = product.rhs.type();
    if (isa<IntegerType>(product.resultElement()))
      return std::max(bitsOf(lhs), bitsOf(rhs)) <= 8 ? multiplyMatrices(product, b.getI8Type())
                                                     : multiplyStepwise(product);
    if ((kernel.target.isNativeFp8(lhs) || kernel.target.halvesInMma(lhs)) && lhs == rhs &&
        (kernel.target.mma.takesFp8 || runsAsync(product)))
      return multiplyMatrices(product, lhs);
    if (fitsF16(lhs) && fitsF16(rhs))
      return multiplyMatrices(product, b.getF16Type());
    if (fitsBf16(lhs) && fitsBf16(rhs))
      return multiplyMatrices(product, b.getBF16Type());
    bool hasF32 = lhs.isF32() || rhs.isF32();
    if (product.resultElement().isF64() ||
        (hasF32 && precision == Precision::F32 && !kernel.target.mma.keepsF32))
      return multiplyStepwise(product);
    if (hasF32 && precision != Precision::Split)
      return multiplyMatrices(product, b.getF32Type());
    return multiplySplit(product);
  }

private:
  Product transposed(const Product &product) {
    auto flip = [&](Operand operand) {
      operand.values = b.transpose(operand.values);
      if (operand.scales)
        operand.scales = b.transpose(operand.scales);
      return operand;
    };
    return {flip(product.rhs), flip(product.lhs), b.transpose(product.accumulator)};
  }

  Value widen(const Operand &operand, Type type) {
    return b.convert(operand.values, type, operand.isUnsigned);
  }

  /// A matrix times one column would waste most of an MMA, and is bound by memory anyway.
  Value multiplyVector(const Product &product) {
    int64_t rows = product.rows(), depth = product.depth(), blocks = 1;
    if (product.lhs.scales)
      blocks = shapeOf(product.lhs.scales)[1];
    else if (product.rhs.scales)
      blocks = shapeOf(product.rhs.scales)[0];
    Type element = product.resultElement();
    Coordinates shape = {rows, blocks, depth / blocks};
    auto spread = [&](Value column) {
      return b.broadcast(b.reshape(column, {1, blocks, shape[2]}), shape);
    };

    bool isScaled = product.lhs.scales || product.rhs.scales;
    bool usesCodes = isScaled && kernel.target.byteDots &&
                     product.lhs.type() == product.rhs.type() &&
                     isa<Float4E2M1FNType>(product.lhs.type());
    Value sums;

    if (usesCodes) {
      kernel.explain(op, Twine("dot: one column, so blocks of 4-bit codes are summed as ") +
                             (kernel.target.convertsE2M1 ? "pairs of f16" : "integers"));
      auto type = RankedTensorType::get({rows, blocks, 1}, element);
      sums = lower::CodeDotOp::create(b, type, b.reshape(product.lhs.values, shape),
                                      spread(product.rhs.values));

    } else {
      kernel.explain(op, "dot: one row or column, so it is multiplied and summed without MMA");
      sums = b.sum(b.multiply(b.reshape(widen(product.lhs, element), shape),
                              spread(widen(product.rhs, element))),
                   2);
    }
    sums = b.reshape(sums, {rows, blocks});

    Value scale;
    if (product.rhs.scales)
      scale = b.broadcast(b.reshape(b.convert(product.rhs.scales, element), {1, blocks}),
                          {rows, blocks});
    if (product.lhs.scales) {
      Value own = b.convert(product.lhs.scales, element);
      scale = scale ? b.multiply(own, scale) : own;
    }
    if (scale)
      sums = b.sum(b.multiply(sums, scale), 1);
    return b.add(product.accumulator, sums);
  }

  /// Multiplies the scales in, giving the narrowest type that holds every product exactly.
  void dequantise(Operand &operand, int64_t depthAxis) {
    if (!operand.scales) {
      if (isa<DotScaledOp>(op) && isa<IntegerType>(operand.type()))
        operand = {widen(operand, b.getBF16Type())};
      return;
    }
    Shape shape = shapeOf(operand.values);
    Coordinates perBlock(shapeOf(operand.scales));
    perBlock.insert(perBlock.begin() + depthAxis + 1, 1);
    Coordinates blocked = perBlock;
    blocked[depthAxis + 1] = shape[depthAxis] / perBlock[depthAxis];

    Value scales = b.reshape(b.convert(operand.scales, b.getF32Type()), perBlock);
    Value scaled =
        b.multiply(widen(operand, b.getF32Type()), b.reshape(b.broadcast(scales, blocked), shape));
    int scaleBits = precisionOf(getElementTypeOrSelf(operand.scales));
    int bits = precisionOf(operand.type()) + (scaleBits == 1 ? 0 : scaleBits);
    operand = {bits <= precisionOf(b.getBF16Type()) ? b.convert(scaled, b.getBF16Type()) : scaled};
  }

  Value finiteBf16(Value wide) {
    Value narrow = b.convert(wide, b.getBF16Type());
    narrow.getDefiningOp()->setAttr(plan::finite, b.getUnitAttr());
    return narrow;
  }

  /// What multiplies the other operand's low part, which may be 0 or have the opposite sign.
  Value withoutInfinities(const Operand &operand, Value high) {
    return isa<BFloat16Type, Float8E5M2Type>(operand.type())
               ? finiteBf16(widen(operand, b.getF32Type()))
               : high;
  }

  /// Two bf16 tiles that sum to the operand within 2^-17; the second is null if the first is exact.
  /// An infinity goes in the low part, which never meets the other's low part, of either sign.
  std::pair<Value, Value> split(const Operand &operand) {
    if (fitsBf16(operand.type()))
      return {widen(operand, b.getBF16Type()), Value()};
    Value wide = widen(operand, b.getF32Type());
    Value high = finiteBf16(wide);
    Value rest = arith::SubFOp::create(b, wide, b.convert(high, b.getF32Type()));
    return {high, b.convert(rest, b.getBF16Type())};
  }

  Value multiplySplit(const Product &product) {
    kernel.explain(op, "dot: split into bf16 dots, good to about 1e-5");
    auto [rhsHigh, rhsLow] = split(product.rhs);
    auto [lhsHigh, lhsLow] = split(product.lhs);
    Value total = product.accumulator;
    // The high parts go first, so that a sum which overflows does so with the right sign.
    auto add = [&](Value lhs, Value rhs) {
      total = multiplyMatrices({{lhs}, {rhs}, total}, b.getBF16Type());
    };
    add(lhsHigh, rhsHigh);
    if (lhsLow)
      add(lhsLow, withoutInfinities(product.rhs, rhsHigh));
    if (rhsLow)
      add(withoutInfinities(product.lhs, lhsHigh), rhsLow);
    return total;
  }

  /// A loop over K that adds one outer product at a time.
  Value multiplyStepwise(const Product &product) {
    kernel.explain(op, "dot: no MMA takes these types at this precision, so it is a loop over K");
    RankedTensorType type = tileType(product.accumulator);
    Value lhs = b.share(widen(product.lhs, type.getElementType()));
    Value rhs = b.share(widen(product.rhs, type.getElementType()));
    auto loop = scf::ForOp::create(b, b.index(0), b.index(product.depth()), b.index(1),
                                   ValueRange(product.accumulator));
    OpBuilder::InsertionGuard guard(b);
    b.setInsertionPointToStart(loop.getBody());
    Value k = loop.getInductionVar();
    Value column = b.read(type.clone({product.rows(), 1}), lhs, b.origin(2, 1, k));
    Value row = b.read(type.clone({1, product.columns()}), rhs, b.origin(2, 0, k));
    Value outer =
        b.multiply(b.broadcast(column, type.getShape()), b.broadcast(row, type.getShape()));
    scf::YieldOp::create(b, b.add(loop.getRegionIterArg(0), outer));
    return loop.getResult(0);
  }

  /// Why the asynchronous unit can take no dot of this kernel; empty if it can.
  StringRef kernelObstacle() const {
    if (integerAttribute(kernel.function, plan::warps) < kernel.target.asyncMmaWarps)
      return "the block has too few warps for asynchronous MMA";
    if (integerAttribute(kernel.function, plan::retreats) >= lastRetreat)
      return "shared memory has no room for the operands of asynchronous MMA";
    return "";
  }

  /// Why the asynchronous unit cannot take a dot of this shape; empty if it can.
  StringRef asyncObstacle(const Product &product) const {
    if (StringRef obstacle = kernelObstacle(); !obstacle.empty())
      return obstacle;
    if (2 * product.rows() <= kernel.target.asyncMmaRows())
      return "it has too few rows for asynchronous MMA";
    return hasTensorMemory() ? tensorObstacle(kernel, op, product.lhs.values, product.rhs.values)
                             : "";
  }

  bool hasTensorMemory() const { return kernel.target.tensorColumns > 0; }

  bool shouldSwap(const Product &product) const {
    return hasTensorMemory() && kernelObstacle().empty() && product.resultElement().isF32() &&
           paysToSwap(kernel, op, product.lhs.values, product.rhs.values);
  }

  bool runsAsync(const Product &product) const {
    return kernel.target.asyncMmaWarps > 0 && asyncObstacle(product).empty();
  }

  Value pad(Value tile, Shape shape) {
    if (shapeOf(tile) == shape)
      return tile;
    RankedTensorType type = tileType(tile).clone(shape);
    if (isZero(tile))
      return b.zeros(type);
    if (auto permute = tile.getDefiningOp<PermuteOp>(); permute && permute.getOrder()[0] == 1)
      return b.transpose(pad(permute.getSource(), {shape[1], shape[0]}));
    // A load zeroes whatever lies past its extents, so it can simply be larger.
    auto load = tile.getDefiningOp<LoadOp>();
    if (load && llvm::none_of(load.getIndices(), isTile)) {
      Value larger = OpBuilder(load).clone(*load)->getResult(0);
      larger.setType(type);
      return larger;
    }
    return lower::PadOp::create(b, type, tile);
  }

  Value multiplyMatrices(const Product &product, Type element) {
    const Mma &mma = kernel.target.mma;
    if (mma.rows > mma.columns && product.rows() <= mma.columns && product.columns() > mma.columns)
      return b.transpose(multiplyMatrices(transposed(product), element));

    bool hasAsyncForm = isa<FloatType>(element) && (hasTensorMemory() || !element.isF32());
    bool isAsync = hasAsyncForm && runsAsync(product);
    if (isAsync || kernel.target.asyncMmaWarps == 0)
      kernel.explain(op, isAsync ? "dot: asynchronous MMA" : "dot: warp MMA");
    else
      kernel.explain(op, "dot: warp MMA, because " +
                             (hasAsyncForm ? asyncObstacle(product)
                                           : "asynchronous MMA is not used for this type"));

    int64_t rows = roundUp(product.rows(), isAsync ? kernel.target.asyncMmaRows() : mma.rows);
    int64_t columns = roundUp(product.columns(), mma.columns);
    int64_t depth = roundUp(product.depth(), mma.depthBits / bitsOf(element));
    if (int64_t part = depth / 2; !isAsync && isTooDeep(product, part, element))
      return multiplyInHalves(product, part, element);
    auto prepare = [&](Operand operand, Shape shape) {
      operand.values = pad(operand.values, shape);
      return widen(operand, element);
    };
    Value lhs = prepare(product.lhs, {rows, depth}), rhs = prepare(product.rhs, {depth, columns});
    Value accumulator = pad(product.accumulator, {rows, columns});
    auto dot = DotOp::create(b, accumulator.getType(), lhs, rhs, accumulator);
    if (element.isF32())
      dot.setPrecision(mma.keepsF32 ? Precision::F32 : Precision::TF32);
    if (isa<IntegerType>(element)) {
      dot.setLhsUnsigned(product.lhs.isUnsigned);
      dot.setRhsUnsigned(product.rhs.isUnsigned);
    }
    if (isAsync)
      dot->setAttr(hasTensorMemory() ? plan::tensor : plan::async, b.getUnitAttr());
    return unpad(dot, product);
  }

  /// Whether an operand could pass through shared memory only in parts along K.
  bool isTooDeep(const Product &product, int64_t half, Type element) const {
    const Mma &mma = kernel.target.mma;
    auto overflows = [&](const Operand &operand, int64_t lines) {
      int64_t bits = std::min(bitsOf(operand.type()), bitsOf(element));
      return lines * product.depth() * bits / 8 >= kernel.target.sharedPerBlock;
    };
    return kernel.target.stagesInRegisters && product.depth() == 2 * half &&
           half * bitsOf(element) % mma.depthBits == 0 &&
           (overflows(product.rhs, roundUp(product.columns(), mma.columns)) ||
            (Value(product.lhs.values).getParentBlock() == op->getBlock() &&
             overflows(product.lhs, roundUp(product.rows(), mma.rows))));
  }

  Value multiplyInHalves(const Product &product, int64_t half, Type element) {
    kernel.explain(op, "dot: taken in halves along K, because an operand would fill shared memory");
    Value total = product.accumulator;
    for (int64_t offset : {int64_t{0}, half}) {
      auto partOf = [&](Operand operand, int64_t axis) {
        Coordinates shape(shapeOf(operand.values));
        shape[axis] = half;
        operand.values = slice(operand.values, shape, axis, offset);
        return operand;
      };
      total = multiplyMatrices({partOf(product.lhs, 1), partOf(product.rhs, 0), total}, element);
    }
    return total;
  }

  /// A part of a load is a load of its own, which can take its own layout and its own turn.
  Value slice(Value tile, Shape shape, int64_t axis, int64_t offset) {
    if (auto permute = tile.getDefiningOp<PermuteOp>(); permute && permute.getOrder()[0] == 1)
      return b.transpose(slice(permute.getSource(), {shape[1], shape[0]}, 1 - axis, offset));
    RankedTensorType type = tileType(tile).clone(shape);
    TileBuilder before(op);
    before.setInsertionPointAfterValue(tile);
    auto load = tile.getDefiningOp<LoadOp>();
    if (!load || llvm::any_of(load.getIndices(), isTile) || llvm::count(load.getAxes(), axis) != 1)
      return SliceOp::create(before, type, tile, axis, offset);
    before.setLoc(load.getLoc());
    before.setInsertionPoint(load);
    OpOperand &index =
        load.getIndicesMutable()[llvm::find(load.getAxes(), axis) - load.getAxes().begin()];
    OpOperand &extent = load.getExtentsMutable()[axis];
    Value first = before.createOrFold<arith::AddIOp>(index.get(), before.index(offset));
    Value count = before.createOrFold<ExtentOp>(before.getI64Type(), before.index(offset),
                                                extent.get(), shape[axis]);
    Operation *part = before.clone(*load);
    part->setOperand(index.getOperandNumber(), first);
    part->setOperand(extent.getOperandNumber(), count);
    part->getResult(0).setType(type);
    return part->getResult(0);
  }

  /// Block-scaled MMA, or null if the chip has none for this product.
  Value multiplyInTensorMemory(const Product &product) {
    const auto &[lhs, rhs, accumulator] = product;
    if (!hasTensorMemory() || (!lhs.scales && !rhs.scales))
      return {};
    int64_t blockRows = TensorLayout::lanes;
    if (2 * product.rows() <= blockRows && product.rows() < product.columns()) {
      Value result = multiplyInTensorMemory(transposed(product));
      return result ? b.transpose(result) : result;
    }
    StringRef obstacle = scaledObstacle(kernel, lhs.values, lhs.scales, rhs.values, rhs.scales);
    if (obstacle.empty())
      obstacle = kernelObstacle();
    if (!obstacle.empty()) {
      kernel.explain(op, "dot: its scales are multiplied in first, because " + obstacle);
      return {};
    }
    kernel.explain(op, "dot: block-scaled asynchronous MMA");

    int64_t rows = roundUp(product.rows(), blockRows);
    int64_t columns = roundUp(product.columns(), kernel.target.mma.columns);
    int64_t scales = roundUp(shapeOf(lhs.scales)[1], TensorLayout::scalesPerCell);
    int64_t depth = product.depth() / shapeOf(lhs.scales)[1] * scales;
    auto prepare = [&](Value values, Shape shape) {
      // Beside 8-bit floats, 4-bit ones take a byte each too.
      bool widens = bitsOf(values.getType()) < std::max(bitsOf(lhs.type()), bitsOf(rhs.type()));
      values = pad(values, shape);
      return widens ? b.convert(values, b.getType<Float8E4M3FNType>()) : values;
    };
    Value left = prepare(lhs.values, {rows, depth}), right = prepare(rhs.values, {depth, columns});
    Value leftScales = pad(lhs.scales, {rows, scales});
    Value rightScales = pad(rhs.scales, {scales, columns});
    Value totals = pad(accumulator, {rows, columns});
    auto dot =
        DotScaledOp::create(b, totals.getType(), left, right, totals, leftScales, rightScales);
    dot->setAttr(plan::tensor, b.getUnitAttr());
    return unpad(dot, product);
  }

  /// Whether a warp's scaled MMA takes this operand as it is.
  bool takesScales(const Operand &operand, int64_t depthAxis) const {
    return kernel.target.scaledMmaDepth > 0 &&
           (kernel.target.isNativeFp8(operand.type()) || isa<Float4E2M1FNType>(operand.type())) &&
           (!operand.scales || (isa<Float8E8M0FNUType>(getElementTypeOrSelf(operand.scales)) &&
                                shapeOf(operand.scales)[depthAxis] * scaleBlock ==
                                    shapeOf(operand.values)[depthAxis]));
  }

  Value multiplyScaled(const Product &product) {
    kernel.explain(op, "dot: warp MMA with block scales");
    int64_t rows = roundUp(product.rows(), kernel.target.mma.rows);
    int64_t columns = roundUp(product.columns(), kernel.target.mma.columns);
    int64_t depth = roundUp(product.depth(), kernel.target.scaledMmaDepth);
    auto scalesOf = [&](const Operand &operand, Shape shape) {
      auto type = RankedTensorType::get(shape, b.getType<Float8E8M0FNUType>());
      return operand.scales ? pad(operand.scales, shape)
                            : b.splat(type, b.getFloatAttr(type.getElementType(), 1));
    };
    Value lhs = pad(product.lhs.values, {rows, depth}),
          rhs = pad(product.rhs.values, {depth, columns});
    Value lhsScales = scalesOf(product.lhs, {rows, depth / scaleBlock});
    Value rhsScales = scalesOf(product.rhs, {depth / scaleBlock, columns});
    Value total = pad(product.accumulator, {rows, columns});
    return unpad(DotScaledOp::create(b, total.getType(), lhs, rhs, total, lhsScales, rhsScales),
                 product);
  }

  Value unpad(Value result, const Product &product) {
    for (int64_t axis : {0, 1}) {
      Coordinates shape(shapeOf(result));
      shape[axis] = shapeOf(product.accumulator)[axis];
      if (shapeOf(result) != Shape(shape))
        result = SliceOp::create(b, tileType(result).clone(shape), result, axis, 0);
    }
    return result;
  }

  Kernel &kernel;
  Operation *op;
  TileBuilder b;
};

bool isLoaded(Value tile) {
  Operation *op = tile.getDefiningOp();
  return isa_and_present<PermuteOp, ConvertOp, lower::PadOp>(op) ? isLoaded(op->getOperand(0))
                                                                 : isa_and_present<LoadOp>(op);
}

/// All of a kernel's dots take the same size, so that one's result can feed the next as it is.
bool suitsLargeMma(const Kernel &kernel) {
  constexpr int64_t leastPerWarp = 2;
  const Mma *mma = kernel.target.largeMma;
  auto suits = [&](DotOp dot) {
    Shape shape = shapeOf(dot.getResult());
    int64_t count = shape[0] / mma->rows * (shape[1] / mma->columns);
    // Warps that share rows of a computed operand would each compute them.
    int64_t rows = mma->rows << (isLoaded(dot.getLhs()) ? 0 : kernel.warpBits());
    return shape[0] % rows == 0 && shape[1] % mma->columns == 0 &&
           count % (leastPerWarp << kernel.warpBits()) == 0;
  };
  SmallVector<DotOp> dots = collect<DotOp>(kernel.function);
  return mma && !dots.empty() && llvm::all_of(dots, suits) &&
         collect<DotScaledOp>(kernel.function).empty();
}

} // namespace

LogicalResult tile::decomposeDots(Kernel &kernel) {
  for (Operation *op : collect<Operation *>(kernel.function)) {
    Value result;
    if (auto dot = dyn_cast<DotOp>(op))
      result = Decomposer(kernel, op)
                   .decompose({{dot.getLhs(), dot.getLhsUnsigned()},
                               {dot.getRhs(), dot.getRhsUnsigned()},
                               dot.getAccumulator()},
                              dot.getPrecision());
    else if (auto scaled = dyn_cast<DotScaledOp>(op))
      result = Decomposer(kernel, op)
                   .decompose({{scaled.getLhs(), scaled.getLhsUnsigned(), scaled.getLhsScale()},
                               {scaled.getRhs(), scaled.getRhsUnsigned(), scaled.getRhsScale()},
                               scaled.getAccumulator()},
                              Precision::Split);
    else
      continue;
    op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }
  eraseDeadOps(kernel.function);
  if (suitsLargeMma(kernel))
    kernel.function->setAttr(plan::largeMma, UnitAttr::get(kernel.function.getContext()));
  return success();
}
