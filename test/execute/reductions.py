# RUN: %execute %s
"""Reductions and running sums, whose padding must never count."""

import numpy as np

from harness.cases import case
from harness.data import INTEGERS, convert, integers, normal, random_bits, wide
from harness.expect import Output, close, exact


def reductions(type, tile_m, tile_n):
    """Every reduction of one ragged tile, along each axis."""
    total = "i64" if type in INTEGERS else "f64"

    @case(
        f"""
        def reduce(x, axis, b, t, sums, extremes, places):
            sums[b, t] = sum(x, axis=axis)
            extremes[0, b, t] = max(x, axis=axis)
            extremes[1, b, t] = min(x, axis=axis)
            places[0, b, t] = argmax(x, axis=axis)
            places[1, b, t] = argmin(x, axis=axis)

        @export
        def both(x: {type}[B, M, N], row_sums: Out[{total}[B, M]],
                 row_extremes: Out[{type}[2, B, M]], row_places: Out[i32[2, B, M]],
                 column_sums: Out[{total}[B, N]], column_extremes: Out[{type}[2, B, N]],
                 column_places: Out[i32[2, B, N]]):
            for b, m, n in grid(B, tiles(M, {tile_m}), tiles(N, {tile_n})):
                reduce(x[b, m, n], 1, b, m, row_sums, row_extremes, row_places)
                reduce(x[b, m, n], 0, b, n, column_sums, column_extremes, column_places)
        """,
        name=f"{type}_{tile_m}x{tile_n}",
    )
    def check(run):
        for shape in ((tile_m, tile_n), (tile_m // 2 + 1, max(1, tile_n - 3))):
            # Zero padding would win over all-negative or all-positive values. Ties abound.
            parts = [
                integers(type, *shape, low=-9, high=-1 if type[0] != "u" else 0),
                integers(type, *shape, low=100, high=120),
                random_bits(type, *shape) if type in INTEGERS else integers(type, *shape),
            ]
            x = np.stack(parts)
            if type not in INTEGERS:
                x[2, 0, :] = -np.inf
                x[2, -1, 1] = x[2, -1, -1] = np.nan
            values = x.astype(np.int64) if type in INTEGERS else wide(x)
            outputs = []
            for axis in (2, 1):
                outputs += [
                    exact(values.sum(axis)),
                    exact(np.stack([values.max(axis), values.min(axis)]), rows=["max", "min"]),
                    exact(
                        np.stack([values.argmax(axis), values.argmin(axis)]),
                        rows=["argmax", "argmin"],
                    ),
                ]
            run(x, *outputs)


reductions("f32", 32, 64)
reductions("f16", 5, 200)
reductions("bf16", 100, 6)
reductions("f64", 4, 16)
reductions("i8", 16, 48)
reductions("u32", 3, 33)
reductions("i64", 8, 8)


@case("""
@export
def totals(x: f32[M, N], flags: bool[M, N], narrow: f8e4m3[M, N], whole: Out[f32[4]],
           counts: Out[i64[M]], narrow_sums: Out[f32[M]], means: Out[f32[N]],
           centred: Out[f32[M, N]]):
    for m, n in grid(tiles(M, 16), tiles(N, 64)):
        tile = x[m, n]
        whole[0] = sum(tile)
        whole[1] = max(tile)
        whole[2] = mean(tile)
        whole[3] = sum(exp2(tile * 0))
        counts[m] = sum(flags[m, n], axis=-1)
        narrow_sums[m] = sum(narrow[m, n], axis=1)
        means[n] = mean(tile, axis=0)
        centred[m, n] = tile - mean(tile, axis=1, keepdims=True)
""")
def means_counts_and_whole_tiles(run):
    x, flags, narrow = normal("f32", 13, 50), random_bits("bool", 13, 50), normal("f8e4m3", 13, 50)
    w = wide(x)
    run(
        x,
        flags,
        narrow,
        close([w.sum(), w.max(), w.mean(), w.size], atol=2e-5),
        exact(flags.sum(1)),
        exact(wide(narrow).sum(1)),
        close(w.mean(0), atol=1e-6),
        close(w - w.mean(1, keepdims=True), atol=1e-6),
    )


@case("""
@export
def cube(x: f32[A, 6, C], first: Out[f32[6, C]], middle: Out[f32[A, C]], last: Out[f32[A, 6]]):
    for a, c in grid(tiles(A, 8), tiles(C, 24)):
        first[:, c] = sum(x[a, :, c], axis=0)
        middle[a, c] = max(x[a, :, c], axis=1)
        last[a, :] = min(x[a, :, c], axis=2)
""")
def three_axes(run):
    x = integers("f32", 7, 6, 19, low=1, high=99)
    run(x, exact(x.sum(0)), exact(x.max(1)), exact(x.min(2)))


@case("""
@export
@variant(N <= 3000)
def normalise(x: f16[M, N], soft: Out[f32[M, N]], normed: Out[f16[M, N]]):
    for m in grid(M):
        row = f32(x[m, :])
        weights = exp(row - max(row, axis=0))
        soft[m, :] = weights / sum(weights, axis=0)
        centred = row - mean(row, axis=0)
        normed[m, :] = centred * rsqrt(mean(centred * centred, axis=0) + 1e-5)
""")
def long_bounded_rows(run):
    for n in (1, 777, 3000):
        x = normal("f16", 2, n)
        weights, centred = np.exp(wide(x)), wide(x) - wide(x).mean(1, keepdims=True)
        soft = weights / weights.sum(1, keepdims=True)
        normed = centred / np.sqrt(centred.var(1, keepdims=True) + 1e-5)
        run(x, close(soft, 1e-5), close(normed, 1e-3, 1e-5))


def running_sums(type, tile_m, tile_n):
    total = "i64" if type in INTEGERS else "f32"

    @case(
        f"""
        @export
        def scans(x: {type}[M, N], down: Out[{total}[M, N]], across: Out[{total}[M, N]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, {tile_n})):
                down[m, n] = cumsum(x[m, n], axis=0)
                across[m, n] = cumsum(x[m, n], axis=1)
        """,
        name=f"cumsum_{type}_{tile_m}x{tile_n}",
    )
    def check(run):
        for shape in ((tile_m, tile_n), (tile_m // 2 + 1, max(1, tile_n - 3))):
            x = integers(type, *shape, low=-50, high=120)
            if type not in INTEGERS:
                x[-1, shape[1] // 2] = np.nan  # must not reach earlier positions
            run(x, *(exact(convert(wide(x).cumsum(axis), total)) for axis in (0, 1)))


running_sums("f32", 32, 32)
running_sums("f16", 3, 700)
running_sums("f32", 2, 1026)
running_sums("i32", 1200, 1)
running_sums("i8", 70, 5)


@case("""
@export
def faded(x: f32[T, 4, N], factors: f32[T], y: Out[f32[4]]):
    assert N <= 32
    for _ in grid(1):
        total = zeros(f32, 4)
        for t in range(T):
            total = total * factors[t] + sum(x[t, :, :], axis=1)
        y[:] = total
""")
def an_infinite_factor_meets_a_total_and_not_its_terms(run):
    x = integers("f32", 2, 4, 20, low=0)
    run(x, np.float32([1, np.inf]), exact(np.full(4, np.inf)))


@case("""
@export
def copies(a: f32[32, B], b: f32[32, B], y: Out[f32[B, 128]]):
    for i in grid(B):
        y[i, :] = sum(a[:, i] * b[:, i])
""")
def every_lane_has_the_same_sum_of_products(run):
    a, b = np.zeros((2, 32, 3), np.float32)
    a[:2], b[0], b[1] = 0.1, 0.3, -0.3

    def complaints(y):
        return [] if (y == y[:, :1]).all() and abs(y).max() < 1e-8 else [f"sums {np.unique(y)}"]

    run(a, b, Output((3, 128), complaints))
