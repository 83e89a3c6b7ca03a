//===- Window.cpp - Addresses and bounds of an access to a view -----------===//

#include "lowering/gpu/threads/Window.h"

#include "lowering/gpu/Bounds.h"
#include "lowering/gpu/WideAccess.h"

using namespace mlir;
using namespace tile;

ThreadEmitter::Window::Window(ThreadEmitter &emitter, AccessOp access, const Layout &layout,
                              bool unitStride)
    : Window(emitter, access,
             llvm::map_to_vector(llvm::seq(static_cast<int>(access.getExtents().size())),
                                 [&](int axis) { return emitter.coordinate(layout, axis); }),
             unitStride) {}

ThreadEmitter::Window::Window(ThreadEmitter &emitter, AccessOp access, ArrayRef<Expr> position,
                              bool unitStride)
    : emitter(emitter), access(access), view(emitter.views[access.getView()]),
      start(emitter.i64(0)), scalarsValid(emitter.boolean(true)) {
  if (unitStride)
    view.strides[unitAxis(access.getView())] = emitter.i64(1);
  for (auto [own, extent] : llvm::zip_equal(position, access.getExtents()))
    axes.push_back({own, emitter.scalar(extent).toUnsigned(32), emitter.i64(0)});

  Expr ownStart = emitter.i64(0);
  for (auto [viewAxis, index, axis, size, stride] :
       llvm::enumerate(access.getIndices(), access.getAxes(), view.sizes, view.strides)) {
    if (isTile(index))
      continue;
    Expr first = emitter.scalar(index);
    start = start + first * stride;
    if (axis < 0) {
      scalarsValid = scalarsValid & first.belowUnsigned(size);
      continue;
    }
    Axis &along = axes[axis];
    int64_t length = accessedTile(access).getDimSize(axis);
    along.stride = first.like(stride);
    ownStart = ownStart + along.own.toUnsigned(64) * stride;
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
  start = start + ownStart;
}

ThreadEmitter::Window::Element ThreadEmitter::Window::at(ArrayRef<int64_t> offset, int64_t index) {
  Expr isValid = scalarsValid, row = start;
  int64_t along = 0;
  for (auto [axis, step] : llvm::zip_equal(axes, offset)) {
    Value &check = axis.checks[step];
    if (!check)
      check = (axis.own + step).belowUnsigned(axis.span);
    isValid = isValid & check;
    if (matchPattern(axis.stride, m_One()))
      along += step;
    else if (step != 0)
      row = row + axis.stride * step;
  }
  for (auto [source, size, stride] : llvm::zip_equal(access.getIndices(), view.sizes, view.strides))
    if (isTile(source)) {
      Expr gathered(emitter.b, emitter.values[source][index]);
      isValid = isValid & gathered.belowUnsigned(size);
      row = row + gathered * stride;
    }

  int64_t bits = memoryBits(accessedTile(access));
  if (bits == 4 && along % 2 != 0)
    row = row + std::exchange(along, 0);
  Value pointer =
      emitter.advance(view.pointer, bits == 4 ? row.shiftRightSigned(1) : row * (bits / 8));
  return {emitter.advance(pointer, emitter.i64(along * bits / 8)), isValid,
          bits == 4 ? Value(row.toUnsigned(32) & 1) : Value()};
}
