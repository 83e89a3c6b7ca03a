# RUN: %execute %s
"""Dots among other work: chained, in data-dependent loops, with computed or gathered operands."""

import numpy as np

from harness.cases import case
from harness.data import integers, normal, rng, wide
from harness.expect import close, exact


def attention(rows, dim):
    @case(
        f"""
        @export
        def attend(q: f16[B, M, {dim}], k: f16[B, T, {dim}], v: f16[B, T, {dim}], ends: i32[B],
                   out: Out[f32[B, M, {dim}]]):
            for b, m in grid(B, tiles(M, {rows})):
                query = q[b, m, :]
                peak = full(f32, -inf, m)
                total = zeros(f32, m)
                acc = zeros(f32, m, {dim})
                for t in tiles(ends[b], 64):
                    scores = dot(query, k[b, t, :].T) * 0.125
                    higher = maximum(peak, max(scores, axis=1))
                    weights = exp(scores - higher[:, None])
                    shrink = exp(peak - higher)
                    total = total * shrink + sum(weights, axis=1)
                    acc = acc * shrink[:, None] + dot(f16(weights), v[b, t, :])
                    peak = higher
                out[b, m, :] = acc / total[:, None]
        """,
        name=f"attention_{rows}x{dim}",
    )
    def check(run):
        ends = np.int32([1, 64, 65, 290])
        q, k, v = (normal("f16", 4, length, dim) for length in (rows + 3, 300, 300))
        expected = []
        for b, end in enumerate(ends):
            k[b, end:] = v[b, end:] = np.nan
            weights = np.exp(wide(q[b]) @ wide(k[b, :end]).T / 8)
            expected.append(weights @ wide(v[b, :end]) / weights.sum(1, keepdims=True))
        run(q, k, v, ends, close(np.stack(expected), atol=2e-3))


attention(64, 64)
attention(16, 96)


def segments(tile):
    @case(
        f"""
        @export
        def grams(x: bf16[T, {tile}], bounds: i32[B + 1], out: Out[f32[B, {tile}, {tile}]]):
            for b in grid(B):
                acc = zeros(f32, {tile}, {tile})
                for t in tiles(bounds[b] + 1, bounds[b + 1], 32):
                    rows = x[t, :]
                    acc += dot(rows.T, rows)
                out[b, :, :] = acc
        """,
        name=f"segments_between_nans_{tile}",
    )
    def check(run):
        bounds = np.int32([0, 1, 3, 36, 70, 300, 200])
        x = integers("bf16", 310, tile)
        x[bounds[:-1]] = np.nan
        parts = [wide(x[bounds[b] + 1 : bounds[b + 1]]) for b in range(6)]
        run(x, bounds, exact(np.stack([part.T @ part for part in parts])))


segments(16)
segments(64)


@case("""
@export
def grouped(a: f16[T, K], b: f16[G, K, N], bounds: i32[G + 1], c: Out[f16[T, N]]):
    for g, n in grid(G, tiles(N, 64)):
        for m in tiles(bounds[g], bounds[g + 1], 64):
            acc = zeros(f32, m, n)
            for k in tiles(K, 32):
                acc += dot(a[m, k], b[g, k, n])
            c[m, n] = acc
""")
def nested_loops_store_only_their_rows(run):
    bounds = np.int32([2, 2, 7, 140, 204])
    a, b, c = integers("f16", 210, 72), integers("f16", 4, 72, 40), integers("f16", 210, 40)
    expected = wide(c)
    for g in range(4):
        rows = slice(bounds[g], bounds[g + 1])
        expected[rows] = wide(a[rows]) @ wide(b[g])
    run(a, b, bounds, exact(expected, initial=c))


@case("""
@export
def chain(a: f16[M, 32], b: f16[32, 64], c: f16[64, 48], d: f16[16, M], bias: f32[64],
          right: Out[f32[M, 48]], left: Out[f32[cdiv(M, 64), 16, 64]], peaks: Out[f32[M]]):
    for m in grid(tiles(M, 64)):
        hidden = f16(maximum(dot(a[m, :], b[:, :]) + bias[None, :], 0))
        right[m, :] = dot(hidden, c[:, :])
        left[m.id, :, :] = dot(d[:, m], hidden)
        peaks[m] = max(hidden, axis=1)
""")
def a_result_feeds_either_side(run):
    a, b, c, d = (integers("f16", *shape) for shape in [(100, 32), (32, 64), (64, 48), (16, 100)])
    bias = integers("f32", 64)
    hidden = np.maximum(wide(a) @ wide(b) + bias, 0)
    left = np.stack([wide(d[:, m : m + 64]) @ hidden[m : m + 64] for m in (0, 64)])
    run(a, b, c, d, bias, exact(hidden @ wide(c)), exact(left), exact(hidden.max(1)))


@case("""
@export
def product(a: f16[M, K], b: f16[K, N], c: InOut[f32[M, N]]):
    for m, n in grid(tiles(M, 64), tiles(N, 32)):
        acc = c[m, n]
        for k in tiles(K, 32):
            acc = acc * 2 - dot(a[m, k] + 1, 1 / b[k, n])
        c[m, n] = acc
""")
def computed_operands_have_no_padding(run):
    a, c = integers("f16", 70, 75), integers("f32", 70, 37)
    b = rng.choice(np.float16([-1, 0.5, 2]), (75, 37))
    acc = wide(c)
    for k in range(0, 75, 32):
        acc = acc * 2 - (wide(a[:, k : k + 32]) + 1) @ (1 / wide(b[k : k + 32]))
    run(a, b, exact(acc, initial=c))


@case("""
@export
def product(a: f16[R, K], rows: i32[M], b: f16[P, N], pages: i32[K], c: Out[f32[M, N]]):
    for m, n in grid(tiles(M, 64), tiles(N, 64)):
        acc = zeros(f32, m, n)
        for k in tiles(K, 32):
            acc += dot(a[rows[m], k], b[pages[k], n])
        c[m, n] = acc
""")
def gathered_operands(run):
    a, b = integers("f16", 20, 170), integers("f16", 30, 50)
    rows, pages = integers("i32", 70, low=-1, high=20), integers("i32", 170, low=-1, high=30)
    with_zero_row = [np.pad(wide(matrix), [(0, 1), (0, 0)]) for matrix in (a, b)]
    run(a, rows, b, pages, exact(with_zero_row[0][rows] @ with_zero_row[1][pages]))


@case("""
@export
@variant(K <= 48)
def recur(x: f32[T, K], out: Out[f32[K, K]]):
    for _ in grid(1):
        state = zeros(f32, K, K)
        for t in tiles(T, 16):
            state = state * 0.5 + dot(x[t, :].T, x[t, :] - dot(x[t, :], state) * 0.01)
        out[:, :] = state
""")
def a_carried_tile_is_an_operand(run):
    for k in (48, 19):
        x, state = normal("f32", 70, k), np.zeros((k, k))
        for part in np.split(wide(x), range(16, 70, 16)):
            state = state / 2 + part.T @ (part - part @ state / 100)
        run(x, close(state, atol=1e-3))


@case("""
@export
def powers(step: f16[64, 64], x: InOut[f16[T, 64, 64]]):
    for _ in grid(1):
        for i in range(T - 1):
            x[i + 1, :, :] = dot(step[:, :], x[i, :, :])
""")
def a_pipeline_does_not_read_ahead_of_a_store(run):
    step, x = np.eye(64, dtype=np.float16)[rng.permutation(64)], integers("f16", 6, 64, 64)
    expected = np.stack([np.linalg.matrix_power(wide(step), i) @ wide(x[0]) for i in range(6)])
    run(step, exact(expected, initial=x))


@case("""
@export
def sparse(a: f16[64, K], b: f16[K, 64], keep: bool[cdiv(K, 32)], c: Out[f32[64, 64]]):
    for _ in grid(1):
        acc = zeros(f32, 64, 64)
        for k in tiles(K, 32):
            if keep[k.id]:
                acc += dot(a[:, k], b[k, :])
        c[:, :] = acc
""")
def a_dot_under_a_condition(run):
    a, b = integers("f16", 64, 200), integers("f16", 200, 64)
    keep = np.array([0, 1, 1, 0, 0, 1, 1], bool)
    kept = keep.repeat(32)[:200]
    a[:, ~kept] = np.nan
    run(a, b, keep, exact(wide(a[:, kept]) @ wide(b[kept])))


def reordered_query(depth, offset):
    @case(
        f"""
        @export
        def scores(q: f32[16, {depth}], k: f8e4m3[T, 320], out: Out[f32[16, T]]):
            for _ in grid(1, warps=4, blocks=2):
                query = f16(q[:, :] - 1)
                for t in tiles(T, 64, stages=2):
                    out[:, t] = dot(query, k[t, {offset}:{offset + depth}].T)
        """,
        name=f"reordered_query_{depth}_from_{offset}",
    )
    def check(run):
        q, k = (
            integers("f32", 16, depth, low=-4, high=4),
            integers("f8e4m3", 200, 320, low=-4, high=4),
        )
        padded = np.pad(wide(k), ((0, 0), (128, 128)))[:, 128 + offset : 128 + offset + depth]
        run(q, k, exact((wide(q) - 1) @ padded.T))


# Boxes that one copy takes together may lie before or past the row.
reordered_query(192, 192)
reordered_query(192, -64)
