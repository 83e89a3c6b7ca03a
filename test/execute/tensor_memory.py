# RUN: %execute %s
"""Each way in which a dot reaches tensor memory, on the targets that have it."""

import numpy as np

from harness.cases import case
from harness.data import convert, integers, random_bits, rng, wide
from harness.expect import exact

TARGETS = ["sm_100a"]
FAST = ["padded"]


def product(name, type, tile, hints="", *, rhs="b[k, n]", start="zeros(f32, m, n)", extra=""):
    tile_m, tile_n, tile_k = tile

    @case(
        f"""
        @export
        def product(a: {type}[M, K], b: {type}[K, N], bt: {type}[N, K], first: f32[M, N],
                    c: Out[f32[M, N]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, {tile_n}), {hints}):
                acc = {start}
                for k in tiles(K, {tile_k}):
                    acc += dot(a[m, k], {rhs}{extra})
                c[m, n] = acc
        """,
        name=name,
        targets=TARGETS,
    )
    def check(run):
        # With no trips, and with more than the ring has slots; with more tiles than processors.
        m, n = (9 if "persistent" in hints else 1) * tile_m + 3, tile_n + 16
        for k in (0, 4 * tile_k + 16):
            a, b, first = integers(type, m, k), integers(type, k, n), integers("f32", m, n)
            total = wide(a) @ wide(b) + (wide(first) if "first" in start else 0)
            run(a, b, b.T, first, exact(total), layouts=FAST)


product("two_accumulators", "f16", (128, 32, 32), "persistent=1", start="first[m, n]")
product("blocks_of_both_sides", "bf16", (256, 128, 16), "warps=8", rhs="bt[n, k].T")
product("wider_than_an_instruction", "f16", (64, 320, 16), "warps=8")
product("swapped", "f16", (8, 128, 64), "persistent=1")
product("tf32", "f32", (128, 64, 32), rhs="bt[n, k].T", extra=', precision="tf32"')
product("fp8_along_n", "f8e5m2", (128, 64, 64))
product("in_line", "f16", (100, 40, 32), "producers=0", start="first[m, n]")
product("spare_warps", "bf16", (64, 8, 64), "warps=16", rhs="maximum(b[k, n], -9)")


def scaled(name, types, block, tile, hints="", *, end="K", layouts=FAST):
    a_type, b_type, scale_type = types
    tile_m, tile_n, tile_k = tile

    @case(
        f"""
        @export
        def product(a: {a_type}[M, K], b: {b_type}[N, K], a_scale: {scale_type}[M, S],
                    b_scale: {scale_type}[N, S], end: i64, c: Out[f32[M, N]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, {tile_n}), {hints}):
                acc = zeros(f32, m, n)
                for k in tiles({end}, {tile_k}):
                    s = k // {block}
                    acc += dot_scaled(a[m, k], a_scale[m, s], b[n, k].T, b_scale[n, s].T)
                c[m, n] = acc
        """,
        name=name,
        targets=TARGETS,
    )
    def check(run):
        m, n, k = tile_m + 5, (4 if "persistent" in hints else 1) * tile_n + 8, 3 * tile_k + 32
        used = k if end == "K" else k - 64
        operands, scales, products = [], [], []
        for type, rows in [(a_type, m), (b_type, n)]:
            values = random_bits(type, rows, k) if type == "f4e2m1" else integers(type, rows, k)
            # Powers of two keep the sums exact. Past the loop's end, the scales are NaN.
            scale = np.exp2(rng.integers(-1, 2, (rows, -(-k // block // 16) * 16 + 16)))
            if scale_type == "f8e4m3":
                scale[::7] *= rng.choice([-1, 1], scale[::7].shape)
            scale[:, used // block :] = np.nan
            operands.append(values)
            scales.append(convert(scale, scale_type))
            products.append(wide(values)[:, :used] * scale.repeat(block, axis=1)[:, :used])
        run(*operands, *scales, used, exact(products[0] @ products[1].T), layouts=layouts)


NVFP4 = ("f4e2m1", "f4e2m1", "f8e4m3")
MXFP4 = ("f4e2m1", "f4e2m1", "f8e8m0")
scaled("nvfp4", NVFP4, 16, (128, 128, 256), "persistent=1")
scaled("nvfp4_ending_early", NVFP4, 16, (24, 96, 32), end="end")
scaled("mxfp4", MXFP4, 32, (128, 256, 512))
scaled("mxfp4_in_sixteens", MXFP4, 16, (256, 40, 128))
scaled("mxfp8", ("f8e4m3", "f8e5m2", "f8e8m0"), 32, (128, 128, 128))
scaled("mxfp8_by_fp4", ("f8e4m3", "f4e2m1", "f8e8m0"), 32, (128, 16, 64))


@case(
    """
    @export
    def product(a: f4e2m1[M, 256], b: f4e2m1[128, 256], a_scale: f8e4m3[M, 16],
                b_scale: f8e4m3[128, 16], c: Out[f32[M, 128]]):
        for m in grid(tiles(M, 128), persistent=1):
            c[m, :] = dot_scaled(a[m, :], a_scale[m, :], b[:, :].T, b_scale[:, :].T)
    """,
    targets=TARGETS,
)
def every_trip_has_the_same_scaled_operand(run):
    a, b = (random_bits("f4e2m1", rows, 256) for rows in (9 * 128, 128))
    a_scale, b_scale = (rng.choice([-1, 0.5, 1, 2], (len(x), 16)) for x in (a, b))
    expected = (wide(a) * a_scale.repeat(16, 1)) @ (wide(b) * b_scale.repeat(16, 1)).T
    run(a, b, convert(a_scale, "f8e4m3"), convert(b_scale, "f8e4m3"), exact(expected), layouts=FAST)


@case(
    """
    @export
    def product(a: f16[M, K], b: f16[K, 64], bias: f32[64], c: Out[f32[M, 64]]):
        count = scratch(i32, 1)
        for _ in grid(1):
            count[0] = K // 64
        for m in grid(tiles(M, 128), persistent=1):
            shift = f32(a[m, 0:64]) + bias[:]
            acc = zeros(f32, m, 64)
            for t in range(count[0]):
                acc += dot(a[m, t * 64 : t * 64 + 64], b[t * 64 : t * 64 + 64, :])
            c[m, :] = acc + shift
    """,
    targets=TARGETS,
)
def the_issuer_waits_for_the_launch_before(run):
    a, b, bias = integers("f16", 300, 192), integers("f16", 192, 64), integers("f32", 64)
    run(a, b, bias, exact(wide(a) @ wide(b) + wide(a)[:, :64] + bias), layouts=FAST)
