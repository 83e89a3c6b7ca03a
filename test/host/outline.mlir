// RUN: tile-opt %s --split-input-file --tile-outline-kernels | FileCheck %s

!view = !tile.view<?xi64>

// CHECK-LABEL: func @fill_0
// CHECK-SAME:    (%[[I:.*]]: i64, %[[X:.*]]: !tile.view<?xi64> {tile.name = "x", tile.optional, tile.size_classes = array<i64: 0>, tile.unit_axis = 0 : i64})
// CHECK-SAME:    tile.hints = {warps = 8 : i64}, tile.kernel = 1
// CHECK-DAG:     %[[N:.*]] = tile.dim %[[X]]
// CHECK-DAG:     tile.assume_multiple %[[N]] of 16
// CHECK-DAG:     tile.stride %[[X]]
// CHECK-DAG:     tile.present %[[X]]
// CHECK-DAG:     arith.constant 3
// CHECK:         tile.store %{{.*}}, %[[X]][%[[I]]]
// CHECK:       func @what_a_view_tells_is_read_inside(%[[HOST_X:[a-z0-9]*]]
// CHECK:         tile.launch @fill_0 grid(%{{.*}}) (%[[HOST_X]] : !tile.view<?xi64>)
func.func @what_a_view_tells_is_read_inside(
    %x: !view {tile.name = "x", tile.access = "out", tile.optional, tile.unit_axis = 0})
    attributes {tile.export = "fill"} {
  %c3 = arith.constant 3 : i64
  %size = tile.dim %x, 0 : !view
  %n = tile.assume_multiple %size of 16
  %stride = tile.stride %x, 0 : !view
  %present = tile.present %x : !view
  tile.grid (%n) hints {warps = 8} {
  ^bb0(%i: i64):
    %either = arith.select %present, %n, %stride : i64
    %sum = arith.addi %either, %c3 : i64
    %value = tile.splat %sum : tensor<i64>
    tile.store %value, %x[%i] axes [-1] extents() : !view[i64], tensor<i64>
  }
  return
}

// -----

!view = !tile.view<?xi64>

// CHECK-LABEL: func @host_values_become_arguments_0
// CHECK-SAME:    (%{{[a-z0-9]*}}: i64 {tile.multiple_of = 64 : i64, tile.size_classes = array<i64: 0>},
// CHECK-SAME:    %{{[a-z0-9]*}}: i64 {tile.size_classes = array<i64: 1>, tile.size_like = 1 : i64},
// CHECK-SAME:    %{{[a-z0-9]*}}: !tile.view<?xi64> {tile.scratch, tile.size_classes = array<i64: 0>})
// CHECK-NOT:     tile.processors
// CHECK:       func @host_values_become_arguments(
// CHECK:         %[[P:.*]] = tile.processors
// CHECK:         tile.launch {{.*}} %[[P]],
func.func @host_values_become_arguments(%n: i64) {
  %c64 = arith.constant 64 : i64
  %padded = arith.muli %n, %c64 : i64
  %t = tile.scratch (%padded) : !view
  tile.grid () {
    %processors = tile.processors
    %sum = arith.addi %padded, %processors : i64
    %value = tile.splat %sum : tensor<i64>
    tile.store %value, %t[%c64] axes [-1] extents() : !view[i64], tensor<i64>
  }
  return
}

// -----

!view = !tile.view<?xi64>

// CHECK-LABEL: func @identical_kernels_merge(
// CHECK:         tile.launch @[[FIRST:[a-z_0-9]*]] grid
// CHECK:         tile.launch @[[FIRST]] grid
// CHECK-NOT:     tile.launch @[[FIRST]] grid
// CHECK:         return
func.func @identical_kernels_merge(%x: !view {tile.name = "x", tile.access = "out"},
                                   %y: !view {tile.name = "y", tile.access = "out"}, %n: i64)
    attributes {tile.export = "f"} {
  tile.grid (%n) {
  ^bb0(%i: i64):
    %value = tile.splat %i : tensor<i64>
    tile.store %value, %x[%i] axes [-1] extents() : !view[i64], tensor<i64>
  }
  tile.grid (%n) {
  ^bb0(%i: i64):
    %value = tile.splat %i : tensor<i64>
    tile.store %value, %y[%i] axes [-1] extents() : !view[i64], tensor<i64>
  }
  tile.grid (%n) hints {warps = 2} {
  ^bb0(%i: i64):
    %value = tile.splat %i : tensor<i64>
    tile.store %value, %y[%i] axes [-1] extents() : !view[i64], tensor<i64>
  }
  return
}

// -----

// CHECK-LABEL: func @"a.name that PTX refuses"
// CHECK:         tile.launch @a_name_that_PTX_refuses_1 grid
func.func private @a_name_that_PTX_refuses_0()
func.func @"a.name that PTX refuses"() {
  tile.grid () {
    %unused = arith.constant 0 : i64
  }
  return
}
