// RUN: tile-opt %s --tile-simplify | FileCheck %s

!rows = !tile.view<?x?xf16>
!f16 = tensor<8x8xf16>
!f32 = tensor<8x8xf32>
!unit = tensor<8x1x8xf32>

// CHECK-LABEL: func @sum_joins_dot
// CHECK-NEXT: %[[DOT:.*]] = tile.dot %arg0, %arg0, %arg1
// CHECK-NEXT: return %[[DOT]]
func.func @sum_joins_dot(%a: !f16, %acc: !f32) -> !f32 {
  %zero = arith.constant dense<0.0> : !f32
  %dot = tile.dot %a, %a, %zero : !f16, !f16 to !f32
  %sum = arith.addf %dot, %acc : !f32
  return %sum : !f32
}

// CHECK-LABEL: func @dot_with_another_use_stays
// CHECK: arith.addf
func.func @dot_with_another_use_stays(%a: !f16, %acc: !f32) -> (!f32, !f32) {
  %zero = arith.constant dense<0.0> : !f32
  %dot = tile.dot %a, %a, %zero : !f16, !f16 to !f32
  %sum = arith.addf %acc, %dot : !f32
  return %sum, %dot : !f32, !f32
}

// CHECK-LABEL: func @static_size_folds_unless_optional
// CHECK-DAG: %[[EIGHT:.*]] = arith.constant 8
// CHECK-DAG: %[[DIM:.*]] = tile.dim %arg1
// CHECK: return %[[EIGHT]], %[[DIM]]
func.func @static_size_folds_unless_optional(%a: !tile.view<8xf32>,
                                             %b: !tile.view<8xf32> {tile.optional}) -> (i64, i64) {
  %0 = tile.dim %a, 0 : !tile.view<8xf32>
  %1 = tile.dim %b, 0 : !tile.view<8xf32>
  return %0, %1 : i64, i64
}

// CHECK-LABEL: func @only_whole_tiles_of_a_loop_fold
// CHECK-NOT: size 16
// CHECK: tile.extent {{.*}} size 32
// CHECK-NOT: size 16
// CHECK: tile.extent {{.*}} size 8
func.func @only_whole_tiles_of_a_loop_fold(%n: i64 {tile.multiple_of = 4}, %other: i64 {tile.multiple_of = 64}) -> i64 {
  %zero = arith.constant 0 : i64
  %four = arith.constant 4 : i64
  %step = arith.constant 32 : i64
  %end = arith.muli %n, %four : i64
  %total = scf.for %i = %zero to %end step %step iter_args(%sum = %zero) -> i64 : i64 {
    %whole = tile.extent %i to %end size 16
    %ragged = tile.extent %i to %end size 32
    %unrelated = tile.extent %i to %other size 8
    %0 = arith.addi %whole, %ragged : i64
    %1 = arith.addi %unrelated, %sum : i64
    %2 = arith.xori %0, %1 : i64
    scf.yield %2 : i64
  }
  return %total : i64
}

// CHECK-LABEL: func @only_whole_tiles_of_a_grid_fold
// CHECK: %[[RAGGED:.*]] = tile.extent
// CHECK-NOT: tile.extent
// CHECK: tile.store {{.*}} extents(%c8{{[_a-z0-9]*}}, %[[RAGGED]])
func.func @only_whole_tiles_of_a_grid_fold(%v: !rows, %x: !f16) {
  %count = arith.constant 4 : i64
  %size = arith.constant 8 : i64
  %end = arith.constant 39 : i64
  tile.grid(%count) {
  ^bb0(%i: i64):
    %begin = arith.muli %i, %size : i64
    %shifted = arith.addi %begin, %size : i64
    %whole = tile.extent %begin to %end size 8
    %ragged = tile.extent %shifted to %end size 8
    tile.store %x, %v[%begin, %shifted] axes [0, 1] extents(%whole, %ragged) : !rows[i64, i64], !f16
  }
  return
}

// CHECK-LABEL: func @constant_extent_is_clamped
// CHECK: %[[ZERO:.*]] = arith.constant 0
// CHECK: return %[[ZERO]]
func.func @constant_extent_is_clamped() -> i64 {
  %begin = arith.constant 9223372036854775807 : i64
  %end = arith.constant -9223372036854775807 : i64
  %extent = tile.extent %begin to %end size 8
  return %extent : i64
}

// CHECK-LABEL: func @zero_mask_follows_its_axis_to_the_load
// CHECK: %[[WIDE:.*]] = tile.convert
// CHECK: %[[OTHER_AXIS:.*]] = tile.mask %[[WIDE]] along 0
// CHECK: %[[OTHER_FILL:.*]] = tile.mask %[[WIDE]] along 2
// CHECK: return %[[WIDE]], %[[OTHER_AXIS]], %[[OTHER_FILL]]
func.func @zero_mask_follows_its_axis_to_the_load(%v: !rows, %m: i64, %n: i64) -> (!unit, !unit, !unit) {
  %zero = arith.constant 0.0 : f32
  %negative = arith.constant -0.0 : f32
  %x = tile.load %v[%m, %n] axes [0, 1] extents(%m, %n) : !rows[i64, i64], !f16
  %turned = tile.permute %x [1, 0] : !f16 to !f16
  %spread = tile.reshape %turned : !f16 to tensor<8x1x8xf16>
  %wide = tile.convert %spread : tensor<8x1x8xf16> to !unit
  %0 = tile.mask %wide along 2 from %m with %zero : !unit
  %1 = tile.mask %wide along 0 from %m with %zero : !unit
  %2 = tile.mask %wide along 2 from %m with %negative : !unit
  return %0, %1, %2 : !unit, !unit, !unit
}

// CHECK-LABEL: func @a_tile_and_its_conversion_share_a_mask
// CHECK:         %[[MASKED:.*]] = tile.mask
// CHECK-DAG:     %[[SHARED:.*]] = tile.convert %[[MASKED]] : tensor<8xf32> to tensor<8xf16>
// CHECK-DAG:     %[[OWN:.*]] = tile.mask {{.*}} tensor<8xf64>
// CHECK:         return %[[MASKED]], %[[SHARED]], %[[OWN]]
func.func @a_tile_and_its_conversion_share_a_mask(%x: tensor<8xf32>, %m: i64, %n: i64)
    -> (tensor<8xf32>, tensor<8xf16>, tensor<8xf64>) {
  %zero = arith.constant 0.0 : f32
  %narrow_zero = arith.constant 0.0 : f16
  %wide_zero = arith.constant 0.0 : f64
  %narrow = tile.convert %x : tensor<8xf32> to tensor<8xf16>
  %wide = tile.convert %x : tensor<8xf32> to tensor<8xf64>
  %0 = tile.mask %x along 0 from %n with %zero : tensor<8xf32>
  %1 = tile.mask %narrow along 0 from %n with %narrow_zero : tensor<8xf16>
  %2 = tile.mask %wide along 0 from %m with %wide_zero : tensor<8xf64>
  return %0, %1, %2 : tensor<8xf32>, tensor<8xf16>, tensor<8xf64>
}

// CHECK-LABEL: func @zero_bits_of_a_scale_are_no_zero
// CHECK: tile.mask
func.func @zero_bits_of_a_scale_are_no_zero(%v: !tile.view<?xf8E8M0FNU>, %n: i64) -> tensor<8xf32> {
  %zero = arith.constant 0.0 : f32
  %x = tile.load %v[%n] axes [0] extents(%n) : !tile.view<?xf8E8M0FNU>[i64], tensor<8xf8E8M0FNU>
  %wide = tile.convert %x : tensor<8xf8E8M0FNU> to tensor<8xf32>
  %masked = tile.mask %wide along 0 from %n with %zero : tensor<8xf32>
  return %masked : tensor<8xf32>
}

// CHECK-LABEL: func @moves_compose
// CHECK-NEXT: %[[MOVED:.*]] = tile.permute %arg0 [2, 1, 0]
// CHECK-NEXT: return %[[MOVED]]
func.func @moves_compose(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %0 = tile.reshape %x : tensor<2x3x4xf32> to tensor<24xf32>
  %1 = tile.reshape %0 : tensor<24xf32> to tensor<2x3x4xf32>
  %2 = tile.permute %1 [1, 2, 0] : tensor<2x3x4xf32> to tensor<3x4x2xf32>
  %3 = tile.permute %2 [1, 0, 2] : tensor<3x4x2xf32> to tensor<4x3x2xf32>
  return %3 : tensor<4x3x2xf32>
}

// CHECK-LABEL: func @splats_compute_once
// CHECK: %[[SQUARE:.*]] = arith.mulf %arg0, %arg0 : f32
// CHECK-NEXT: %[[SPLAT:.*]] = tile.splat %[[SQUARE]] : tensor<8x8xf32>
// CHECK-NEXT: return %[[SPLAT]]
func.func @splats_compute_once(%s: f32) -> !f32 {
  %0 = tile.splat %s : tensor<1x8xf32>
  %1 = tile.broadcast %0 : tensor<1x8xf32> to !f32
  %2 = arith.mulf %1, %1 : !f32
  return %2 : !f32
}

// CHECK-LABEL: func @constants_convert_as_the_language_does
// CHECK-DAG: %[[SATURATED:.*]] = arith.constant 127 : i8
// CHECK-DAG: %[[FROM_NAN:.*]] = arith.constant 0 : i8
// CHECK-DAG: %[[UNSIGNED:.*]] = arith.constant 2.550000e+02 : f16
// CHECK-DAG: %[[NARROW:.*]] = tile.convert {{.*}} to f8E5M2
// CHECK: return %[[SATURATED]], %[[FROM_NAN]], %[[UNSIGNED]], %[[NARROW]]
func.func @constants_convert_as_the_language_does() -> (i8, i8, f16, f8E5M2) {
  %large = arith.constant 1.0e9 : f32
  %nan = arith.constant 0x7FC00000 : f32
  %ones = arith.constant -1 : i8
  %0 = tile.convert %large : f32 to i8
  %1 = tile.convert %nan : f32 to i8
  %2 = tile.convert %ones : unsigned i8 to f16
  %3 = tile.convert %large : f32 to f8E5M2
  return %0, %1, %2, %3 : i8, i8, f16, f8E5M2
}

// CHECK-LABEL: func @selects_stay_in_the_language
// CHECK-DAG: arith.select {{.*}} : tensor<8x8xi1>, tensor<8x8xf32>
// CHECK-DAG: tile.convert %arg0 : i1 to i64
func.func @selects_stay_in_the_language(%c: i1, %a: !f32, %b: !f32) -> (!f32, i64) {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %0:2 = scf.if %c -> (!f32, i64) {
    scf.yield %a, %one : !f32, i64
  } else {
    scf.yield %b, %zero : !f32, i64
  }
  return %0#0, %0#1 : !f32, i64
}
