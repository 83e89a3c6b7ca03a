// The arithmetic that `arith` and `math` lack.

def Tile_ConvertOp : Tile_Op<"convert", [Pure, Elementwise]> {
  let summary = "Converts between any two element types";
  let description = [{
    Floats round to nearest even. A float becomes an integer by truncating and
    saturating, and NaN gives 0. Integers wrap. 8- and 4-bit floats saturate; NaN
    gives 0 in `f4E2M1FN`; `f8E8M0FNU` rounds up. `i1` reads as 0 or 1, and is
    made by comparing with zero.

        %y = tile.convert %x : unsigned tensor<64xi8> to tensor<64xf16>
  }];
  let arguments = (ins Tile_ScalarOrTile:$source, UnitAttr:$from_unsigned, UnitAttr:$to_unsigned);
  let results = (outs Tile_ScalarOrTile:$result);
  let assemblyFormat = [{
    $source attr-dict `:` (`unsigned` $from_unsigned^)? type($source)
    `to` (`unsigned` $to_unsigned^)? type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_GateOp : Tile_Op<"gate", [Pure, Elementwise, SameOperandsAndResultType]> {
  let summary = "`value * activation(gate)`";
  let description = [{
        %y = tile.gate silu %x, %g : tensor<64xf32>
  }];
  let arguments = (ins Tile_Activation:$activation, FloatLike:$value, FloatLike:$gate);
  let results = (outs FloatLike:$result);
  let assemblyFormat = "$activation $value `,` $gate attr-dict `:` type($result)";
}

def Tile_DotOp : Tile_Op<"dot", [Pure, AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "`accumulator + lhs @ rhs`";
  let description = [{
    The operands are both integers, accumulated in `i32` with wrapping, or both
    floats, accumulated in `f32` (`f64` if either is). Their types may differ:
    each is widened exactly. `precision` matters only if one is `f32`.

        %d = tile.dot %a, %b, %c : tensor<8x4xf16>, tensor<4x2xf16> to tensor<8x2xf32>
  }];
  let arguments = (ins Tile_Tile:$lhs, Tile_Tile:$rhs, Tile_Tile:$accumulator,
                       DefaultValuedAttr<Tile_Precision, "::tile::Precision::Split">:$precision,
                       UnitAttr:$lhs_unsigned, UnitAttr:$rhs_unsigned);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $lhs `,` $rhs `,` $accumulator (`precision` $precision^)? attr-dict
    `:` type($lhs) `,` type($rhs) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_DotScaledOp : Tile_Op<"dot_scaled", [Pure, AttrSizedOperandSegments,
                                              AllTypesMatch<["accumulator", "result"]>]> {
  let summary = "A dot whose operands carry one scale per block along K";
  let description = [{
    `lhs_scale` is `M x K/block` and `rhs_scale` is `K/block x N`, with a block of
    16 or 32. Scales are floats, operands floats or integers of at most 8 bits,
    and the accumulator is `f32`.

        %d = tile.dot_scaled %a scale %s : tensor<8x2xf8E8M0FNU>, %b, %c
            : tensor<8x64xf4E2M1FN>, tensor<64x2xf16> to tensor<8x2xf32>
  }];
  let arguments = (ins Tile_Tile:$lhs, Tile_Tile:$rhs, Tile_Tile:$accumulator,
                       Optional<Tile_Tile>:$lhs_scale, Optional<Tile_Tile>:$rhs_scale,
                       UnitAttr:$lhs_unsigned, UnitAttr:$rhs_unsigned);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $lhs (`scale` $lhs_scale^ `:` type($lhs_scale))? `,`
    $rhs (`scale` $rhs_scale^ `:` type($rhs_scale))? `,` $accumulator attr-dict
    `:` type($lhs) `,` type($rhs) `to` type($result)
  }];
  let hasVerifier = 1;
}

def Tile_ReduceOp : Tile_Op<"reduce", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Combines the elements along one axis, which keeps size 1";
  let description = [{
    Additions may be regrouped, and NaN propagates. Floats have at least 16 bits.

        %y = tile.reduce max %x along 1 : tensor<4x64xf32> to tensor<4x1xf32>
  }];
  let arguments = (ins Tile_Combiner:$combiner, Tile_Tile:$source, I64Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $combiner $source `along` $axis attr-dict `:` type($source) `to` type($result)
  }];
  let hasVerifier = 1;
  let hasFolder = 1;
}

def Tile_CumSumOp : Tile_Op<"cumsum", [Pure, AllTypesMatch<["source", "result"]>]> {
  let summary = "Running sum along one axis";
  let description = [{
    Position `i` holds the sum of positions `0..i`, and depends on no later one.
    Additions may be regrouped.

        %y = tile.cumsum %x along 1 : tensor<4x64xf32>
  }];
  let arguments = (ins Tile_Tile:$source, I64Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source `along` $axis attr-dict `:` type($source)";
  let hasVerifier = 1;
  let hasFolder = 1;
}
