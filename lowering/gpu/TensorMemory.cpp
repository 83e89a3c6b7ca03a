//===- TensorMemory.cpp - Where an element lies in tensor memory ----------===//

#include "lowering/gpu/TensorMemory.h"

#include "dialects/lower/SharedLayout.h"

using namespace mlir;
using namespace tile;

static constexpr int laneShift = 16;
static constexpr int64_t quarter = TensorLayout::lanes / 4;

TensorLayout::TensorLayout(RankedTensorType tile)
    : blockRows(tile.getDimSize(0) % lanes == 0 ? lanes : lanes / 2),
      blocks(tile.getDimSize(0) / blockRows),
      blockColumns(bitsOf(tile) == 32
                       ? llvm::divideCeilSigned(tile.getDimSize(1), alignment) * alignment
                       : tile.getDimSize(1)),
      slotColumns(blocks * blockColumns) {}

int64_t TensorLayout::ofAccumulator(int64_t row, int64_t column) const {
  int64_t perQuarter = blockRows / 4, inBlock = row % blockRows;
  int64_t lane = inBlock / perQuarter * quarter + inBlock % perQuarter;
  return (lane << laneShift) + row / blockRows * blockColumns + column;
}

int64_t TensorLayout::ofScales(int64_t row, int64_t scale) const {
  return (scale / scalesPerCell * blocks + row / lanes) * (lanes / quarter);
}

bool tile::isInTensorMemory(Value buffer) {
  auto alloc = buffer.getDefiningOp<lower::AllocOp>();
  return alloc && alloc.getTensor();
}

int64_t tile::sizeOfBuffer(Value buffer) {
  lower::BufferType type = bufferType(buffer);
  return type.getSlots() * (isInTensorMemory(buffer) ? TensorLayout(buffer).slotColumns
                                                     : SharedLayout(type).slotBytes);
}

int64_t tile::tensorBudget(const Kernel &kernel) {
  return static_cast<int64_t>(
      llvm::bit_floor<uint64_t>(kernel.target.tensorColumns / kernel.residentBlocks()));
}

static int trailingZeros(int64_t size) { return llvm::countr_zero(static_cast<uint64_t>(size)); }

/// Each way to put the warps after the first four on the row bits `rows`, or on columns.
static void spreadWarps(const Kernel &kernel, const Layout &base, ArrayRef<Bit> rows,
                        int64_t columns, SmallVectorImpl<Layout> &layouts) {
  int count = kernel.threadBits() - static_cast<int>(base.bits.size());
  int rowRoom = std::min(count, static_cast<int>(rows.size()));
  int columnRoom = trailingZeros(columns) - trailingZeros(kernel.target.mma.columns);
  int placed = std::min(count, rowRoom + columnRoom);
  for (int onRows = rowRoom; onRows >= 0 && placed - onRows <= columnRoom; --onRows) {
    Layout &layout = layouts.emplace_back(base);
    llvm::append_range(layout.bits, rows.take_front(onRows));
    for (int shift : llvm::seq(trailingZeros(columns) - (placed - onRows), trailingZeros(columns)))
      layout.bits.push_back({1, shift});
    layout.bits.resize(kernel.threadBits());
  }
}

SmallVector<Layout> tile::tensorLayouts(const Kernel &kernel, RankedTensorType tile) {
  TensorLayout placed(tile);
  int blockShift = trailingZeros(placed.blockRows);
  SmallVector<Bit> blocks;
  for (int shift : llvm::seq(blockShift, trailingZeros(tile.getDimSize(0))))
    blocks.push_back({0, shift});

  // Sixteen lanes at a time give the pattern of a warp MMA's accumulator.
  SmallVector<Layout> layouts;
  Layout fragments(kernel.target.mma.accumulator);
  fragments.bits.append({{0, blockShift - 2}, {0, blockShift - 1}});
  SmallVector<Bit> rows = blocks;
  if (placed.blockRows == TensorLayout::lanes)
    rows.push_back({0, trailingZeros(kernel.target.mma.rows)});
  spreadWarps(kernel, fragments, rows, tile.getDimSize(1), layouts);

  // All 32 at a time give each thread a row.
  if (placed.blockRows == TensorLayout::lanes) {
    Layout wholeRows;
    for (int shift : llvm::seq(blockShift))
      wholeRows.bits.push_back({0, shift});
    spreadWarps(kernel, wholeRows, blocks, tile.getDimSize(1), layouts);
  }
  return layouts;
}
