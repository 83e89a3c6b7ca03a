# RUN: %execute %s
"""kernels/gdn_fwd_h.tile, with the yardstick's inputs and gate."""

import numpy as np

from harness.cases import kernel_case
from harness.data import normal, wide
from harness.expect import gated

CHUNK = 64
SHORT_MEMORY, LONG_MEMORY = (-1e-2, 0.0), (-5e-4, -3.0)  # mean log decay, mean write logit


def make_inputs(batch, steps, heads, key_dim, value_dim, log_decay, write_logit):
    chunks = -(-steps // CHUNK)

    def draw(width):
        return normal("f64", batch, chunks, heads, CHUNK, width)

    def by_step(array):
        return np.float32(array.swapaxes(2, 3).reshape(batch, chunks * CHUNK, heads, -1)[:, :steps])

    k = draw(key_dim)
    k /= np.linalg.norm(k, axis=-1, keepdims=True)
    beta = 1 / (1 + np.exp(-draw(1) - write_logit))
    g = (log_decay * draw(1) ** 2).cumsum(axis=3)
    system = np.eye(CHUNK) + np.tril(beta * (k @ k.mT) * np.exp(g - g.mT), -1)
    w, u = (np.linalg.solve(system, beta * side) for side in (np.exp(g) * k, draw(value_dim)))
    return by_step(k), by_step(w), by_step(u), by_step(g)[..., 0]


def reference(k, w, u, g):
    k, w, u, g = (wide(array).swapaxes(1, 2) for array in (k, w, u, g[..., None]))
    state = np.zeros((*k.shape[:2], k.shape[-1], u.shape[-1]))
    states, values = [], []
    for begin in range(0, k.shape[2], CHUNK):
        chunk = np.s_[:, :, begin : begin + CHUNK]
        last = g[chunk][:, :, -1:]
        states.append(state)
        values.append(u[chunk] - w[chunk] @ state)
        state = np.exp(last) * state + k[chunk].mT @ (values[-1] * np.exp(last - g[chunk]))
    return np.stack(states, axis=1), np.concatenate(values, axis=2).swapaxes(1, 2)


def check(run, shape, flavour):
    inputs = make_inputs(*shape, *flavour)
    outputs = [gated(expected, 2e-5, 2, 1e-3) for expected in reference(*inputs)]
    run(*inputs, *outputs, layouts=["dense"])


@kernel_case("gdn_fwd_h")
def tuned_widths(run):
    for widths in ((64, 64), (64, 128), (100, 100), (128, 128)):
        check(run, (1, 100, 1, *widths), SHORT_MEMORY)


@kernel_case("gdn_fwd_h")
def odd_sizes(run):
    check(run, (2, 100, 2, 37, 21), SHORT_MEMORY)
    check(run, (1, 1, 1, 64, 64), SHORT_MEMORY)
    check(run, (1, 333, 1, 64, 64), LONG_MEMORY)


@kernel_case("gdn_fwd_h", large=True)
def larger(run):
    for shape in (
        (1, 64, 2, 64, 64),
        (2, 128, 4, 64, 64),
        (1, 256, 4, 64, 128),
        (1, 64, 1, 128, 128),
        (2, 128, 2, 100, 100),
        (3, 1001, 5, 100, 100),
        (2, 777, 3, 128, 128),
        (1, 515, 7, 96, 72),
        (5, 130, 31, 64, 128),
        (5, 130, 31, 128, 128),
    ):
        check(run, shape, SHORT_MEMORY)
        check(run, shape, LONG_MEMORY)
