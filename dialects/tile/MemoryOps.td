// Accesses to views. `AccessOp` describes the addressing that they share.

class Tile_Access<string mnemonic, list<Trait> traits = []>
    : Tile_Op<mnemonic, traits # [AttrSizedOperandSegments, Tile_AccessOp]> {
  dag addressing = (ins Variadic<Tile_Index>:$indices, Variadic<I64>:$extents,
                        DenseI64ArrayAttr:$axes);
  string addressFormat = [{
    $view `[` $indices `]` `axes` $axes `extents` `(` $extents `)` attr-dict
    `:` qualified(type($view)) (`[` type($indices)^ `]`)? `,`
  }];
}

def Tile_LoadOp : Tile_Access<"load"> {
  let summary = "Reads a tile; elements that take no part are zero bits";
  let arguments = !con((ins Arg<Tile_View, "", [MemRead]>:$view), addressing);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = addressFormat # "type($result)";
  let hasVerifier = 1;
}

def Tile_StoreOp : Tile_Access<"store"> {
  let summary = "Writes a tile of the view's element type";
  let arguments = !con((ins Tile_Tile:$value, Arg<Tile_View, "", [MemWrite]>:$view), addressing);
  let assemblyFormat = "$value `,`" # addressFormat # "type($value)";
  let hasVerifier = 1;
}

def Tile_AtomicOp : Tile_Access<"atomic", [AllTypesMatch<["value", "result"]>]> {
  let summary = "Combines each element into memory atomically and returns the old one";
  let description = [{
    Elements are 32- or 64-bit integers, `f16`, `bf16`, `f32` or `f64`. An element
    that takes no part returns zero bits.
  }];
  let arguments = !con((ins Tile_Combiner:$combiner, Tile_Tile:$value,
                            Arg<Tile_View, "", [MemRead, MemWrite]>:$view), addressing);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$combiner $value `,`" # addressFormat # "type($value)";
  let hasVerifier = 1;
}
