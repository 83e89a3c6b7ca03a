// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-lower-host | FileCheck %s

func.func @kernel(%i: i64, %x: !tile.view<?xf32>) attributes {tile.kernel = 1} {
  return
}

// CHECK-NOT:   func {{.*}}@kernel
// CHECK-LABEL: llvm.func @tile.variant.a_failure_ends_the_body
// CHECK:         %[[REFUSED:.*]] = llvm.call @tile_rt_refuse
// CHECK:         llvm.return %[[REFUSED]]
// CHECK:         %[[ALLOCATED:.*]] = llvm.call @tile_rt_scratch(
// CHECK:         llvm.return %[[ALLOCATED]]
// CHECK:         llvm.mlir.addressof @tile.kernel.kernel
// CHECK:         %[[LAUNCHED:.*]] = llvm.call @tile_rt_launch
// CHECK:         llvm.return %[[LAUNCHED]]
func.func @a_failure_ends_the_body(%n: i64, %ok: i1) attributes {tile.export = "f"} {
  tile.require %ok, "not with {0}" (%n)
  %t = tile.scratch (%n) : !tile.view<?xf32>
  tile.launch @kernel grid(%n) (%t : !tile.view<?xf32>)
  return
}

// -----

func.func @kernel(%x: !tile.view<?xf32>) attributes {tile.kernel = 0} {
  return
}

// CHECK-LABEL: llvm.func @tile.variant.trips_share_their_scratch
// CHECK:         %[[MARK:.*]] = llvm.call @tile_rt_scratch_mark
// CHECK:         llvm.call @tile_rt_launch
// CHECK:         llvm.call @tile_rt_scratch_release(%{{.*}}, %[[MARK]])
func.func @trips_share_their_scratch(%n: i64) attributes {tile.export = "f"} {
  scf.for %i = %n to %n step %n : i64 {
    %t = tile.scratch (%i) : !tile.view<?xf32>
    tile.launch @kernel grid() (%t : !tile.view<?xf32>)
  }
  return
}

// CHECK-LABEL: llvm.func @tile.variant.scratch_that_a_loop_carries_stays
// CHECK-NOT:     tile_rt_scratch_release
func.func @scratch_that_a_loop_carries_stays(%n: i64) attributes {tile.export = "g"} {
  %first = tile.scratch (%n) : !tile.view<?xf32>
  %last = scf.for %i = %n to %n step %n iter_args(%before = %first) -> !tile.view<?xf32> : i64 {
    %t = tile.scratch (%i) : !tile.view<?xf32>
    tile.launch @kernel grid() (%before : !tile.view<?xf32>)
    scf.yield %t : !tile.view<?xf32>
  }
  return
}

// -----

// CHECK-LABEL: llvm.func @tile.variant.host_arithmetic_calls_no_library
// CHECK-NOT:     llvm.intr.{{exp|floor}}
// CHECK-NOT:     f16
func.func @host_arithmetic_calls_no_library(%x: f16) attributes {tile.export = "f"} {
  %power = math.exp %x : f16
  %whole = math.floor %power : f16
  %ok = arith.cmpf olt, %whole, %x : f16
  tile.require %ok, "too large"
  return
}

// -----

func.func @a_grid_must_be_outlined_first() attributes {tile.export = "f"} {
  // expected-error @below {{cannot run on the host}}
  tile.grid () {
    %unused = arith.constant 0 : i64
  }
  return
}
