# RUN: %execute %s
"""The right values of programs that once gave wrong ones or stopped the compiler."""

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact
from harness.memory import LaidOut


@case("""
@export
def shifted(a: f16[16, K], b: f32[N, K], out: Out[f32[16, N]]):
    for n in grid(tiles(N, 256)):
        acc = zeros(f32, 16, n)
        for k in tiles(3, K, 16):
            acc += dot(a[:, k], b[n, k].T)
        out[:, n] = acc
""")
def small_operand_off_a_16_byte_boundary(run):
    a, b = integers("f16", 16, 40), integers("f32", 24, 40)
    run(a, b, exact(wide(a)[:, 3:] @ wide(b)[:, 3:].T))


@case("""
@export
def widen(x: i4[M, N], out: Out[i32[M, N]]):
    assert stride(x, 0) == 1
    for m, n in grid(tiles(M, 8), tiles(N, 8)):
        out[m, n] = x[m, n]
""")
def packed_axis_of_one_element(run):
    x = integers("i4", 1, 7)
    run(LaidOut(x, "transposed"), exact(wide(x)))
