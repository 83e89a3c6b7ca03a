//===- MmaLayouts.cpp - The layouts in which a dot can run ----------------===//
//
// A warp's MMA puts the two low lane bits along K in both operands, and the
// three high ones along M or N. It does not care which bits of those axes they
// are, as long as its operands agree. Moving them up by one gives each thread
// twice as many neighbours, which is how bytes arrive when they are loaded in
// 16-bit units and widened afterwards.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/layouts/MmaLayouts.h"

#include <numeric>

using namespace mlir;
using namespace tile;

namespace {

/// How far the lanes' bits are moved up along M, N and K.
struct Shifts {
  int rows = 0, columns = 0, depth = 0;
};

MmaLayouts laneLayouts(int elementBits, Shifts shifts) {
  int m = shifts.rows, n = shifts.columns;
  int k = llvm::countr_zero(32U / static_cast<unsigned>(elementBits)) + shifts.depth;
  return {Layout({{1, k}, {1, k + 1}, {0, m}, {0, m + 1}, {0, m + 2}}),
          Layout({{0, k}, {0, k + 1}, {1, n}, {1, n + 1}, {1, n + 2}}),
          Layout({{1, n + 1}, {1, n + 2}, {0, m}, {0, m + 1}, {0, m + 2}})};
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

bool isWidened(Value operand) {
  while (auto permute = operand.getDefiningOp<PermuteOp>())
    operand = permute.getSource();
  auto convert = operand.getDefiningOp<ConvertOp>();
  return convert && bitsOf(convert.getSource().getType()) < bitsOf(operand.getType());
}

} // namespace

std::vector<MmaLayouts> tile::warpMmaLayouts(const Kernel &kernel, DotOp dot) {
  MmaShape mma = kernel.target.mma;
  Shape shape = shapeOf(dot.getResult());
  int bits = bitsOf(dot.getLhs().getType());
  bool lhsWidened = isWidened(dot.getLhs()), rhsWidened = isWidened(dot.getRhs());
  bool mayShiftColumns = rhsWidened && shape[1] % (2 * mma.columns) == 0;
  std::vector<MmaLayouts> results;
  for (int depth : llvm::seq(lhsWidened || rhsWidened ? 2 : 1))
    for (int rows : llvm::seq(lhsWidened ? 2 : 1))
      for (int columns : llvm::seq(mayShiftColumns ? 2 : 1))
        splitWarps(laneLayouts(bits, {rows, columns, depth}), shape, kernel.warpBits(),
                   trailingZeros(mma.rows), trailingZeros(mma.columns) + columns, true, results);
  return results;
}

RankedTensorType tile::asyncRhsType(lower::AsyncDotOp dot) {
  RankedTensorType type = dot.getRhs().getType().getTile();
  return dot.getRhsTransposed() ? type.clone({type.getDimSize(1), type.getDimSize(0)}) : type;
}

std::vector<MmaLayouts> tile::asyncMmaLayouts(const Kernel &kernel, lower::AsyncDotOp dot) {
  const Target &target = kernel.target;
  MmaLayouts group = laneLayouts(bitsOf(asyncRhsType(dot)), {});
  int groupBits = trailingZeros(target.asyncMmaWarps);
  for (int bit : llvm::seq(groupBits))
    addWarpBit(group, {0, trailingZeros(target.mma.rows) + bit});
  std::vector<MmaLayouts> results;
  splitWarps(group, shapeOf(dot.getResult()), kernel.warpBits() - groupBits,
             trailingZeros(target.asyncMmaRows()), trailingZeros(target.mma.columns), true,
             results);
  return results;
}

int64_t tile::asyncMmaColumns(const Target &target, const Layout &accumulator, int64_t columns) {
  int64_t warpSteps = accumulator.mask(1) & -target.mma.columns;
  if (warpSteps == 0 && columns <= target.asyncMmaColumns)
    return columns;
  return std::gcd(std::gcd(columns, target.asyncMmaColumns), warpSteps & -warpSteps);
}
