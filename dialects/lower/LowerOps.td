#ifndef LOWER_OPS_TD
#define LOWER_OPS_TD

include "dialects/tile/TileBase.td"
include "dialects/tile/TileInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Lower_Dialect : Dialect {
  let name = "lower";
  let cppNamespace = "::tile::lower";
  let summary = "Shared memory, rings and asynchronous MMA, still on whole tiles";
  let description = [{
    Every op is executed by all threads of a block together. Nothing here orders
    one thread's access to shared memory after another's except `lower.barrier`
    and a ring's own signalling.
  }];
  let dependentDialects = ["::tile::TileDialect"];
  let useDefaultTypePrinterParser = 1;
  let useDefaultAttributePrinterParser = 1;
}

class Lower_Op<string mnemonic, list<Trait> traits = []> : Op<Lower_Dialect, mnemonic, traits>;

def Lower_Layout : AttrDef<Lower_Dialect, "Layout"> {
  let mnemonic = "layout";
  let summary = "Which thread holds which element of a tile";
  let description = [{
    One entry per bit of the thread's number, lowest first: `axis:step`, or `none`
    if threads that differ in that bit hold copies. See `Layout.h`.

        #lower.layout<[1:2, 1:4, 0:1, 0:2, 0:4, 0:16, none]>
  }];
  let parameters = (ins ArrayRefParameter<"::tile::Bit">:$bits);
  let hasCustomAssemblyFormat = 1;
}

def Lower_Buffer : TypeDef<Lower_Dialect, "Buffer"> {
  let mnemonic = "buffer";
  let summary = "slots of shared memory, each holding one tile";
  let description = [{
    `inner` is the contiguous axis, or -1 until layouts are assigned. `swizzle` is
    the width in bytes of the swizzle pattern, or 0. See `SharedLayout.h`.
  }];
  let parameters = (ins "::mlir::RankedTensorType":$tile, "int":$slots, "int":$inner,
                        "int":$swizzle);
  let assemblyFormat = "`<` $tile `,` `slots` $slots `,` `inner` $inner `,` `swizzle` $swizzle `>`";
}

def Lower_Ring : TypeDef<Lower_Dialect, "Ring"> {
  let mnemonic = "ring";
  let summary = "a queue of slots that copies fill and threads consume";
}

//===----------------------------------------------------------------------===//
// Shared memory
//===----------------------------------------------------------------------===//

def Lower_AllocOp : Lower_Op<"alloc"> {
  let summary = "Uninitialised shared memory, or tensor memory with `tensor`";
  let description = [{ `offset` is its place in bytes or columns, once memory is allocated. }];
  let arguments = (ins OptionalAttr<I64Attr>:$offset, UnitAttr:$tensor);
  let results = (outs Res<Lower_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    (`tensor` $tensor^)? (`at` $offset^)? attr-dict `:` qualified(type($result))
  }];
}

def Lower_ReadOp : Lower_Op<"read", [AttrSizedOperandSegments]> {
  let summary = "Reads the part of a slot that starts at `origin`, or at 0";
  let description = [{
    A result of another rank or shape than any such part needs `flat`, which reads
    a row-major buffer as if it had the result's shape.
  }];
  let arguments = (ins Arg<Lower_Buffer, "", [MemRead]>:$buffer, Optional<I32>:$slot,
                       Variadic<I64>:$origin, UnitAttr:$flat);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $buffer (`[` $slot^ `]`)? (`from` $origin^)? attr-dict `:` qualified(type($buffer)) `to` type($result)
  }];
}

def Lower_WriteOp : Lower_Op<"write"> {
  let summary = "Writes a tile to the part of a buffer that starts at `origin`, or at 0";
  let arguments = (ins Tile_Tile:$value, Arg<Lower_Buffer, "", [MemWrite]>:$buffer,
                       Variadic<I64>:$origin);
  let assemblyFormat = [{
    $value `,` $buffer (`from` $origin^)? attr-dict `:` type($value) `to` qualified(type($buffer))
  }];
}

def Lower_BarrierOp : Lower_Op<"barrier"> {
  let summary = "Orders all earlier accesses of the block's threads before all later ones";
  let description = [{ With `group`, only within each group of warps that issue MMA together. }];
  let arguments = (ins UnitAttr:$group);
  let assemblyFormat = "attr-dict";
}

def Lower_JoinOp : Lower_Op<"join"> {
  let summary = "Waits for the end of the earlier launches that this one may overlap";
  let assemblyFormat = "attr-dict";
}

def Lower_TakeTurnOp : Lower_Op<"take_turn"> {
  let summary = "Waits until the group of warps before this one has passed its turn";
  let description = [{ Turns go round the groups in order, starting with the first. }];
  let assemblyFormat = "attr-dict";
}

def Lower_PassTurnOp : Lower_Op<"pass_turn"> {
  let summary = "Lets the next group of warps take its turn";
  let assemblyFormat = "attr-dict";
}

def Lower_FenceOp : Lower_Op<"fence"> {
  let summary = "Shows this thread's writes to the bulk copy engine and asynchronous MMA";
  let assemblyFormat = "attr-dict";
}

//===----------------------------------------------------------------------===//
// Rings and copies
//===----------------------------------------------------------------------===//

def Lower_RingOp : Lower_Op<"ring"> {
  let summary = "A ring over the slots of some buffers";
  let description = [{
    Slots are filled in order (`acquire`, copies, `commit`) and consumed in the
    same order (`wait`). The ring remembers both positions, so they carry across
    loops. With `bulk` the target's bulk engine copies, else the threads do.
    `offset` is the place of a bulk ring's signals in shared memory.
  }];
  let arguments = (ins Variadic<Lower_Buffer>:$buffers, UnitAttr:$bulk,
                       OptionalAttr<I64Attr>:$offset);
  let results = (outs Res<Lower_Ring, "", [MemAlloc]>:$result);
  let assemblyFormat = [{
    (`bulk` $bulk^)? $buffers (`at` $offset^)? attr-dict `:` qualified(type($buffers))
  }];
  let extraClassDeclaration = [{
    int getDepth() { return ::mlir::cast<BufferType>(getBuffers()[0].getType()).getSlots(); }
  }];
  let hasVerifier = 1;
}

def Lower_AcquireOp : Lower_Op<"acquire"> {
  let summary = "Takes the next slot to fill, if `active`";
  let arguments = (ins Lower_Ring:$ring, I1:$active);
  let results = (outs I32:$slot);
  let assemblyFormat = "$ring `if` $active attr-dict";
}

def Lower_CommitOp : Lower_Op<"commit"> {
  let summary = "Ends the copies that follow an `acquire`, active or not";
  let arguments = (ins Lower_Ring:$ring);
  let assemblyFormat = "$ring attr-dict";
}

def Lower_WaitOp : Lower_Op<"wait"> {
  let summary = "Waits for the oldest filled slot; `pending` commits came after it";
  let arguments = (ins Lower_Ring:$ring, I64Attr:$pending);
  let results = (outs I32:$slot);
  let assemblyFormat = "$ring `pending` $pending attr-dict";
}

def Lower_ReleaseOp : Lower_Op<"release"> {
  let summary = "Lets a producer warp refill the oldest slot that was awaited, if `active`";
  let arguments = (ins Lower_Ring:$ring, I1:$active);
  let assemblyFormat = "$ring `if` $active attr-dict";
}

class Lower_Access<string mnemonic>
    : Lower_Op<mnemonic, [AttrSizedOperandSegments, Tile_AccessOp]> {
  dag addressing = (ins Tile_View:$view, Variadic<Tile_Index>:$indices, Variadic<I64>:$extents,
                        DenseI64ArrayAttr:$axes);
  string addressFormat = [{
    `,` $view `[` $indices `]` `axes` $axes `extents` `(` $extents `)` attr-dict
    `:` qualified(type($view)) `[` type($indices) `]` `,` qualified(type($buffer))
  }];
}

def Lower_CopyInOp : Lower_Access<"copy_in"> {
  let summary = "Starts a `tile.load` into a ring's slot, if `active`";
  let description = [{ A bulk copy ignores the extents: `lower.trim` makes up for that. }];
  let arguments = !con((ins Lower_Buffer:$buffer, I32:$slot, Lower_Ring:$ring, I1:$active),
                       addressing);
  let assemblyFormat = "$buffer `[` $slot `]` `of` $ring `if` $active" # addressFormat;
}

def Lower_TrimOp : Lower_Access<"trim"> {
  let summary = "Zeroes what a finished bulk copy read past the extents, and synchronises if so";
  let arguments = !con((ins Lower_Buffer:$buffer, I32:$slot), addressing);
  let assemblyFormat = "$buffer `[` $slot `]`" # addressFormat;
}

def Lower_CopyOutOp : Lower_Access<"copy_out"> {
  let summary = "Starts a `tile.store` from a buffer, by the bulk engine or the threads";
  let arguments = !con((ins Lower_Buffer:$buffer, UnitAttr:$bulk), addressing);
  let assemblyFormat = "$buffer" # addressFormat;
}

def Lower_WarmOp : Lower_Access<"warm"> {
  let summary = "Starts to fetch a tile into the L2 cache, if `active`";
  let description = [{ It has no effect on any result, whatever else happens to that memory. }];
  let arguments = !con((ins I1:$active, TypeAttrOf<Tile_Tile>:$tile), addressing);
  let assemblyFormat = [{
    $tile `if` $active `,` $view `[` $indices `]` `axes` $axes `extents` `(` $extents `)` attr-dict
    `:` qualified(type($view)) `[` type($indices) `]`
  }];
}

def Lower_DrainOp : Lower_Op<"drain"> {
  let summary = "Waits until all copies out have read their buffers";
  let description = [{ With `written`, until they have reached memory. }];
  let arguments = (ins Variadic<Lower_Buffer>:$buffers, UnitAttr:$bulk, UnitAttr:$written);
  let assemblyFormat = "$buffers attr-dict `:` qualified(type($buffers))";
}

//===----------------------------------------------------------------------===//
// Persistent blocks
//===----------------------------------------------------------------------===//

def Lower_TripsOp : Lower_Op<"trips", [Pure]> {
  let summary = "The numbers of the grid's trips that this block runs";
  let results = (outs I64:$first, I64:$end, I64:$step);
  let assemblyFormat = "attr-dict";
}

def Lower_PositionOp : Lower_Op<"position", [Pure]> {
  let summary = "Where a trip lies in the grid";
  let arguments = (ins I64:$trip);
  let results = (outs Variadic<I64>:$positions);
  let assemblyFormat = "$trip attr-dict (`:` type($positions)^)?";
}

//===----------------------------------------------------------------------===//
// Arithmetic
//===----------------------------------------------------------------------===//

def Lower_AsyncDotOp : Lower_Op<"async_dot", [AttrSizedOperandSegments]> {
  let summary = "Starts a dot on the asynchronous MMA unit";
  let description = [{
    `lhs` is a tile or a buffer. A buffer may hold its operand transposed. Until it
    is awaited, the result may only be the accumulator of another such dot.
  }];
  let arguments = (ins AnyTypeOf<[Tile_Tile, Lower_Buffer]>:$lhs, Optional<I32>:$lhs_slot,
                       Lower_Buffer:$rhs, Optional<I32>:$rhs_slot, Tile_Tile:$accumulator,
                       UnitAttr:$lhs_transposed, UnitAttr:$rhs_transposed);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $lhs (`[` $lhs_slot^ `]`)? `,` $rhs (`[` $rhs_slot^ `]`)? `,` $accumulator attr-dict
    `:` type($lhs) `,` qualified(type($rhs)) `,` type($accumulator) `to` type($result)
  }];
}

def Lower_AwaitOp : Lower_Op<"await", [AttrSizedOperandSegments]> {
  let summary = "Waits for all but the last `pending` asynchronous dots";
  let description = [{ Those dots gave `values` and read `buffers`. }];
  let arguments = (ins Variadic<Tile_Tile>:$values, Variadic<Lower_Buffer>:$buffers,
                       I64Attr:$pending);
  let results = (outs Variadic<Tile_Tile>:$results);
  let assemblyFormat = [{
    (`(` $values^ `:` type($values) `to` type($results) `)`)? `pending` $pending
    `reading` $buffers attr-dict `:` qualified(type($buffers))
  }];
}

def Lower_PadOp : Lower_Op<"pad", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Extends a tile with zero bits at the end of each axis";
  let arguments = (ins Tile_Tile:$source);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `to` type($result)";
}

def Lower_RepackOp : Lower_Op<"repack", [Pure]> {
  let summary = "Joins pairs of four-bit elements along an axis into bytes, or parts them again";
  let description = [{
    The first of a pair takes the low bits. One thread holds both.
  }];
  let arguments = (ins Tile_Tile:$source, I64Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$source `along` $axis attr-dict `:` type($source) `to` type($result)";
}

def Lower_CodeDotOp : Lower_Op<"code_dot", [Pure, AllTypesMatch<["lhs", "rhs"]>]> {
  let summary = "Sums products of `f4E2M1FN` values along the last axis, exactly";
  let description = [{
    The last axis is a multiple of 16, and has size 1 in the `f32` result.
  }];
  let arguments = (ins Tile_Tile:$lhs, Tile_Tile:$rhs);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `to` type($result)";
}

def Lower_WarpReduceOp : Lower_Op<"warp_reduce", [Pure, SameOperandsAndResultElementType]> {
  let summary = "Reduces an axis to one element for each warp that shares it";
  let arguments = (ins Tile_Combiner:$combiner, Tile_Tile:$source, I64Attr:$axis);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $combiner $source `along` $axis attr-dict `:` type($source) `to` type($result)
  }];
}

include "dialects/lower/TensorMemoryOps.td"

#endif
