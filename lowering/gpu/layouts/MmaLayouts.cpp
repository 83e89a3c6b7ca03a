//===- MmaLayouts.cpp - The layouts in which a dot can run ----------------===//
//
// The target's table says which lane bits a warp's MMA puts along M, N and K.
// The instruction does not care which bits of those axes they are, as long as
// its operands agree. Moving them up by one gives each thread twice as many
// neighbours, which is how bytes arrive when they are loaded in 16-bit units and
// widened afterwards. Along K they may also move to where a read from shared
// memory is widest, or to where an earlier dot's result has them.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/layouts/MmaLayouts.h"

#include "lowering/gpu/WideAccess.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace {

/// How far the lanes' bits are moved up along M, N and K.
struct Shifts {
  int rows = 0, columns = 0, depth = 0;
};

Layout shifted(ArrayRef<Bit> lanes, int alongFirst, int alongSecond) {
  Layout layout(lanes);
  for (Bit &bit : layout.bits)
    bit.shift += bit.axis == 0 ? alongFirst : alongSecond;
  return layout;
}

MmaLayouts laneLayouts(const Mma &mma, int elementBits, Shifts shifts) {
  int k = llvm::countr_zero<uint64_t>(mma.runBits / elementBits) + shifts.depth;
  return {shifted(mma.lhs, shifts.rows, k), shifted(mma.rhs, k, shifts.columns),
          shifted(mma.accumulator, shifts.rows, shifts.columns)};
}

void addWarpBit(MmaLayouts &layouts, Bit bit) {
  layouts.lhs.bits.push_back(bit.axis == 0 ? bit : Bit());
  layouts.rhs.bits.push_back(bit.axis == 1 ? bit : Bit());
  layouts.accumulator.bits.push_back(bit);
}

int trailingZeros(int64_t size) { return llvm::countr_zero(static_cast<uint64_t>(size)); }

/// Each way to put `count` more warp bits on rows from `rowShift` up and on columns from
/// `columnShift` up. Bits that neither axis has room for hold copies.
void splitWarps(const MmaLayouts &base, Shape shape, int count, int rowShift, int columnShift,
                bool columnsFromTop, std::vector<MmaLayouts> &results) {
  int rowRoom = std::min(count, trailingZeros(shape[0]) - rowShift);
  int columnRoom = std::min(count, trailingZeros(shape[1]) - columnShift);
  int placed = std::min(count, rowRoom + columnRoom);
  for (int onRows = rowRoom; onRows >= 0 && placed - onRows <= columnRoom; --onRows) {
    MmaLayouts &layouts = results.emplace_back(base);
    int onColumns = placed - onRows;
    int firstColumn = columnsFromTop ? trailingZeros(shape[1]) - onColumns : columnShift;
    for (int bit : llvm::seq(onRows))
      addWarpBit(layouts, {0, rowShift + bit});
    for (int bit : llvm::seq(onColumns))
      addWarpBit(layouts, {1, firstColumn + bit});
    for (int left = count - placed; left > 0; --left)
      addWarpBit(layouts, {});
  }
}

bool isNarrowed(Value operand) {
  while (auto permute = operand.getDefiningOp<PermuteOp>())
    operand = permute.getSource();
  auto convert = operand.getDefiningOp<ConvertOp>();
  return convert && bitsOf(convert.getSource().getType()) == 32;
}

/// The same, where each half of a warp takes every other row. Pairs of 32-bit elements in
/// neighbouring rows of a swizzled buffer would share their banks.
MmaLayouts withRowsSpread(MmaLayouts layouts) {
  constexpr int rowLaneBits = 3;
  for (Layout *layout : {&layouts.lhs, &layouts.accumulator})
    for (Bit &bit : layout->bits)
      if (bit.axis == 0 && bit.shift < rowLaneBits)
        bit.shift = (bit.shift + 1) % rowLaneBits;
  return layouts;
}

/// The same, where the first rows that a thread holds are neighbours, which makes its reads wide if
/// rows are what lies together in memory.
MmaLayouts withRowsTogether(MmaLayouts layouts, int64_t rows) {
  constexpr int mostBits = 2;
  for (int next = 0; next < mostBits; ++next) {
    int own = llvm::countr_one<uint64_t>(layouts.accumulator.mask(0) | ((1 << next) - 1));
    if (own >= trailingZeros(rows))
      break;
    for (Layout *layout : {&layouts.lhs, &layouts.accumulator})
      for (Bit &bit : layout->bits)
        bit.shift += bit.axis == 0 && bit.shift < own;
  }
  return layouts;
}

bool isWidened(Value operand) {
  while (auto permute = operand.getDefiningOp<PermuteOp>())
    operand = permute.getSource();
  auto convert = operand.getDefiningOp<ConvertOp>();
  return convert && bitsOf(convert.getSource().getType()) < bitsOf(operand.getType());
}

/// The shifts along K that are worth trying for `dot`.
SmallVector<int> depthShifts(const Kernel &kernel, DotOp dot, bool hasWidened) {
  const Mma &mma = kernel.mma();
  int bits = bitsOf(dot.getLhs().getType());
  int run = trailingZeros(mma.runBits / bits);
  SmallVector<int> wanted = {0};
  if (hasWidened)
    wanted.push_back(1);
  if (!kernel.target.matrixLoads)
    wanted.append({trailingZeros(widestBits / bits) - run,
                   trailingZeros(Layout(mma.accumulator).mask(1)) - run});
  if (!kernel.target.matrixLoads && hasWidened)
    wanted.push_back(trailingZeros(2 * widestBits / bits) - run);
  SmallVector<int> shifts;
  for (int shift : wanted)
    if (!llvm::is_contained(shifts, shift) &&
        !laneLayouts(mma, bits, {0, 0, shift}).lhs.overhangs(1, shapeOf(dot.getLhs())[1]))
      shifts.push_back(shift);
  return shifts;
}

} // namespace

std::vector<MmaLayouts> tile::warpMmaLayouts(const Kernel &kernel, DotOp dot) {
  const Mma &mma = kernel.mma();
  Shape shape = shapeOf(dot.getResult());
  int bits = bitsOf(dot.getLhs().getType());
  bool lhsWidened = isWidened(dot.getLhs()), rhsWidened = isWidened(dot.getRhs());
  // Without matrix loads, neighbouring columns make reads and stores wider.
  int mostColumns = std::min(!kernel.target.matrixLoads ? 2
                             : rhsWidened               ? 1
                                                        : 0,
                             trailingZeros(shape[1] / mma.columns));
  // Rows can move up only within the instruction, where a thread holds more than one.
  bool mayShiftRows = lhsWidened && Layout(mma.lhs).mask(0) < mma.rows / 2;
  std::vector<MmaLayouts> results;
  for (int depth : depthShifts(kernel, dot, lhsWidened || rhsWidened))
    for (int rows : llvm::seq(mayShiftRows ? 2 : 1))
      for (int columns : llvm::seq(mostColumns + 1))
        splitWarps(laneLayouts(mma, bits, {rows, columns, depth}), shape, kernel.warpBits(),
                   trailingZeros(mma.rows), trailingZeros(mma.columns) + columns, true, results);
  return results;
}

std::vector<SmallVector<Layout, 2>> tile::scaledMmaLayouts(const Kernel &kernel, DotScaledOp dot) {
  const Mma &mma = kernel.target.mma;
  MmaLayouts lanes = laneLayouts(mma, bitsOf(dot.getLhs().getType()), {});
  lanes.rhs = laneLayouts(mma, bitsOf(dot.getRhs().getType()), {}).rhs;
  std::vector<MmaLayouts> splits;
  splitWarps(lanes, shapeOf(dot.getResult()), kernel.warpBits(), trailingZeros(mma.rows),
             trailingZeros(mma.columns), true, splits);
  // Each step of the lanes along K is one block.
  auto forScales = [](Layout operand, ArrayRef<Bit> unshifted) {
    llvm::copy(unshifted, operand.bits.begin());
    return operand;
  };
  std::vector<SmallVector<Layout, 2>> results;
  for (const auto &[lhs, rhs, accumulator] : splits)
    results.push_back(
        {lhs, rhs, accumulator, forScales(lhs, mma.lhs), forScales(rhs, mma.rhs), accumulator});
  return results;
}

RankedTensorType tile::asyncRhsType(lower::AsyncDotOp dot) {
  RankedTensorType type = dot.getRhs().getType().getTile();
  return dot.getRhsTransposed() ? type.clone({type.getDimSize(1), type.getDimSize(0)}) : type;
}

std::vector<MmaLayouts> tile::asyncMmaLayouts(const Kernel &kernel, lower::AsyncDotOp dot) {
  const Target &target = kernel.target;
  MmaLayouts group = laneLayouts(target.mma, bitsOf(asyncRhsType(dot)), {});
  int groupBits = trailingZeros(target.asyncMmaWarps);
  for (int bit : llvm::seq(groupBits))
    addWarpBit(group, {0, trailingZeros(target.mma.rows) + bit});
  std::vector<MmaLayouts> results;
  splitWarps(group, shapeOf(dot.getResult()), kernel.warpBits() - groupBits,
             trailingZeros(target.asyncMmaRows()), trailingZeros(target.mma.columns), true,
             results);
  if (isNarrowed(dot.getLhs()))
    for (size_t index : llvm::seq(results.size())) {
      results.push_back(withRowsSpread(results[index]));
      results.push_back(withRowsTogether(results[index], shapeOf(dot.getResult())[0]));
    }
  return results;
}

int64_t tile::asyncMmaColumns(const Kernel &kernel, const Layout &accumulator, int64_t columns) {
  // One instruction's accumulators must fit in the registers that the block is launched with.
  constexpr int64_t reserved = 32;
  const Target &target = kernel.target;
  int64_t traded = kernel.hasProducer() ? kernel.producerShare().launchRegisters : 0;
  int64_t most = std::clamp<int64_t>(2 * ((traded ? traded : kernel.registerBudget()) - reserved),
                                     8, target.asyncMmaColumns);
  int64_t warpSteps = accumulator.mask(1) & -target.mma.columns;
  if (warpSteps == 0 && columns <= most)
    return columns;
  return std::gcd(std::gcd(columns, static_cast<int64_t>(llvm::bit_floor<uint64_t>(most))),
                  warpSteps & -warpSteps);
}
