# RUN: %python %s %t
"""`--report` on kernels whose figures can be worked out by hand."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir(parents=True)


def tilec(source, *options, fails=False):
    done = subprocess.run(
        ["tilec", "-", *options], input=source, cwd=folder, text=True, capture_output=True
    )
    assert done.returncode == fails, done.stderr
    return done.stderr if fails else done.stdout


def report(source, *options):
    return json.loads(tilec(source, "--report=json", *options))["kernels"]


# The longer loop comes first, but the one with the dots is the main loop.
PRODUCT = """
@export
def product(a: f16[64, K], b: f16[64, K], c: Out[f32[64, 64]]):
    for _ in grid(1, warps=4):
        acc = zeros(f32, 64, 64)
        for i in range(K):
            acc = tanh(acc + 1)
        for k in tiles(K, 64):
            acc += dot(a[:, k], b[:, k].T)
        c[:, :] = acc
"""
# A warp's quarter of 64 x 64 x 64, in instructions of 16x8x16, 16x16x16 and 16x16x32.
MATRIX_INSTRUCTIONS = {"sm_80": 32, "sm_90a": 4, "gfx942": 16, "gfx950": 8}
has_ptxas = shutil.which("ptxas") is not None
kernels = report(PRODUCT, "--target", ",".join(["cpu", *MATRIX_INSTRUCTIONS]))
assert [kernel["target"] for kernel in kernels] == list(MATRIX_INSTRUCTIONS)
for kernel in kernels:
    is_amd, mix = kernel["target"].startswith("gfx"), kernel["mix"]
    assert kernel["name"] == "product_0_fast" and kernel["location"].endswith(":4:5"), kernel
    assert kernel["threads"] == (256 if is_amd else 128) and kernel["has_loop"]
    assert mix["kinds"]["matrix"] == MATRIX_INSTRUCTIONS[kernel["target"]], kernel
    assert sum(mix["kinds"].values()) == sum(mix["opcodes"].values())
    assert mix["matrix_beside_loads"] == (mix["kinds"]["matrix"] if is_amd else None), kernel
    assert kernel["traffic"] is None
    if is_amd or has_ptxas:
        assert 16 < kernel["registers"] < 256 and kernel["spill_bytes"] == 0, kernel

# A tile whose address needs the last trip's result cannot be in flight.
DEPENDENT = """
@export
def chase(a: f16[N, 64, 64], c: Out[f32[64, 64]]):
    for _ in grid(1):
        acc = zeros(f32, 64, 64)
        for i in range(N):
            tile = a[i64(max(acc)), :, :]
            acc += dot(tile, tile)
        c[:, :] = acc
"""
(kernel,) = report(DEPENDENT, "--target", "gfx950")
assert kernel["mix"]["matrix_beside_loads"] == 0

text = tilec(PRODUCT, "--target=sm_80", "--ptxas=none", "--report", "-o", "product.o")
assert "unknown without ptxas" in text and "at most 3 blocks" in text, text
assert "limited by shared memory" in text and (folder / "product.o").exists()

# 160 live values a thread, where eight resident blocks leave 64 or 32 registers.
CROWDED = """
@export
def crowded(x: InOut[f32[160, 256]], n: i32):
    for _ in grid(1, warps=4, blocks=16):
        values = x[:, :]
        for i in range(n):
            values = values * values + 1
        x[:, :] = values
"""
for kernel in report(CROWDED, "--target", "gfx942,sm_90a" if has_ptxas else "gfx942"):
    assert kernel["spill_bytes"] > 0 and kernel["stack_bytes"] > 0, kernel
    assert kernel["registers"] * kernel["threads"] * kernel["occupancy"]["blocks"] <= 1 << 17

# One launch takes whole rows and one takes a column. Only what ran is reported.
COPIES = """
@export
def copies(x: f32[N, 256], rows: Out[f32[N, 256]], column: Out[f32[N]], count: Out[i64[1]]):
    for n in grid(tiles(N, 8)):
        rows[n, :] = x[n, :]
    for n in grid(tiles(N, 64)):
        column[n] = x[n, 0]
    if processors() == 304:
        for _ in grid(1):
            count[0] = 1
"""
np.save(folder / "x.npy", np.ones((20, 256), np.float32))
for target in ("sm_90a", "gfx942"):
    kernels = report(COPIES, "--target", target, "--simulate", "x=x.npy")
    rows, column = (kernel["traffic"] for kernel in kernels)
    assert (rows["launches"], rows["blocks"]) == (1, 3)
    assert rows["bytes_read"] == rows["bytes_written"] == 20 * 1024
    assert rows["full_width_bytes"] == 40 * 1024 and rows["shared_cycles"] == 0
    assert [(a["tensor"], a["write"]) for a in rows["global_accesses"]] == [("rows", 1), ("x", 0)]
    assert column["bytes_written"] == 80 and column["full_width_bytes"] == 0, column
text = tilec(COPIES, "--target=gfx950", "--report", "--simulate", "x=x.npy", "--processors=304")
assert "copies_2_" in text and "20480 bytes read and 20480 written, 100.0%" in text, text

for options, message in [
    ("--target=cpu --report", "needs a GPU target"),
    ("--target=gfx950 --report=xml", "text or json"),
    ("--target=gfx950 --report --emit=llvm", "does not go with --emit"),
    ("--target=gfx950 --report --processors=8", "is for --simulate"),
    ("--target=gfx950 --report --simulate --processors=0", "a number from 1"),
]:
    assert message in tilec(COPIES, *options.split(), fails=True), options
