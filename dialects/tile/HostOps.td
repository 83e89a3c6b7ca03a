// Launches, workspace, checks and sizes.

def Tile_GridOp : Tile_Op<"grid", [RecursiveMemoryEffects, SingleBlock, NoTerminator]> {
  let summary = "Runs its body once per point of a grid, in parallel";
  let description = [{
    The block has one `i64` argument per extent, counting from 0. An extent of 0
    or less runs no trips. `hints` holds schedule hints such as `warps`.

        tile.grid(%n) hints {warps = 8} { ^bb0(%i: i64): }
  }];
  let arguments = (ins Variadic<I64>:$extents, OptionalAttr<DictionaryAttr>:$hints);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "`(` $extents `)` (`hints` $hints^)? attr-dict-with-keyword $region";
  let hasVerifier = 1;
}

def Tile_LaunchOp : Tile_Op<"launch", [AttrSizedOperandSegments]> {
  let summary = "A grid whose body has become a kernel function";
  let description = [{
    The kernel takes one `i64` position per extent, then `arguments`.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Variadic<I64>:$extents,
                       Variadic<AnyTypeOf<[Tile_View, Tile_Scalar]>>:$arguments);
  let assemblyFormat = [{
    $kernel `grid` `(` $extents `)` `(` ($arguments^ `:` type($arguments))? `)` attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_ScratchOp : Tile_Op<"scratch"> {
  let summary = "An uninitialised tensor in the caller's workspace";
  let description = [{
    Takes one size per axis. The last axis has unit stride, and the tensor and
    each of its rows start on a multiple of 16 bytes.

        %t = tile.scratch(%n, %c64) : !tile.view<?x64xf16>
  }];
  let arguments = (ins Variadic<I64>:$sizes);
  let results = (outs Res<Tile_View, "", [MemAlloc]>:$result);
  let assemblyFormat = "`(` $sizes `)` attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Tile_RequireOp : Tile_Op<"require"> {
  let summary = "Refuses the call unless a condition holds";
  let description = [{
    `{0}`, `{1}`, ... in the message stand for `values`. With `selects`, a failure
    means that this variant does not fit, and the next one is tried.

        tile.require %fits, "x: {0} rows are too many"(%n)
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<I64>:$values,
                       UnitAttr:$selects);
  let assemblyFormat = [{
    (`selects` $selects^)? $condition `,` $message (`(` $values^ `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_AssumeMultipleOp : Tile_Op<"assume_multiple", [Pure]> {
  let summary = "Its operand, known to be a multiple of `factor`";
  let description = [{
        %k = tile.assume_multiple %n of 64
  }];
  let arguments = (ins I64:$source, ConfinedAttr<I64Attr, [IntPositive]>:$factor);
  let results = (outs I64:$result);
  let assemblyFormat = "$source `of` $factor attr-dict";
  let hasFolder = 1;
}

def Tile_DimOp : Tile_Op<"dim", [Pure]> {
  let summary = "The size of one axis of a view, in elements";
  let arguments = (ins Tile_View:$view, I64Attr:$axis);
  let results = (outs I64:$result);
  let assemblyFormat = "$view `,` $axis attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_StrideOp : Tile_Op<"stride", [Pure]> {
  let summary = "The stride of one axis of a view, in elements";
  let arguments = (ins Tile_View:$view, I64Attr:$axis);
  let results = (outs I64:$result);
  let assemblyFormat = "$view `,` $axis attr-dict `:` qualified(type($view))";
  let hasVerifier = 1;
}

def Tile_PresentOp : Tile_Op<"present", [Pure]> {
  let summary = "Whether the caller passed an optional tensor";
  let arguments = (ins Tile_View:$view);
  let results = (outs I1:$result);
  let assemblyFormat = "$view attr-dict `:` qualified(type($view))";
  let hasFolder = 1;
}

def Tile_ProcessorsOp : Tile_Op<"processors", [Pure]> {
  let summary = "The device's multiprocessor count";
  let results = (outs I64:$result);
  let assemblyFormat = "attr-dict";
}

def Tile_ExtentOp : Tile_Op<"extent", [Pure]> {
  let summary = "The valid extent of the tile that starts at `begin`";
  let description = [{
    `end - begin`, clamped to between 0 and `size`.

        %valid = tile.extent %begin to %n size 64
  }];
  let arguments = (ins I64:$begin, I64:$end, ConfinedAttr<I64Attr, [IntPositive]>:$size);
  let results = (outs I64:$result);
  let assemblyFormat = "$begin `to` $end `size` $size attr-dict";
  let hasFolder = 1;
}
