# RUN: %execute %s
"""Offsets and positions past 2^31 and 2^32, and index arithmetic at the ends of its types.

On a real device the tensors stay small, since the sparse layouts would be copied there whole.
"""

import numpy as np

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact
from harness.memory import FAR, LaidOut


@case("""
@export
def rows(x: f16[3, K], w: f16[K, 64], order: i32[3], y: Out[f16[3, K]], z: Out[f32[3, 64]],
         counts: InOut[i32[3, 64]]):
    for m in grid(tiles(3, 64)):
        total = zeros(f32, m, 64)
        for k in tiles(K, 64):
            total += dot(x[m, k], w[k, :])
            y[order[m], k] = x[order[m], k] + x[2, k]
        z[m, :] = total
        atomic_add(counts[m, :], i32(total))
""")
def rows_lie_gigabytes_apart(run):
    x, w, counts = integers("f16", 3, 136), integers("f16", 136, 64), integers("i32", 3, 64)
    z, apart = wide(x) @ wide(w), "apart" if run.on_host else "padded"
    outputs = exact(wide(x) + x[2]), exact(z), exact(z + counts, initial=counts)
    outputs = [LaidOut(output, apart) for output in outputs]
    run(LaidOut(x, apart), w, np.int32([2, 0, 1]), *outputs)


@case("""
@export
def tail(begin: i64, x: f16[M, 64], w: f16[64, 64], y: Out[f16[M, 64]], flags: Out[u8[M]]):
    for m in grid(tiles(begin, M, 128)):
        for t in tiles(m.begin, m.end, 64):
            y[t, :] = dot(x[t, :], w[:, :])
        flags[m.index] = m.index - begin + i64(x[m, 0])
""")
def positions_pass_32_bits(run):
    x, w = integers("f16", 150, 64, low=0), integers("f16", 64, 64)
    begin, last = (FAR, "last") if run.on_host else (0, "padded")
    y, flags = exact(wide(x) @ wide(w)), exact(np.arange(150) + wide(x[:, 0]))
    run(begin, LaidOut(x, last), w, LaidOut(y, last), LaidOut(flags, last))


@case("""
@export
def shifted(shift: i64, x: f16[M, K], w: f16[64, 64], y: InOut[f16[M, K]], z: Out[f32[2, M, 64]]):
    for m in grid(tiles(M, 64)):
        down, across = zeros(f32, m, 64), zeros(f32, m, 64)
        for k in tiles(K, 64):
            down += dot(pad(x[m + shift, k], 0, 1), w[:, :])
            across += dot(pad(x[m, k + 64 * shift], 0, 1), w[:, :])
            y[m + shift, k] = x[m, k] + 1
        z[0, m, :], z[1, m, :] = down, across
""")
def far_outside_is_not_inside(run):
    """Truncated to 32 bits, each shift would land on the tensor."""
    x, w = integers("f16", 64, 64), integers("f16", 64, 64)
    for shift in (2**26, 2**32, -(2**32), 2**32 + 1, 2**50):
        run(shift, x, w, exact(x, initial=x), exact(np.zeros((2, 64, 64))), layouts=["padded"])


INDICES = {
    "a + b": lambda a, b: a + b,
    "a - b + 7": lambda a, b: a - b + np.int32(7),
    "a * 4 + 1": lambda a, _: a * np.int32(4) + np.int32(1),
    "i64(a) + b + 2**32": lambda a, b: np.int64(a) + b + 2**32,
    "u32(a) + u32(b)": lambda a, b: np.uint32(a) + np.uint32(b),
    "u32(a)": lambda a, _: np.uint32(a),
    "u8(a)": lambda a, _: np.uint8(a),
    "i8(a)": lambda a, _: np.int8(a),
    "u64(a)": lambda a, _: np.uint64(a),
    "(a * 8) // 8": lambda a, _: a * np.int32(8) // 8,
    "(a * 3) % 3": lambda a, _: a * np.int32(3) % 3,
    "a % 16": lambda a, _: a % 16,
    "a // 2**28 + 8": lambda a, _: a // 2**28 + 8,
    "-a": lambda a, _: -a,
}
GATHERS = "".join(f"        y[{row}, t] = x[{index}]\n" for row, index in enumerate(INDICES))


@case(f"""
@export
def gathers(x: i32[N], first: i32[T], second: i32[T], y: Out[i32[{len(INDICES)}, T]]):
    for t in grid(tiles(T, 64)):
        a, b = first[t], second[t]
{GATHERS}""")
def indices_wrap_in_their_own_type(run):
    edges = np.int32([0, 1, 5, 200, -1, -3, -17, 2**29, 2**30, 2**31 - 1, -(2**31), 3 - 2**31])
    a, b = (grid.ravel() for grid in np.meshgrid(edges, edges))
    x = np.int32(np.arange(300) + 1000)
    indices = np.stack([wide(index(a, b)) for index in INDICES.values()])
    expected = np.where((indices >= 0) & (indices < len(x)), indices + 1000, 0)
    run(x, a, b, exact(expected, rows=list(INDICES)))


@case("""
@export
def windows(begin: i64, step: i64, x: f16[R, N], rows: i32[4], y: Out[f16[5, 4, 64]]):
    for i in grid(range(begin, begin + 1)):
        y[0, :, :] = x[rows[:], 8 * i : 8 * i + 64]
        y[1, :, :] = x[rows[:], 8 * i // 2 : 8 * i // 2 + 64]
        y[2, :, :] = x[rows[:], 16 * i % 24 : 16 * i % 24 + 64]
        y[3, :, :] = x[rows[:][:, None], 8 * i + step * arange(64)]
        for t in tiles(8 * i, 8 * i + 64, 32):
            y[4, :, t - 8 * i] = x[rows[:], t] + f16(sum(t.index // 8 - (t // 8).begin))
""")
def negative_and_unaligned_starts(run):
    """A multiple of 8 may be negative, and neither its half nor a gathered run need be aligned."""
    x, rows = integers("f16", 6, 88, low=1, high=99), np.int32([5, -1, 0, 3])
    framed = np.pad(wide(x), ((0, 1), (0, 300)))[rows]  # negative indices read the zeros
    for i, step in ((-3, 1), (1, 1), (5, -1), (-20, 3)):
        starts = np.array([8 * i, 4 * i, 16 * i % 24, 8 * i, 8 * i])
        columns = starts[:, None] + np.array([1, 1, 1, step, 1])[:, None] * np.arange(64)
        expected = framed[:, columns].swapaxes(0, 1)
        expected[4] += 48
        run(i, step, x, rows, exact(expected))


@case("""
@export
def count(A: i64, B: i64, C: i64, sums: InOut[i64[4]]):
    for a, b, c in grid(A, B, C, warps=1):
        if a + b + c >= A + B + C - 4 or (a + b + c) % 9973 == 0:
            i = arange(4)
            atomic_add(sums[:], (i == 0) + (i == 1) * a + (i == 2) * b + (i == 3) * c)
""")
def more_than_65535_trips_on_each_axis(run):
    for axis in range(3) if run.fast else [1]:
        extents = np.roll([66000, 1, 2 if run.fast else 1], axis)
        trips = np.indices(extents).reshape(3, -1)
        chosen = trips[:, (trips.sum(0) >= sum(extents) - 4) | (trips.sum(0) % 9973 == 0)]
        sums = exact([chosen.shape[1], *chosen.sum(1)], initial=np.zeros(4, np.int64))
        run(*extents.tolist(), sums, layouts=["dense"])
