//===- PartBuffers.cpp - Find the buffers that groups of warps do not share ==//
//
// With a producer, only barriers keep the groups of warps in step, and groups
// that drift apart overlap each other's loads, dots and arithmetic. If every
// user of a buffer gives each group the same slice of it, a barrier within the
// group is enough, and the group's own leader copies its slice out.
//
// Ensures:  such buffers have `plan.parted`. Buffers that are drained together
//           have it all or none.
//
//===----------------------------------------------------------------------===//

#include "dialects/lower/SharedLayout.h"
#include "lowering/gpu/GroupPart.h"
#include "lowering/gpu/Stages.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace tile;

/// Whether the groups of `layout` hold consecutive, equal slices along `axis`.
static bool slicesByGroup(const Kernel &kernel, const Layout &layout, int axis, int64_t size) {
  int64_t step = size;
  for (Bit bit : llvm::reverse(ArrayRef(layout.bits).take_back(llvm::Log2_64(kernel.groups())))) {
    if (bit.axis != axis || 2 * bit.step() != step)
      return false;
    step = bit.step();
  }
  return true;
}

static bool keepsToItsSlice(const Kernel &kernel, Operation *user, Value buffer, int axis) {
  SharedLayout shared(bufferType(buffer));
  int64_t size = shared.shape[axis];
  auto isSliced = [&](Value tile) {
    return shapeOf(tile) == Shape(shared.shape) &&
           slicesByGroup(kernel, layoutOf(tile), axis, size);
  };
  return llvm::TypeSwitch<Operation *, bool>(user)
      .Case([&](lower::ReadOp read) { return read.getOrigin().empty() && isSliced(read); })
      .Case([&](lower::WriteOp op) { return op.getOrigin().empty() && isSliced(op.getValue()); })
      .Case([&](lower::AsyncDotOp dot) {
        return dot.getRhs() != buffer && axis == (dot.getLhsTransposed() ? 1 : 0) &&
               slicesByGroup(kernel, layoutOf(dot), 0, size);
      })
      .Case([&](lower::CopyOutOp copy) {
        Coordinates second(shared.shape.size(), 0);
        second[axis] = size / kernel.groups();
        bool isWholeBoxes = axis == shared.inner
                                ? second[axis] * shared.elementBytes % shared.pitch == 0
                                : size * shared.strides[axis] == shared.boxBytes;
        return copy.getBulk() && isWholeBoxes && shared.linear(second) % shared.alignment() == 0;
      })
      // Trips that store to the same place may do so from different groups.
      .Case([](lower::DrainOp drain) { return !drain.getWritten(); })
      .Default(llvm::IsaPred<lower::AwaitOp>);
}

LogicalResult tile::partBuffers(Kernel &kernel) {
  if (kernel.groups() == 1 || kernel.teams() > 1)
    return success();
  kernel.function.walk([&](lower::AllocOp alloc) {
    for (int axis : llvm::seq(static_cast<int>(alloc.getType().getTile().getRank())))
      if (llvm::all_of(alloc->getUsers(),
                       [&](Operation *user) { return keepsToItsSlice(kernel, user, alloc, axis); }))
        return setIntegerAttribute(alloc, plan::parted, axis);
  });
  kernel.function.walk([&](lower::DrainOp drain) {
    if (!llvm::all_of(drain.getBuffers(), partedAxis))
      for (Value buffer : drain.getBuffers())
        buffer.getDefiningOp()->removeAttr(plan::parted);
  });
  return success();
}
