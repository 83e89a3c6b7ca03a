# RUN: %python %s %root %build
"""Buffer accesses have 32-bit offsets, and tensors that span more than 4 GiB must still be right.

The tensors lie in a sparse mapping, of which only the rows themselves are ever touched.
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

SOURCE = """
@export
def product(a: f16[B, M, K], b: f16[K, 64], c: Out[f32[B, M, 64]]):
    for i, m in grid(B, tiles(M, 64)):
        acc = zeros(f32, m, 64)
        for k in tiles(K, 64):
            acc += dot(a[i, m - 1, k], b[k, :])
        c[i, m, :] = acc
"""
GIB, MAP_NORESERVE = 1 << 30, 0x4000
ROWS, DEPTH = 130, 192
# The first and last rows of a tile are 63 strides apart, and a buffer reaches 0xff000000 bytes.
FARTHEST = (0xFF000000 - 256) // 63 // 16 * 16


def sparse(dtype, shape, strides):
    reach = [(size - 1) * stride for size, stride in zip(shape, strides, strict=True)]
    flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE
    memory = mmap.mmap(-1, sum(map(abs, reach)) + 4096, flags)
    memory.madvise(mmap.MADV_NOHUGEPAGE)
    start = -sum(min(each, 0) for each in reach)
    return as_strided(np.frombuffer(memory, dtype, 1, start), shape, strides)


def check(backend, function, batch_stride, row_stride, version):
    rng = np.random.default_rng(0)
    a = sparse(np.float16, (2, ROWS, DEPTH), (batch_stride, row_stride, 2))
    c = sparse(np.float32, (2, ROWS, 64), (batch_stride, row_stride, 4))
    a[...] = rng.integers(-3, 4, a.shape)
    b = np.float16(rng.integers(-3, 4, (DEPTH, 64)))
    with backend.counting() as traffic:
        function(a, b, c)
    assert not c[:, 0].any()
    assert (c[:, 1:] == np.float32(a[:, :-1]) @ np.float32(b)).all()
    assert list(traffic) == [f"product_0_{version}"]


for target in ("gfx942", "gfx950"):
    backend = InProcess(target, build)
    function = backend.function(Case("huge_tensors", SOURCE, "product", None))
    check(backend, function, 5 * GIB, 512, "fast")
    check(backend, function, -5 * GIB, 512, "fast")
    check(backend, function, 9 * GIB, FARTHEST, "fast")
    check(backend, function, 9 * GIB, FARTHEST + 16, "general")
    check(backend, function, 5 * GIB, -512, "general")
