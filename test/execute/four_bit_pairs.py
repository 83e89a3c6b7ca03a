# RUN: %execute %s
"""Four-bit tiles that change layout, which they do two to a byte where threads hold pairs."""

from harness.cases import case
from harness.data import convert, integers, random_bits, wide
from harness.expect import exact


def weights(type, rows, depth, is_left):
    product = "dot(f16(w[n, k]), x[:, k].T)" if is_left else "dot(x[:, k], f16(w[n, k]).T).T"

    @case(
        f"""
        @export
        def product(w: {type}[N, K], x: f16[16, K], y: Out[f32[N, 16]]):
            for n in grid(tiles(N, {rows})):
                total = zeros(f32, n, 16)
                for k in tiles(K, {depth}):
                    total += {product}
                y[n, :] = total
        """,
        name=f"{type}_{rows}x{depth}_on_the_{'left' if is_left else 'right'}",
    )
    def _(run):
        for n, k in ((2 * rows, 3 * depth), (rows + 5, depth + 32), (3, 7)):
            w, x = random_bits(type, n, k), integers("f16", 16, k)
            run(w, x, exact(wide(w) @ wide(x).T))


weights("u4", 64, 128, is_left=True)
weights("i4", 128, 64, is_left=True)
weights("f4e2m1", 48, 96, is_left=True)
weights("i4", 64, 128, is_left=False)
weights("f4e2m1", 96, 128, is_left=False)


def results(type):
    @case(
        f"""
        @export
        def quantise(a: f16[M, 16], b: f16[16, N], y: Out[{type}[M, N]]):
            for m, n in grid(tiles(M, 64), tiles(N, 128)):
                y[m, n] = dot(a[m, :], b[:, n])
        """,
        name=f"a_product_stored_as_{type}",
    )
    def _(run):
        for m, n in ((128, 256), (70, 160)):
            a, b = integers("f16", m, 16, low=-1, high=1), integers("f16", 16, n, low=-1, high=1)
            run(a, b, exact(convert(wide(a) @ wide(b), type)))


results("i4")
results("f4e2m1")
