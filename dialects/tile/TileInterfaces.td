#ifndef TILE_INTERFACES_TD
#define TILE_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Tile_AccessOp : OpInterface<"AccessOp"> {
  let cppNamespace = "::tile";
  let description = [{
    An op that addresses a tile of a view. There is one index per axis of the
    view, and `axes` says for each which axis of the tile runs along it.

    - A scalar index with `axes[d] = a` selects `index + c[a]` for the tile's
      element `c`. No tile axis is named twice.
    - A scalar index with `axes[d] = -1` selects that one position.
    - A tile index, which has the accessed tile's shape and `axes[d] = -1`,
      selects `index[c]`: a gather or scatter.

    `extents` gives the valid extent of each tile axis, between 0 and its size.
    An element takes part if it is inside the extents and inside the view.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::TypedValue<::tile::ViewType>", "getView">,
    InterfaceMethod<"", "::mlir::OperandRange", "getIndices">,
    InterfaceMethod<"", "::mlir::OperandRange", "getExtents">,
    InterfaceMethod<"", "::llvm::ArrayRef<int64_t>", "getAxes">
  ];
}

#endif
