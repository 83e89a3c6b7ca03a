# RUN: %execute %s
"""kernels/rms_norm.tile and kernels/softmax.tile."""

import numpy as np

from harness.cases import kernel_case
from harness.data import limits, normal, wide
from harness.expect import close

STEP = float(limits("bf16").eps)
SOME_LENGTHS = (1000, 3001, 32776)
ALL_LENGTHS = (1, 1024, 2040, 4096, 8000, 16384, 32767, 32768, 70001)


def check_rms_norm(run, rows, lengths):
    for length in lengths:
        x, weight = normal("bf16", rows, length), normal("bf16", length)
        spread = np.sqrt(np.square(wide(x)).mean(axis=1, keepdims=True) + 1e-2)
        expected = close(wide(x) / spread * wide(weight), STEP, type="bf16")
        run(x, weight, 1e-2, expected, layouts=["dense"])


def check_softmax(run, rows, lengths):
    for length in lengths:
        x = normal("bf16", rows, length)
        x[0, : length // 2] = -np.inf
        weights = np.exp(wide(x))
        expected = close(weights / weights.sum(axis=1, keepdims=True), STEP, type="bf16")
        run(x, expected, layouts=["dense"])


@kernel_case("rms_norm")
def rms_norm(run):
    check_rms_norm(run, 2, SOME_LENGTHS)


@kernel_case("rms_norm", large=True)
def rms_norm_of_every_variant(run):
    check_rms_norm(run, 150, ALL_LENGTHS)


@kernel_case("softmax")
def softmax(run):
    check_softmax(run, 2, SOME_LENGTHS)


@kernel_case("softmax", large=True)
def softmax_of_every_variant(run):
    check_softmax(run, 150, ALL_LENGTHS)
