// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-cpu-lower-to-loops | FileCheck %s

// CHECK-LABEL: func @a_chain_of_single_uses_is_one_loop
// CHECK:         scf.for
// CHECK:         llvm.alloca
// CHECK-NOT:     llvm.alloca
// CHECK:         scf.for
// CHECK-NOT:     scf.for
// CHECK:           arith.sitofp
// CHECK-NOT:     scf.for
// CHECK:           math.sqrt
// CHECK-NOT:     llvm.alloca
// CHECK:         return
func.func @a_chain_of_single_uses_is_one_loop(%out: !tile.view<?xf32>, %n: i64)
    attributes {tile.kernel = 0} {
  %i = tile.iota : tensor<64xi32>
  %x = tile.convert %i : tensor<64xi32> to tensor<64xf32>
  %y = math.sqrt %x : tensor<64xf32>
  tile.store %y, %out[%n] axes [0] extents(%n) : !tile.view<?xf32>[i64], tensor<64xf32>
  return
}

// -----

// CHECK-LABEL: func @a_tile_used_twice_is_computed_once
// CHECK:         math.sqrt
// CHECK-NOT:     math.sqrt
func.func @a_tile_used_twice_is_computed_once(%out: !tile.view<?xf32>, %n: i64, %s: f32)
    attributes {tile.kernel = 0} {
  %x = tile.splat %s : tensor<64xf32>
  %y = math.sqrt %x : tensor<64xf32>
  %z = arith.mulf %y, %y : tensor<64xf32>
  tile.store %z, %out[%n] axes [0] extents(%n) : !tile.view<?xf32>[i64], tensor<64xf32>
  return
}

// -----

// CHECK-LABEL: func @contiguous_rows_are_copied_whole
// CHECK:         scf.if
// CHECK:           llvm.intr.memcpy
// CHECK-NEXT:    } else {
// CHECK:           scf.for
func.func @contiguous_rows_are_copied_whole(%x: !tile.view<?xf16>, %n: i64)
    attributes {tile.kernel = 0} {
  %row = tile.load %x[%n] axes [0] extents(%n) : !tile.view<?xf16>[i64], tensor<64xf16>
  return
}

// -----

// CHECK-LABEL: func @dots_use_vectors
// CHECK:         arith.mulf {{.*}} : vector<{{[0-9]+}}xf32>
func.func @dots_use_vectors(%s: f16) attributes {tile.kernel = 0} {
  %x = tile.splat %s : tensor<16x16xf16>
  %zero = arith.constant dense<0.0> : tensor<16x16xf32>
  %y = tile.dot %x, %x, %zero : tensor<16x16xf16>, tensor<16x16xf16> to tensor<16x16xf32>
  return
}

// -----

// CHECK-NOT: @host_code_is_dropped
func.func @host_code_is_dropped() {
  return
}

// -----

func.func @tile_too_large(%s: f64) attributes {tile.kernel = 0} {
  // expected-error @below {{is too large for the cpu target}}
  %x = tile.splat %s : tensor<16384x16384xf64>
  return
}

// -----

func.func @host_op_in_a_kernel() attributes {tile.kernel = 0} {
  // expected-error @below {{cannot run in a kernel}}
  func.call @host_op_in_a_kernel() : () -> ()
  return
}
