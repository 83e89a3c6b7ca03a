"""Times the serving kernels at a large model's sizes, by the yardstick's method.

usage: serving.py [FUNCTION...]

There are no peers. The rate counts each tensor once, even one that is read and written.
The executed tests check the results.
"""

import lzma
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, bfloat16, float8_e4m3fn, float32, int32

import candidate
from yardstick.timing import Replay, time_interleaved

FILES = {"moe_group": "moe_route", "moe_matmul_int4": "moe_matmul", "moe_matmul_fp8": "moe_matmul"}
PAGE = 16


@dataclass(frozen=True)
class Case:
    function: str
    sizes: str
    arguments: tuple[Tensor | bool | float | None, ...]
    flops: int = 0


def normal(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.randn(shape, dtype=bfloat16).to(dtype)


def whole(dtype: torch.dtype, end: int, *shape: int) -> Tensor:
    return torch.randint(end, shape).to(dtype)


def pages(batch: int, length: int) -> tuple[Tensor, Tensor]:
    table = torch.randperm(batch * length // PAGE, dtype=int32).view(batch, -1)
    return table, torch.full((batch,), length, dtype=int32)


def per_token(t: int) -> Iterator[Case]:
    d = 7168
    inputs = normal(bfloat16, t, d), normal(bfloat16, t, d), normal(bfloat16, d)
    outputs = normal(float8_e4m3fn, t, d), normal(float32, t, d // 128)
    yield Case("add_rms_norm_fp8", f"T{t} D{d}", (*inputs, 1e-6, *outputs))

    q, k, v = (normal(bfloat16, t, heads, 128) for heads in (32, 8, 8))
    angles = normal(float32, t, 64)
    tables = torch.randperm(t), angles.cos(), angles.sin()
    yield Case("rotary", f"T{t} H32+8", (q, k, *tables, False))
    yield Case("rotary", f"T{t} H32+8 interleaved", (q, k, *tables, True))
    caches = (normal(float8_e4m3fn, t // PAGE, PAGE, 8, 128) for _ in range(2))
    yield Case("kv_cache_write", f"T{t} H8 fp8", (k, v, torch.randperm(t), 1.0, 1.0, *caches))

    experts = whole(int32, 256, t, 8)
    yield Case("moe_route", f"T{t}", (normal(float32, t, 256), experts, normal(float32, t, 8)))
    groups = whole(int32, 1, t * 8), whole(int32, 1, 257)
    yield Case("moe_group", f"T{t}", (experts.flatten(), *groups))


def attention(b: int, t: int) -> Iterator[Case]:
    for dtype, name in ((bfloat16, "bf16"), (float8_e4m3fn, "fp8")):
        q, out = (normal(bfloat16, b, 32, 128) for _ in range(2))
        k, v = (normal(dtype, b * t // PAGE, PAGE, 8, 128) for _ in range(2))
        yield Case("gqa_decode", f"B{b} T{t} {name}", (q, k, v, *pages(b, t), 0.09, 1.0, out))
    for heads in (16, 128):
        q, out = (normal(bfloat16, b, heads, width) for width in (576, 512))
        cache = normal(float8_e4m3fn, b * t // PAGE, PAGE, 576), torch.ones(1)
        arguments = (q, *cache, *pages(b, t), 0.04, out)
        yield Case("mla_decode_general", f"B{b} T{t} H{heads}", arguments, b * t * heads * 2176)


def experts(rows: int) -> Iterator[Case]:
    e, n, k = 32, 2048, 4096
    a = e * rows
    groups = torch.randperm(a, dtype=int32), torch.arange(0, a + 1, rows, dtype=int32)
    rest = (*groups, None, normal(bfloat16, a, n))
    sizes, flops = f"E{e} N{n} K{k} rows {rows}", 2 * a * n * k
    w = whole(torch.uint8, 256, e, n, k // 2), normal(bfloat16, e, n, k // 128), None
    yield Case("moe_matmul_int4", sizes, (normal(bfloat16, a // 8, k), *w, *rest), flops)
    x = normal(float8_e4m3fn, a // 8, k), normal(float32, a // 8, k // 128)
    w8 = normal(float8_e4m3fn, e, n, k), normal(float32, e, n // 128, k // 128)
    yield Case("moe_matmul_fp8", sizes, (*x, *w8, *rest), flops)


def cases() -> Iterator[Case]:
    for tokens in (64, 8192):
        yield from per_token(tokens)
    for batch, length in ((4, 8192), (64, 2048)):
        yield from attention(batch, length)
    for rows in (8, 512):
        yield from experts(rows)
    for b in (1, 64):
        seeds, steps = torch.arange(b).view(torch.uint64), torch.arange(b)
        inputs = normal(float32, b, 128256), torch.ones(b), seeds, steps
        yield Case("gumbel_sample", f"B{b} V128256", (*inputs, whole(int32, 1, b)))


def report(case: Case, folder: Path) -> None:
    library = folder / f"{FILES.get(case.function, case.function)}.so"
    if not library.exists():
        library.write_bytes(
            lzma.decompress((candidate.OBJECTS / f"{library.name}.xz").read_bytes())
        )
    launch = candidate.kernel(case.function, library)
    tensors = tuple(value for value in case.arguments if isinstance(value, Tensor))

    def run(*copies: Tensor) -> None:
        each = iter(copies)
        launch(*(next(each) if isinstance(value, Tensor) else value for value in case.arguments))

    time = time_interleaved({"tilec": Replay(run, tensors)}, rounds=11)["tilec"].median_us
    rate = sum(tensor.nbytes for tensor in tensors) / time / 1e3
    work = f"{case.flops / time / 1e6:6.0f} TFLOP/s" if case.flops else ""
    print(f"{case.function:20}{case.sizes:28}{time:9.1f} us {rate:7.0f} GB/s {work}")


if __name__ == "__main__":
    torch.set_default_device("cuda")
    with tempfile.TemporaryDirectory() as unpacked:
        for case in cases():
            if case.function in sys.argv[1:] or not sys.argv[1:]:
                report(case, Path(unpacked))
