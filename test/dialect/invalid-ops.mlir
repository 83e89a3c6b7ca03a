// RUN: tile-opt %s --split-input-file --verify-diagnostics

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{only integers can be unsigned}}
  %y = tile.convert %x : unsigned tensor<4xf32> to tensor<4xi8>
  return
}

// -----

func.func @f(%x: tensor<4xi8>) {
  // expected-error @below {{only integers can be unsigned}}
  %y = tile.convert %x : tensor<4xi8> to unsigned tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xi8>) {
  // expected-error @below {{same shape}}
  %y = tile.convert %x : tensor<4xi8> to tensor<8xf32>
  return
}

// -----

func.func @f(%a: tensor<4xf16>, %b: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{needs operands of rank 2, not 1 and 2}}
  %d = tile.dot %a, %b, %c : tensor<4xf16>, tensor<4x4xf16> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf16>, %b: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{the right operand must have shape [8, 4], not [4, 4]}}
  %d = tile.dot %a, %b, %c : tensor<4x8xf16>, tensor<4x4xf16> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x8xf16>, %b: tensor<8x2xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{the result must have shape [4, 2], not [4, 4]}}
  %d = tile.dot %a, %b, %c : tensor<4x8xf16>, tensor<8x2xf16> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xi8>, %b: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{cannot multiply integers by floats}}
  %d = tile.dot %a, %b, %c : tensor<4x4xi8>, tensor<4x4xf16> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf16>, %b: tensor<4x4xf64>, %c: tensor<4x4xf32>) {
  // expected-error @below {{must accumulate in 'f64'}}
  %d = tile.dot %a, %b, %c : tensor<4x4xf16>, tensor<4x4xf64> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf16>, %b: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{only integers can be unsigned}}
  %d = tile.dot %a, %b, %c {rhs_unsigned} : tensor<4x4xf16>, tensor<4x4xf16> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<4x4xf16>, %b: tensor<4x4xf16>, %c: tensor<4x4xf16>) {
  // expected-error @below {{must accumulate in 'f32'}}
  %d = tile.dot_scaled %a, %b, %c : tensor<4x4xf16>, tensor<4x4xf16> to tensor<4x4xf16>
  return
}

// -----

func.func @f(%a: tensor<4x4xi16>, %b: tensor<4x4xf16>, %c: tensor<4x4xf32>) {
  // expected-error @below {{needs integers of at most 8 bits}}
  %d = tile.dot_scaled %a, %b, %c : tensor<4x4xi16>, tensor<4x4xf16> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%a: tensor<64x64xf16>, %s: tensor<64x8xf32>, %c: tensor<64x64xf32>) {
  // expected-error @below {{needs one float scale per 16 or 32 elements}}
  %d = tile.dot_scaled %a scale %s : tensor<64x8xf32>, %a, %c : tensor<64x64xf16>, tensor<64x64xf16> to tensor<64x64xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %y = tile.reduce add %x along 1 : tensor<4xf32> to tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{the result must have shape [1], not []}}
  %y = tile.reduce add %x along 0 : tensor<4xf32> to tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<4xf8E5M2>) {
  // expected-error @below {{needs floats of at least 16 bits}}
  %y = tile.reduce max %x along 0 : tensor<4xf8E5M2> to tensor<1xf8E5M2>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{only integers can be unsigned}}
  %y = tile.reduce maxu %x along 0 : tensor<4xf32> to tensor<1xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>) {
  // expected-error @below {{axis -1 is out of range}}
  %y = tile.cumsum %x along -1 : tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf8E5M2>) {
  // expected-error @below {{needs floats of at least 16 bits}}
  %y = tile.cumsum %x along 0 : tensor<4xf8E5M2>
  return
}

// -----

func.func @f(%n: i64) {
  // expected-error @below {{needs one i64 block argument for each of its 2 extents}}
  tile.grid(%n, %n) {
  ^bb0(%i: i64):
  }
  return
}

// -----

func.func @f(%n: i64) {
  tile.grid(%n) {
  ^bb0(%i: i64):
    // expected-error @below {{cannot be inside another grid}}
    tile.grid(%n) {
    ^bb0(%j: i64):
    }
  }
  return
}

// -----

func.func @f(%n: i64) {
  tile.grid(%n) {
  ^bb0(%i: i64):
    // expected-error @below {{cannot be inside a grid}}
    tile.launch @f grid(%n)()
  }
  return
}

// -----

func.func @f(%n: i64) {
  // expected-error @below {{needs one size per axis}}
  %s = tile.scratch(%n) : !tile.view<?x?xf32>
  return
}

// -----

func.func @f(%n: i64) {
  // expected-error @below {{needs the constant 8}}
  %s = tile.scratch(%n) : !tile.view<8xf32>
  return
}

// -----

func.func @f(%c: i1, %n: i64) {
  // expected-error @below {{message refers to value 1 of 1}}
  tile.require %c, "{0} is not {1}"(%n)
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %n = tile.dim %v, 1 : !tile.view<?xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %n = tile.stride %v, 1 : !tile.view<?xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xui8>, %i: i64) {
  // expected-error @below {{needs a tile of 'i8'}}
  %x = tile.load %v[%i] axes [0] extents(%i) : !tile.view<?xui8>[i64], tensor<4xi16>
  return
}

// -----

func.func @f(%v: !tile.view<?x?xf32>, %i: i64) {
  // expected-error @below {{needs one index and one entry of axes per axis}}
  %x = tile.load %v[%i] axes [0] extents(%i) : !tile.view<?x?xf32>[i64], tensor<4xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>, %i: i64) {
  // expected-error @below {{needs one extent per axis}}
  %x = tile.load %v[%i] axes [0] extents() : !tile.view<?xf32>[i64], tensor<4xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>, %i: i64) {
  // expected-error @below {{axis 1 is out of range for rank 1}}
  %x = tile.load %v[%i] axes [1] extents(%i) : !tile.view<?xf32>[i64], tensor<4xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?x?xf32>, %i: i64) {
  // expected-error @below {{names tile axis 0 twice}}
  %x = tile.load %v[%i, %i] axes [0, 0] extents(%i) : !tile.view<?x?xf32>[i64, i64], tensor<4xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>, %i: i64, %t: tensor<4xi64>) {
  // expected-error @below {{a tile of indices must have axis -1, not 0}}
  %x = tile.load %v[%t] axes [0] extents(%i) : !tile.view<?xf32>[tensor<4xi64>], tensor<4xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>, %i: i64, %t: tensor<4xi64>) {
  // expected-error @below {{a tile of indices must have shape [8], not [4]}}
  %x = tile.load %v[%t] axes [-1] extents(%i) : !tile.view<?xf32>[tensor<4xi64>], tensor<8xf32>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>, %i: i64, %x: tensor<f16>) {
  // expected-error @below {{needs a tile of 'f32'}}
  tile.store %x, %v[%i] axes [-1] extents() : !tile.view<?xf32>[i64], tensor<f16>
  return
}

// -----

func.func @f(%v: !tile.view<?xi16>, %i: i64, %x: tensor<i16>) {
  // expected-error @below {{needs integers of 32 or 64 bits}}
  %y = tile.atomic add %x, %v[%i] axes [-1] extents() : !tile.view<?xi16>[i64], tensor<i16>
  return
}

// -----

func.func @f(%v: !tile.view<?xf32>, %i: i64, %x: tensor<f32>) {
  // expected-error @below {{only integers can be unsigned}}
  %y = tile.atomic minu %x, %v[%i] axes [-1] extents() : !tile.view<?xf32>[i64], tensor<f32>
  return
}

// -----

func.func @f(%x: tensor<1xf32>) {
  // expected-error @below {{the source must have shape [], not [1]}}
  %y = tile.scalar %x : tensor<1xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{makes a tile of rank 1}}
  %y = tile.iota : tensor<2x2xi32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{can only repeat axes of size 1}}
  %y = tile.broadcast %x : tensor<2xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{must keep all 2 elements, not 4}}
  %y = tile.reshape %x : tensor<2xf32> to tensor<2x2xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>) {
  // expected-error @below {{must name each of 2 axes once}}
  %y = tile.permute %x [1, 1] : tensor<2x4xf32> to tensor<4x4xf32>
  return
}

// -----

func.func @f(%x: tensor<2x4xf32>) {
  // expected-error @below {{the result must have shape [4, 2]}}
  %y = tile.permute %x [1, 0] : tensor<2x4xf32> to tensor<2x4xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{axis 1 is out of range}}
  %y = tile.slice %x along 1 from 0 : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<8xf32>) {
  // expected-error @below {{4 elements from 5 do not fit in an axis of 8}}
  %y = tile.slice %x along 0 from 5 : tensor<8xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<8x2xf32>) {
  // expected-error @below {{the result must have shape [4, 2]}}
  %y = tile.slice %x along 0 from 0 : tensor<8x2xf32> to tensor<4x1xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{axis 1 is out of range}}
  %y = tile.concat %x, %x along 1 : tensor<2xf32>, tensor<2xf32> to tensor<4xf32>
  return
}

// -----

func.func @f(%x: tensor<2xf32>) {
  // expected-error @below {{the result must have shape [4]}}
  %y = tile.concat %x, %x along 0 : tensor<2xf32>, tensor<2xf32> to tensor<5xf32>
  return
}

// -----

func.func @f(%x: tensor<2x2xf32>, %y: tensor<2x3xf32>) {
  // expected-error @below {{the second tile must have shape [2, 2]}}
  %z = tile.concat %x, %y along 0 : tensor<2x2xf32>, tensor<2x3xf32> to tensor<4x2xf32>
  return
}

// -----

func.func @f(%x: tensor<4xf32>, %n: i64, %fill: f32) {
  // expected-error @below {{axis 1 is out of range}}
  %y = tile.mask %x along 1 from %n with %fill : tensor<4xf32>
  return
}
