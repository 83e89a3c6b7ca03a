# RUN: %execute %s
"""`continue` and `return` under nested conditions, and loops at the ends of `i64`."""

import numpy as np

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact


@case("""
def classify(bits, row):
    if bits & 1:
        if bits & 2:
            return row * 2, 1
        extra = row + 1
    else:
        if bits & 4:
            return row - 5, 2
        elif bits & 2:
            row = row * 3
        extra = row - 1
    if bits & 8:
        if bits & 1:
            return extra, 3
    return extra + row, 4

@export
def nested_exits(x: i32[B, N], out: Out[i32[B, N]]):
    for b, n in grid(B, tiles(N, 16)):
        total = zeros(i32, n)
        for i in range(b, b + 3):
            value, kind = classify(i, x[b, n])
            if kind > 1:
                total += 100
                if kind == 3:
                    continue
                shifted, size = n + 1, 4
            else:
                continue
            if i & 16:
                if i & 1:
                    continue
                total += x[b, shifted]
            total += value * i32(len(zeros(i32, size).shape))
        if b > 2:
            if b & 1:
                continue
        out[b, n] = total
""")
def nested_exits(run):
    def classify(bits, row):
        if bits & 3 == 3:
            return row * 2, 1
        if bits & 5 == 4:
            return row - 5, 2
        row = row * 3 if bits & 3 == 2 else row
        extra = row + 1 if bits & 1 else row - 1
        return (extra, 3) if bits & 9 == 9 else (extra + row, 4)

    x = integers("i32", 24, 20)
    expected = np.full(x.shape, -1)
    for b, row in enumerate(wide(x)):
        total = 0 * row
        for i in range(b, b + 3):
            value, kind = classify(i, row)
            total += 100 * (kind > 1)
            if kind in (2, 4) and i & 17 != 17:
                total += value + (np.append(row[1:], 0) if i & 16 else 0)
        if b <= 2 or b % 2 == 0:
            expected[b] = total
    run(x, exact(expected, initial=np.full(x.shape, -1, np.int32)))


GUARDS = "".join(f"    if b == {i}:\n        return row\n    row = row + {i}\n" for i in range(36))


@case(f"""
def add_until(b, row):
{GUARDS}    return -row

@export
def many_exits(x: i32[B, N], out: Out[i32[B, N]]):
    for b, n in grid(B, tiles(N, 16)):
        out[b, n] = add_until(b, x[b, n])
""")
def a_long_run_of_exits(run):
    x = integers("i32", 38, 5)
    rows = [row + sum(range(min(b, 36))) for b, row in enumerate(wide(x))]
    run(x, exact(np.array(rows) * np.where(np.arange(38) < 36, 1, -1)[:, None]))


LARGEST, LEAST = 2**63 - 1, -(2**63)


@case("""
@export
def far_loops(bounds: i64[B, 3], w: f16[64, 64], out: Out[i64[B, 6]]):
    for b in grid(B):
        begin, end, step = bounds[b, 0], bounds[b, 1], bounds[b, 2]
        trips, last, large = 0, 0, 0
        for i in range(begin, end, step):
            trips, last = trips + 1, i
        for i in range(begin, end, 2**62):
            large += 1
        covered, ids = 0, 0
        acc = zeros(f32, 64, 64)
        if step == 7:
            for t in tiles(begin, end, 64, stages=3):
                covered, ids = covered + (t.end - t.begin), ids + t.id
                acc += dot(w[:, t - begin], w[t - begin, :])
        out[b, 0], out[b, 1], out[b, 2] = trips, last, large
        out[b, 3], out[b, 4], out[b, 5] = covered, ids, sum(acc)
""")
def loops_at_the_ends_of_i64(run):
    bounds = [
        (LARGEST - 150, LARGEST, 7),
        (LARGEST - 3, LARGEST - 1, 7),
        (LEAST, LEAST + 70, 7),
        (LARGEST, LEAST, 7),
        (5, LEAST, 7),
        (LEAST, LARGEST, 2**62),
        (LARGEST, LEAST, LEAST),
        (LEAST + 10, LEAST, -3),
        (LEAST, LARGEST, 0),
    ]
    expected = []
    for begin, end, step in bounds:
        walk = range(begin, end, step) if step else []
        length = max(end - begin, 0) if step == 7 else 0
        tiled = [length, sum(range(-(-length // 64))), 64 * 64 * min(length, 64)]
        expected.append([len(walk), walk[-1] if walk else 0, len(range(begin, end, 2**62)), *tiled])
    run(np.array(bounds), np.ones((64, 64), np.float16), exact(np.array(expected)))


@case("""
@export
def far_launches(begin: i64, end: i64, out: InOut[i64[3]]):
    for i in range(begin, end, 100):
        for _ in grid(1):
            out[0] += 1
    for t in grid(tiles(begin, end, 64)):
        atomic_add(out[1], t.end - t.begin)
    for _ in grid(1):
        for i in range(2**63 - 10, 2**63 - 1, 4):
            out[2] += 1
""")
def host_loops_and_grids_at_the_ends_of_i64(run):
    zeros = np.zeros(3, np.int64)
    run(LARGEST - 150, LARGEST, exact(np.array([2, 150, 3]), initial=zeros))
    run(5, LEAST, exact(np.array([0, 0, 3]), initial=zeros))
