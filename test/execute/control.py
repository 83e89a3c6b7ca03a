# RUN: %execute %s
"""Loops and conditions inside a grid, and helpers."""

import numpy as np

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact


@case("""
@export
def count(bounds: i64[B, 2], out: Out[i64[B, 5]]):
    for b in grid(B):
        begin = bounds[b, 0]
        end = bounds[b, 1]
        plain = 0
        for i in range(begin, end):
            plain += i
        stepped = 0
        for i in range(begin, end, 3):
            stepped = stepped * 2 + i
        falling = 0
        for i in range(end, begin, -2):
            falling = falling * 2 + i
        covered = 0
        ids = 0
        for t in tiles(begin, end, 7):
            covered += sum(t.index, axis=0)
            ids += t.id * (t.end - t.begin)
        out[b, 0] = plain
        out[b, 1] = stepped
        out[b, 2] = falling
        out[b, 3] = covered
        out[b, 4] = ids
""")
def loop_bounds_from_data(run):
    def horner(values):
        return sum(value * 2**i for i, value in enumerate(reversed(values)))

    bounds = [(0, 0), (5, 2), (0, 1), (3, 10), (-9, 8), (2**33, 2**33 + 20)]
    expected = [
        [
            sum(range(begin, end)),
            horner(range(begin, end, 3)),
            horner(range(end, begin, -2)),
            sum(range(begin, end)),
            sum(i // 7 for i in range(end - begin)),
        ]
        for begin, end in bounds
    ]
    run(np.int64(bounds), exact(np.int64(expected)))


@case("""
@export
def halve(x: f32[B, N], y: Out[f32[B, N]], steps: Out[i32[B, cdiv(N, 200)]]):
    for b, n in grid(B, tiles(N, 200)):
        tile = x[b, n]
        count = 0
        while max(tile, axis=0) > 1:
            tile = tile * 0.5
            count += 1
        y[b, n] = tile
        steps[b, n.id] = count
""")
def while_tests_a_reduction(run):
    x = integers("f32", 3, 150) * np.float32([[0.25], [1], [100]])
    run(x, exact(x / [[1], [4], [512]]), exact([[0], [2], [9]]))


@case("""
@export
def choose(x: f32[B, 24, 24], mode: i32[B], y: InOut[f32[B, 24, 24]], tags: InOut[i32[B]]):
    for b in grid(B):
        if mode[b] < 0:
            continue
        tile = x[b, :, :]
        tag = 0
        if mode[b] == 0:
            tile = tile.T
        elif mode[b] == 1:
            tile = tile - max(tile, axis=0, keepdims=True)
            tag = 10
        else:
            if mode[b] > 2:
                tags[b] = 99
                continue
            tag = 20
        y[b, :, :] = tile
        tags[b] = tag
""")
def branches_and_continue(run):
    x, y = integers("f32", 5, 24, 24), integers("f32", 5, 24, 24)
    expected = np.stack([y[0], x[1].T, x[2] - x[2].max(0), x[3], y[4]])
    tags = exact([-1, 0, 10, 20, 99], initial=np.full(5, -1, np.int32))
    run(x, np.int32([-1, 0, 1, 2, 3]), exact(expected, initial=y), tags)


@case("""
@export
def recur(x: i32[T, N], out: Out[i32[2, N]]):
    for n in grid(tiles(N, 40)):
        a = zeros(i32, n)
        b = full(i32, 1, n)
        for i in range(T):
            if i % 3 == 1:
                continue
            for _ in range(i):
                a, b = b, a + b + x[i, n]
        out[0, n] = a
        out[1, n] = b
""")
def nested_loops_swap_what_they_carry(run):
    x = integers("i32", 7, 45)
    a, b = np.zeros(45), np.ones(45)
    for i in (0, 2, 3, 5, 6):
        for _ in range(i):
            a, b = b, a + b + x[i]
    run(x, exact(np.stack([a, b])))


@case("""
WIDTH = 12
BLOCK = tune(5, 8)

def extremes(tile):
    return min(tile, axis=1), max(tile, axis=1)

def spread(x, m):
    low, high = extremes(x[m, :])
    return high - low

def fill(x, y):
    for m in grid(tiles(x.shape[0], BLOCK)):
        y[m] = spread(x, m)

@export
def spreads(x: f16[M, WIDTH], i: i32[N, 2 * WIDTH], y: Out[f16[M]], j: Out[i32[N]]):
    fill(x, y)
    fill(i, j)
""")
def generic_helpers(run):
    x, i = integers("f16", 13, 12, high=50), integers("i32", 7, 24, high=50)
    run(x, i, exact(np.ptp(wide(x), axis=1)), exact(np.ptp(i, axis=1)))


@case("""
@export
def visit(begin: i64, visits: InOut[i32[A, B, C, D]]):
    for a, b, c, d in grid(A, tiles(begin, B, 3), C, tiles(D, 5)):
        visits[a, b, c, d] += 1
""")
def a_grid_visits_each_point_once(run):
    shapes = [(1, (2, 8, 3, 7)), (4, (2, 4, 1, 1))]
    if run.fast:  # more trips than one axis of a GPU's grid holds
        shapes += [(0, (1, 1, 70000, 1)), (0, (70000, 1, 1, 1))]
    for begin, shape in shapes:
        expected = np.ones(shape)
        expected[:, :begin] = 0
        run(begin, exact(expected, initial=np.zeros(shape, np.int32)), layouts=["dense"])


@case("""
def trailing_zeros(v):
    count = 0
    while v % 2 == 0:
        v, count = v // 2, count + 1
    return count

def zero(is_positive):
    if is_positive:
        return 0.0
    return -0.0

@export
def skip(x: i64[N], calls: InOut[i32[N]], y: Out[i64[N, 3]], z: Out[f32[N]]):
    for i in grid(N):
        v = x[i]
        y[i, 0] = v and trailing_zeros(v)
        y[i, 1] = 0 != v != 8 > trailing_zeros(v)
        y[i, 2] = v > 3 or atomic_add(calls[i], 1) + 5
        z[i] = 1 / zero(v > 3)
""")
def and_and_or_skip_loops_and_effects(run):
    run(
        np.int64([0, 12, 8, 3]),
        exact([3, 2, 2, 3], initial=np.int32([2, 2, 2, 2])),
        exact([[0, 0, 7], [2, 1, 1], [3, 0, 1], [0, 1, 7]]),
        exact([-np.inf, np.inf, np.inf, -np.inf]),
    )


def long_kernel(steps=60):
    lines = "".join(
        f"""
            if n > {i}:
                count += x[{i}]
                row = (row * 3 + x[t + {i}]) % 1000
            assert {i} % 25 or count >= 0"""
        for i in range(steps)
    )

    @case(
        f"""
@export
def steps(x: i32[N], n: i64, y: Out[i32[64]]):
    for t in grid(tiles(64, 32)):
        count, row = i32(0), x[t]
        for _ in range(2):{lines}
        y[t] = row + count
""",
        name="a_kernel_long_enough_to_be_split",
        targets=["cpu"],
    )
    def check(run):
        x = integers("i32", 64 + steps, low=0)
        count, row = 0, x[:64]
        for i in [*range(steps - 5)] * 2:
            count, row = count + x[i], (row * 3 + x[i : i + 64]) % 1000
        run(x, steps - 5, exact(row + count))


long_kernel()
