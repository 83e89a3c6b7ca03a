# RUN: %execute %s
"""NVFP4 matrix-vector products in kernels/, with the yardstick's inputs and gate."""

import itertools

import numpy as np

from harness import traffic
from harness.cases import kernel_case
from harness.data import DTYPES, rng, wide
from harness.expect import gated

# Half-open ranges of bit patterns for the scales of a and of b: typical, tiny and huge.
FLAVOURS = [((0x10, 0x38), (0x10, 0x30)), ((0x00, 0x10), (0x30, 0x50)), ((0x38, 0x7F), (0, 4))]
MAGNITUDES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])
VALUES = np.r_[MAGNITUDES, -MAGNITUDES]


def dequantise(packed, scale):
    codes = np.stack([packed & 15, packed >> 4], axis=-1).reshape(*scale.shape, 16)
    return (VALUES[codes] * wide(scale)[..., None]).reshape(*scale.shape[:-1], -1)


def in_blocks(scale):
    """[L, rows, columns] in cuBLAS's layout of 128 x 4 blocks, with NaN for padding."""
    batch, rows, columns = scale.shape
    blocks = np.full((batch, -(-rows // 128), -(-columns // 4), 32, 4, 4), np.nan, scale.dtype)
    m, s = np.indices((rows, columns))
    blocks[:, m // 128, s // 4, m % 32, m % 128 // 32, s % 4] = scale
    return blocks


def check(run, shapes, *, blocked):
    for (rows, depth, batch), spans in zip(shapes, itertools.cycle(FLAVOURS)):
        leading = [(batch, rows), (batch,)]
        a, b = (rng.integers(0, 256, (*axes, depth // 2), np.uint8) for axes in leading)
        a_scale, b_scale = (
            rng.integers(*span, (*axes, depth // 16), np.uint8).view(DTYPES["f8e4m3"])
            for span, axes in zip(spans, leading, strict=True)
        )
        expected = (dequantise(a, a_scale) @ dequantise(b, b_scale)[..., None])[..., 0]
        if blocked:
            a_scale, b_scale = in_blocks(a_scale), in_blocks(b_scale[:, None])
        run(a, b, a_scale, b_scale, gated(expected, 5e-4, 1, 1e-3), layouts=["dense"])
        assert depth % 64 or traffic.is_all_fast(run.traffic)


# As (M, K, L).
SMALL = [(128, 256, 1), (37, 1120, 2), (131, 2304, 1), (5, 48, 3)]
LARGER = [
    *((128, 1536, 1), (128, 3072, 1), (256, 7168, 1), (2432, 4608, 2), (384, 7168, 2)),
    *((512, 512, 2), (512, 4096, 2), (512, 1536, 2), (1001, 4624, 3)),
]


@kernel_case("nvfp4_gemv")
def odd_sizes(run):
    check(run, SMALL, blocked=False)


@kernel_case("nvfp4_gemv_blocked")
def blocked_scales(run):
    check(run, SMALL, blocked=True)


@kernel_case("nvfp4_gemv", large=True)
def larger(run):
    check(run, LARGER, blocked=False)


@kernel_case("nvfp4_gemv_blocked", large=True)
def larger_blocked_scales(run):
    check(run, LARGER, blocked=True)
