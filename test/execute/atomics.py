# RUN: %execute %s
"""Atomic updates: each element takes part exactly once, however threads share a tile."""

import numpy as np

from harness.cases import case
from harness.data import convert, integers
from harness.expect import any_order, exact


def combining(types):
    parameters = ", ".join(f"x_{t}: {t}[M, N], y_{t}: InOut[{t}[3, N]]" for t in types)
    calls = "; ".join(f"combine(x_{t}[m, n], y_{t}, n)" for t in types)

    @case(
        f"""
        def combine(x, y, n):
            atomic_add(y[0, n], x)
            atomic_max(y[1, n], x)
            atomic_min(y[2, n], x)

        @export
        def fold({parameters}):
            for m, n in grid(M, tiles(N, 48)):
                {calls}
        """.replace("; ", "\n" + 16 * " "),
        name="_".join(types),
    )
    def check(run):
        arguments = []
        if "f16" in types:
            run.allocation_unit = 4  # the GPU's 16-bit atomics work on whole 32-bit words
        for type in types:
            # Negative values wrap in the unsigned types, and so test the comparison's sign.
            x, y = (convert(integers("i64", rows, 55, low=-9, high=9), type) for rows in (7, 3))
            expected = [
                operation.reduce(np.concatenate([x, start[None]]), dtype=x.dtype)
                for operation, start in zip([np.add, np.maximum, np.minimum], y, strict=True)
            ]
            arguments += [x, exact(np.stack(expected), initial=y, rows=["add", "max", "min"])]
        run(*arguments)


combining(["i32", "u32", "i64", "u64"])
combining(["f16", "bf16"])
combining(["f32", "f64"])


@case("""
@export
def draw(counter: InOut[i32[1]], lanes: InOut[i64[5]], tickets: Out[i32[B]],
         copies: Out[i32[B]], lane_tickets: Out[i64[5, B]]):
    for b in grid(B):
        ticket = atomic_add(counter[0], 1)
        tickets[b] = ticket
        copies[b] = sum(full(i32, ticket, 512), axis=0) // 512
        lane_tickets[:, b] = atomic_add(lanes[:], 2)
""")
def old_values_are_handed_out_once(run):
    order = np.arange(23)
    run(
        exact([123], initial=np.int32([100])),
        exact(np.full(5, 46), initial=np.zeros(5, np.int64)),
        any_order(order + 100),
        any_order(order + 100),
        any_order(np.tile(2 * order, (5, 1))),
    )


@case("""
@export
def histogram(values: i32[N], bins: InOut[i32[16]], peaks: InOut[f32[N]], old: Out[f32[N]]):
    for n in grid(tiles(N, 100)):
        atomic_add(bins[values[n]], 1)
        old[n] = atomic_max(peaks[n + 3], f32(values[n]))
""")
def scattered_and_out_of_range(run):
    values, peaks = integers("i32", 333, low=-2, high=18), integers("f32", 333, low=-9, high=9)
    counts = (values == np.arange(16)[:, None]).sum(1)
    raised = np.r_[peaks[:3], np.maximum(peaks[3:], values[:-3])]
    run(
        values,
        exact(counts, initial=np.zeros(16, np.int32)),
        exact(raised, initial=peaks),
        exact(np.r_[peaks[3:], 0, 0, 0]),
    )


@case("""
@export
def split_k(a: f16[M, K], b: f16[K, N], c: InOut[f32[M, N]]):
    for m, n, k in grid(tiles(M, 64), tiles(N, 32), tiles(K, 32)):
        atomic_add(c[m, n], dot(a[m, k], b[k, n]))
""")
def partial_products(run):
    a, b, c = integers("f16", 70, 75), integers("f16", 75, 21), integers("f32", 70, 21)
    run(a, b, exact(c + a.astype(np.float32) @ b, initial=c))
