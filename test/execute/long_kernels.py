# RUN: %execute %s
"""Kernels so long that the back ends treat them differently; see gpu/long_kernels.py."""

import math

import numpy as np
from ml_dtypes import float4_e2m1fn

from harness.cases import case
from harness.data import DTYPES, integers, limits, normal, wide
from harness.expect import close, exact, identical

STEPS = 26


@case(
    """
@export
def sums(x: i32[N], y: Out[i32[512]]):
    for _ in grid(1, warps=1):
        v = zeros(i32, 512)
"""
    + "".join(
        f"        for j in range(N // 200): v += x[j + {i} : j + {i} + 512]\n" for i in range(STEPS)
    )
    + "        y[:] = v\n",
    targets=["sm_90a"],
)
def many_loops_and_accesses(run):
    x = integers("i32", 600)
    run(x, exact(sum(x[j + i :][:512] for i in range(STEPS) for j in range(3))), layouts=["dense"])


@case(
    """
@export
def waves(x: f32[64], y: Out[f32[64]]):
    for _ in grid(1):
        v = x[:]
"""
    + "        v = f32(tanh(f64(cos(v)))) + gate(sin(v), v, 'gelu') / 4\n" * 64
    + "        y[:] = v\n",
    targets=["sm_90a", "gfx942"],
)
def maths_is_called(run):
    x = normal("f32", 64)
    v = wide(x)
    for _ in range(64):
        v = np.tanh(np.cos(v)) + np.sin(v) * v * (1 + np.vectorize(math.erf)(v / 2**0.5)) / 8
    run(x, close(v, atol=1e-5), layouts=["dense"])


@case(
    """
@export
def sines(x: f32[64], y: Out[f32[64]]):
    for _ in grid(1):
        v = x[:]
"""
    + "        v = sin(v)\n" * 60
    + "        y[:] = v\n",
    targets=["gfx942"],
)
def a_long_block_is_cut(run):
    x = normal("f32", 64)
    v = wide(x)
    for _ in range(60):
        v = np.sin(v)
    run(x, close(v, atol=1e-5), layouts=["dense"])


@case(
    """
@export
def rounded(x: f32[2048], y: Out[f32[2048]]):
    for _ in grid(1, warps=1):
        v, total = x[:], zeros(f32, 2048)
"""
    + "".join(f"        total += f32(f4e2m1(v + {i / 8}))\n" for i in range(STEPS))
    + "        y[:] = total\n",
    targets=["sm_90a", "gfx942"],
)
def roundings_are_called(run):
    x = integers("f32", 2048, low=-64, high=64) / np.float32(8)
    steps = [np.clip(x + i / 8, -6, 6).astype(float4_e2m1fn) for i in range(STEPS)]
    run(x, exact(sum(step.astype(np.float64) for step in steps)), layouts=["dense"])


def called_divisions(name, target, lanes):
    size = 128 * lanes

    @case(
        f"""
@export
def divide(a: {name}[{size}], b: {name}[{size}], trips: i64, y: Out[{name}[3, {size}]]):
    for _ in grid(1, warps=1):
        n, d = a[:], b[:]
        y[0, :], y[1, :] = n // d, n % d
        for step in range(trips):
            y[2, :] = (n + {name}(step + 1)) % d
""",
        name=f"{name}_divisions_are_called_by_{lanes}_lanes",
        targets=[target],
    )
    def check(run):
        low, high = limits(name).min, limits(name).max
        edges = np.array(
            [low, low + 1, 0, 1, 7, high, *([-1, -7] if low else [2, 3])], DTYPES[name]
        )
        a, b = integers(name, size), integers(name, size, low=-50 if low else 0, high=50)
        a[:64], b[:64] = np.repeat(edges, 8), np.tile(edges, 8)
        with np.errstate(all="ignore"):
            run(a, b, 1, identical(np.stack([a // b, a % b, (a + 1) % b])), layouts=["dense"])


for name in "i64", "u32":
    called_divisions(name, "sm_90a", 32)
    called_divisions(name, "gfx942", 64)
