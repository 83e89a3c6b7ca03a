# RUN: %execute %s
"""kernels/matmul.tile and kernels/matmul_fp8.tile."""

from harness.cases import kernel_case
from harness.data import limits, normal, wide
from harness.expect import close


def check(run, shapes):
    for type in ("f16", "bf16"):
        for m, n, k in shapes:
            a, b = normal(type, m, k), normal(type, k, n)
            expected = close(wide(a) @ wide(b), float(limits(type).eps), 1e-6 * k, type=type)
            run(a, b, expected, layouts=["dense"])


@kernel_case("matmul")
def odd_sizes(run):
    check(run, [(130, 72, 200), (3, 5, 7), (20, 72, 904)])


@kernel_case("matmul", large=True)
def larger(run):
    check(run, [(512, 512, 512), (2000, 2504, 328), (333, 777, 1001), (16, 4096, 4000)])


@kernel_case("matmul_fp8")
def fp8(run):
    for m, n, k in [(130, 72, 272), (3, 5, 7)]:
        a, b = normal("f8e4m3", m, k), normal("f8e4m3", n, k)
        expected = close(wide(a) @ wide(b).T, float(limits("bf16").eps), 2e-4 * k, type="bf16")
        run(a, b, expected, layouts=["dense"])
