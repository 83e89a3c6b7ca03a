#ifndef LOWER_TENSORMEMORYOPS_TD
#define LOWER_TENSORMEMORYOPS_TD

// Included by LowerOps.td. Buffers in tensor memory come from `lower.alloc` with `tensor`. A ring
// over accumulators is filled by the MMA unit: `acquire`, dots, `commit`, and then `wait`.

def Lower_TensorLoadOp : Lower_Op<"tensor_load"> {
  let summary = "Reads an accumulator from tensor memory, or gives zeros unless `active`";
  let arguments = (ins Arg<Lower_Buffer, "", [MemRead]>:$buffer, I32:$slot, I1:$active);
  let results = (outs Tile_Tile:$result);
  let assemblyFormat = [{
    $buffer `[` $slot `]` `if` $active attr-dict `:` qualified(type($buffer)) `to` type($result)
  }];
}

def Lower_TensorStoreOp : Lower_Op<"tensor_store"> {
  let summary = "Writes an accumulator of one slot to tensor memory";
  let arguments = (ins Tile_Tile:$value, Arg<Lower_Buffer, "", [MemWrite]>:$buffer);
  let assemblyFormat = [{
    $value `,` $buffer attr-dict `:` type($value) `to` qualified(type($buffer))
  }];
}

def Lower_CopyScalesOp : Lower_Op<"copy_scales"> {
  let summary = "Starts to copy an operand's block scales to the same slot in tensor memory";
  let description = [{
    Only the first `count` scales of each row are taken, and the rest become zero
    bits. `source` is rearranged in place, so nothing may read it afterwards. The
    MMA unit knows no negative scales: their signs move to the values in `operand`.
  }];
  let arguments = (ins Lower_Buffer:$source, I32:$slot, Lower_Buffer:$target, I64:$count,
                       Lower_Buffer:$operand, I32:$operand_slot);
  let assemblyFormat = [{
    $count `of` $source `[` $slot `]` `to` $target `for` $operand `[` $operand_slot `]` attr-dict
    `:` qualified(type($source)) `,` qualified(type($target)) `,` qualified(type($operand))
  }];
}

def Lower_TensorDotOp : Lower_Op<"tensor_dot", [SameVariadicOperandSize]> {
  let summary = "Starts a dot from shared memory into tensor memory";
  let description = [{
    The old accumulator is discarded unless `accumulates`. A buffer may hold its
    operand transposed, and one of `i8` holds pairs of `f4E2M1FN` along K. `scales`
    are those of both operands, in tensor memory, or there are none.
  }];
  let arguments = (ins Lower_Buffer:$lhs, I32:$lhs_slot, Lower_Buffer:$rhs, I32:$rhs_slot,
                       Lower_Buffer:$accumulator, I32:$slot, I1:$accumulates,
                       Variadic<Lower_Buffer>:$scales, Variadic<I32>:$scale_slots,
                       UnitAttr:$lhs_transposed, UnitAttr:$rhs_transposed);
  let assemblyFormat = [{
    $lhs `[` $lhs_slot `]` `,` $rhs `[` $rhs_slot `]` `into` $accumulator `[` $slot `]`
    `adding` `if` $accumulates
    (`scales` $scales^ `[` $scale_slots `]` `(` qualified(type($scales)) `)`)? attr-dict
    `:` qualified(type($lhs)) `,` qualified(type($rhs)) `,` qualified(type($accumulator))
  }];
}

def Lower_TensorFreeOp : Lower_Op<"tensor_free"> {
  let summary = "Gives the block's tensor memory back, once all its threads are here";
  let assemblyFormat = "attr-dict";
}

#endif
