//===- Window.cpp - Addresses and bounds of an access to a view -----------===//

#include "lowering/gpu/threads/Window.h"

#include "dialects/tile/Attributes.h"
#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/WideAccess.h"

using namespace mlir;
using namespace tile;

ThreadEmitter::Window::Window(ThreadEmitter &emitter, AccessOp access, const Layout &layout,
                              bool unitStride)
    : Window(emitter, access,
             llvm::map_to_vector(llvm::seq(static_cast<int>(access.getExtents().size())),
                                 [&](int axis) { return emitter.coordinate(layout, axis); }),
             unitStride) {
  Registers registers(layout, accessedTile(access).getShape());
  int64_t inner = unitStride ? access.getAxes()[unitAxis(access.getView())] : -1;
  auto piecesAlong = [&](size_t axis) {
    int along = static_cast<int>(axis);
    int64_t widest = along == inner ? 128 / memoryBits(accessedTile(access)) : 1;
    return std::ssize(registers.along(along)) / layout.run(along, widest);
  };
  for (size_t axis : llvm::seq(axes.size()))
    if (piecesAlong(axis) > piecesAlong(longest))
      longest = axis;
}

ThreadEmitter::Window::Window(ThreadEmitter &emitter, AccessOp access, ArrayRef<Expr> position,
                              bool unitStride)
    : emitter(emitter), access(access), view(emitter.views[access.getView()]),
      start(emitter.i64(0)), scalarsValid(isWritten(access.getView()) ? emitter.isRealTrip(access)
                                                                      : emitter.boolean(true)) {
  // An absent view has sizes of 0, but one of rank 0 has only its null pointer to show it.
  if (view.sizes.empty() && argumentAttribute(access.getView(), attr::optional))
    scalarsValid = scalarsValid & emitter.isPresent(access.getView());
  // Wide pieces of four-bit elements start on bytes, so offsets can count those.
  int unit = unitAxis(access.getView());
  countsPairs = unitStride && bitsOf(accessedTile(access)) == 4;
  if (countsPairs)
    for (Value &stride : view.strides)
      stride = Expr(emitter.b, stride).shiftRightSigned(1);
  if (unitStride)
    view.strides[unit] = emitter.i64(1);
  for (auto [own, extent] : llvm::zip_equal(position, access.getExtents()))
    axes.push_back({own, emitter.scalar(extent).toUnsigned(32), emitter.i64(0)});

  bool wantsRegion = unitStride && emitter.kernel.target.regionAccesses &&
                     llvm::none_of(access.getIndices(), isTile);
  Expr ownStart = emitter.i64(0), movingStart = ownStart, corner = ownStart, moving = ownStart;
  auto loop = access->getParentOfType<LoopLikeOpInterface>();
  for (auto [viewAxis, index, axis, size, stride] :
       llvm::enumerate(access.getIndices(), access.getAxes(), view.sizes, view.strides)) {
    if (isTile(index))
      continue;
    Expr first = emitter.scalar(index);
    int halving = countsPairs && std::cmp_equal(viewAxis, unit) ? 1 : 0;
    bool startsInside = axis < 0 || Bounds(access, viewAxis).startsInside;
    auto elementsBefore = [&, stride = stride](Expr index, bool mayBeNegative) {
      return emitter.indices.inAddress(index, mayBeNegative).shiftRightSigned(halving) * stride;
    };
    bool moves = loop && !loop.isDefinedOutsideOfLoop(index);
    Expr &part = moves ? movingStart : start;
    part = part + elementsBefore(first, !startsInside);
    rowsStartInside &= startsInside || std::cmp_not_equal(viewAxis, unit);
    if (wantsRegion) {
      Expr &sum = moves ? moving : corner;
      sum = sum + elementsBefore(startsInside ? first : first.atLeast(0), false);
    }
    if (axis < 0) {
      scalarsValid = scalarsValid & first.belowUnsigned(size);
      continue;
    }
    Axis &along = axes[axis];
    int64_t length = accessedTile(access).getDimSize(axis);
    along.stride = first.like(stride);
    along.startsInside = startsInside;
    ownStart = ownStart + (along.own >> halving).toUnsigned(64) * stride;
    Bounds bounds(access, viewAxis);
    if (!bounds.startsInside)
      first = first.atLeast(-length);
    if (!bounds.endsInside)
      along.span =
          (first.like(size) - first).atLeast(0).atMost(length).toUnsigned(32).atMost(along.span);
    if (!bounds.startsInside) {
      Expr begin = (-first).atLeast(0).toUnsigned(32);
      along.own = along.own - begin;
      along.span = (along.span - begin).atLeast(0);
    }
  }
  start = start + ownStart + movingStart;
  if (wantsRegion)
    useRegion(corner, moving);
}

/// A tensor may be of any size, since each tile gets a region of its own. The host checks that the
/// tile's rows are near enough to each other.
void ThreadEmitter::Window::useRegion(Expr corner, Expr moving) {
  RankedTensorType tile = accessedTile(access);
  int64_t bits = memoryBits(tile), steps = 0;
  int unit = unitAxis(access.getView());
  SmallVector<unsigned> strided;
  for (auto [viewAxis, axis] : llvm::enumerate(access.getAxes()))
    if (axis >= 0 && std::cmp_not_equal(viewAxis, unit) && tile.getDimSize(axis) > 1) {
      steps += tile.getDimSize(axis) - 1;
      strided.push_back(viewAxis);
    }
  int64_t room = RegionAccessor::regionBytes * 8 / bits - tile.getDimSize(access.getAxes()[unit]);
  for (unsigned viewAxis : strided)
    emitter.requireStride(access.getView(), viewAxis, room / steps);
  // What a loop does not change is added first, so that it takes one register there.
  Value base = view.pointer;
  for (Expr elements : {corner, moving})
    base = emitter.advance(base, elements * llvm::divideCeilSigned(bits, 8));
  region = emitter.machine.regions->makeRegion(base);
}

Expr ThreadEmitter::Window::isInside(ArrayRef<int64_t> offset) {
  // Masks that are kept to be combined exhaust the scalar registers of a chip with regions. There
  // the other axes empty the longest one instead, which leaves one comparison for each piece.
  bool nests = region && !axes.empty();
  Expr inside = scalarsValid;
  for (auto [number, axis, step] : llvm::enumerate(axes, offset)) {
    if (nests && number == longest)
      continue;
    Value &check = axis.checks[step];
    if (!check)
      check = (axis.own + step).belowUnsigned(axis.span);
    inside = inside & check;
  }
  if (!nests)
    return inside;
  const Axis &axis = axes[longest];
  Expr none = emitter.indices.hidden(emitter.i32(0));
  if (axis.startsInside)
    return none.unless(inside, axis.span - axis.own) > offset[longest];
  return (axis.own + offset[longest]).belowUnsigned(none.unless(inside, axis.span));
}

ThreadEmitter::Window::Element ThreadEmitter::Window::inRegion(ArrayRef<int64_t> offset) {
  int64_t bits = memoryBits(accessedTile(access)), along = 0;
  int64_t inner = access.getAxes()[unitAxis(access.getView())];
  Expr own = emitter.i32(0), rows = own;
  for (auto [number, axis, step] : llvm::enumerate(axes, offset)) {
    Expr stride = axis.stride.toUnsigned(32) * llvm::divideCeilSigned(bits, 8);
    bool isInner = std::cmp_equal(number, inner);
    own = own + (isInner && countsPairs ? axis.own.shiftRightSigned(1) : axis.own) * stride;
    if (isInner)
      along = step * bits / 8;
    else
      rows = rows + stride * step;
  }
  // The hardware's sum of an offset and a constant must not wrap.
  if (!rowsStartInside)
    rows = rows + std::exchange(along, 0);
  return {region, isInside(offset), {}, own + rows, along};
}

Value ThreadEmitter::Window::offsetOf(const Element &element, Value active) {
  Expr isActive(emitter.b, emitter.both(element.isValid, active));
  // Moved into the choice, the constant would cost two registers and not become an immediate.
  Expr outside = emitter.i32(static_cast<int32_t>(RegionAccessor::regionBytes));
  return emitter.indices.hidden(outside).unless(isActive, element.offset) + element.along;
}

Values ThreadEmitter::Window::load(const Element &element, int64_t bytes, bool isReadOnly) {
  if (element.offset)
    return emitter.machine.regions->loadAt(region, offsetOf(element, {}), bytes);
  return emitter.machine.load(element.pointer, bytes, element.isValid, isReadOnly);
}

void ThreadEmitter::Window::store(const Element &element, ValueRange words, int64_t bytes,
                                  Value active) {
  if (element.offset)
    return emitter.machine.regions->storeAt(region, offsetOf(element, active), words, bytes);
  emitter.machine.store(element.pointer, words, bytes, emitter.both(element.isValid, active));
}

void ThreadEmitter::Window::copyLanes(const Element &element, Value shared) {
  if (element.offset)
    return emitter.machine.lanes->copyLanesAt(shared, region, offsetOf(element, {}));
  emitter.machine.lanes->copyLanes(shared, element.pointer, element.isValid);
}

ThreadEmitter::Window::Element ThreadEmitter::Window::at(ArrayRef<int64_t> offset, int64_t index) {
  if (region)
    return inRegion(offset);
  // Each term is scaled alone, so that a step is one multiply-add from the thread's first pointer.
  int64_t bits = memoryBits(accessedTile(access)), along = 0;
  int64_t bytes = llvm::divideCeilSigned(bits, 8);
  Expr isValid = isInside(offset), row = emitter.i64(0);
  for (auto [axis, step] : llvm::zip_equal(axes, offset)) {
    if (matchPattern(axis.stride, m_One()))
      along += step;
    else if (step != 0)
      row = row + axis.stride * (step * bytes);
  }
  for (auto [source, size, stride] : llvm::zip_equal(access.getIndices(), view.sizes, view.strides))
    if (isTile(source)) {
      Expr gathered(emitter.b, emitter.values[source][index]);
      isValid = isValid & gathered.belowUnsigned(size);
      row = row + emitter.indices.inAddress(gathered, false) * stride * bytes;
    }

  if (bits == 4 && !countsPairs) {
    row = start + row + along;
    return {emitter.advance(view.pointer, row.shiftRightSigned(1)), isValid,
            row.toUnsigned(32) & 1};
  }
  Value pointer = view.pointer;
  for (Expr distance : {start * bytes, row, emitter.i64(along * bits / 8)})
    pointer = emitter.advance(pointer, distance);
  return {pointer, isValid, {}};
}
