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

  Expr ownStart = emitter.i64(0);
  for (auto [viewAxis, index, axis, size, stride] :
       llvm::enumerate(access.getIndices(), access.getAxes(), view.sizes, view.strides)) {
    if (isTile(index))
      continue;
    Expr first = emitter.scalar(index);
    int halving = countsPairs && std::cmp_equal(viewAxis, unit) ? 1 : 0;
    start = start + first.shiftRightSigned(halving) * stride;
    if (axis < 0) {
      scalarsValid = scalarsValid & first.belowUnsigned(size);
      continue;
    }
    Axis &along = axes[axis];
    int64_t length = accessedTile(access).getDimSize(axis);
    along.stride = first.like(stride);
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
  if (bits == 4 && !countsPairs) {
    row = row + along;
    return {emitter.advance(view.pointer, row.shiftRightSigned(1)), isValid,
            row.toUnsigned(32) & 1};
  }
  Value pointer = emitter.advance(view.pointer, row * llvm::divideCeilSigned(bits, 8));
  return {emitter.advance(pointer, emitter.i64(along * bits / 8)), isValid, {}};
}
