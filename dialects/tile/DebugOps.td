// Ops for finding a fault. In a kernel they act on `cpu` and in the simulator, and code for a real
// GPU leaves them out.

def Tile_Printable : AnyTypeOf<[I1, I64, F32, F64, StaticShapeTensorOf<[I1, I64, F32, F64]>]>;

def Tile_PrintOp : Tile_Op<"print", [AttrSizedOperandSegments]> {
  let summary = "Writes text, and then perhaps a value, to the standard output";
  let description = [{
    A tile has one extent per axis, and only the elements within those are shown.
    No line break is added.

        tile.print "row = " value %row : tensor<64xf32> extents(%valid)
        tile.print "\0A"
  }];
  let arguments = (ins StrAttr:$text, Optional<Tile_Printable>:$value, Variadic<I64>:$extents,
                       UnitAttr:$is_unsigned);
  let assemblyFormat = [{
    $text (`unsigned` $is_unsigned^)? (`value` $value^ `:` type($value))?
    (`extents` `(` $extents^ `)`)? attr-dict
  }];
  let hasVerifier = 1;
}

def Tile_AssertOp : Tile_Op<"assert"> {
  let summary = "Stops a launch, and fails its call, unless a condition holds";
  let description = [{
    It stands in a grid, where `tile.require` cannot. `{0}`, `{1}`, ... in the
    message stand for `values`, of which there are at most 16.

        tile.assert %inside, "page {0} does not exist"(%page)
  }];
  let arguments = (ins I1:$condition, StrAttr:$message, Variadic<I64>:$values);
  let assemblyFormat = "$condition `,` $message (`(` $values^ `)`)? attr-dict";
  let extraClassDeclaration = "static constexpr size_t mostValues = 16;";
  let hasVerifier = 1;
}
