# RUN: %execute %s
"""kernels/attention.tile."""

import numpy as np

from harness.cases import kernel_case
from harness.data import normal, wide
from harness.expect import close


def reference(q, k, v, causal):
    scores = wide(q) @ wide(k).swapaxes(2, 3) / np.sqrt(q.shape[3])
    if causal:
        scores = np.where(np.tri(*scores.shape[2:], dtype=bool), scores, -np.inf)
    weights = np.exp(scores - scores.max(axis=3, keepdims=True, initial=-np.inf))
    return weights / weights.sum(axis=3, keepdims=True) @ wide(v)


def check(run, shapes):
    for batch, heads, queries, keys, size, causal in shapes:
        q, k, v = (normal("f16", batch, heads, n, size) for n in (queries, keys, keys))
        expected = close(reference(q, k, v, causal), 2e-3, 2e-3, type="f16")
        run(q, k, v, causal, expected, layouts=["dense"])


@kernel_case("attention")
def odd_sizes(run):
    check(run, [(1, 2, 70, 290, 64, False), (1, 1, 270, 270, 128, True), (2, 1, 3, 0, 64, True)])


def larger(size, causal):
    @kernel_case("attention", name=f"larger_D{size}{'_causal' * causal}", large=True)
    def _(run):
        shapes = [(2, 40, 1000, 1100), (1, 3, 2048, 2048), (3, 2, 700, 130)]
        check(run, [(*shape, size, causal) for shape in shapes])


# Separate cases, because each reference takes seconds.
for size in (64, 128):
    for causal in (0, 1):
        larger(size, causal)
