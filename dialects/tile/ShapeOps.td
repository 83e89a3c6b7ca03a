// Ops that make tiles or move their elements without changing them.

class Tile_ShapeOp<string mnemonic> : Tile_Op<mnemonic, [Pure, SameOperandsAndResultElementType]> {
  let results = (outs Tile_Tile:$result);
  string typeFormat = " attr-dict `:` type($source) `to` type($result)";
}

def Tile_SplatOp : Tile_Op<"splat", [Pure,
    TypesMatchWith<"the scalar has the tile's element type", "result", "source",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "A tile whose elements all equal a scalar";
  let arguments = (ins Tile_Scalar:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($result)";
  let hasFolder = 1;
}

def Tile_ScalarOp : Tile_Op<"scalar", [Pure,
    TypesMatchWith<"the scalar has the tile's element type", "source", "result",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "The element of a tile of rank 0";
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Scalar:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_IotaOp : Tile_Op<"iota", [Pure]> {
  let summary = "The integer tile 0, 1, 2, ... of rank 1";
  let results = (outs StaticShapeTensorOf<[I32, I64]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tile_BroadcastOp : Tile_ShapeOp<"broadcast"> {
  let summary = "Repeats axes of size 1; the rank stays";
  let arguments = (ins Tile_Tile:$source);
  let assemblyFormat = "$source" # typeFormat;
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_ReshapeOp : Tile_ShapeOp<"reshape"> {
  let summary = "The same elements in row-major order, in another shape";
  let arguments = (ins Tile_Tile:$source);
  let assemblyFormat = "$source" # typeFormat;
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_PermuteOp : Tile_ShapeOp<"permute"> {
  let summary = "Reorders axes: axis `i` of the result is axis `order[i]` of the source";
  let arguments = (ins Tile_Tile:$source, DenseI64ArrayAttr:$order);
  let assemblyFormat = "$source $order" # typeFormat;
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_SliceOp : Tile_ShapeOp<"slice"> {
  let summary = "The part of a tile that starts at `offset` along one axis";
  let arguments = (ins Tile_Tile:$source, I64Attr:$axis, I64Attr:$offset);
  let assemblyFormat = "$source `along` $axis `from` $offset" # typeFormat;
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_ConcatOp : Tile_ShapeOp<"concat"> {
  let summary = "Joins two tiles along one axis";
  let arguments = (ins Tile_Tile:$first, Tile_Tile:$second, I64Attr:$axis);
  let assemblyFormat = [{
    $first `,` $second `along` $axis attr-dict `:` type($first) `,` type($second) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_MaskOp : Tile_Op<"mask", [Pure, AllTypesMatch<["source", "result"]>,
    TypesMatchWith<"the fill has the tile's element type", "source", "fill",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let summary = "Replaces the elements from `extent` on along one axis with `fill`";
  let description = [{
    `extent` lies between 0 and the size of the axis.

        %y = tile.mask %x along 0 from %valid with %zero : tensor<64xf32>
  }];
  let arguments = (ins Tile_Tile:$source, I64Attr:$axis, I64:$extent, Tile_Scalar:$fill);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source `along` $axis `from` $extent `with` $fill attr-dict `:` type($source)";
  let hasVerifier = 1;
  let hasFolder = 1;
}
