# RUN: %execute %s
"""The right values of programs that once gave wrong ones or stopped the compiler."""

import numpy as np

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact
from harness.memory import LaidOut


@case("""
@export
def shifted(a: f16[16, K], b: f32[N, K], out: Out[f32[16, N]]):
    for n in grid(tiles(N, 256)):
        acc = zeros(f32, 16, n)
        for k in tiles(3, K, 16):
            acc += dot(a[:, k], b[n, k].T)
        out[:, n] = acc
""")
def small_operand_off_a_16_byte_boundary(run):
    a, b = integers("f16", 16, 40), integers("f32", 24, 40)
    run(a, b, exact(wide(a)[:, 3:] @ wide(b)[:, 3:].T))


@case("""
@export
def widen(x: i4[M, N], out: Out[i32[M, N]]):
    assert stride(x, 0) == 1
    for m, n in grid(tiles(M, 8), tiles(N, 8)):
        out[m, n] = x[m, n]
""")
def packed_axis_of_one_element(run):
    x = integers("i4", 1, 7)
    run(LaidOut(x, "transposed"), exact(wide(x)))


@case("""
@export
def walk(x: i32[N], back: i64, thirds: Out[i64[4]], windows: Out[i32[4, 8]]):
    for _ in grid(1):
        at = 3
        for i in range(0, 32, 8):
            thirds[i // 8] = at // 3
            windows[i // 8, :] = x[at : at + 8]
            at -= back
""")
def a_carried_integer_is_not_the_loops_counter(run):
    x, places = np.arange(1, 13, dtype=np.int32), 3 - 4 * np.arange(4)
    windows = [np.pad(x, 16)[16 + at : 24 + at] for at in places]
    run(x, 4, exact(places // 3), exact(np.stack(windows)))


# The simulator cannot fail the next two. An assembler got them wrong.
@case("""
@export
def low_bits(x: i16[N], bytes: Out[i8[N]], halves: Out[i16[N]]):
    for n in grid(tiles(N, 32)):
        bits = bitcast(f32(x[n]) / 3, i32)
        bytes[n] = i8(bits)
        halves[n] = i16(bits)
""")
def storing_part_of_a_float_does_not_convert_it(run):
    x = np.arange(1, 41, dtype=np.int16)
    bits = (x.astype(np.float32) / np.float32(3)).view(np.int32)
    run(x, exact(bits.astype(np.int8)), exact(bits.astype(np.int16)))


@case("""
@export
def short_dot(a: f8e4m3[N, N], b: f8e4m3[N, 24], out: Out[f32[N, 24]]):
    for n in grid(tiles(N, 3)):
        out[n, :] = dot(a[n, n].T, b[n, :])
""")
def padding_of_8_bit_floats_widens_to_zero(run):
    a, b = integers("f8e4m3", 3, 3), integers("f8e4m3", 3, 24)
    run(a, b, exact(wide(a).T @ wide(b)), layouts=["padded"])


@case("""
@export
@variant(K <= 8)
def windows(x: i32[N], starts: i32[3], out: Out[i32[3, 2, K]], halves: Out[i32[3, K // 2]]):
    for g in grid(3):
        if g == 0:
            at = starts[0]
            row, half = x[at : at + K], x[at : at + K // 2]
        elif g == 1:
            at = i64(starts[1])
            row, half = x[at * K : (at + 1) * K], x[: K // 2]
        else:
            at = starts[2]
            row, half = x[at - K : at], x[: K // 2]
        out[g, :, :], halves[g, :] = row, half
""")
def a_slices_axis_outlives_the_branch_that_found_its_start(run):
    x = np.arange(40, dtype=np.int32)
    rows = np.stack([x[3:9], x[12:18], x[24:30]])[:, None].repeat(2, axis=1)
    run(x, np.int32([3, 2, 30]), exact(rows), exact([x[3:6], x[:3], x[:3]]))


@case("""
@export
def chosen(a: f16[64, K], b: f16[3, K, 32], which: i32[1], out: Out[f32[64, 32]]):
    for g in grid(1, warps=4, teams=2):
        total = zeros(f32, 64, 32)
        for k in tiles(K, 64):
            total += dot(a[:, k], b[which[k.id // 8], k, :])
        out[:, :] = total
""")
def teams_copy_from_a_loaded_address(run):
    a, b = integers("f16", 64, 384), integers("f16", 3, 384, 32)
    run(a, b, np.int32([2]), exact(wide(a) @ wide(b[2])), layouts=["padded"])


@case(
    """
    @export
    def repeats(a: f16[128, 384], b: f16[K, 128], y: Out[f32[128, 128]]):
        for _ in grid(1, warps=8):
            total = f32(arange(128)[:, None] + 0 * arange(128)[None, :])
            i = 0
            while max(dot(a[:, :], b[i : i + 384, :])) > 0:
                total = total + total.T
                i += 384
            y[:, :] = total
    """,
    targets=["sm_90a"],
)
def a_while_condition_refills_what_its_body_read(run):
    a, b = integers("f16", 128, 384, low=1), integers("f16", 768, 128, low=1)
    i = np.arange(128.0)
    run(a, b, exact(2 * (i[:, None] + i)), layouts=["dense"])


@case(
    """
    @export
    def lagging(x: f16[T, 16, 256], J: i64, y: Out[f32[T, 2, 16, 128]]):
        for _ in grid(1, warps=4, teams=2):
            last = zeros(f16, 128, 256)
            for t in range(T, stages=2):
                for j in range(J, stages=1):
                    y[t, j, :, :] = dot(f16(full(f32, j + 1, 16, 256)), last.T)
                last = f16(dot(f16(full(f32, t + 1, 128, 16)), x[t, :, :]))
    """,
    targets=["sm_90a"],
)
def a_large_carried_tile_is_read_in_its_teams_turn(run):
    x = integers("f16", 4, 16, 256, low=-2, high=2)
    sums = np.r_[0, (wide(x).sum((1, 2)) * np.arange(1, 5))[:-1]]
    run(
        x,
        2,
        exact(np.multiply.outer(np.outer(sums, [1, 2]), np.ones((16, 128)))),
        layouts=["dense"],
    )


@case("""
@export
def doubled(x: f32[36, 3, 3], y: Out[bf16[72, 3, 3]]):
    for _ in grid(1):
        v = x[:, :, :]
        y[:, :, :] = concat(v, v, axis=0)
""")
def a_part_starts_in_the_middle_of_a_box(run):
    x = integers("f32", 36, 3, 3)
    run(x, exact(np.concatenate([x, x])))


@case("""
@export
def overlapping(a: f16[64, 64], ends: i32[T], y: Out[f16[64, N]]):
    for _ in grid(1):
        square = dot(a[:, :], a[:, :])
        for t in range(T):
            for n in tiles(ends[t], 64):
                y[:, n] = dot(a[:, :], f16(square[:, :1] * 0 + t + 0 * n.index))
""")
def a_bulk_store_follows_the_threads_to_one_place(run):
    a = integers("f16", 64, 64)
    run(a, np.int32([40, 128]), exact(wide(a) @ np.ones((64, 128))), layouts=["dense"])


# The search for a value's factors gives up just past the length of these two chains.
@case(f"""
@export
def rows(a: f16[M, K], picks: i32[64], b: f16[T, 64, 64], s: i64, y: Out[f32[64, 64]]):
    for _ in grid(1):
        r, total = picks[:], zeros(f32, 64, 64)
        for t in range(0, T * 64, 64):
            o = t
            {"; ".join(["o = o + s * 64"] * 22)}
            total += dot(a[r, o : o + 64], b[t // 64, :, :])
        y[:, :] = total
""")
def an_offsets_factor_at_the_limit_of_the_search(run):
    a, b = integers("f16", 70, 192), integers("f16", 3, 64, 64)
    picks = np.arange(69, 5, -1, dtype=np.int32)
    run(a, picks, b, 0, exact(wide(a)[picks] @ wide(b).reshape(192, 64)), layouts=["dense"])


@case(f"""
@export
def rows(a: f16[M, K], picks: i32[64], b: f16[K, 64], starts: i32[22], y: Out[f32[64, 64]]):
    for _ in grid(1):
        begin = i64(starts[21]) * 64
        {"; ".join(f"begin = maximum(begin, i64(starts[{i}]) * 64)" for i in range(21))}
        r, total = picks[:], zeros(f32, 64, 64)
        for k in tiles(begin, K, 64):
            total += dot(a[r, k], b[k, :])
        y[:, :] = total
""")
def a_counters_factor_at_the_limit_of_the_search(run):
    a, b = integers("f16", 70, 256), integers("f16", 256, 64)
    picks, starts = np.arange(69, 5, -1, dtype=np.int32), np.zeros(22, np.int32)
    run(a, picks, b, starts, exact(wide(a)[picks] @ wide(b)), layouts=["dense"])
