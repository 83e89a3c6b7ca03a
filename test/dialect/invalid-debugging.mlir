// RUN: tile-opt %s --split-input-file --verify-diagnostics --tile-verify-program

func.func @print_without_extents(%x: tensor<4x8xf32>) {
  // expected-error @below {{needs 2 extents, not 0}}
  tile.print "x = " value %x : tensor<4x8xf32>
  return
}

// -----

func.func @assert_with_too_many_values(%c: i1, %n: i64) {
  // expected-error @below {{takes at most 16 values, not 17}}
  tile.assert %c, "no"(%n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n, %n)
  return
}

// -----

func.func @assert_on_the_host(%c: i1 {tile.name = "c"}) attributes {tile.export = "f"} {
  // expected-error @below {{belongs in a grid}}
  tile.assert %c, "no"
  return
}
