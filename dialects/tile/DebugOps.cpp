//===- DebugOps.cpp - The rules of `tile.print` and `tile.assert` ---------===//

#include "dialects/tile/Tile.h"

using namespace mlir;
using namespace tile;

LogicalResult PrintOp::verify() {
  auto tile = getValue() ? dyn_cast<RankedTensorType>(getValue().getType()) : nullptr;
  size_t rank = tile ? tile.getRank() : 0;
  if (getExtents().size() != rank)
    return emitOpError() << "needs " << rank << " extents, not " << getExtents().size();
  return success();
}

LogicalResult AssertOp::verify() {
  if (getValues().size() > mostValues)
    return emitOpError() << "takes at most " << mostValues << " values, not " << getValues().size();
  return success();
}
