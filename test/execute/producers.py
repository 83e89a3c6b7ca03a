# RUN: %execute %s
"""Producer warps and persistent blocks, which are hints and must change no result."""

from itertools import pairwise

import numpy as np

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact


def segmented(hints, stages):
    @case(
        f"""
        @export
        def segments(x: f16[T, 64], w: f16[64, 64], bounds: i32[S], y: Out[f16[P, 64, 64]]):
            for p in grid(P, {hints}):
                s = p % (S - 1)
                if s == 2:
                    y[p, :, :] = zeros(f16, 64, 64)
                    continue
                total = zeros(f32, 64, 64)
                for t in tiles(bounds[s], bounds[s + 1], 32, stages={stages}):
                    rows = x[t, :]
                    total += dot(rows.T, rows)
                y[p, :, :] = dot(f16(total), w[:, :])
        """,
        name=hints.replace("=", "").replace(", ", "_") + f"_stages{stages}",
    )
    def check(run):
        # Segments that are empty, shorter than the ring and longer; more trips than blocks.
        bounds = np.array([0, 0, 5, 9, 170, 202, 203], np.int32)
        x, w = integers("f16", 210, 64, low=-1, high=1), integers("f16", 64, 64, low=-1, high=1)
        x[203:] = np.nan
        parts = [x[a:b].astype(np.float64) for a, b in pairwise(bounds)]
        results = np.stack([rows.T @ rows @ w * (s != 2) for s, rows in enumerate(parts)])
        run(x, w, bounds, exact(results[np.arange(400 if run.fast else 19) % 6]))


segmented("producers=0", 3)
segmented("producers=1, persistent=1", 1)
segmented("warps=8, producers=1, persistent=1", 3)


def drifting(warps):
    @case(
        f"""
        @export
        def gated(x: f32[M, 64], w: f16[128, 64], rows: i64, y: Out[f16[128, M]]):
            for m in grid(tiles(rows, {16 * warps}), warps={warps}, persistent=1):
                centred = f16(x[m, :] - max(x[m, :], axis=1, keepdims=True))
                for c in tiles(128, 32):
                    y[c, m] = abs(dot(centred, w[c, :].T)).T
        """,
        name=f"groups_store_their_own_parts_{warps}",
    )
    def check(run):
        # The rows end inside the last group's part, before the tensor does.
        size = 16 * warps * (300 if run.fast else 10)
        x, w = integers("f32", size, 64, low=-3, high=3), integers("f16", 128, 64, low=-1, high=1)
        results = abs((x - x.max(axis=1, keepdims=True)) @ w.T).T
        results[:, size - 24 :] = 7
        run(x, w, size - 24, exact(results, initial=np.full((128, size), 7, np.float16)))


drifting(8)
drifting(16)


@case("""
    @export
    def chained(q: f16[M, 64], k: f16[T, 64], middle: i64, y: Out[f32[M, 64]]):
        for m in grid(tiles(M, 128), warps=8, persistent=1):
            total = zeros(f32, m, 64)
            query = q[m, :]
            for t in tiles(middle * 64, 64, stages=2):
                total += dot(f16(abs(dot(query, k[t, :].T))), k[t, :])
            for t in tiles(middle * 64, T, 64, stages=2):
                total += dot(f16(-dot(query, k[t, :].T)), k[t, :])
            y[m, :] = total
    """)
def turns_and_rings_go_on_from_loop_to_loop(run):
    q = integers("f16", 128 * (280 if run.fast else 9) - 5, 64, low=-1, high=1)
    k = integers("f16", 200, 64, low=-1, high=1)
    for middle in (0, 3):
        scores = q.astype(np.float64) @ k.T
        scores = np.where(np.arange(200) < 64 * middle, abs(scores), -scores)
        run(q, k, middle, exact(scores @ k), layouts=["dense"])


@case("""
    @export
    def wide(x: f32[M, 192], w: f16[256, 192], y: Out[f32[M, 256]]):
        for m in grid(tiles(M, 256), warps=16, persistent=1):
            rows = f16(x[m, :])
            for c in tiles(256, 128):
                y[m, c] = dot(rows, w[c, :].T)
    """)
def huge_load_goes_through_the_ring(run):
    x = integers("f32", 256 * (280 if run.fast else 4) + 9, 192, low=-3, high=3)
    w = integers("f16", 256, 192, low=-1, high=1)
    run(x, w, exact(x.astype(np.float64) @ w.T), layouts=["dense"])


def relayed(teams, stages, columns):
    @case(
        f"""
        @export
        @variant(C == {columns})
        def recur(a: f32[T, 64], ends: i32[S], trace: Out[f32[S, 64, C]], y: Out[f32[S, 64, C]]):
            for s in grid(S, warps=4, teams={teams}):
                state = full(f32, 1, 64, {columns})
                for t in tiles(ends[s], 64, stages={stages}):
                    trace[s, :, :] = state
                    state = f32(i32(dot(pad(a[t, :], 0), state)) & 3)
                y[s, :, :] = state
        """,
        name=f"teams{teams}_stages{stages}",
    )
    def check(run):
        # Fewer trips than teams, and more. Each trip overwrites what the last one stored.
        ends = np.array([64, 130, 64 * 7, 64 * 9 - 3, 0], np.int32)
        a = integers("f32", 64 * 9, 64, low=0, high=2)
        trace, y = np.full((5, 64, columns), 7, np.float32), np.ones((5, 64, columns))
        before = trace.copy()
        for s, end in enumerate(ends):
            for t in range(0, end, 64):
                trace[s] = y[s]
                y[s] = a[t : t + 64] * (np.arange(t, t + 64) < end)[:, None] @ y[s] % 4
        run(a, ends, exact(trace, initial=before), exact(y), layouts=["dense"])


relayed(2, 3, 64)
relayed(3, 4, 8)


@case("""
    @export
    def summed(a: f16[64, K], b: f16[K, 64], mix: f32[K, 8], y: Out[f32[64, 64]]):
        for _ in grid(1, warps=4, teams=2):
            total = zeros(f32, 64, 64)
            for k in tiles(K, 32):
                exact = dot(mix[k, :].T, f32(b[k, :]), "f32")
                total += abs(dot(a[:, k], b[k, :])) + sum(exact, axis=0, keepdims=True)
            y[:, :] = total
    """)
def teams_finish_the_dots_that_precede_their_turn(run):
    a, b, mix = integers("f16", 64, 96), integers("f16", 96, 64), integers("f32", 96, 8)
    parts = [abs(wide(a)[:, k : k + 32] @ wide(b)[k : k + 32]) for k in (0, 32, 64)]
    run(a, b, mix, exact(sum(parts) + (wide(mix).T @ wide(b)).sum(axis=0)), layouts=["dense"])


def resident(hints, stages):
    @case(
        f"""
        @export
        def layers(x: f32[M, 64], inner: f16[64, 64], w: f32[192, 64], y: Out[f32[M, 192]]):
            outer = scratch(f16, 192, 64)
            for n in grid(tiles(192, 32)):
                outer[n, :] = w[n, :]
            for m in grid(tiles(M, 128), warps=8, persistent=1{hints}):
                hidden = f16(dot(f16(x[m, :]), inner[:, :]))
                for n in tiles(192, 64, stages={stages}):
                    y[m, n] = dot(hidden, outer[n, :].T)
        """,
        name=f"tiles_of_every_trip_in_{stages}_slots" + ("_of_a_cluster" if hints else ""),
    )
    def check(run):
        x = integers("f32", 128 * (300 if run.fast else 9) - 5, 64, low=-2, high=2)
        inner, w = integers("f16", 64, 64, low=-1, high=1), integers("f32", 192, 64, low=-2, high=2)
        run(x, inner, w, exact(wide(x) @ wide(inner) @ wide(w).T))


resident("", 2)
resident("", 4)
resident(", cluster=2", 3)


@case("""
    @export
    def parts(a: f16[M, 224], b: f16[224, 64], y: Out[f32[M, 64]]):
        for m in grid(tiles(M, 128), warps=4, persistent=1):
            total = zeros(f32, m, 64)
            for k in tiles(128, 32, stages=2):
                total += dot(a[m, k], b[k, :])
            for k in tiles(128, 224, 32, stages=2):
                total += abs(dot(a[m, k], b[k, :]))
            y[m, :] = total
    """)
def a_loop_that_only_adds_shares_its_ring_with_another(run):
    a, b = integers("f16", 128 * 9, 224), integers("f16", 224, 64)
    parts = [wide(a)[:, k : k + 32] @ wide(b)[k : k + 32] for k in range(0, 224, 32)]
    run(a, b, exact(sum(parts[:4]) + sum(map(abs, parts[4:]))), layouts=["dense"])


@case("""
    @export
    def after(q: f16[64, 64], k: f16[64, 64], u: f32[64, 64], a: f16[64, K], b: f16[K, 64],
              y: Out[f32[2, 64, 64]]):
        for _ in grid(1, producers=0):
            acc = dot(q[:, :], k[:, :])
            w = f16(u[:, :])
            z = dot(w, w)
            for t in tiles(K, 64):
                acc += dot(a[:, t], b[t, :])
            y[0, :, :], y[1, :, :] = acc, z
    """)
def a_rings_first_copies_move_up_alone(run):
    q, k, u = integers("f16", 64, 64), integers("f16", 64, 64), integers("f32", 64, 64)
    a, b = integers("f16", 64, 192), integers("f16", 192, 64)
    expected = [wide(q) @ wide(k) + wide(a) @ wide(b), wide(u) @ wide(u)]
    run(q, k, u, a, b, exact(np.stack(expected)), layouts=["dense"])


@case("""
    @export
    def span(a: f16[64, K], b: f16[K, 64], first: i64, last: i64, y: Out[f32[64, 64]]):
        for _ in grid(1, warps=4, teams=2):
            total = zeros(f32, 64, 64)
            for t in range(first, last):
                total += abs(dot(a[:, t * 64 : t * 64 + 64], b[t * 64 : t * 64 + 64, :]))
            y[:, :] = total
    """)
def a_teams_first_trip_does_not_wrap(run):
    a, b = integers("f16", 64, 64), integers("f16", 64, 64)
    run(a, b, 2**63 - 1, 0, exact(np.zeros((64, 64))), layouts=["dense"])
    run(a, b, 0, 1, exact(abs(wide(a) @ wide(b))), layouts=["dense"])


def overwriting(name, inside, after):
    @case(
        f"""
        @export
        def last(a: f16[64, K], b: f16[K, 64], y: Out[f32[64, 64]]):
            for _ in grid(1, warps=4, teams=2):
                total = zeros(f32, 64, 64)
                for k in tiles(K, 64):
                    total = abs(total) + dot(a[:, k], b[k, :])
                    {inside}
                {after}
        """,
        name=f"teams_overwrite_{name}",
    )
    def check(run):
        a, b, total = integers("f16", 64, 320), integers("f16", 320, 64), 0
        for k in range(0, 320, 64):
            total = abs(total) + wide(a)[:, k : k + 64] @ wide(b)[k : k + 64]
        run(a, b, exact(total), layouts=["dense"])


overwriting("in_their_loop", "y[:, :] = total", "")
overwriting("in_a_later_loop", "", "for i in range(K // 64): y[:, :] = total + (4 - i)")
