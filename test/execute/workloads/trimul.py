# RUN: %execute %s
"""The triangle updates in kernels/, with the yardstick's inputs and gate."""

import numpy as np

from harness.cases import kernel_case
from harness.data import convert, normal, rng, wide
from harness.expect import gated

HIDDEN = 128


def layer_norm(x, weight, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(centred.var(-1, keepdims=True) + 1e-5) * weight + bias


def reference(incoming, x, mask, weight, bias, left, right, left_gate, right_gate, *tail):
    out_gate, out_weight, out_bias, out_proj = tail
    normed = layer_norm(x, weight, bias)

    def sigmoid_of(gate):
        return 1 / (1 + np.exp(-normed @ gate.T))

    def edges(proj, gate):
        return np.moveaxis(normed @ proj.T * sigmoid_of(gate) * mask[..., None], -1, 1).copy()

    a, b = edges(left, left_gate), edges(right, right_gate)
    triangles = a.mT @ b if incoming else a @ b.mT
    mixed = layer_norm(np.moveaxis(triangles, 1, -1), out_weight, out_bias)
    return mixed * sigmoid_of(out_gate) @ out_proj.T


def check(run, batch, length, dim, *, masked, cauchy=False, type="f32", incoming=None, padding=0):
    """`incoming` is None for the function that has no such parameter."""
    pairs = (batch, length, length)
    x = np.float32(2 * rng.standard_cauchy((*pairs, dim))) if cauchy else normal("f32", *pairs, dim)
    mask = np.float32(normal("f32", *pairs) > 0 if masked else np.ones(pairs))
    weights = [
        *(normal("f32", dim) for _ in range(2)),
        *(normal("f32", HIDDEN, dim) / HIDDEN**0.5 for _ in range(5)),
        *(normal("f32", HIDDEN) for _ in range(2)),
        normal("f32", dim, HIDDEN) / dim**0.5,
    ]
    if padding:
        x[:, -padding:] = x[:, :, -padding:] = 0
        weights[0][:], weights[1][:] = 1, 0
    if type != "f32":
        x, mask, *weights = (convert(array, type) for array in (x, mask, *weights))
    expected = reference(incoming, *map(wide, [x, mask, *weights]))
    # Rounding the result to bf16 alone costs 1.7e-3.
    out = gated(expected, 1.5e-3 if type == "f32" else 3e-3, 2, 2e-2, type=type)
    direction = [] if incoming is None else [incoming]
    run(x, mask if masked else None, *weights, *direction, out, layouts=["dense"])


@kernel_case("trimul")
def odd_length(run):
    check(run, 1, 37, 128, masked=True)
    check(run, 1, 37, 128, masked=False, cauchy=True)
    # With no bias, pairs of zeros have edges of zero, whose noise the next norm magnifies.
    check(run, 1, 8, 128, masked=False, padding=2)


@kernel_case("trimul")
def every_width(run):
    for batch, length, dim in ((2, 1, 128), (2, 5, 256), (1, 6, 384), (1, 3, 768)):
        # On AMD only rows of whole pieces reach the fast versions, whose traffic is checked.
        check(run, *((1, 8) if run.watched else (batch, length)), dim, masked=dim == 384)
        assert all(kernel.endswith("_fast") for kernel in run.traffic)


@kernel_case("trimul_general", variant="D == 128, DT=bf16")
def both_directions_in_bf16(run):
    check(run, 1, 9, 128, masked=True, type="bf16", incoming=True)
    if run.fast:  # the simulator takes a second for any call, and `trimul` goes this way too
        check(run, 2, 3, 128, masked=False, type="bf16", incoming=False)
    check(run, 1, 0, 128, masked=False, type="bf16", incoming=True)


def every_general_variant(type, dim):
    @kernel_case("trimul_general", name=f"general_{type}_D{dim}", large=True)
    def _(run):
        check(run, 2, 77, dim, masked=True, type=type, incoming=True)
        check(run, 1, 40, dim, masked=False, type=type, incoming=dim == 128)


for type in ("f32", "bf16"):
    for dim in (128, 256, 384, 768):
        every_general_variant(type, dim)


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
