//===- BulkCopies.cpp - Copies by the bulk engine -------------------------===//
//
// The engine clips at the tensor's end and knows nothing of extents. A tile
// that ends earlier than the tensor does is mended by plain loops, which are
// small because they are rare.
//
//===----------------------------------------------------------------------===//

#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/GroupPart.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/threads/Window.h"

using namespace mlir;
using namespace tile;

/// A coordinate that is outside every tensor, even after a tile's length is added.
static constexpr int64_t farOutside = -(int64_t{1} << 24);

static SharedLayout bufferOf(AccessOp access) {
  return SharedLayout(bufferType(access->getOperand(0)));
}

TensorMap ThreadEmitter::describeMap(AccessOp access) const {
  SharedLayout shared = bufferOf(access);
  ArrayRef<int64_t> axes = access.getAxes();
  TensorMap map{launchArgument(access.getView()),
                llvm::to_vector(llvm::seq<unsigned>(axes.size())),
                {},
                static_cast<unsigned>(shared.swizzle)};
  // The box lands densely, so its axes go in the buffer's order.
  llvm::stable_sort(map.axes, [&](unsigned lhs, unsigned rhs) {
    return std::tuple(axes[lhs] == shared.inner, axes[lhs], lhs) >
           std::tuple(axes[rhs] == shared.inner, axes[rhs], rhs);
  });
  Coordinates shape = shared.shape;
  if (std::optional<int> parted = partedAxis(access->getOperand(0)))
    shape[*parted] /= kernel.groups();
  for (unsigned axis : map.axes)
    map.box.push_back(axes[axis] < 0 ? 1 : shape[axes[axis]]);
  map.box.front() = shared.pitch / shared.elementBytes;
  return map;
}

void ThreadEmitter::forEachBox(AccessOp access, Value base, function_ref<void(BulkCopy)> copy) {
  SharedLayout shared = bufferOf(access);
  bool isPacked = memoryBits(access.getView().getType().getElementType()) < 8;
  requireRows(access.getView(),
              SharedLayout::chunkBytes / shared.elementBytes * (isPacked ? 2 : 1));
  // The map counts bytes, so it cannot clip half of one.
  if (isPacked)
    requireWholeRows(access.getView(), 2);
  size_t index = mapIndices[access];
  const TensorMap &map = version.tensorMaps[index];
  Values coordinates;
  for (unsigned axis : map.axes) {
    Expr first = scalar(access.getIndices()[axis]);
    if (isPacked && axis == map.axes.front())
      first = first.shiftRightSigned(1);
    Expr isNear = (first - farOutside).belowUnsigned((int64_t{1} << 31) - farOutside);
    coordinates.push_back(i32(farOutside).unless(isNear, first.toUnsigned(32)));
  }
  int64_t boxes = shared.rowBytes() / shared.pitch;
  if (std::optional<int> parted = partedAxis(access->getOperand(0))) {
    Coordinates part(shared.shape.size(), 0);
    part[*parted] = shared.shape[*parted] / kernel.groups();
    base = advance(base, group() * shared.linear(part));
    for (auto [axis, first] : llvm::zip_equal(map.axes, coordinates))
      if (access.getAxes()[axis] == *parted)
        first = group() * part[*parted] + first;
    boxes /= *parted == shared.inner ? kernel.groups() : 1;
  }
  Expr column(b, coordinates.front());
  for (int64_t box : llvm::seq(boxes)) {
    coordinates.front() = column + box * map.box.front();
    copy({maps[index], coordinates, advance(base, i32(box * shared.boxBytes))});
  }
}

/// Whether some element is past the extents and yet inside the view.
Expr ThreadEmitter::endsEarly(AccessOp access) {
  Expr early = boolean(false);
  for (auto [viewAxis, index, axis, size] :
       llvm::enumerate(access.getIndices(), access.getAxes(), views[access.getView()].sizes)) {
    if (axis < 0 || Bounds(access, viewAxis).reachesEnd)
      continue;
    Expr extent = scalar(access.getExtents()[axis]);
    early = early |
            ((extent < accessedTile(access).getDimSize(axis)) & (scalar(index) + extent < size));
  }
  return early;
}

/// Shares out the tile's runs of `width` elements among the threads. This one starts at `first`.
void ThreadEmitter::forEachPiece(const SharedLayout &shared, int64_t width, Expr first,
                                 function_ref<void(SmallVector<Expr>)> body) {
  Coordinates counts = shared.shape;
  counts[shared.inner] /= width;
  forRange(first, llvm::product_of(counts), kernel.threads(), [&](Expr number) {
    SmallVector<Expr> coordinates(counts.size(), number);
    auto take = [&](size_t axis) {
      coordinates[axis] = number.apply<arith::RemUIOp>(counts[axis]);
      number = number.apply<arith::DivUIOp>(counts[axis]);
    };
    take(shared.inner);
    for (size_t axis : llvm::reverse(llvm::seq(counts.size())))
      if (std::cmp_not_equal(axis, shared.inner))
        take(axis);
    coordinates[shared.inner] = coordinates[shared.inner] * width;
    body(coordinates);
  });
}

void ThreadEmitter::emit(lower::CopyInOp op) {
  auto ring = op.getRing().getDefiningOp<lower::RingOp>();
  if (!ring.getBulk())
    return when(scalar(op.getActive()), [&] {
      if (WideAccess(kernel, op).startsAligned(op))
        kernel.target.laneCopies ? copyByLanes(op) : copyByChunk(op);
      else
        copyByElement(op, slotPointer(op.getBuffer(), op.getSlot()));
    });
  asLeader(scalar(op.getActive()), [&] {
    Value signal = signalOf(ring, scalar(op.getSlot()));
    forEachBox(op, slotPointer(op.getBuffer(), op.getSlot()),
               [&](const BulkCopy &copy) { machine.bulk->bulkLoad(copy, signal); });
  });
}

void ThreadEmitter::emit(lower::TrimOp op) {
  SharedLayout shared = bufferOf(op);
  int64_t width = SharedLayout::chunkBytes / shared.elementBytes;
  auto extent = [&](size_t axis) { return scalar(op.getExtents()[axis]).toUnsigned(32); };
  auto trimChunk = [&](const SmallVector<Expr> &coordinates) {
    Expr kept = (extent(shared.inner) - coordinates[shared.inner]).atLeast(0).atMost(width);
    for (auto [axis, position] : llvm::enumerate(coordinates))
      kept = kept.unless(position >= extent(axis), 0);
    Value chunk =
        advance(slotPointer(op.getBuffer(), op.getSlot()), sharedOffset(shared, coordinates));
    machine.store(chunk, Values(4, i32(0)), SharedLayout::chunkBytes, kept.equals(0));
    when(kept > 0, [&] {
      forRange(kept * shared.elementBytes, SharedLayout::chunkBytes, 1,
               [&](Expr byte) { machine.store(advance(chunk, byte), Value(i32(0)), 1, {}); });
    });
  };
  when(endsEarly(op), [&] {
    forEachPiece(shared, width, {b, thread}, trimChunk);
    machine.bulk->fenceShared();
    barrier();
  });
}

void ThreadEmitter::emit(lower::CopyOutOp op) {
  SharedLayout shared = bufferOf(op);
  Value base = slotPointer(op.getBuffer(), {});
  if (!op.getBulk())
    return copyByElement(op, base);
  // The engine also takes no negative coordinates, and clips only whole chunks.
  Expr isOdd = endsEarly(op);

  int unit = unitAxis(op.getView());
  Expr length(b, views[op.getView()].sizes[unit]);
  isOdd = isOdd | ((length & (SharedLayout::chunkBytes / shared.elementBytes - 1)).notEquals(0) &
                   (length - shared.shape[shared.inner] < scalar(op.getIndices()[unit])));
  for (auto [index, size] : llvm::zip_equal(op.getIndices(), views[op.getView()].sizes))
    isOdd = isOdd | (scalar(index).belowUnsigned(size) ^ 1);

  when(isOdd, [&] {
    // An earlier copy may still be writing the same place.
    asLeaderFor(op.getBuffer(), [&] { machine.bulk->waitBulkStores(true); });
    barrier();
    copyByElement(op, base);
    // Every thread has read every group's part.
    if (partedAxis(op.getBuffer()))
      barrier();
  });
  asLeaderFor(op.getBuffer(), [&] {
    when(isOdd ^ 1, [&] {
      forEachBox(op, base, [&](const BulkCopy &copy) { machine.bulk->bulkStore(copy); });
    });
    machine.bulk->commitBulkStores();
  });
}

void ThreadEmitter::emit(lower::DrainOp op) {
  if (op.getBulk())
    asLeaderFor(op.getBuffers().front(), [&] { machine.bulk->waitBulkStores(op.getWritten()); });
}

/// One request per row. A warp makes its requests one after another, so the rows go round the
/// warps.
void ThreadEmitter::emit(lower::WarmOp op) {
  int inner = WideAccess(kernel, op).inner;
  SharedLayout rows(accessedTile(op), inner, 0);
  requireRows(op.getView(), SharedLayout::chunkBytes / rows.elementBytes);
  int laneBits = kernel.target.laneBits;
  Expr own(b, thread);
  Expr first = (own & ((1 << laneBits) - 1)) << kernel.warpBits() | own >> laneBits;
  when(scalar(op.getActive()), [&] {
    forEachPiece(rows, rows.shape[inner], first, [&](const SmallVector<Expr> &coordinates) {
      Window window(*this, op, coordinates, true);
      Window::Element at = window.at(Coordinates(coordinates.size(), 0), 0);
      Expr bytes = window.validCount(inner) * rows.elementBytes & -SharedLayout::chunkBytes;
      when((bytes > 0) & at.isValid, [&] { machine.bulk->warmChunks(at.pointer, bytes); });
    });
  });
}
