# RUN: %python %s %root %build
"""Calls at the limits of 32-bit indices take the fast version, those past them the general one.

The tensors lie in sparse mappings, of which little is ever touched.
"""

import mmap
import sys
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import as_strided

root, build = map(Path, sys.argv[1:])
sys.path.insert(0, str(root / "test/execute"))

from harness.backends import InProcess  # noqa: E402
from harness.cases import Case  # noqa: E402
from harness.memory import MAP_NORESERVE  # noqa: E402

LIMIT, TAIL = 2_000_000_000, 300
SOURCE = f"""
@export
def tail(x: i32[M, N], y: Out[i32[M, N]]):
    begin = N - {TAIL}
    for m in grid(M, warps=1):
        for n in tiles(begin, N, 128):
            y[m, n] = x[m, n] + x[m, n + 1000] + x[m, n.index + 2**32] + i32(n.index % 1000)

@export
def rows(x: i32[B, M, 64], order: i64[4], y: Out[i32[B, 3, 4, 64]]):
    for b in grid(B, warps=1):
        y[b, 0, :, :] = x[b, 0:4, :]
        y[b, 1, :, :] = x[b, -1:3, :]
        y[b, 2, :, :] = x[b, order[:], :]

@export
def ends(M: i64, N: i64, y: Out[i64[2]]):
    for m, n in grid(M, tiles(N, 2**20), warps=1):
        if m == M - 1 and n.end == N:
            y[0], y[1] = n.begin, n.end + n.begin * m
"""


def sparse(shape, strides):
    """Of `i32`, with strides in elements."""
    reach = [4 * (size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    memory = mmap.mmap(-1, sum(map(abs, reach)) + 4096, mmap.MAP_PRIVATE | MAP_NORESERVE)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    start = -sum(min(each, 0) for each in reach)
    return as_strided(np.frombuffer(memory, np.int32, 1, start), shape, [4 * s for s in strides])


def call(backend, entry, version, *arguments):
    function = backend.function(Case("index_limits", SOURCE, entry, None))
    with backend.counting() as traffic:
        function(*arguments)
    assert list(traffic) == [f"{entry}_0_{version}"], (backend.target, list(traffic))


def check_size(backend, size, version):
    x, y = (sparse((3, size), (size + -size % 4, 1)) for _ in range(2))
    x[:, -TAIL:] = np.arange(3 * TAIL).reshape(3, TAIL)
    call(backend, "tail", version, x, y)
    assert (y[:, -TAIL:] == x[:, -TAIL:] + np.arange(size - TAIL, size) % 1000).all()
    assert not y[:, -2 * TAIL : -TAIL].any()


def check_strides(backend, height, strides, version):
    x, y = sparse((2, height, 64), (*strides, 1)), np.full((2, 3, 4, 64), -1, np.int32)
    x[...] = 1 + np.arange(x.size).reshape(x.shape)
    order = np.int64([height - 1, 2**32, -(2**32), 0])
    call(backend, "rows", version, x, order, y)
    rows = np.stack([np.arange(4), np.arange(-1, 3), order])
    inside = (rows >= 0) & (rows < height)
    assert (y == x[:, rows * inside] * inside[..., None]).all()


def check_grid(backend, bound, version):
    y, begin = np.zeros(2, np.int64), (bound - 1) // 2**20 * 2**20
    call(backend, "ends", version, 3, bound, y)
    assert list(y) == [begin, bound + 2 * begin]


for target in ("sm_90a", "gfx950"):
    backend = InProcess(target, build)
    check_size(backend, LIMIT, "fast")
    for size in (LIMIT + 4, 2**31 + 64, 2**32 + 400):
        check_size(backend, size, "general")

    # AMD's buffers have a lower limit of their own.
    check_strides(backend, 4, (64, LIMIT), "fast" if target == "sm_90a" else "general")
    for stride in (LIMIT + 4, 2**32 + 64, -64):
        check_strides(backend, 4, (256, stride), "general")
    check_strides(backend, 1, (64, -(2**40) - 4), "fast")
    for outermost in (2**32 + 256, -(2**33)):
        check_strides(backend, 4, (outermost, 64), "fast")

    check_grid(backend, LIMIT, "fast")
    check_grid(backend, 2**31 + 5, "general")
