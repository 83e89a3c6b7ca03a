# RUN: %execute %s
"""Gated DeltaNet in kernels/, with the yardstick's inputs and gate."""

import numpy as np

from harness import traffic
from harness.cases import kernel_case
from harness.data import convert, normal, wide
from harness.expect import gated

CHUNK = 64
SHORT_MEMORY, LONG_MEMORY = (-1e-2, 0.0), (-5e-4, -3.0)  # mean log decay, mean write logit


def make_inputs(batch, steps, heads, key_dim, value_dim, log_decay, write_logit):
    chunks = -(-steps // CHUNK)

    def draw(width):
        return normal("f64", batch, chunks, heads, CHUNK, width)

    def by_step(array):
        shape = (batch, chunks * CHUNK, heads, array.shape[-1])
        return np.float32(array.swapaxes(2, 3).reshape(shape)[:, :steps])

    k = draw(key_dim)
    k /= np.linalg.norm(k, axis=-1, keepdims=True)
    beta = 1 / (1 + np.exp(-draw(1) - write_logit))
    g = (log_decay * draw(1) ** 2).cumsum(axis=3)
    system = np.eye(CHUNK) + np.tril(beta * (k @ k.mT) * np.exp(g - g.mT), -1)
    w, u = (np.linalg.solve(system, beta * side) for side in (np.exp(g) * k, draw(value_dim)))
    return by_step(k), by_step(w), by_step(u), by_step(g)[..., 0]


def reference(k, w, u, g, initial=0.0):
    """The state before each chunk, the corrected values, and the final state."""
    k, w, u, g = (wide(array).swapaxes(1, 2) for array in (k, w, u, g[..., None]))
    state = np.zeros((*k.shape[:2], k.shape[-1], u.shape[-1])) + initial
    states, values = [], [u[:, :, :0]]
    for begin in range(0, k.shape[2], CHUNK):
        chunk = np.s_[:, :, begin : begin + CHUNK]
        last = g[chunk][:, :, -1:]
        states.append(state)
        values.append(u[chunk] - w[chunk] @ state)
        state = np.exp(last) * state + k[chunk].mT @ (values[-1] * np.exp(last - g[chunk]))
    entering = np.stack([*states, state], axis=1)[:, :-1]
    return entering, np.concatenate(values, axis=2).swapaxes(1, 2), state


def check(run, shape, flavour):
    inputs = make_inputs(*shape, *flavour)
    outputs = [gated(expected, 2e-5, 2, 1e-3) for expected in reference(*inputs)[:2]]
    run(*inputs, *outputs, layouts=["dense"])


def check_general(run, type, lengths, widths, *, packed, states=True):
    """Each sequence gets its own inputs and reference, and they are joined afterwards."""
    initial = normal("f32", len(lengths), *widths) * states
    sequences = []
    for length, state in zip(lengths, initial, strict=True):
        *rounded, g = make_inputs(1, length, *widths, *SHORT_MEMORY)
        inputs = [*(convert(array, type) for array in rounded), g]
        sequences.append([*inputs, *reference(*inputs, state)])
    *by_step, final = zip(*sequences, strict=True)
    *inputs, h, v_new = (np.concatenate(parts, axis=int(packed)) for parts in by_step)
    # In bf16 the state and the decayed values are rounded before each dot.
    gate = (2e-5, 2, 1e-3) if type == "f32" else (6e-3, 2, 5e-2)
    run(
        *inputs,
        np.int32([0, *np.cumsum(lengths)]) if packed else None,
        initial if states else None,
        gated(h, *gate, type=type),
        gated(v_new, *gate, type=type),
        gated(np.concatenate(final), *gate) if states else None,
        layouts=["dense"],
    )


@kernel_case("gdn_fwd_h_general", variant="K <= 64, DT=bf16")
def packed_sequences_in_bf16(run):
    check_general(run, "bf16", [65, 0, 1, 130], (1, 64, 32), packed=True)
    check_general(run, "bf16", [70, 70], (1, 37, 21), packed=False)
    check_general(run, "bf16", [3, 66], (1, 64, 16), packed=True, states=False)
    check_general(run, "bf16", [0], (1, 64, 16), packed=True)


@kernel_case("gdn_fwd_h_general", variant="K <= 64, DT=bf16")
def states_and_chunks_are_counted(run):
    *inputs, g = make_inputs(2, 65, 1, 16, 16, *SHORT_MEMORY)
    inputs = [*(convert(array, "bf16") for array in inputs), g]
    h, v_new, _ = reference(*inputs)
    short, h, v_new = (gated(array, 0, 0, 0, type="bf16") for array in (h[:, :1], h, v_new))
    run.refused(*inputs, None, None, short, v_new, None)
    run.refused(*inputs, None, normal("f32", 1, 1, 16, 16), h, v_new, None)
    run.refused(*inputs, np.int32([0, 65]), None, h, v_new, None)


@kernel_case("gdn_fwd_h_general", large=True)
def larger_general(run):
    for type in ("f32", "bf16"):
        for widths in ((2, 64, 64), (3, 128, 128), (5, 100, 72)):
            check_general(run, type, [200, 200], widths, packed=False)
            check_general(run, type, [515, 0, 64, 1], widths, packed=True)
        check_general(run, type, [37 * i * i % 101 for i in range(150)], (1, 128, 64), packed=True)


@kernel_case("gdn_fwd_h")
def tuned_widths(run):
    for widths in ((64, 64), (64, 128), (100, 100), (128, 128)):
        check(run, (1, 100, 1, *widths), SHORT_MEMORY)
        assert traffic.is_all_fast(run.traffic)
    if run.watched:  # the launches that those leave out, on four processors
        for widths in ((1, 64, 32), (2, 64, 128), (1, 128, 32), (1, 128, 64), (2, 128, 128)):
            check(run, (1, 65, *widths), SHORT_MEMORY)
            assert traffic.is_all_fast(run.traffic)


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
