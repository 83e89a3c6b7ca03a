# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A program that is legal, but can hardly mean what it does, gets one warning at the place."""

import subprocess
from pathlib import Path

KERNEL = """
def relu(v): return max(v, 0)
@export
@variant(DT=f32)
@variant(DT=f16)
def f(x: DT[N], y: Out[f32[N]], z: InOut[f32[N]]):
    s = scratch(f32, N)
    for n in grid(tiles(N, 64)):
        {}
"""
UNWRITTEN = "warning: this reads 'y' before anything has written it; declare it InOut"

statements = [
    ("y[n] = max(x[n], 0)", "f.tile:9:16: warning: this reduces the tile along an axis"),
    ("y[n] = relu(x[n]) + relu(z[n])", "write axis=0 to mean that, or maximum() to compare"),
    ("y[n] = min(x[n], -1)", "write axis=-1 to mean that, or minimum() to compare"),
    ("y[n] = max(x[n], axis=0) + x[n].max(0) + max(x[0], 0) + sum(x[n], 0)", None),
    ("y[n] += x[n]", "f.tile:9:14: " + UNWRITTEN),
    ("z[n] = y[n]", UNWRITTEN),
    ("atomic_add(y[0], 1)", UNWRITTEN),
    ("if N > 3: y[n] += x[n]", UNWRITTEN),
    ("for k in range(N): y[n] += x[k]", UNWRITTEN),
    ("s[n] += x[n]", "warning: this reads scratch before anything has written it"),
    ("z[n] += x[n]; y[n] = 0; y[n] += 1; s[n] = 0; atomic_add(s[n], 1)", None),
    ("for k in range(N): y[k] = y[k - 1] + x[k]", None),
    ("for k in range(N): y[n] = y[n] + x[k] if k > 0 else x[n] * 0.5 + z[n]", None),
    ("for k in range(N): y[n] = where(k > 0, y[n], 0) + x[k]", None),
    ("for k in range(N): y[0] = k > 0 and y[0] > 0", None),
    ("assert N <= 128; y[n] = f16(x[n]) / N", None),
    ("y[n] = x[n] * 2**127", "warning: this constant does not fit 64 bits, and wraps"),
    ("y[n] = x[n] * 10**20", "does not fit 64 bits"),
    ("y[n] = x[n] * (1 << 65)", "does not fit 64 bits"),
    ("y[n] = x[n] * 2.0**127 + (2**64 - 1) + (0 << 2000) + (1 << -1) + 1**99", None),
    ("y[n] = N < 2**63", "warning: the constant here does not fit i64, and wraps"),
    ("y[n] = minimum(10**19, n.index)", "does not fit i64"),
    ("y[n] = (N * 0x9E3779B97F4A7C15 ^ 2**63) + i64(u64(N) < 2**63)", None),
    ("y[0] = sum(n.index[None, :] @ n.index[:, None])", "a dot of integers wraps at 32 bits"),
    ("y[n] = f16(x[n]) / N", "the integer here becomes an f16, which is infinite past 65504"),
    ("y[n] = f16(x[n]) / f32(N) + f16(x[n]) / f16(N) + bf16(x[n]) / N + x[n] / 65536", None),
    ("y[n] = x[-1]", "warning: a negative index is outside a tensor"),
    ("y[n] = sum(x[-4:-1])", "a negative index is outside a tensor"),
    ("assert N <= 8; y[n] = sum(x[-4:])", "a negative index is outside a tensor"),
    ("y[n] = x[-1:63][-1] + x[N - 1]", None),
    ("z[n] == x[n]", "f.tile:9:14: warning: this changes nothing, and its value is not used"),
    ("v = x[n]; v.clamp(0, 1); y[n] = v", "this changes nothing"),
    ("atomic_add(z[0], 1); N < 0 and atomic_add(z[0], 1); relu(z[0]); 'text'; print(N)", None),
    ("top = 2**64 - 1; y[n] = N < top", "this variable is an i64, in which its constant wraps"),
    ("tiny, one = 1e-60, 1", "this variable is an f32, which cannot hold its constant"),
    ("top, tiny, low, none = u64(2**64 - 1), f64(1e-60), -inf, nan; y[n] = f64(none)", None),
    ("pi = 3.141592653589793; y[n] = f64(x[n]) * pi", "has rounded its constant to f32"),
    ("half, tenth = 0.5, 0.1; y[n] = f64(x[n]) * half * 0.1 + z[0] // tenth", None),
]
for statement, warning in statements:
    Path("f.tile").write_text(KERNEL.format(statement))
    done = subprocess.run(["tilec", "check", "f.tile"], capture_output=True, text=True, check=False)
    assert done.returncode == 0, (statement, done.stderr)
    assert done.stderr.count("warning:") == bool(warning), (statement, done.stderr)
    assert (warning or "") in done.stderr, (statement, done.stderr)

Path("f.tile").write_text("@export\ndef select(x: f32[N]): pass\n")
for command in ["check", "f.tile"], ["f.tile", "--target", "cpu", "-o", "f.o"]:
    done = subprocess.run(["tilec", *command], capture_output=True, text=True, check=True)
    assert done.stderr.count("'select' replaces the C library's function") == 1, done.stderr
