// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-cpu-convert-to-llvm | FileCheck %s

// CHECK-LABEL: func @halves_become_integers
// CHECK-SAME:    (%{{.*}}: i16, %{{.*}}: i16) -> i16
// CHECK-NOT:     f16
// CHECK:         llvm.return
func.func @halves_become_integers(%x: f16, %y: bf16) -> f16 {
  %wide = arith.extf %y : bf16 to f32
  %narrow = arith.truncf %wide : f32 to f16
  %half = arith.constant 0.5 : f16
  %sum = arith.addf %x, %narrow : f16
  %product = arith.mulf %sum, %half : f16
  return %product : f16
}

// -----

// CHECK-LABEL: func @floor_needs_no_library
// CHECK-NOT:     llvm.intr.floor
// CHECK:         llvm.return
func.func @floor_needs_no_library(%x: f64) -> f64 {
  %y = math.floor %x : f64
  return %y : f64
}

// -----

func.func @function_from_a_library(%x: f32) -> f32 {
  // expected-error @below {{is not one of the language's functions}}
  %y = math.atan %x : f32
  return %y : f32
}
