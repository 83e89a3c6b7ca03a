// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-verify-program

// expected-error @below {{the program exports no function}}
module {
}

// -----

// expected-error @below {{cannot be outside a function}}
%one = arith.constant 1 : i64

// -----

// expected-error @below {{needs a C name in tile.export}}
func.func @f() attributes {tile.export = "f()"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.kernel"}}
func.func @f() attributes {tile.export = "f", tile.kernel = 1} {
  return
}

// -----

// expected-error @below {{needs a body of one block}}
func.func private @f() attributes {tile.export = "f"}

// -----

// expected-error @below {{cannot take an argument of type}}
func.func @f(%x: tensor<4xf32>) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot take an argument of type}}
func.func @f(%x: !tile.view<4xi3>) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{needs tile.name on argument 0}}
func.func @f(%n: i64) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{tile.access if it is a view}}
func.func @f(%x: !tile.view<4xf32> {tile.name = "x"}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{has two arguments called "n"}}
func.func @f(%n: i64 {tile.name = "n"}, %m: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.access"}}
func.func @f(%x: !tile.view<4xf32> {tile.access = "all"}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.unit_axis"}}
func.func @f(%x: !tile.view<4xf32> {tile.unit_axis = 1}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.shape"}}
func.func @f(%x: !tile.view<4xf32> {tile.shape = affine_map<()[n] -> (n)>}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.scratch"}}
func.func @f(%x: !tile.view<4xf32> {tile.scratch}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.optional"}}
func.func @f(%s: f32 {tile.optional}) attributes {tile.export = "f"} {
  return
}

// -----

// expected-error @below {{cannot have "tile.unsigned"}}
func.func @f(%s: f32 {tile.unsigned}) attributes {tile.export = "f"} {
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  return
}
// expected-error @below {{the variants of "f" are one C function}}
func.func @g() attributes {tile.export = "f"} {
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  // expected-error @below {{is not part of the language}}
  %x = arith.sitofp %n : i64 to f32
  return
}

// -----

func.func @f(%s: f8E5M2 {tile.name = "s"}) attributes {tile.export = "f"} {
  // expected-error @below {{does no arithmetic on}}
  %x = arith.addf %s, %s : f8E5M2
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  // expected-error @below {{gives a tile on the host}}
  %x = tile.splat %n : tensor<4xi64>
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  // expected-error @below {{must count in signed i64, by a positive constant}}
  scf.for %i = %n to %n step %n : i64 {
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  %one = arith.constant 1 : i64
  // expected-error @below {{needs a dictionary of hints}}
  scf.for %i = %n to %n step %one : i64 {
  } {tile.hints = 2}
  return
}

// -----

func.func @f(%c: i1 {tile.name = "c"}) attributes {tile.export = "f"} {
  scf.if %c {
    // expected-error @below {{can select a variant only at the top level}}
    tile.require selects %c, "c"
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  // expected-error @below {{has no hint}}
  tile.grid(%n) hints {stages = 2} {
  ^bb0(%i: i64):
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  tile.grid(%n) {
  ^bb0(%i: i64):
    // expected-error @below {{belongs on the host}}
    %p = tile.processors
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  tile.grid(%n) {
  ^bb0(%i: i64):
    // expected-error @below {{must have one value in every element}}
    %x = arith.constant dense<[1, 2]> : tensor<2xi64>
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  tile.grid(%n) {
  ^bb0(%i: i64):
    // expected-error @below {{outside the language's types and limits}}
    %x = tile.splat %i : tensor<4096x4096xi64>
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}) attributes {tile.export = "f"} {
  tile.grid(%n) {
  ^bb0(%i: i64):
    // expected-error @below {{outside the language's types and limits}}
    %x = tile.splat %i : tensor<0xi64>
  }
  return
}

// -----

func.func @f(%n: i64 {tile.name = "n"}, %v: !tile.view<i64> {tile.name = "v", tile.access = "in"}) attributes {tile.export = "f"} {
  tile.grid(%n) {
  ^bb0(%i: i64):
    %x = tile.splat %i : tensor<i64>
    // expected-error @below {{writes an input}}
    tile.store %x, %v[] axes [] extents() : !tile.view<i64>, tensor<i64>
  }
  return
}
