# RUN: %python %s %t.tile
"""A misspelt name gets the nearest, and a habit from Triton gets what takes its place."""

import subprocess
import sys
from pathlib import Path

KERNEL = """
BLOCK_SIZE = 64
def scaled(tile, factor=2): return tile * factor
@export
def f(x: f32[N], y: Out[f32[N]]):
    for n in grid(tiles(N, 64)):
        values = x[n]
        {}
"""

statements = [
    ("y[n] = valeus", "'valeus' is not defined; did you mean 'values'?"),
    ("y[n] = block_size", "did you mean 'BLOCK_SIZE'?"),
    ("y[n] = zeors(f32, n)", "did you mean 'zeros'?"),
    ("y[n] = scale(values)", "did you mean 'scaled'?"),
    ("y[n] = scaled(values, facter=3)", "did you mean 'factor'?"),
    ("y[n] = values.shap", "did you mean 'shape'?"),
    ("y[n] = values.summ()", "did you mean 'sum'?"),
    ("atomic_ad(y[n], 1)", "did you mean 'atomic_add'?"),
    ("for k in tile(N, 8): pass", "did you mean 'tiles'?"),
    ("y[n] = q", "'q' is not defined"),
    ("y[n] = unheard_of", "'unheard_of' is not defined"),
    (
        "tl.load(x + n, mask=n < N)",
        "a subscript loads, as in x[m, n], with no pointers and no mask",
    ),
    ("tl.store(y, values)", "as in y[m, n] = value, with no pointers and no mask"),
    ("pid = tl.program_id(axis=0)", "as in 'for m in grid(tiles(M, 128)):'"),
    ("pid = program_id(0)", "as in 'for m in grid(tiles(M, 128)):'"),
    ("y[n] = x[n, mask=True]", "gives zero; where() chooses between values"),
    ("y[n] = sum(values, mask=True)", "gives zero; where() chooses between values"),
    ("y[n] = tl.sum(values)", "there is no 'tl' here; write 'sum' by itself"),
    ("y[n] = tl.math.exp2(values)", "write 'exp2' by itself"),
    ("y[n] = zeros(tl.float32, n)", "that type is f32"),
    ("y[n] = values.to(f16)", "a type converts, as in f16(x)"),
    ("y[n] = x + 4", "a subscript loads from it, and there are no pointers"),
    ("y[n] = float('-inf')", "infinity is inf"),
    ("for k in tl.static_range(4): pass", "write range()"),
    ("for k in range(4, num_stages=2): pass", "tiles(..., stages=N), on the inner loop"),
    ("y[n] = max(values, 0.0)", "maximum() compares element by element"),
    ("y[n] = zeros((64,), dtype=f32)", "the type comes first"),
    ("y[n] = dot(x[:8, None], x[None, :8], values)", "write acc += dot(a, b)"),
    ("y[n] = isnan(values)", "write x != x"),
    ("print(f'{n}')", "print() takes any number of values"),
]
files = [
    ("import triton", "the language's functions need no import"),
    ("from triton import language as tl", "the language's functions need no import"),
    ("@triton.jit\ndef f(): pass", "a helper needs no decorator"),
    ("@exprot\ndef f(): pass", "did you mean 'export'?"),
    ("@export\ndef f(BLOCK: tl.constexpr): pass", "or in @variant(NAME=value)"),
]

cases = [(KERNEL.format(line), ending) for line, ending in statements] + files
paths = [Path(f"{sys.argv[1]}.{number}") for number in range(len(cases))]
for path, (text, _) in zip(paths, cases, strict=True):
    path.write_text(text + "\n")
report = subprocess.run(["tilec", "check", *paths], stderr=subprocess.PIPE, text=True, check=False)
for path, (text, ending) in zip(paths, cases, strict=True):
    errors = [line for line in report.stderr.splitlines() if line.startswith(f"{path}:")]
    assert len(errors) == 1, (text, errors)
    assert errors[0].endswith(ending), (text, errors)
