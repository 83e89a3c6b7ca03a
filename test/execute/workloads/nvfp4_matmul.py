# RUN: %execute %s
"""kernels/nvfp4_matmul.tile."""

from harness.cases import kernel_case
from harness.data import DTYPES, random_bits, rng, wide
from harness.expect import close


def check(run, shapes):
    for m, n, k in shapes:
        a, b = (random_bits("f4e2m1", rows, k) for rows in (m, n))
        a_scale, b_scale = (
            rng.integers(0x10, 0x40, (rows, k // 16), "u1").view(DTYPES["f8e4m3"])
            for rows in (m, n)
        )
        x, y = (wide(v) * wide(s).repeat(16, axis=1) for v, s in [(a, a_scale), (b, b_scale)])
        expected = close(x @ y.T, 2**-10, 1e-6 * (abs(x) @ abs(y).T), type="f16")
        run(a, b, a_scale, b_scale, expected, layouts=["dense"])


@kernel_case("nvfp4_matmul")
def odd_sizes(run):
    check(run, [(130, 72, 512), (3, 5, 48)])


@kernel_case("nvfp4_matmul", large=True)
def larger(run):
    check(run, [(512, 512, 1024), (1000, 1304, 2304), (333, 777, 1008)])
