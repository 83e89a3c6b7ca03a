// RUN: tile-opt %s --split-input-file --verify-diagnostics \
// RUN:   --tile-cpu-lower-to-loops --tile-cpu-place-buffers | FileCheck %s

!view = !tile.view<?xi8>

// CHECK-LABEL: func @a_dead_tile_gives_up_its_place
// CHECK-SAME:    tile.arena_bytes = 1024
// CHECK-NOT:     llvm.alloca
func.func @a_dead_tile_gives_up_its_place(%x: !view, %n: i64) attributes {tile.kernel = 0} {
  %a = tile.load %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
  tile.store %a, %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
  %b = tile.load %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
  tile.store %b, %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
  return
}

// CHECK-LABEL: func @a_tile_used_in_a_loop_outlives_it
// CHECK-SAME:    tile.arena_bytes = 2048
func.func @a_tile_used_in_a_loop_outlives_it(%x: !view, %n: i64) attributes {tile.kernel = 0} {
  %c1 = arith.constant 1 : i64
  %a = tile.load %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
  scf.for %i = %c1 to %n step %c1 : i64 {
    tile.store %a, %x[%i] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
    %b = tile.load %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
    tile.store %b, %x[%n] axes [0] extents(%n) : !view[i64], tensor<1024xi8>
  }
  return
}

// -----

func.func @too_many_bytes_at_once(%x: !tile.view<?xi8>, %n: i64) attributes {tile.kernel = 0} {
  %a = tile.load %x[%n] axes [0] extents(%n) : !tile.view<?xi8>[i64], tensor<1073741824xi8>
  // expected-error @below {{the cpu target's limit is 1073741824}}
  %b = tile.load %x[%n] axes [0] extents(%n) : !tile.view<?xi8>[i64], tensor<64xi8>
  tile.store %a, %x[%n] axes [0] extents(%n) : !tile.view<?xi8>[i64], tensor<1073741824xi8>
  return
}
