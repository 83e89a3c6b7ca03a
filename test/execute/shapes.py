# RUN: %execute %s
"""Ops that make tiles or rearrange their elements, mostly at sizes that are no power of two."""

import numpy as np

from harness.cases import case
from harness.data import integers, normal, random_bits, wide
from harness.expect import exact, identical


@case("""
@export
def make(grid_of: Out[i64[M, 37]], filled: Out[f16[M, 5]], about: Out[i64[M, 3]],
         triangle: Out[f32[M, 24]], blank: Out[bf16[M, 3]]):
    for m in grid(tiles(M, 24)):
        grid_of[m, :] = m.index[:, None] * 100 + arange(37)[None, :]
        filled[m, :] = full(f16, -inf, m, 5)
        about[m, 0] = m.begin
        about[m, 1] = m.end
        about[m, 2] = full(i64, m.id, m)
        triangle[m, :] = where(m.index[:, None] - m.begin >= arange(24)[None, :], 1.5, 0.0)
        blank[m, :] = zeros(bf16, m, 3)
""")
def made_tiles_and_tile_indices(run):
    rows = np.arange(61)
    begin = rows // 24 * 24
    run(
        exact(rows[:, None] * 100 + np.arange(37)),
        exact(np.full((61, 5), -np.inf)),
        exact(np.stack([begin, np.minimum(begin + 24, 61), rows // 24], axis=1)),
        exact(1.5 * ((rows - begin)[:, None] >= np.arange(24))),
        exact(np.zeros((61, 3))),
    )


def transposes(type, tile_m, tile_n):
    @case(
        f"""
        @export
        def transpose(x: {type}[M, N], y: Out[{type}[N, M]]):
            for m, n in grid(tiles(M, {tile_m}), tiles(N, {tile_n})):
                y[n, m] = x[m, n].T
        """,
        name=f"transpose_{type}_{tile_m}x{tile_n}",
    )
    def check(run):
        x = random_bits(type, 70, 106)
        run(x, identical(x.T))


transposes("f16", 64, 64)
transposes("f32", 24, 50)
transposes("u8", 32, 64)
transposes("i64", 7, 16)
transposes("bool", 16, 32)
transposes("f4e2m1", 32, 32)


@case("""
@export
def spread(column: f32[M], row: f32[N], one: f32[1, 1], outer: Out[f32[M, N]],
           rows: Out[f32[M, N]], cube: Out[f32[M, 3, N]], square: Out[f32[M, 24]]):
    for m, n in grid(tiles(M, 24), tiles(N, 40)):
        outer[m, n] = column[m][:, None] * row[n][None, :] + one[:, :]
        rows[m, n] = row[n]
        cube[m, :, n] = column[m][:, None, None] + row[n] + arange(3)[:, None]
        if n.id == 0:
            square[m, :] = pad(column[m][:, None] - column[m][None, :], 9, 1)
""")
def broadcasts(run):
    column, row, one = integers("f32", 31), integers("f32", 53), np.float32([[5]])
    padded = np.pad(column, (0, 17), constant_values=np.nan).reshape(2, 24).repeat(24, axis=0)[:31]
    run(
        column,
        row,
        one,
        exact(np.outer(column, row) + 5),
        exact(np.tile(row, (31, 1))),
        exact(column[:, None, None] + row + np.arange(3)[:, None]),
        exact(np.nan_to_num(column[:, None] - padded, nan=9)),
    )


def slices(type, width, cut):
    @case(
        f"""
        @export
        def cut(x: {type}[M, {width}], rotated: Out[{type}[M, {width}]],
                middle: Out[{type}[M, {cut - 1}]], column: Out[{type}[M]],
                stacked: Out[{type}[{width + cut}, M]]):
            for m in grid(tiles(M, 16)):
                tile = x[m, :]
                rotated[m, :] = concat(tile[:, {cut}:], tile[:, :{cut}], axis=1)
                middle[m, :] = tile[:, 3:{cut + 2}]
                column[m] = tile[:, {cut}]
                stacked[:, m] = concat(tile.T, tile.T[:{cut}, :], axis=0)
        """,
        name=f"slice_and_concat_{type}_{width}_at_{cut}",
    )
    def check(run):
        x = normal(type, 21, width)
        stacked = np.concatenate([x.T, x.T[:cut]])
        run(x, *map(exact, [np.roll(x, -cut, 1), x[:, 3 : cut + 2], x[:, cut], stacked]))


slices("f16", 192, 128)
slices("f32", 37, 11)


def reshapes(rows, columns, inner):
    outer = columns // inner

    @case(
        f"""
        @export
        def rearrange(x: i32[B, {rows}, {columns}], flat: Out[i32[B, {rows * columns}]],
                      swapped: Out[i32[B, {columns}, {rows}]],
                      turned: Out[i32[B, {inner}, {rows}, {outer}]],
                      interleaved: Out[i32[B, {rows}, {columns}]]):
            for b in grid(B):
                tile = x[b, :, :]
                flat[b, :] = reshape(tile, {rows * columns})
                swapped[b, :, :] = reshape(tile, {columns}, {rows})
                split = reshape(tile, {rows}, {outer}, {inner})
                turned[b, :, :, :] = permute(split, 2, 0, 1)
                interleaved[b, :, :] = reshape(permute(split, 0, 2, 1), {rows}, {columns})
        """,
        name=f"reshape_and_permute_{rows}x{columns}",
    )
    def check(run):
        x = random_bits("i32", 2, rows, columns)
        split = x.reshape(2, rows, outer, inner)
        run(
            x,
            exact(x.reshape(2, -1)),
            exact(x.reshape(2, columns, rows)),
            exact(split.transpose(0, 3, 1, 2)),
            exact(split.transpose(0, 1, 3, 2).reshape(x.shape)),
        )


reshapes(16, 64, 2)
reshapes(7, 30, 5)


@case("""
@export
def blocks(x: f32[M, K], peaks: Out[f32[M, K // 16]], lowered: Out[f32[M, K]]):
    assert K % 16 == 0
    for m, k in grid(tiles(M, 8), tiles(K, 96)):
        split = reshape(x[m, k], m, k // 16, 16)
        peak = max(split, axis=2)
        peaks[m, k // 16] = peak
        lowered[m, k] = reshape(split - peak[:, :, None], m, k)
""")
def a_tile_index_splits_into_blocks(run):
    x = integers("f32", 11, 128, low=-99, high=-1)
    peaks = x.reshape(11, 8, 16).max(2)
    run(x, exact(peaks), exact(x - peaks.repeat(16, axis=1)))


@case("""
@export
@variant(N <= 20)
def extend(x: f16[M, N], wider: Out[f16[M, 20]], taller: Out[f16[cdiv(M, 6), 6, N]]):
    for m in grid(tiles(M, 6)):
        wider[m, :] = pad(x[m, :] + 1, -inf, 1)
        taller[m.id, :, :] = pad(x[m, :], 7, 0)
""")
def pad_fills_what_is_missing(run):
    x = integers("f16", 8, 13)
    wider = np.pad(wide(x) + 1, [(0, 0), (0, 7)], constant_values=-np.inf)
    run(x, exact(wider), exact(np.pad(x, [(0, 4), (0, 0)], constant_values=7).reshape(2, 6, 13)))
