"""Tensors and scratch past 2^31 elements and 4 GiB, and grids past every limit of one launch."""

import math
import sys
import traceback
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from candidate import OBJECTS, kernel

HIDDEN = 128


def call(library: str, name: str, *tensors: Tensor) -> None:
    kernel(name, OBJECTS / f"{library}.so")(*tensors)
    torch.cuda.synchronize()


def flip() -> bool:
    x = torch.randint(256, (2**32 + 2**20 + 3,), dtype=torch.uint8)
    y = torch.zeros_like(x)
    call("calls", "flip", x, y)
    return all(
        torch.equal(part.flip(0), y[max(0, len(y) - (i + 1) * 2**30) : len(y) - i * 2**30])
        for i, part in enumerate(x.split(2**30))
    )


def transpose(rows: int, columns: int) -> bool:
    x = torch.randn(rows, columns, dtype=torch.float16)
    y = torch.zeros(columns, rows, dtype=torch.float16)
    call("calls", "transpose", x, y)
    return all(map(torch.equal, x.split(8192), y.T.split(8192)))


def matmul(m: int, n: int, k: int) -> bool:
    """Sums of so few small whole numbers are exact."""
    a, b = (torch.randint(-1, 2, shape, dtype=torch.float16) for shape in ((m, k), (k, n)))
    c = torch.full((m, n), math.nan, dtype=torch.float16)
    call("matmul", "matmul", a, b, c)
    step = 2**28 // n
    return all(torch.equal(p @ b, q) for p, q in zip(a.split(step), c.split(step), strict=True))


def count_trips(*shape: int) -> bool:
    plain = torch.zeros(shape, dtype=torch.uint8)
    grouped = torch.zeros_like(plain)
    call("calls", "count_trips", plain, grouped)
    a, b, c = (torch.arange(size).to(torch.uint8) for size in shape)
    expected = 1 + a[:, None, None] + 3 * b[:, None] + 7 * c
    return torch.equal(plain, expected) and torch.equal(grouped, expected)


def trimul(length: int, dim: int) -> bool:
    """Checks where some rows and columns cross, which takes only those rows of the input."""
    x = torch.randn(1, length, length, dim)
    mask = (torch.rand(1, length, length) < 0.5).float()
    weights = [
        *(torch.randn(dim) for _ in range(2)),
        *(torch.randn(HIDDEN, dim) / HIDDEN**0.5 for _ in range(5)),
        *(torch.randn(HIDDEN) for _ in range(2)),
        torch.randn(dim, HIDDEN) / dim**0.5,
    ]
    out = torch.full_like(x, math.nan)
    call("trimul", "trimul", x, mask, *weights, out)

    rows = torch.linspace(0, length - 1, 24).long()
    weight, bias, left, right, left_gate, right_gate, *tail = (w.double() for w in weights)
    out_gate, out_weight, out_bias, out_proj = tail
    normed = layer_norm(x[0, rows].double(), (dim,), weight, bias)
    a, b = (
        normed @ proj.T * torch.sigmoid(normed @ gate.T) * mask[0, rows, :, None]
        for proj, gate in ((left, left_gate), (right, right_gate))
    )
    mixed = layer_norm(torch.einsum("ikc,jkc->ijc", a, b), (HIDDEN,), out_weight, out_bias)
    expected = mixed * torch.sigmoid(normed[:, rows] @ out_gate.T) @ out_proj.T
    errors = (out[0, rows][:, rows] - expected).norm(dim=(1, 2)) / expected.norm(dim=(1, 2))
    print(f"     worst relative error of a row: {errors.max():.1e}")
    is_written = all(bool(part.isfinite().all()) for part in out[0].split(256))
    return is_written and bool(errors.max() < 1.5e-3)


CASES: dict[str, Callable[[], bool]] = {
    "2^32 + 2^20 + 3 bytes, gathered from scratch": flip,
    "70,000 x 33,000 transposed": partial(transpose, 70_000, 33_000),
    "70,001 x 33,001 transposed": partial(transpose, 70_001, 33_001),
    "matmul with 8,500,000 rows": partial(matmul, 8_500_000, 256, 256),
    "matmul with 17,000,000 columns": partial(matmul, 136, 17_000_000, 128),
    "70,000 x 3 x 5 trips": partial(count_trips, 70_000, 3, 5),
    "3 x 70,000 x 5 trips": partial(count_trips, 3, 70_000, 5),
    "3 x 5 x 70,000 trips": partial(count_trips, 3, 5, 70_000),
    "1 x 66,000 x 33,000 trips": partial(count_trips, 1, 66_000, 33_000),
    "trimul at N = 3072, D = 128": partial(trimul, 3072, 128),
    "trimul at N = 3072, D = 256": partial(trimul, 3072, 256),
}


def passes(name: str) -> bool:
    try:
        passed = CASES[name]()
    except RuntimeError:
        traceback.print_exc()
        passed = False
    print("ok  " if passed else "FAIL", name)
    return passed


if __name__ == "__main__":
    torch.set_default_device("cuda")
    torch.manual_seed(0)
    verdicts = [passes(name) for name in CASES]
    sys.exit(0 if all(verdicts) else 1)
