# RUN: %execute %s
"""Dots and sums at the ends of their types' ranges, where a narrow intermediate would fail."""

import numpy as np

from harness.cases import case
from harness.data import DTYPES, convert, integers, normal, random_bits, wide
from harness.expect import close, exact

FAMILIES = ["f8e4m3", "f8e5m2", "f8e4m3fnuz"]
EDGE_CODES = [0, 1, 7, 8, 56, 64, 119, 120, 123, 124, 126, 127, 128, 129, 254, 255]


def all_codes(type):
    return np.arange(256, dtype=np.uint8).view(DTYPES[type])


def outer_products(a_type, b_type):
    @case(
        f"""
        @export
        def product(a: {a_type}[M, 32], b: {b_type}[N, 32], c: Out[f32[M, N]]):
            for m, n in grid(tiles(M, 64), tiles(N, 16)):
                c[m, n] = dot(a[m, :], b[n, :].T)
        """,
        name=f"every_code_of_{a_type}_by_{b_type}",
    )
    def check(run):
        """The families give the same bits different values, and have their NaNs elsewhere."""
        a, b = np.zeros((256, 32), DTYPES[a_type]), np.zeros((16, 32), DTYPES[b_type])
        a[:, 5] = all_codes(a_type)
        b[:, 5] = all_codes(b_type)[EDGE_CODES]
        run(a, b, exact(np.outer(wide(a[:, 5]), wide(b[:, 5]))), layouts=["padded"])


for family in FAMILIES:
    outer_products(family, family)
outer_products("f8e4m3", "f8e4m3fnuz")


def extreme_scales(type, scale_type, block, columns, scale_pairs):
    @case(
        f"""
        @export
        def product(a: {type}[M, 128], a_scale: {scale_type}[M, {128 // block}], b: {type}[N, 128],
                    b_scale: {scale_type}[N, {128 // block}], c: Out[f32[M, N]]):
            for m, n in grid(tiles(M, 128), tiles(N, {columns})):
                c[m, n] = dot_scaled(a[m, :], a_scale[m, :], b[n, :].T, b_scale[n, :].T)
        """,
        name=f"extreme_{scale_type}_scales_of_{type}_by_{columns}",
    )
    def check(run):
        a, b = (integers(type, rows, 128, low=-6, high=6) for rows in (5, columns))
        for pair in scale_pairs:
            a_scale, b_scale = (
                convert(np.full((len(x), 128 // block), scale), scale_type)
                for x, scale in zip((a, b), pair, strict=True)
            )
            c = wide(a) @ wide(b).T * wide(a_scale)[0, 0] * wide(b_scale)[0, 0]
            run(a, a_scale, b, b_scale, close(c, 1e-6), layouts=["padded"])


FP8_SCALES = [(448, 448), (2**-9, 2**-9), (448, 2**-9), (0, 1), (np.nan, 1)]
POWERS = [(2.0**100, 2.0**-100), (2.0**-120, 2.0**120), (2.0**55, 2.0**55), (2.0**-60, 2.0**-60)]
for columns in (1, 16):
    extreme_scales("f4e2m1", "f8e4m3", 16, columns, FP8_SCALES)
    extreme_scales("f4e2m1", "f8e8m0", 32, columns, [*POWERS, (2.0**-127, 2.0**125), (np.nan, 1)])
extreme_scales("f8e4m3", "f8e8m0", 32, 16, POWERS)


@case("""
@export
def totals(h: f16[16, 256], b: bf16[16, 256], q: i8[16, 256],
           floats: Out[f32[6, 16]], whole: Out[i64[3, 16]]):
    for _ in grid(1):
        floats[0, :] = sum(h[:, :], axis=1)
        floats[1, :] = mean(h[:, :], axis=1)
        floats[2, :] = cumsum(h[:, :], axis=1)[:, -1]
        floats[3, :] = dot(h[:, :], h[:, :].T)[:, 0]
        floats[4, :] = dot(h[:, :], h[0, :][:, None])[:, 0]
        floats[5, :] = sum(b[:, :], axis=1)
        whole[0, :] = sum(q[:, :], axis=1)
        whole[1, :] = dot(q[:, :], q[:, :].T)[:, 0]
        whole[2, :] = sum(i32(q[:, :]) << 23, axis=1)
""")
def totals_outgrow_their_terms(run):
    h = convert(2048 * wide(integers("f16", 16, 256, low=16, high=31)), "f16")
    b, q = integers("bf16", 16, 256, low=1, high=255), random_bits("i8", 16, 256) | np.int8(-128)
    rows, squares = wide(h).sum(1), wide(h) @ wide(h[0])
    floats = [rows, rows / 256, rows, squares, squares, wide(b).sum(1)]
    whole = [wide(q).sum(1), wide(q) @ wide(q[0]), wide(q).sum(1) * 2**23]
    run(h, b, q, exact(floats), exact(whole), layouts=["padded"])


@case("""
@export
def remainders(x: f32[N], y: f32[N], z: Out[f32[N]], q: Out[f32[N]]):
    for n in grid(tiles(N, 128)):
        z[n], q[n] = x[n] % y[n], x[n] // y[n]
""")
def remainders_of_any_quotient(run):
    x, y = random_bits("f32", 4000), random_bits("f32", 4000)
    x[:5], y[:5] = [3.4e38, 3e38, 1, -1, 5], [1e-45, -2.5, 0, np.inf, -np.inf]
    run(x, y, exact(x % y), exact(np.float32(wide(x) // wide(y))), layouts=["dense"])


@case("""
@export
def remainders(x: f64[N], y: f64[N], z: Out[f64[N]], q: Out[f64[N]]):
    for n in grid(tiles(N, 128)):
        z[n], q[n] = x[n] % y[n], x[n] // y[n]
""")
def f64_remainders_beside_a_multiple(run):
    y = normal("f64", 2000)
    x = y * integers("i32", 2000, low=-(2**25), high=2**25)
    x[1000:] = normal("f64", 1000) * 100
    x[:7], y[:7] = [1, -1, 6, -1, 1, 1e308, 1e-320], [0.1, 0.1, -2, np.inf, np.inf, 3e307, 3e-323]
    x[7:9], y[7:9] = [1e308, 1], [0.25, 5e-324]  # the quotient overflows
    x[9:12], y[9:12] = [np.inf, -np.inf, np.inf], [2, 0.5, 0]
    run(x, y, exact(x % y), exact(x // y), layouts=["dense"])


@case("""
@export
def scaled(x: f16[N], y: Out[f16[2, N]]):
    for n in grid(tiles(N, 64)):
        y[0, n], y[1, n] = x[n] / 65536, x[n] / 1024 * 131072
""")
def halves_meet_literals_that_they_cannot_hold(run):
    x = integers("f16", 100, low=-400, high=400)
    run(x, exact(np.float16([wide(x) / 2**16, wide(x) * 128])), layouts=["dense"])


def infinite_operands(tile):
    @case(
        f"""
        @export
        def products(a: f32[M, 32], h: f16[M, 32], g: bf16[M, 32], e: f8e5m2[M, 32],
                     b: f32[32, N], c: Out[f32[4, M, N]]):
            for m, n in grid(tiles(M, {tile}), tiles(N, 16)):
                c[0, m, n] = dot(a[m, :], b[:, n])
                c[1, m, n] = dot(h[m, :], b[:, n])
                c[2, m, n] = dot(g[m, :], b[:, n])
                c[3, m, n] = dot(b[:, n].T, e[m, :].T).T
        """,
        name=f"infinite_operands_{tile}",
    )
    def check(run):
        # The simulator lets a single product overflow, which NVIDIA's tensor cores do not.
        for size in (1, 1e4) if run.fast else (1,):
            a, b = normal("f16", 9, 32) * np.float32(size), normal("f32", 32, 12) * np.float32(size)
            b[:, :3] = convert(b[:, :3], "bf16")  # so their low parts are 0
            a[0, 3], a[1, 7], a[2, :2], a[3, 9] = np.inf, -np.inf, np.inf, np.nan
            b[3, 4], b[20, 5], b[7, 6], a[4, 20] = -np.inf, np.inf, 0, 0
            narrow = [a.astype(DTYPES[type]) for type in ("f16", "bf16", "f8e5m2")]
            terms = np.stack([wide(x)[:, :, None] * wide(b) for x in (a, *narrow)])
            run(a, *narrow, b, close(terms.sum(2), atol=1e-4 * size**2), layouts=["padded"])


infinite_operands(16)
infinite_operands(64)


def quotients_of_products(name):
    @case(
        f"""
        @export
        def halves(x: {name}[N], y: {name}[N], quotient: Out[{name}[N]], rest: Out[{name}[N]]):
            for n in grid(tiles(N, 64)):
                quotient[n], rest[n] = x[n] * y[n] // 2, x[n] * y[n] % 2
        """,
        name=f"{name}_quotients_of_products_that_round",
    )
    def check(run):
        x, y = abs(normal(name, 100)) * 8, abs(normal(name, 100))
        run(x, y, exact(x * y // 2), exact(x * y % 2), layouts=["dense"])


for name in "f16", "f32", "f64":
    quotients_of_products(name)
