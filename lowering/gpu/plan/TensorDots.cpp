//===- TensorDots.cpp - Which dots should accumulate in tensor memory -----===//

#include "lowering/gpu/plan/TensorDots.h"

#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace tile;

static constexpr int64_t sharedBytesPerCycle = 128;
static constexpr int64_t tensorBytesPerCycle = 256;
static constexpr int64_t warpProductsPerCycle = 1024; ///< Of 16 bits.
/// A barrier, the MMA unit's latency and the wait for its signal.
static constexpr int64_t roundTripCycles = 300;
/// The issuing warp rearranges the scales of 128 rows in its registers.
static constexpr int64_t mostScalesPerRow = 32;

static int64_t roundUp(int64_t size, int64_t unit) { return (size + unit - 1) / unit * unit; }

static LoadOp loadOf(Value operand) {
  while (auto permute = operand.getDefiningOp<PermuteOp>())
    operand = permute.getSource();
  return operand.getDefiningOp<LoadOp>();
}

/// Whether a loop passes the dot's result straight to its next trip's accumulator.
static bool onlyAccumulates(Operation *dot) {
  auto loop = dyn_cast<scf::ForOp>(dot->getParentOp());
  auto carried = dyn_cast<BlockArgument>(dot->getOperand(2));
  return loop && carried && carried.getOwner() == loop.getBody() && dot->hasOneUse() &&
         loop.getTiedLoopYieldedValue(carried)->get() == dot->getResult(0);
}

static TensorLayout accumulatorOf(const Kernel &kernel, int64_t rows, int64_t columns) {
  return TensorLayout(RankedTensorType::get(
      {roundUp(rows, kernel.target.asyncMmaRows()), roundUp(columns, kernel.target.mma.columns)},
      Float32Type::get(kernel.function->getContext())));
}

DotCosts::DotCosts(const Kernel &kernel, Operation *op, Value lhs, Value rhs) {
  const Mma &mma = kernel.target.mma;
  int64_t rows = shapeOf(lhs)[0], depth = shapeOf(lhs)[1], columns = shapeOf(rhs)[1];
  isSkinny = 2 * std::min(rows, columns) <= kernel.target.asyncMmaRows();

  // An operand that is converted first passes through registers, like any that is computed.
  int64_t bits = std::clamp(std::max(bitsOf(lhs.getType()), bitsOf(rhs.getType())), 8, 16);
  int64_t copiedBytes = 0, computedBytes = 0;
  for (Value operand : {lhs, rhs}) {
    bool isCopied = loadOf(operand) && bitsOf(operand.getType()) == bits;
    (isCopied ? copiedBytes : computedBytes) += tileType(operand).getNumElements() * bits / 8;
  }
  onWarps = roundUp(std::max(rows, columns), mma.rows) *
                roundUp(std::min(rows, columns), mma.columns) * depth / warpProductsPerCycle +
            copiedBytes / sharedBytesPerCycle;
  // Warps share out the long side, so each of them reads all of the other operand.
  int64_t others = (int64_t{1} << kernel.warpBits()) - 1;
  onWarps += others * std::min(rows, columns) * depth * bits / 8 / sharedBytesPerCycle;

  int64_t overhead = 0;
  if (!onlyAccumulates(op))
    overhead += 2 * rows * columns * 4 / tensorBytesPerCycle;
  if (!onlyAccumulates(op) || computedBytes > 0)
    overhead += roundTripCycles;
  // The three parts of a split dot make one round trip, and have two halves of each operand.
  int64_t writing = computedBytes / sharedBytesPerCycle;
  bool isPart = getElementTypeOrSelf(op->getOperand(0)).isF32() && bitsOf(lhs.getType()) == 16;
  overhead = isPart ? (overhead + 2 * writing) / 3 : overhead + writing;
  // An instruction takes a cycle for two columns, or as long as it takes to read its operands.
  auto cyclesFor = [&](int64_t m, int64_t n) {
    TensorLayout placed = accumulatorOf(kernel, m, n);
    int64_t reading = (placed.blockRows + n) * mma.depthBits / 8 / sharedBytesPerCycle;
    return overhead + llvm::divideCeilSigned(depth * bits, mma.depthBits) * placed.blocks *
                          std::max(n / 2, reading);
  };
  inTensorMemory = cyclesFor(rows, columns);
  swapped = cyclesFor(columns, rows);
}

StringRef tile::tensorObstacle(const Kernel &kernel, Operation *op, Value lhs, Value rhs) {
  if (accumulatorOf(kernel, shapeOf(lhs)[0], shapeOf(rhs)[1]).slotColumns >
      kernel.target.tensorColumns)
    return "its accumulator is larger than tensor memory";
  if (DotCosts costs(kernel, op, lhs, rhs); costs.isSkinny && costs.onWarps <= costs.inTensorMemory)
    return "it is skinny, and tensor memory is estimated to cost more";
  return "";
}

bool tile::paysToSwap(const Kernel &kernel, Operation *op, Value lhs, Value rhs) {
  int64_t half = kernel.target.asyncMmaRows() / 2;
  if (shapeOf(lhs)[0] > half || shapeOf(rhs)[1] <= half)
    return false;
  DotCosts costs(kernel, op, lhs, rhs);
  return costs.swapped < costs.onWarps;
}

StringRef tile::scaledObstacle(const Kernel &kernel, Value lhs, Value lhsScales, Value rhs,
                               Value rhsScales) {
  if (!lhsScales || !rhsScales)
    return "an operand has no scales";
  Type scale = getElementTypeOrSelf(lhsScales);
  int64_t count = shapeOf(lhsScales)[1], block = shapeOf(lhs)[1] / count;
  if (scale != getElementTypeOrSelf(rhsScales) || count != shapeOf(rhsScales)[0])
    return "the operands' scales differ in type or in number";
  auto isFourBit = [](Value tile) { return isa<Float4E2M1FNType>(getElementTypeOrSelf(tile)); };
  auto fitsByte = [&](Value tile) {
    return isFourBit(tile) || kernel.target.isNativeFp8(getElementTypeOrSelf(tile));
  };
  bool isMx = isa<Float8E8M0FNUType>(scale) && block == 32 && fitsByte(lhs) && fitsByte(rhs);
  bool isNv = isa<Float8E8M0FNUType, Float8E4M3FNType>(scale) && block == 16 && isFourBit(lhs) &&
              isFourBit(rhs);
  if (!isMx && !isNv)
    return "the formats are not MXFP8, MXFP4 or NVFP4";
  if (count > mostScalesPerRow)
    return "a row has more than 32 scales";

  int64_t rows = roundUp(shapeOf(lhs)[0], TensorLayout::lanes), columns = shapeOf(rhs)[1];
  int64_t scaleBlocks = llvm::divideCeilSigned(rows + columns, TensorLayout::lanes);
  if (accumulatorOf(kernel, rows, columns).slotColumns +
          scaleBlocks * roundUp(count, TensorLayout::alignment) >
      kernel.target.tensorColumns)
    return "its accumulator and scales are larger than tensor memory";
  return "";
}

bool tile::feedsPackedOperand(LoadOp load, int inner) {
  Value tile = load;
  while (tile.hasOneUse() && isa<PermuteOp>(*tile.user_begin())) {
    auto permute = cast<PermuteOp>(*tile.user_begin());
    inner = static_cast<int>(llvm::find(permute.getOrder(), inner) - permute.getOrder().begin());
    tile = permute;
  }
  auto dot = tile.hasOneUse() ? dyn_cast<DotScaledOp>(*tile.user_begin()) : DotScaledOp();
  return dot && dot->hasAttr(plan::tensor) && dot->getBlock() == load->getBlock() &&
         tile == (inner == 1 ? dot.getLhs() : dot.getRhs());
}

bool tile::isStreamed(Value operand) {
  LoadOp load = loadOf(operand);
  return load && isBulkCopy(load) && load->hasAttr(plan::ahead);
}

bool tile::hasStreamedDots(const Kernel &kernel) {
  return llvm::any_of(collect<Operation *>(kernel.function), [&](Operation *op) {
    return op->hasAttr(plan::tensor) && isStreamed(op->getOperand(0)) &&
           isStreamed(op->getOperand(1));
  });
}
