#!/usr/bin/env python3
"""Runs `tilec tune` on one file of kernels/, at the shapes that the benchmarks time.

usage: bench/tune.py NAME [OPTION...]    the options are those of `tilec tune`
"""

import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import accumulate
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def shapes(names: str, *rows: Sequence[object]) -> list[str]:
    return [
        "--shape=" + ",".join(f"{n}={value}" for n, value in zip(names.split(), row, strict=True))
        for row in rows
    ]


def save_i32(path: Path, values: Sequence[int]) -> Path:
    header = repr({"descr": "<i4", "fortran_order": False, "shape": (len(values),)}).encode()
    start = b"\x93NUMPY\1\0" + struct.pack("<H", 118) + header.ljust(117) + b"\n"
    path.write_bytes(start + struct.pack(f"<{len(values)}i", *values))
    return path


def trimul(_: Path) -> list[str]:
    plain = [(2, 256, 128), (1, 512, 128), (1, 768, 128), (1, 1024, 128), (1, 1024, 384)]
    masked = [(2, 256, 384, "random"), (1, 768, 384, "random")]
    return [*shapes("B N D", *plain), *shapes("B N D mask", *masked)]


def gdn_fwd_h(_: Path) -> list[str]:
    small = [(1, 64, 1, 64, 64), (2, 512, 3, 64, 64), (2, 1024, 3, 64, 64), (4, 2048, 8, 64, 64)]
    large = [(2, 4096, 16, 64, 128), (2, 2048, 4, 100, 100), (1, 8192, 16, 128, 128)]
    large.append((4, 4096, 32, 128, 128))
    # Larger keys would make the state grow without bound.
    ranges = ["k=random:-0.1..0.1", "w=random:-0.1..0.1", "g=random:-1..-0.5"]
    return [*ranges, *shapes("B T H K V", *small, *large)]


def mla_decode(folder: Path) -> list[str]:
    batches = [[length] * batch for batch in (4, 32, 64, 256) for length in (1024, 8192)]
    batches.append([1 + (37 * i % 61) ** 3 * 16382 // 60**3 for i in range(61)])
    rows = [
        (len(each), sum(each), save_i32(folder / f"{i}.npy", [0, *accumulate(each)]))
        for i, each in enumerate(batches)
    ]
    return ["kv_scale=random:1..1", *shapes("B T kv_indptr", *rows)]


def nvfp4_gemv(_: Path) -> list[str]:
    rows = [(7168, 16384, 1), (4096, 7168, 8), (7168, 2048, 4)]
    return ["a_scale=random:0..1", "b_scale=random:0..0.5", *shapes("M K L", *rows)]


def matmul(_: Path) -> list[str]:
    sizes = [(4096, 4096, 4096), (8192, 8192, 8192), (8192, 8192, 512), (16, 8192, 8192)]
    return shapes("M N K a", *((*s, f"random:{type}") for type in ("f16", "bf16") for s in sizes))


def matmul_fp8(_: Path) -> list[str]:
    return shapes("M N K", (8192, 8192, 8192))


def attention(_: Path) -> list[str]:
    rows = [
        (16384 // length, 2048 // size, length, length, size, causal)
        for size in (64, 128)
        for length in (2048, 8192)
        for causal in (0, 1)
    ]
    return shapes("B H S T D causal", *rows)


CASES: dict[str, Callable[[Path], list[str]]] = {
    cases.__name__: cases
    for cases in (trimul, gdn_fwd_h, mla_decode, nvfp4_gemv, matmul, matmul_fp8, attention)
}


def main() -> int:
    name, *options = sys.argv[1:] or [""]
    if name not in CASES:
        sys.exit(f"{__doc__}\nNAME is one of {', '.join(CASES)}.")
    with tempfile.TemporaryDirectory() as folder:
        command = [f"{ROOT}/build/bin/tilec", "tune", f"{ROOT}/kernels/{name}.tile"]
        command += ["--entry", name, "--target", "sm_90a", *CASES[name](Path(folder)), *options]
        return subprocess.run(command, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
