"""Cases that must each fail, but for the last."""

import os
import signal
import time

import numpy as np

from harness.cases import case
from harness.expect import close, exact, gated

COPY = """
@export
def copy(x: f32[N], count: i64, y: Out[f32[N]]):
    for n in grid(tiles(count, 8)):
        y[n] = x[n]
"""
X = np.float32([1, 2, 3])


@case(COPY)
def wrong_value(run):
    run(X, 3, close([1, 2, 3.01], rtol=1e-3))


@case(COPY)
def unwritten_zero(run):
    run(X * 0, 2, close(X * 0, atol=1))


@case(COPY)
def unexpected_nan(run):
    run(X * np.nan, 3, close(X, atol=1e9))


@case(COPY)
def outside_the_gate(run):
    run(X, 3, gated(X * 1.01, rel_l2=1e-3, slice_dims=0, tolerance=1))


@case(COPY)
def accepted(run):
    run.refused(X, 3, exact(X))


@case(COPY)
def idle(run):
    pass


@case(COPY)
def crash(run):
    os.kill(os.getpid(), signal.SIGTERM)


@case(COPY)
def hang(run):
    time.sleep(60)


@case(COPY)
def right(run):
    run(X, 3, exact(X))
