// RUN: tile-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{expected an axis and a power of two}}
func.func private @odd_step(tensor<8xf32, #lower.layout<[0:3]>>)

// -----

// expected-error @below {{two bits take the same step}}
func.func private @repeated_step(tensor<8xf32, #lower.layout<[0:1, none, 0:1]>>)

// -----

func.func @ring_of_unequal_depths() {
  %a = lower.alloc : !lower.buffer<tensor<8xf32>, slots 2, inner 0, swizzle 0>
  %b = lower.alloc : !lower.buffer<tensor<8xf32>, slots 3, inner 0, swizzle 0>
  // expected-error @below {{has buffers of 2 and of 3 slots}}
  %ring = lower.ring %a, %b : !lower.buffer<tensor<8xf32>, slots 2, inner 0, swizzle 0>,
                              !lower.buffer<tensor<8xf32>, slots 3, inner 0, swizzle 0>
  return
}
