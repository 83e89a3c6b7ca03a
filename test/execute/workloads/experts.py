# RUN: %execute %s
"""A mixture of experts: routing, grouping and the matrix products."""

import numpy as np

from harness.cases import kernel_case
from harness.data import integers, normal, rng, wide
from harness.expect import close, exact

GROUP = 128


def check_route(run, logits, top):
    values = wide(logits)
    # NumPy sorts NaN last, which the router also takes as largest.
    backwards = np.argsort(values[:, ::-1], axis=1, kind="stable")[:, ::-1]
    experts = values.shape[1] - 1 - backwards[:, :top]
    scores = np.take_along_axis(values, experts, axis=1)
    shares = np.exp(scores - scores[:, :1])
    run(logits, exact(experts), close(shares / shares.sum(1, keepdims=True), 1e-5, 1e-30))


@kernel_case("moe_route", variant="E <= 256, TOP <= 8, DT=f32")
def top_8_of_256(run):
    logits = normal("f32", 7, 256)
    logits[1] = integers("f32", 256)  # ties
    logits[2, 3:] = -np.inf  # too few allowed
    logits[3] = np.where(np.arange(256) % 2, 0.0, -0.0)
    logits[4, 200] = -np.nan
    logits[5] -= 100
    check_route(run, logits, 8)
    check_route(run, -abs(normal("f32", 2, 5)), 5)
    check_route(run, normal("f32", 0, 60), 4)
    run.refused(normal("f32", 1, 3), exact([[0] * 4]), exact([[0] * 4]))


@kernel_case("moe_route", large=True)
def larger_routes(run):
    for type in ("f32", "bf16"):
        for experts, top in ((256, 8), (8, 2), (384, 8), (512, 10)):
            check_route(run, normal(type, 1001, experts), top)


def grouped(experts, count):
    order = np.argsort(np.clip(experts, -1, count), kind="stable")
    return np.int32(order), np.int32([(experts < e).sum() for e in range(count + 1)])


@kernel_case("moe_group")
def grouping(run):
    sizes = [(1100, 3), (5, 6), (0, 2)] + [(32768, 256)] * run.fast
    for assignments, count in sizes:
        experts = np.int32(rng.integers(-2, count + 2, assignments))
        run(experts, *map(exact, grouped(experts, count)), layouts=["dense"])


def stretched(scales, *shape):
    """A scale for each element, from one for each block of the last axes."""
    for axis, size in enumerate(shape, start=scales.ndim - len(shape)):
        scales = np.take(wide(scales), np.arange(size) // GROUP, axis=axis)
    return scales


def int4_operands(rows, count, n, k, *, zero_points):
    groups = (count, n, -(-k // GROUP))
    x, w = normal("bf16", rows, k), integers("u4", count, n, k, high=15)
    scales, zeros = normal("bf16", *groups), integers("u8", *groups, high=15)
    matrices = (wide(w) - (stretched(zeros, k) if zero_points else 8)) * stretched(scales, k)
    return [x, w, scales, zeros if zero_points else None], wide(x), matrices


def fp8_operands(rows, count, n, k):
    x, w = normal("f8e4m3", rows, k), normal("f8e4m3", count, n, k)
    x_scales = normal("f32", rows, -(-k // GROUP))
    w_scales = normal("f32", count, -(-n // GROUP), -(-k // GROUP))
    values = wide(x) * stretched(x_scales, k), wide(w) * stretched(w_scales, n, k)
    return [x, x_scales, w, w_scales], *values


def check_product(run, operands, sizes, *, weighted, layouts=("dense",)):
    """`sizes` counts the assignments of no expert, and then those of each."""
    arguments, x, matrices = operands
    experts = rng.permutation(np.repeat(np.arange(-1, len(matrices)), sizes))
    weights = normal("f32", len(experts)) if weighted else np.ones(len(experts))
    before = normal("bf16", len(experts), matrices.shape[1])
    out, terms = wide(before), np.zeros(before.shape)
    for e, matrix in enumerate(matrices):
        own = np.flatnonzero(experts == e)
        rows = x[own * len(x) // len(experts)] * weights[own, None]
        out[own], terms[own] = rows @ matrix.T, np.sqrt(rows**2 @ matrix.T**2)
    # The H100 sums fp8 products in about 14 bits.
    expected = close(out, 2**-8, 2e-3 * terms, initial=before)
    groups = grouped(experts, len(matrices))
    run(*arguments, *groups, weights if weighted else None, expected, layouts=layouts)


@kernel_case("moe_matmul_int4")
def int4_weights(run):
    operands = int4_operands(35, 3, 24, 256, zero_points=True)
    check_product(run, operands, [2, 67, 0, 1], weighted=False)
    check_product(run, int4_operands(3, 1, 130, 38, zero_points=False), [0, 3], weighted=True)
    check_product(run, int4_operands(0, 1, 8, 128, zero_points=False), [0, 0], weighted=True)


@kernel_case("moe_matmul_fp8")
def fp8_weights(run):
    check_product(run, fp8_operands(35, 3, 24, 256), [2, 67, 0, 1], weighted=False)
    check_product(run, fp8_operands(3, 1, 130, 37), [0, 3], weighted=True)
    check_product(run, fp8_operands(0, 1, 8, 128), [0, 0], weighted=True)


UNEVEN = [7, 0, 300, 1, 64, 65, 128, 3, 32]  # 600 in all


@kernel_case("moe_matmul_int4", large=True)
def larger_int4_weights(run):
    operands = int4_operands(75, 8, 520, 1152, zero_points=True)
    check_product(run, operands, UNEVEN, weighted=True, layouts=("padded", "skewed"))


@kernel_case("moe_matmul_fp8", large=True)
def larger_fp8_weights(run):
    operands = fp8_operands(600, 8, 520, 1152)
    check_product(run, operands, UNEVEN, weighted=True, layouts=("padded", "skewed"))
