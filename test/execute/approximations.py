# RUN: %execute %s
"""The functions that a GPU approximates, against the bounds in docs/numerics.md."""

import numpy as np

from harness.cases import case
from harness.data import rng, wide
from harness.expect import close


@case("""
@export
def approximated(x: f32[N], positive: f32[N], e2: Out[f32[N]], r: Out[f32[N]], e: Out[f32[N]],
                 s: Out[f32[N]], silu: Out[f32[N]]):
    for n in grid(tiles(N, 512)):
        e2[n] = exp2(x[n])
        r[n] = rsqrt(positive[n])
        e[n] = exp(x[n])
        s[n] = sigmoid(x[n])
        silu[n] = gate(full(f32, 1, n), x[n], "silu")
""")
def within_their_bounds(run):
    count = 1 << 20 if run.fast else 1 << 10
    x = np.float32(np.r_[rng.uniform(-80, 80, count), rng.normal(size=count)])
    positive = np.float32(np.exp2(rng.uniform(-148, 127, 2 * count)))

    def within(expected, ulps):
        return close(expected, 0, ulps * np.spacing(np.float32(np.abs(expected))).astype(float))

    exact, growth = wide(x), 1.5 * np.abs(x)
    sigmoid = 1 / (1 + np.exp(-exact))
    run(
        x,
        positive,
        within(np.exp2(exact), 2.5),
        within(1 / np.sqrt(wide(positive)), 2.5),
        within(np.exp(exact), 2.5 + growth),
        within(sigmoid, 6 + growth),
        within(exact * sigmoid, 6 + growth),
        layouts=["dense"],
    )
