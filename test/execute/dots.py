# RUN: %execute %s
"""Matrix products: types, shapes, operand layouts and precisions.

Most operands are small whole numbers, so the result is exact however the hardware adds.
"""

import numpy as np

from harness.cases import case
from harness.data import convert, integers, normal, random_bits, wide
from harness.expect import close, exact
from harness.memory import LaidOut


def matmul(a_type, b_type, c_type, tile, *, shapes=None, hints="", loop_hints=""):
    """A tiled product, by default ragged on every axis, with one and with several trips of K."""
    tile_m, tile_n, tile_k = tile
    words = [a_type, b_type, "x".join(map(str, tile)), hints, loop_hints]
    accumulator = {"i32": "i32", "f64": "f64"}.get(c_type, "f32")

    @case(
        f"""
        @export
        def product(a: {a_type}[M, K], b: {b_type}[K, N], c: Out[{c_type}[M, N]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, {tile_n}), {hints}):
                acc = zeros({accumulator}, m, n)
                for k in tiles(K, {tile_k}, {loop_hints}):
                    acc += dot(a[m, k], b[k, n])
                c[m, n] = acc
        """,
        name="_".join(word.replace("=", "") for word in words if word),
    )
    def check(run):
        ragged = [(tile_m + 3, tile_n + 5, 2 * tile_k + 3), (tile_m, tile_n, tile_k)]
        for m, n, k in shapes or ragged:
            a, b = integers(a_type, m, k), integers(b_type, k, n)
            run(a, b, exact(convert(wide(a) @ wide(b), c_type)))


# Large enough for a warp group's instruction.
matmul("f16", "f16", "f16", (128, 128, 64))
matmul("bf16", "bf16", "bf16", (64, 64, 32))
matmul("f32", "f32", "f32", (64, 32, 32))
matmul("f8e4m3", "f8e4m3", "f32", (64, 64, 64))
matmul("f8e5m2", "f8e4m3", "f32", (64, 32, 32))
matmul("i8", "i8", "i32", (64, 64, 64))
matmul("f16", "f16", "f32", (128, 256, 64), hints="warps=8", shapes=[(130, 200, 150)])
matmul("f16", "f16", "f32", (192, 72, 48), shapes=[(200, 80, 100)])

# Mixed and narrow types.
matmul("f16", "bf16", "f32", (32, 32, 32))
matmul("bf16", "f8e4m3", "f32", (16, 64, 64))
matmul("f4e2m1", "f16", "f32", (64, 16, 64))
matmul("f8e4m3fnuz", "f4e2m1", "f32", (16, 16, 32))
matmul("f32", "f16", "f32", (16, 32, 16))
matmul("u8", "i8", "i32", (16, 16, 32))
matmul("i4", "u4", "i32", (16, 16, 64))
matmul("i32", "i16", "i32", (8, 8, 8))
matmul("f64", "f64", "f64", (16, 16, 8))

# Small, odd and skinny.
matmul("f16", "f16", "f32", (1, 1, 1))
matmul("f16", "f16", "f32", (5, 7, 3))
matmul("bf16", "bf16", "f32", (37, 50, 21))
matmul("f16", "f16", "f32", (1, 128, 64))
matmul("f16", "f16", "f32", (128, 1, 64))
matmul("f16", "f16", "f32", (16, 128, 64))

# Loops with no trips, and shorter than, as long as and longer than their pipeline.
DEPTHS = [(64, 40, k) for k in (0, 1, 32, 33, 96, 128, 129, 300)]
matmul("f16", "f16", "f32", (64, 64, 32), loop_hints="stages=4", shapes=DEPTHS)
matmul("bf16", "bf16", "f32", (16, 64, 32), loop_hints="stages=2", shapes=DEPTHS)
matmul("f16", "f16", "f32", (64, 16, 32), loop_hints="stages=1", shapes=DEPTHS[:4])


def transposed(type, tile):
    @case(
        f"""
        @export
        def products(a: {type}[M, K], at: {type}[K, M], b: {type}[K, N], bt: {type}[N, K],
                     c: Out[f32[2, M, N]], ct: Out[f32[N, M]]):
            for m, n in grid(tiles(M, {tile}), tiles(N, {tile})):
                first = zeros(f32, m, n)
                second = zeros(f32, m, n)
                for k in tiles(K, {tile}):
                    first += dot(a[m, k], bt[n, k].T)
                    second += dot(at[k, m].T, b[k, n])
                c[0, m, n] = first
                c[1, m, n] = second
                ct[n, m] = first.T
        """,
        name=f"transposed_{type}_{tile}",
    )
    def check(run):
        a, b = integers(type, 70, 150), integers(type, 150, 45)
        c = wide(a) @ wide(b)
        run(a, a.T, b, b.T, exact(np.stack([c, c])), exact(c.T))


transposed("f16", 64)
transposed("bf16", 16)
transposed("f8e4m3", 64)
transposed("f32", 32)


@case("""
@export
@variant(stride(a, 0) == 1, stride(b, 0) == 1)
def product(a: f16[M, K], b: f16[K, N], c: Out[f32[M, N]]):
    for m, n in grid(tiles(M, 64), tiles(N, 64)):
        acc = zeros(f32, m, n)
        for k in tiles(K, 64):
            acc += dot(a[m, k], b[k, n])
        c[m, n] = acc
""")
def column_major_operands(run):
    a, b = integers("f16", 70, 150), integers("f16", 150, 45)
    run(LaidOut(a, "transposed"), LaidOut(b, "transposed"), exact(wide(a) @ wide(b)))


@case("""
@export
def products(a: u8[M, 64], b: i8[64, N], c: Out[i32[M, N]], squares: Out[i32[M, M]]):
    for m, n in grid(tiles(M, 64), tiles(N, 32)):
        c[m, n] = dot(a[m, :], b[:, n])
        if n.id == 0:
            squares[m, m] = dot(a[m, :], a[m, :].T)
""")
def bytes_keep_their_signedness(run):
    a, b = random_bits("u8", 50, 64), random_bits("i8", 64, 37)
    run(a, b, exact(wide(a) @ wide(b)), exact(wide(a) @ wide(a).T))


def precisions(tile_m):
    @case(
        f"""
        @export
        def products(a: f32[M, 64], b: f32[64, N], h: f16[M, 64], g: bf16[64, N],
                     c: Out[f32[5, M, N]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, 16)):
                c[0, m, n] = dot(a[m, :], b[:, n])
                c[1, m, n] = dot(a[m, :], b[:, n], precision="f32")
                c[2, m, n] = dot(a[m, :], b[:, n], precision="tf32")
                c[3, m, n] = dot(h[m, :], b[:, n])
                c[4, m, n] = dot(h[m, :], g[:, n])
        """,
        name=f"precisions_{tile_m}",
    )
    def check(run):
        # The scales take f32 and bf16 operands outside the range of f16.
        for scale in (1, 1e12, 1e-12):
            a, b = (normal("f32", *shape) * np.float32(scale) for shape in ((70, 64), (64, 21)))
            h, g = normal("f16", 70, 64), convert(b, "bf16")
            pairs = [(wide(x), wide(y)) for x, y in [(a, b), (a, b), (a, b), (h, b), (h, g)]]
            bounds = np.array([1e-5, 5e-7, 2e-3, 1e-5, 1e-6])[:, None, None]
            sizes = np.stack([abs(x) @ abs(y) for x, y in pairs])
            rows = ["default", "f32", "tf32", "f16 by f32", "f16 by bf16"]
            expected = np.stack([x @ y for x, y in pairs])
            run(a, b, h, g, close(expected, atol=bounds * sizes, rows=rows))


precisions(16)
precisions(64)


def scaled(a_type, a_scale_type, b_type, b_scale_type, block, tile):
    tile_m, tile_n, tile_k = tile
    a_scale = f"a_scale[m, k // {block}]" if a_scale_type else "None"
    b_scale = f"b_scale[k // {block}, n]" if b_scale_type else "None"

    @case(
        f"""
        @export
        def product(a: {a_type}[M, K], a_scale: {a_scale_type or "f32"}[M, cdiv(K, {block})],
                    b: {b_type}[K, N], b_scale: {b_scale_type or "f32"}[cdiv(K, {block}), N],
                    c: Out[f32[M, N]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, {tile_n})):
                acc = zeros(f32, m, n)
                for k in tiles(K, {tile_k}):
                    acc += dot_scaled(a[m, k], {a_scale}, b[k, n], {b_scale})
                c[m, n] = acc
        """,
        name=f"scaled_{a_type}_{a_scale_type}_{b_type}_{b_scale_type}".lower(),
    )
    def check(run):
        def values(type, *shape):
            return random_bits(type, *shape) if "4e2m1" in type else normal(type, *shape)

        def scales(type, *shape):
            return convert(
                np.exp2(normal("f64", *shape)) if type else np.ones(shape), type or "f32"
            )

        for k in (2 * tile_k + block, tile_k + 6):
            m, n, blocks = tile_m + 3, tile_n + 2, -(-k // block)
            a, b = values(a_type, m, k), values(b_type, k, n)
            sa, sb = scales(a_scale_type, m, blocks), scales(b_scale_type, blocks, n)
            x = wide(a) * wide(sa).repeat(block, axis=1)[:, :k]
            y = wide(b) * wide(sb).repeat(block, axis=0)[:k]
            run(a, sa, b, sb, close(x @ y, atol=1e-5 * (abs(x) @ abs(y))))


scaled("f4e2m1", "f8e4m3", "f4e2m1", "f8e4m3", 16, (64, 32, 64))
scaled("f8e4m3", "f8e8m0", "f8e5m2", "f8e8m0", 32, (32, 32, 64))
scaled("bf16", None, "f4e2m1", "f8e8m0", 32, (16, 64, 64))
scaled("i4", "f16", "f16", None, 32, (32, 8, 64))
scaled("f8e4m3", "f32", "i8", "f32", 16, (5, 3, 32))
