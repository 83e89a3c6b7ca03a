# RUN: %execute %s
"""kernels/matmul.tile."""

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
    check(run, [(130, 72, 200), (3, 5, 7)])


@kernel_case("matmul", large=True)
def larger(run):
    check(run, [(512, 512, 512), (2000, 2504, 328), (333, 777, 1001)])
