# RUN: %execute %s -t gfx942,gfx950
"""The forms that reach AMD's larger, scaled and foreign-format MFMAs, and its loads into LDS."""

import numpy as np

from harness.cases import case
from harness.data import DTYPES, convert, integers, normal, random_bits, rng, wide
from harness.expect import close, exact

FAST = ["padded"]


def every_code(type):
    return np.arange(16 if type == "f4e2m1" else 256, dtype=np.uint8).view(DTYPES[type])


def large(type):
    """Each warp has two 32x32 tiles. The operands lie along K, and then across it."""
    result = "i32" if type[0] in "iu" else "f32"

    @case(
        f"""
        @export
        def products(a: {type}[M, K], bt: {type}[N, K], at: {type}[K, M], b: {type}[K, N],
                     c: Out[{result}[M, N]]):
            for m, n in grid(tiles(M, 64), tiles(N, 64), warps=2):
                acc = zeros({result}, m, n)
                for k in tiles(K, 32):
                    acc += dot(a[m, k], bt[n, k].T, precision="f32")
                    acc += dot(at[k, m].T, b[k, n], precision="f32")
                c[m, n] = acc
        """,
        name=f"large_{type}",
    )
    def check(run):
        a, b = integers(type, 80, 112), integers(type, 112, 96)
        other_a, other_b = integers(type, 80, 112), integers(type, 112, 96)
        expected = wide(a) @ wide(b) + wide(other_a) @ wide(other_b)
        run(a, b.T, other_a.T, other_b, exact(expected), layouts=FAST)


for each in ("f16", "bf16", "f32", "i8", "f8e4m3", "f8e4m3fnuz"):
    large(each)


def deep_ring(type, depth, rows, warps):
    """Both chips fill such a ring straight into LDS. Its loop may end before it is full."""

    @case(
        f"""
        @export
        def product(a: {type}[M, K], rows: i32[16], b: {type}[N, K], c: Out[f32[16, N]]):
            for n in grid(tiles(N, 48), warps={warps}):
                acc = zeros(f32, 16, n)
                for k in tiles(K, {depth}, stages=4):
                    acc += dot(a[{rows}, k], b[n, k].T)
                c[:, n] = acc
        """,
        name=f"deep_ring_{type}",
    )
    def check(run):
        picked = np.int32(rng.permutation(20)[:16] if "rows" in rows else range(16))
        for k in (depth, 2 * depth, 5 * depth + 16):
            a, b = integers(type, 20, k), integers(type, 52, k)
            run(a, picked, b, exact(wide(a[picked]) @ wide(b).T), layouts=FAST)


deep_ring("f16", 64, ":16", 1)
deep_ring("f8e4m3", 128, "rows[:]", 4)


@case("""
@export
def product(a: i8[M, M], b: bf16[M, 128], c: Out[f32[M, 128]]):
    for m in grid(tiles(M, 16)):
        c[m, :] = dot(bf16(a[m, m]).T, b[m, :])
""")
def tile_smaller_than_one_copy(run):
    """A wave's load into LDS would write past the end of its buffer."""
    a, b = integers("i8", 16, 16), integers("bf16", 16, 128)
    run(a, b, exact(wide(a).T @ wide(b)), layouts=FAST)


@case("""
@export
def fill(y: Out[i16[M, 2]]):
    for m in grid(tiles(M, 64)):
        y[m, :] = 7
""")
def buffer_store_of_a_constant_word(run):
    run(exact(np.full((70, 2), 7)), layouts=FAST)


def codes_in_dots(type, targets=None):
    @case(
        f"""
        @export
        def product(a: {type}[256, 32], b: {type}[256, 32], c: Out[f32[256, 256]]):
            for m, n in grid(tiles(256, 64), tiles(256, 64)):
                c[m, n] = dot(a[m, :], b[n, :].T) + 1
        """,
        name=f"every_pair_of_{type}",
        targets=targets,
    )
    def check(run):
        """Each byte of a word takes a turn. Both zeros and the NaNs are among the codes."""
        for column in range(4):
            a = np.zeros((256, 32), DTYPES[type])
            a[:, column] = every_code(type)
            products = np.outer(wide(a[:, column]), wide(a[:, column]))
            run(a, a, exact(np.float32(products) + np.float32(1)), layouts=FAST)


# NVIDIA's 8-bit MMA adds the 1 at its own, lower precision. ranges.py has its products alone.
codes_in_dots("f8e4m3", targets=["cpu", "sm_80", "gfx942", "gfx950"])
codes_in_dots("f8e4m3fnuz")


def scaled(a_type, b_type, b_scale="b_scale[n, k // 32].T"):
    @case(
        f"""
        @export
        def product(a: {a_type}[M, K], a_scale: f8e8m0[M, K // 32], b: {b_type}[N, K],
                    b_scale: f8e8m0[N, K // 32], c: Out[f32[M, N]]):
            for m, n in grid(tiles(M, 32), tiles(N, 64)):
                acc = zeros(f32, m, n)
                for k in tiles(K, 256):
                    acc += dot_scaled(a[m, k], a_scale[m, k // 32], b[n, k].T, {b_scale})
                c[m, n] = acc
        """,
        name=f"scaled_{a_type}_{b_type}",
    )
    def check(run):
        """Every block has its own scale, so a wrong order along K shows."""

        def operand(type, rows, k):
            values = random_bits(type, rows, k) if type == "f4e2m1" else normal(type, rows, k)
            return values, convert(2.0 ** rng.integers(-3, 4, (rows, k // 32)), "f8e8m0")

        for k in (512, 352):
            (a, sa), (b, sb) = operand(a_type, 35, k), operand(b_type, 70, k)
            sa[3, 5] = np.nan
            x = wide(a) * wide(sa).repeat(32, axis=1)
            y = wide(b) * (1 if b_scale == "None" else wide(sb).repeat(32, axis=1))
            bound = 1e-5 * np.nan_to_num(abs(x) @ abs(y.T))
            run(a, sa, b, sb, close(x @ y.T, atol=bound), layouts=FAST)


scaled("f4e2m1", "f4e2m1")
scaled("f8e4m3", "f4e2m1")
scaled("f4e2m1", "f8e5m2", b_scale="None")


def scaled_widening(type):
    @case(
        f"""
        @export
        def widen(x: {type}[256, 256], scales: f8e8m0[256], b: Out[bf16[256, 256]],
                  h: Out[f16[256, 256]]):
            for m in grid(tiles(256, 16)):
                values = f32(x[m, :]) * f32(scales[m])[:, None]
                b[m, :] = values
                h[m, :] = values
        """,
        name=f"every_{type}_by_every_scale",
    )
    def check(run):
        x, scales = np.resize(every_code(type), (256, 256)), every_code("f8e8m0")
        values = convert(wide(x) * wide(scales)[:, None], "f32")
        run(x, scales, exact(convert(values, "bf16")), exact(convert(values, "f16")), layouts=FAST)


scaled_widening("f4e2m1")
scaled_widening("f8e4m3")
