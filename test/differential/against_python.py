# RUN: %python %s 0..24 -t cpu --folder %t && %python %s 24..28 -t sm_90a,gfx942 --folder %t
"""Runs programs with tilec and, as the same text, with Python. They must write the same."""

import argparse
import contextlib
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fuzzer.bilingual import Generator


class TileIndex(NamedTuple):
    begin: int
    end: int
    id: int

    def __sub__(self, shift):
        return TileIndex(self.begin - shift, self.end - shift, self.id)


class Matrix:
    """Its loads are copies, and give zeros outside it."""

    def __init__(self, array):
        self.array = array

    def __getitem__(self, indices):
        row, column = indices
        if isinstance(column, slice):
            return self.array[row].copy()
        if isinstance(column, TileIndex):
            return np.int64([self[row, each] for each in range(column.begin, column.end)])
        return self.array[row, column] if 0 <= column < self.array.shape[1] else 0


def tiles(*bounds):
    begin, end, size = (0, *bounds)[-3:]
    return [TileIndex(at, min(at + size, end), i) for i, at in enumerate(range(begin, end, size))]


def run_in_python(source, x, log, y, p, q):
    names = {"export": lambda function: function, "grid": range, "tiles": tiles, "i64": int}
    names |= {"cdiv": lambda a, b: -(-a // b), "where": np.where, "cumsum": np.cumsum}
    names["B"], names["N"] = x.shape
    exec("from __future__ import annotations\n" + source, names)
    written = {"log": log.copy(), "y": y.copy()}
    names["f"](Matrix(x), **written, p=p, q=q)
    return written


def find_fault(source, seed, target, folder):
    """What is wrong with tilec's run of the program, on inputs made from the seed."""
    random = np.random.default_rng(seed)
    x = random.integers(-9, 10, (12, random.integers(1, 9)))
    tensors = {"x": x, "log": np.arange(len(x)), "y": np.ones_like(x)}
    p, q = random.integers(-5, 10, 2).tolist()
    expected = run_in_python(source, **tensors, p=p, q=q)

    (folder / "f.tile").write_text(source)
    for name, array in tensors.items():
        np.save(folder / f"{name}.npy", array)
    command = ["tilec", "run", "f.tile", *(f"{n}={n}.npy" for n in tensors), f"p={p}", f"q={q}"]
    command += ["-o", "out", "--target", target, *["--simulate"] * (target != "cpu")]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        error = re.search("error: (.*)", done.stderr)
        return error[1] if error else f"exit status {done.returncode}"
    for name, array in expected.items():
        if not np.array_equal(np.load(folder / "out" / f"{name}.npy"), array):
            return f"'{name}' differs"
    return None


def shrink(source, still_fails):
    """Removes statements, each with the block under it. A while loop keeps its countdown."""
    lines = source.splitlines(keepends=True)
    for first in reversed(range(len(lines))):
        deeper = re.match(" *", lines[first])[0] + " "
        end = first + 1
        while end < len(lines) and lines[end].startswith(deeper):
            end += 1
        if "while " in lines[first - 1]:
            continue
        for stand_in in [], [deeper[1:] + "pass\n"]:
            shorter = lines[:first] + stand_in + lines[end:]
            with contextlib.suppress(NameError, SyntaxError, TypeError, KeyError):
                if still_fails("".join(shorter)):
                    lines = shorter
                    break
    return "".join(lines)


def passes(seed, target, folder):
    source = Generator(seed).program()
    if fault := find_fault(source, seed, target, folder):
        print(f"FAIL {seed} on {target}: {fault}", flush=True)
        small = shrink(source, lambda text: find_fault(text, seed, target, folder) == fault)
        (folder / f"{seed}.tile").write_text(small)
    return not fault


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seeds", help="FIRST..END")
parser.add_argument("-t", "--targets", default="cpu")
parser.add_argument("--folder", type=Path, required=True, help="gets each failing program, shrunk")
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)

results = [
    all(passes(seed, target, arguments.folder) for target in arguments.targets.split(","))
    for seed in range(*map(int, arguments.seeds.split("..")))
]
print(f"{sum(results)} passed, {results.count(False)} failed")
sys.exit(not all(results))
