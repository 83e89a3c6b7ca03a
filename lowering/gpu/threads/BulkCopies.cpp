//===- BulkCopies.cpp - Copies by the bulk engine -------------------------===//
//
// The engine clips at the tensor's end and knows nothing of extents. A tile
// that ends earlier than the tensor does is mended by plain loops, which are
// small because they are rare.
//
//===----------------------------------------------------------------------===//

#include "dialects/tile/Facts.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/Cluster.h"
#include "lowering/gpu/GroupPart.h"
#include "lowering/gpu/WideAccess.h"
#include "lowering/gpu/threads/Window.h"

#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;
using namespace tile;

/// A coordinate that is outside every tensor, even after a tile's length is added.
static constexpr int64_t farOutside = -(int64_t{1} << 24);

static SharedLayout bufferOf(AccessOp access) {
  return SharedLayout(bufferType(access->getOperand(0)));
}

/// A copy of `thread` that stays in a rare branch. What is computed from it there is then not
/// moved out of the loops around, where it would hold registers for nothing.
static Value pinned(Machine &machine, Value thread) { return machine.shuffleXor(thread, 0); }

/// The whole tile, unless the copy is multicast.
static CopyShare ownShare(const Kernel &kernel, AccessOp access) {
  int64_t blocks = access->hasAttr(plan::multicast) ? clusterBlocks(kernel.function) : 1;
  return *shareOf(bufferType(access->getOperand(0)), blocks);
}

/// Whether one copy can take all the boxes of a tile. Each costs its warp about 50 cycles to start.
static bool takesBoxesTogether(AccessOp access, const TensorMap &map) {
  constexpr size_t mostAxes = 5;
  constexpr int64_t mostBoxes = 256;
  SharedLayout shared = bufferOf(access);
  ViewType view = access.getView().getType();
  int64_t width = map.box.front(), row = view.getShape()[map.axes.front()];
  return map.axes.size() < mostAxes && memoryBits(view.getElementType()) >= 8 &&
         !access->hasAttr(plan::multicast) && !partedAxis(access->getOperand(0)) &&
         shared.slotBytes <= mostBoxes * shared.boxBytes &&
         shared.boxBytes == llvm::product_of(map.box, shared.elementBytes) &&
         ShapedType::isStatic(row) && row % width == 0 &&
         knownMultiple(access.getIndices()[map.axes.front()]) % width == 0;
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
  CopyShare share = ownShare(kernel, access);
  shape[share.axis] /= share.parts;
  for (unsigned axis : map.axes)
    map.box.push_back(axes[axis] < 0 ? 1 : shape[axes[axis]]);
  map.box.front() = shared.pitch / shared.elementBytes;
  if (takesBoxesTogether(access, map))
    map.boxesPerCopy = shared.slotBytes / shared.boxBytes;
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
  auto skipParts = [&](int along, int64_t length, Expr count) {
    Coordinates part(shared.shape.size(), 0);
    part[along] = length;
    base = advance(base, count * shared.linear(part));
    for (auto [axis, first] : llvm::zip_equal(map.axes, coordinates))
      if (access.getAxes()[axis] == along)
        first = count * length + first;
  };
  CopyShare share = ownShare(kernel, access);
  int64_t boxes = share.boxes;
  if (std::optional<int> parted = partedAxis(access->getOperand(0))) {
    skipParts(*parted, shared.shape[*parted] / kernel.groups(), group());
    boxes /= *parted == shared.inner ? kernel.groups() : 1;
  }
  if (access->hasAttr(plan::multicast)) {
    skipParts(share.axis, shared.shape[share.axis] / share.parts,
              rankInCluster() & (share.parts - 1));
    skipParts(shared.inner, boxes * map.box.front(), rankInCluster() >> llvm::Log2_64(share.parts));
  }
  Expr column(b, coordinates.front());
  if (map.boxesPerCopy > 1) {
    coordinates.front() = i32(0);
    coordinates.push_back(column.shiftRightSigned(llvm::Log2_32(map.box.front())));
    return copy({maps[index], coordinates, base});
  }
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

/// Shares out the tile's runs of `width` elements among the threads.
void ThreadEmitter::forEachPiece(const SharedLayout &shared, int64_t width,
                                 function_ref<void(SmallVector<Expr>)> body) {
  Coordinates counts = shared.shape;
  counts[shared.inner] /= width;
  forRange({b, thread}, llvm::product_of(counts), kernel.threads(), [&](Expr number) {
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
        kernel.target.laneCopyBytes != 0 ? copyByLanes(op) : copyByChunk(op);
      else
        copyByElement(op, slotPointer(op.getBuffer(), op.getSlot()));
    });
  asLeader(scalar(op.getActive()), [&] {
    Value signal = signalOf(ring, scalar(op.getSlot()));
    forEachBox(op, slotPointer(op.getBuffer(), op.getSlot()), [&](const BulkCopy &copy) {
      if (op->hasAttr(plan::multicast))
        machine.cluster->multicastLoad(copy, signal, clusterBlocks(ring));
      else
        machine.bulk->bulkLoad(copy, signal, !op->hasAttr(plan::streams));
    });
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
    llvm::SaveAndRestore own(thread, pinned(machine, thread));
    forEachPiece(shared, width, trimChunk);
    machine.bulk->fenceShared();
    barrier();
  });
}

/// The engine takes no negative coordinates for a store, and clips only whole chunks.
Expr ThreadEmitter::needsThreads(lower::CopyOutOp op) {
  SharedLayout shared = bufferOf(op);
  int unit = unitAxis(op.getView());
  Expr length(b, views[op.getView()].sizes[unit]);
  Expr isOdd = (length & (SharedLayout::chunkBytes / shared.elementBytes - 1)).notEquals(0) &
               (length - shared.shape[shared.inner] < scalar(op.getIndices()[unit]));
  Expr allBits = i64(0);
  for (Value index : op.getIndices())
    allBits = allBits | scalar(index);
  return isOdd | endsEarly(op) | (allBits.belowUnsigned((int64_t{1} << 31) + farOutside) ^ 1);
}

/// Neighbouring copies share their branches, which cost a lone warp more than the copies do.
void ThreadEmitter::emit(lower::CopyOutOp op) {
  if (!op.getBulk())
    return copyByElement(op, slotPointer(op.getBuffer(), {}));
  auto isAlike = [&](Operation *other) {
    auto copy = dyn_cast_if_present<lower::CopyOutOp>(other);
    return copy && copy.getBulk() &&
           partedAxis(copy.getBuffer()).has_value() == partedAxis(op.getBuffer()).has_value();
  };
  if (isAlike(op->getPrevNode()))
    return;
  SmallVector<lower::CopyOutOp> copies;
  Expr isOdd = boolean(false);
  for (Operation *next = op; isAlike(next); next = next->getNextNode())
    isOdd = isOdd | needsThreads(copies.emplace_back(cast<lower::CopyOutOp>(next)));

  auto branch = scf::IfOp::create(b, isOdd, true);
  OpBuilder::InsertionGuard guard(b);
  b.setInsertionPointToStart(branch.thenBlock());
  // An earlier copy may still be writing the same place.
  asLeaderFor(op.getBuffer(), [&] { machine.bulk->waitBulkStores(true); });
  barrier();
  for (llvm::SaveAndRestore own(thread, pinned(machine, thread)); lower::CopyOutOp copy : copies)
    copyByElement(copy, slotPointer(copy.getBuffer(), {}));
  // A later copy may write the same place.
  machine.bulk->fenceGlobal();
  // Every thread has read every group's part.
  if (partedAxis(op.getBuffer()))
    barrier();

  b.setInsertionPointToStart(branch.elseBlock());
  asLeaderFor(op.getBuffer(), [&] {
    when(isRealTrip(op), [&] {
      for (lower::CopyOutOp copy : copies)
        forEachBox(copy, slotPointer(copy.getBuffer(), {}),
                   [&](const BulkCopy &box) { machine.bulk->bulkStore(box); });
    });
    machine.bulk->commitBulkStores();
  });
}

void ThreadEmitter::emit(lower::DrainOp op) {
  if (op.getBulk())
    asLeaderFor(op.getBuffers().front(), [&] { machine.bulk->waitBulkStores(op.getWritten()); });
}

/// The producer makes a request for each row, or one for all if they lie side by side.
void ThreadEmitter::emit(lower::WarmOp op) {
  if (accessedTile(op).getRank() == 0) {
    Window::Element only = Window(*this, op, ArrayRef<Expr>(), false).at({}, 0);
    // Unlike loads, the lanes' requests are not merged, and many for one line hold memory up.
    Expr isFirst = scalar(op.getActive()) & Expr(b, thread).equals(0);
    return when(both(isFirst, only.isValid), [&] { machine.launches->warmLine(only.pointer); });
  }
  int inner = WideAccess(kernel, op).inner;
  int64_t elementBytes = bitsOf(accessedTile(op)) / 8;
  requireRows(op.getView(), SharedLayout::chunkBytes / elementBytes);
  Window window(*this, op, {i32(0), i32(0)}, true);
  Window::Element first = window.at({0, 0}, 0);
  Expr bytes = window.validCount(inner) * elementBytes & -SharedLayout::chunkBytes;
  Expr pitch = Expr(b, views[op.getView()].strides[unitAxis(op.getView()) - 1]) * elementBytes;
  Expr rows = window.validCount(1 - inner), isDense = pitch.equals(bytes.toUnsigned(64));
  // Stores push plain lines out before their trip comes. A streaming copy frees kept ones again.
  bool isKept = llvm::any_of(op.getView().getUsers(), [](Operation *user) {
    return isa<lower::CopyInOp>(user) && user->hasAttr(plan::streams);
  });
  when(scalar(op.getActive()) & first.isValid & (bytes > 0), [&] {
    forRange(i32(0), rows.unless(isDense, 1), 1, [&](Expr row) {
      machine.bulk->warmChunks(advance(first.pointer, row.toUnsigned(64) * pitch),
                               bytes.unless(isDense, bytes * rows), isKept);
    });
  });
}
