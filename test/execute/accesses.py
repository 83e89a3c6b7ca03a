# RUN: %execute %s
"""Loads and stores: every type and layout, gathers, scatters, and indices outside the tensor."""

import numpy as np

from harness.cases import case
from harness.data import DTYPES, integers, normal, random_bits, rng, wide
from harness.expect import exact, identical
from harness.memory import LaidOut

EVERY_LAYOUT = ("dense", "padded", "skewed", "transposed", "reversed")


def take(array, *indices):
    """`array[indices]`, with zero wherever an index is outside."""
    indices = np.broadcast_arrays(*indices)
    inside = np.all([(i >= 0) & (i < n) for i, n in zip(indices, array.shape, strict=False)], 0)
    taken = array[tuple(np.where(inside, i, 0) for i in indices)]
    taken[~inside] = 0
    return taken


def copies(name, types, layouts):
    parameters = ", ".join(f"x_{t}: {t}[M, N], y_{t}: Out[{t}[M, N]]" for t in types)
    stores = "".join(f"        y_{t}[m, n] = x_{t}[m, n]\n" for t in types)
    header = f"@export\ndef copy({parameters}):\n"

    @case(f"{header}    for m, n in grid(tiles(M, 8), tiles(N, 128)):\n{stores}", name=name)
    def check(run):
        for shape in ((11, 133), (8, 128), (1, 1)):
            inputs = [random_bits(type, *shape) for type in types]
            run(*(value for x in inputs for value in (x, identical(x))), layouts=layouts)


def of_size(*sizes):
    four_bit = ("i4", "u4", "f4e2m1")
    return [t for t, dtype in DTYPES.items() if dtype.itemsize in sizes and t not in four_bit]


copies("copy_bytes", of_size(1), EVERY_LAYOUT)
copies("copy_halves", of_size(2), EVERY_LAYOUT)
copies("copy_words", of_size(4, 8), EVERY_LAYOUT)
copies("copy_nibbles", ["i4", "u4", "f4e2m1"], EVERY_LAYOUT[:4])


@case("""
@export
def add(x: f16[B, M, N], y: f32[B, M, N], z: Out[bf16[B, M, N]]):
    for b, m, n in grid(tiles(B, 2), tiles(M, 8), tiles(N, 32)):
        z[b, m, n] = x[b, m, n] + y[b, m, n]
""")
def layouts_mix_in_one_call(run):
    x, y = integers("f16", 3, 11, 45), integers("f32", 1, 11, 45).repeat(3, axis=0)
    for layout in ("repeated", "skewed", "transposed"):
        run(x, LaidOut(y, layout), exact(wide(x) + y))
    run(x, y, LaidOut(exact(wide(x) + y), "reversed"))


@case("""
@export
def unpack(x: f4e2m1[M, N], shift: i32, y: Out[f32[M, N]], corner: Out[f32[M]],
           codes: InOut[u4[M, N]]):
    for m in grid(tiles(M, 4)):
        corner[m] = x[m, N - 1]
        for n in tiles(N, 64):
            y[m, n] = x[m, n + shift]
        for n in tiles(shift, N - 1, 7):
            codes[m, n] = 9
""")
def nibbles_at_odd_offsets(run):
    x, codes = random_bits("f4e2m1", 5, 70), random_bits("u4", 5, 70)
    packed = x.view(np.uint8)[:, ::2] | x.view(np.uint8)[:, 1::2] << 4
    for shift, given in ((3, x), (2, packed)):
        written = wide(codes)
        written[:, shift:-1] = 9
        shifted = take(wide(x).T, np.arange(70) + shift).T
        run(given, shift, exact(shifted), exact(x[:, -1]), exact(written, initial=codes))


@case("""
@export
def shift(x: f16[M, N], down: i64, right: i64, loaded: Out[f16[M, N]], stored: InOut[f16[M, N]]):
    for m, n in grid(tiles(M, 16), tiles(N, 64)):
        loaded[m, n] = x[m + down, n + right]
        stored[m + down, n + right] = x[m, n]
""")
def shifted_tiles_leave_the_tensor(run):
    x, old = normal("f16", 21, 72), normal("f16", 21, 72)
    rows, columns = np.indices(x.shape)
    for down, right in ((0, 0), (1, 8), (-3, -1), (20, -71), (-21, 5), (2**32, 0), (0, -(2**40))):
        sources = rows - down, columns - right
        stored = np.where(take(np.ones(x.shape, bool), *sources), take(x, *sources), old)
        loaded = take(x, rows + down, columns + right)
        run(x, down, right, exact(loaded), exact(stored, initial=old))


@case("""
@export
def pick(x: f32[M, 12], at: i64[B], elements: Out[f32[B]], rows: Out[f32[B, 12]],
         windows: Out[f32[B, 3, 5]], marks: InOut[i32[M]], sizes: Out[i64[B]]):
    for b in grid(B):
        i = at[b]
        elements[b] = x[i, i]
        rows[b, :] = x[i, :]
        windows[b, :, :] = x[i:i + 3, 9:14]
        marks[i] = b
        sizes[b] = x.shape[0] * 100 + x.shape[1]
""")
def scalar_indices_and_slices(run):
    x, at = normal("f32", 20, 12), np.int64([0, 11, 12, 19, 20, -1, -2, 2**32 + 1, -(2**62)])
    marks = np.full(20, -1, np.int32)
    marked = marks.copy()
    marked[at[:4]] = range(4)
    windows = take(x, at[:, None, None] + np.arange(3)[:, None], np.arange(9, 14))
    run(
        x,
        at,
        exact(take(x, at, at)),
        exact(take(x, at)),
        exact(windows),
        exact(marked, initial=marks),
        exact(np.full(9, 2012)),
    )


def gathers(type, index):
    @case(
        f"""
        @export
        def gather(x: {type}[R, C], i: {index}[M], j: {index}[M], table: {index}[M, 3],
                   rows: Out[{type}[M, C]], columns: Out[{type}[R, M]], pairs: Out[{type}[M]],
                   crossed: Out[{type}[M, 3]], stacked: Out[{type}[M, 3, 8]]):
            for m in grid(tiles(M, 24)):
                for c in tiles(C, 32):
                    rows[m, c] = x[i[m], c]
                for r in tiles(R, 8):
                    columns[r, m] = x[r, j[m]]
                pairs[m] = x[i[m], j[m]]
                crossed[m, :] = x[i[m][:, None], arange(3)[None, :] * 2]
                stacked[m, :, :] = x[table[m, :], :8]
        """,
        name=f"gather_{type}_by_{index}",
    )
    def check(run):
        x = integers(type, 200, 42)
        i, table = (integers(index, *shape, low=-9, high=220) for shape in ([38], [38, 3]))
        j = integers(index, 38, low=-4, high=46)
        if index == "i64":
            i[:2], j[2:4] = [2**32 + 1, -(2**63)], [2**32, 2**63 - 1]
        w = wide(x)
        crossed = take(w, i[:, None], np.arange(3) * 2)
        expected = [take(w, i), take(w.T, j).T, take(w, i, j), crossed, take(w, table)[..., :8]]
        run(x, i, j, table, *map(exact, expected))


gathers("f16", "i32")
gathers("f64", "i64")
gathers("i4", "u8")


@case("""
@export
def scatter(x: f32[M, C], i: i32[M], j: i64[M], rows: InOut[f16[R, C]], columns: InOut[f32[C, R]],
            points: InOut[i8[R, R]]):
    for m in grid(tiles(M, 16)):
        for c in tiles(C, 32):
            rows[i[m], c] = x[m, c]
            columns[c, i[m]] = x[m, c].T
        points[i[m], j[m]] = 7
""")
def scatters(run):
    # Row 0 is never named, so a padding lane that took part would show there.
    x, j = integers("f32", 27, 45), integers("i64", 27, low=-2, high=31)
    i = rng.permutation(np.int32([*range(-4, 0), *range(1, 34)]))[:27]
    before = [normal("f16", 30, 45), normal("f32", 45, 30), np.zeros((30, 30), np.int8)]
    rows, columns, points = after = [array.copy() for array in before]
    inside = (i >= 0) & (i < 30)
    rows[i[inside]], columns[:, i[inside]] = x[inside], x[inside].T
    inside &= (j >= 0) & (j < 30)
    points[i[inside], j[inside]] = 7
    run(x, i, j, *(exact(new, initial=old) for old, new in zip(before, after, strict=True)))


@case("""
@export
def reverse(x: InOut[f32[B, 32, 32]], line: InOut[i32[B, 300]], last: Out[i32[B]]):
    for b in grid(B):
        x[b, :, :] = x[b, :, :].T + 1
        x[b, :, :] = x[b, :, :].T * 2
        for _ in range(3):
            line[b, 1:300] = line[b, 0:299] + 1
        line[b, 0] = line[b, 299]
        last[b] = sum(line[b, :], axis=0)
""")
def a_trip_sees_its_own_stores(run):
    x, line = integers("f32", 2, 32, 32), integers("i32", 2, 300, high=99)
    moved = line.copy()
    for _ in range(3):
        moved[:, 1:] = moved[:, :-1] + 1
    moved[:, 0] = moved[:, -1]
    run(exact((x + 1) * 2, initial=x), exact(moved, initial=line), exact(moved.sum(1)))


@case("""
@export
def swap(x: InOut[f32[N]], y: InOut[f32[N]]):
    for n in grid(tiles(N, 200)):
        old = x[n]
        x[n] = y[n]
        y[n] = old + x[n]
""")
def a_load_keeps_its_value_after_a_store(run):
    x, y = integers("f32", 333), integers("f32", 333)
    run(exact(y, initial=x), exact(x + y, initial=y))
