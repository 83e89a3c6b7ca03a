# RUN: %execute %s
"""A function of a product is that function of the rounded product, however the compiler expands it.

Otherwise the additions inside an expansion would see another argument than its other steps.
"""

import numpy as np

from harness.cases import case
from harness.data import normal
from harness.expect import Output

FUNCTIONS = ["round(v)", "floor(v)", "v // 3", "v % 3", "7 // v", "7 % v", "i32(v)"]
FUNCTIONS += ["f32(bf16(v))", "f32(f8e4m3(v))", "f32(f8e4m3fnuz(v))", "f32(f4e2m1(v))"]
FUNCTIONS += ["f32(f8e8m0(v))", "sin(v)", "cos(v)", "tanh(v)", "erf(v)", "exp(v)", "exp2(v)"]
FUNCTIONS += ["log(v)", "log2(v)", "sigmoid(v)", "rsqrt(v)", "gate(1, v, 'gelu')", "v ** 2.5"]


def of_products(name, tolerance):
    results = "".join(f"    y[side, {i}, n] = {text}\n" for i, text in enumerate(FUNCTIONS))

    @case(
        f"def apply(v, y, side, n):\n{results}\n"
        f"@export\ndef both(x: {name}[3, N], y: Out[{name}[2, {len(FUNCTIONS)}, N]]):\n"
        "    for n in grid(tiles(N, 64), warps=1): apply(x[0, n] * x[1, n], y, 0, n)\n"
        "    for n in grid(tiles(N, 64), warps=1): apply(x[2, n], y, 1, n)\n",
        name=name,
    )
    def check(run):
        a, b = normal(name, 2, 512)
        a[:128] *= 10.0 ** (np.arange(128) % 16)
        a[128:256] *= 20
        a[256:384] = np.arange(128) / 4 / b[256:384]  # products at and beside ties

        def complaints(y):
            same = np.isclose(y[0], y[1], rtol=tolerance, atol=0, equal_nan=True)
            return [
                f"{FUNCTIONS[row]} of {a[at] * b[at]} is {y[0, row, at]}, not {y[1, row, at]}"
                for row, at in dict(np.argwhere(~same)).items()
            ]

        outputs = Output((2, len(FUNCTIONS), 512), complaints)
        run(np.stack([a, b, a * b]), outputs, layouts=["dense"])


of_products("f32", 2.0**-21)
of_products("f64", 2.0**-50)
