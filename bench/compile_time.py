#!/usr/bin/env python3
"""Measures how long tilec takes, ptxas included, and how much memory.

usage: bench/compile_time.py [TARGET [FILE...]]    by default sm_90a and kernels/*.tile

A kernel is one distinct launch, with its fast and its general version. Memory is the peak of the
resident sizes of tilec and its children, summed.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TILEC = ROOT / "build/bin/tilec"
MOST_SECONDS_PER_KERNEL = 1.0
MOST_MEGABYTES = 1000.0


def megabytes(process: str) -> float:
    with suppress(OSError):  # it may end at any time
        pages = int(Path(f"/proc/{process}/statm").read_text().split()[1])
        lists = Path(f"/proc/{process}/task").glob("*/children")
        children = [child for path in lists for child in path.read_text().split()]
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(map(megabytes, children))
    return 0


def measure(source: Path, target: str, output: Path) -> bool:
    command = [str(TILEC), str(source), "--target", target]
    outlined = subprocess.run([*command, "--emit=outlined"], capture_output=True, check=True)
    kernels = outlined.stdout.count(b"tile.kernel =")

    before, peak = os.times(), 0.0
    with subprocess.Popen([*command, "-o", str(output)], stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(str(process.pid)))
            time.sleep(0.02)
    _, _, user, system, wall = (b - a for a, b in zip(before, os.times(), strict=True))

    each = (user + system) / kernels
    passed = not process.returncode and each <= MOST_SECONDS_PER_KERNEL and peak < MOST_MEGABYTES
    figures = f"{kernels:7} {user + system:7.2f} {each:10.2f} {wall:7.2f} {peak:6.0f}"
    print(f"{source.stem:20} {figures}{'' if passed else '  FAIL'}", flush=True)
    return passed


def main() -> int:
    target, *files = sys.argv[1:] or ["sm_90a"]
    sources = [Path(file) for file in files] or sorted(ROOT.glob("kernels/*.tile"))
    print(f"{'file':20} kernels   CPU s per kernel  wall s     MB")
    with tempfile.TemporaryDirectory() as folder:
        verdicts = [measure(source, target, Path(folder, "out.o")) for source in sources]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
