# RUN: %execute %s
"""Clusters and multicast, which are a hint and must change no result."""

from itertools import pairwise

import numpy as np

from harness.cases import case
from harness.data import integers, wide
from harness.expect import exact

CLUSTERED = ["sm_90a", "sm_100a"]


def product(name, hints, rows, columns, targets=CLUSTERED):
    @case(
        f"""
        @export
        def product(a: f16[M, K], b: f16[K, N], c: Out[f16[M, N]]):
            for m, n in grid(tiles(M, {rows}), tiles(N, {columns}), warps=4, {hints}):
                total = zeros(f32, m, n)
                for k in tiles(K, 32):
                    total += dot(a[m, k], b[k, n])
                c[m, n] = total
        """,
        name=name,
        targets=targets,
    )
    def check(run):
        # A lone trip, then odd and ragged numbers of them, with more steps than slots.
        for down, across in [(1, 1), (37, 13) if run.fast else (5, 3)]:
            a = integers("f16", down * rows - 3, 136, low=-1, high=1)
            b = integers("f16", 136, across * columns - 8, low=-1, high=1)
            run(a, b, exact(wide(a) @ wide(b)), layouts=["padded"])


product("shares_of_boxes", "cluster=2, persistent=1, group=4", 64, 128, targets=None)
product("shares_of_rows", "cluster=4, group=2", 64, 32)
product("largest_cluster", "cluster=8, persistent=1", 64, 32, targets=["sm_90a"])


@case(
    """
    @export
    def projected(x: f32[B, M, 192], w: f16[256, 192], y: Out[f32[B, M, 256]]):
        for b, m in grid(B, tiles(M, 256), warps=16, persistent=1, cluster=2):
            rows = f16(x[b, m, :])
            for c in tiles(256, 128):
                y[b, m, c] = dot(rows, w[c, :].T)
    """,
    targets=["sm_90a"],
)
def own_loads_share_the_weights_ring(run):
    x = integers("f32", 91 if run.fast else 1, 256 * (2 if run.fast else 4) + 9, 192, high=3)
    w = integers("f16", 256, 192, low=-1, high=1)
    run(x, w, exact(wide(x) @ wide(w).T), layouts=["dense"])


@case(
    """
    @export
    def update(a: f16[M, K], b: f16[K, 64], c: InOut[f32[M, 64]], count: InOut[i32[1]]):
        for m in grid(tiles(M, 64), cluster=2):
            total = c[m, :]
            for k in tiles(K, 32):
                total += dot(a[m, k], b[k, :])
            c[m, :] = total
            atomic_add(count[0], 1)
    """,
    targets=CLUSTERED,
)
def a_spare_trip_updates_nothing(run):
    a, b, c = integers("f16", 192, 96), integers("f16", 96, 64), integers("f32", 192, 64)
    counted = exact(np.array([3]), initial=np.zeros(1, np.int32))
    run(a, b, exact(c + wide(a) @ wide(b), initial=c), counted, layouts=["dense"])


@case(
    """
    @export
    def segments(x: f16[T, 64], w: f16[T, N], bounds: i32[S], y: Out[f32[S - 1, 64, N]]):
        for s, n in grid(S - 1, tiles(N, 32), persistent=1, cluster=2):
            total = zeros(f32, 64, n)
            for t in tiles(bounds[s], bounds[s + 1], 32):
                total += dot(x[t, :].T, w[t, n])
            for t in tiles(n.id * 16, 16):
                total += dot(x[t, :].T, w[t, n])
            y[s, :, n] = total
    """,
    targets=CLUSTERED,
)
def only_one_loop_is_in_step(run):
    # Segments that are empty, shorter than the ring and longer. Each block trims its own slot.
    bounds = np.array([0, 0, 5, 170, 202], np.int32)
    x, w = integers("f16", 210, 64), integers("f16", 210, 96)
    row = np.arange(210)[:, None]
    taken = [
        1.0 * ((row >= begin) & (row < end)) + (row < np.arange(96) // 32 * 16)
        for begin, end in pairwise(bounds)
    ]
    results = np.stack([wide(x).T @ (w * each) for each in taken])
    run(x, w, bounds, exact(results), layouts=["dense"])


@case(
    """
    @export
    def recur(a: f32[T, 64, 64], first: f32[64, V], y: Out[f32[64, V]]):
        for v in grid(tiles(V, 8), warps=4, teams=2, cluster=2):
            state = first[:, v]
            for t in range(T):
                state = f32(i32(dot(a[t, :, :], state)) & 3)
            y[:, v] = state
    """,
    targets=["sm_90a"],
)
def teams_release_slots_in_every_block(run):
    a, first = integers("f32", 5, 64, 64, low=0, high=2), integers("f32", 64, 24, low=0, high=3)
    state = first
    for matrix in a:
        state = matrix @ state % 4
    run(a, first, exact(state), layouts=["dense"])
