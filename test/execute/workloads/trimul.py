# RUN: %execute %s
"""kernels/trimul.tile, with the yardstick's inputs and gate."""

import numpy as np

from harness.cases import kernel_case
from harness.data import normal, rng, wide
from harness.expect import gated

HIDDEN = 128


def layer_norm(x, weight, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-5) * weight + bias


def reference(x, mask, weight, bias, left, right, left_gate, right_gate, out_gate, *tail):
    out_weight, out_bias, out_proj = tail
    normed = layer_norm(x, weight, bias)

    def sigmoid_of(gate):
        return 1 / (1 + np.exp(-normed @ gate.T))

    def edges(proj, gate):
        return np.moveaxis(normed @ proj.T * sigmoid_of(gate) * mask[..., None], -1, 1).copy()

    triangles = edges(left, left_gate) @ edges(right, right_gate).swapaxes(-1, -2)
    mixed = layer_norm(np.moveaxis(triangles, 1, -1), out_weight, out_bias)
    return mixed * sigmoid_of(out_gate) @ out_proj.T


def check(run, batch, length, dim, *, masked, cauchy=False):
    pairs = (batch, length, length)
    x = np.float32(2 * rng.standard_cauchy((*pairs, dim))) if cauchy else normal("f32", *pairs, dim)
    mask = np.float32(normal("f32", *pairs) > 0 if masked else np.ones(pairs))
    weights = [
        *(normal("f32", dim) for _ in range(2)),
        *(normal("f32", HIDDEN, dim) / HIDDEN**0.5 for _ in range(5)),
        *(normal("f32", HIDDEN) for _ in range(2)),
        normal("f32", dim, HIDDEN) / dim**0.5,
    ]
    expected = gated(reference(*map(wide, [x, mask, *weights])), 1.5e-3, 2, 2e-2)
    run(x, mask if masked else None, *weights, expected, layouts=["dense"])


@kernel_case("trimul")
def odd_length(run):
    check(run, 1, 37, 128, masked=True)
    check(run, 1, 37, 128, masked=False, cauchy=True)


@kernel_case("trimul")
def every_width(run):
    for batch, length, dim in ((2, 1, 128), (2, 5, 256), (1, 6, 384), (1, 3, 768)):
        check(run, batch, length, dim, masked=dim == 384)


def larger(batch, length, dim, **options):
    @kernel_case("trimul", name=f"B{batch}_N{length}_D{dim}", large=True)
    def _(run):
        check(run, batch, length, dim, **options)


larger(1, 32, 128, masked=False)
larger(2, 64, 256, masked=True, cauchy=True)
larger(1, 128, 768, masked=False)
larger(1, 256, 128, masked=True)
larger(2, 77, 384, masked=True)
larger(1, 201, 128, masked=False, cauchy=True)
