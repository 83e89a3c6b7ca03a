# RUN: %execute %s
"""A function of a product is that function of the rounded product, however the compiler expands it.

Otherwise the additions inside an expansion would see another argument than its other steps.
"""

import numpy as np

from harness.cases import case
from harness.data import normal
from harness.expect import Output, exact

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


# 4097 squared is one more than its nearest f32, so a fused sum is one more than a rounded one.
FACTOR, MINUS_SQUARE = 4097.0, -16785408.0


@case("""
@export
def look_up(x: f32[N], a: f32, b: f32, c: f32[T], y: Out[f32[T]]):
    for _ in grid(1):
        product = a * b
        for t in tiles(T, 128):
            position = product + c[t]
            y[t] = x[i32(position)] - position
""")
def a_load_that_runs_ahead_sees_the_same_sum(run):
    c = np.float32(MINUS_SQUARE + 2 * np.arange(384))
    run(np.arange(800, dtype="f4"), FACTOR, FACTOR, c, exact(np.zeros(384)))


@case("""
@export
def some_steps(x: f16[64, K], w: f16[K, 64], a: f32, b: f32, c: f32[G, T], y: Out[f32[G, 64, 64]]):
    for g in grid(G, producers=1):
        product = a * b
        total = zeros(f32, 64, 64)
        for t in range(T):
            steps = i64(product + c[g, t])
            for k in tiles(64 * steps, 64):
                total += dot(x[:, k], w[k, :])
            total -= 64 * f32(steps)
        y[g, :, :] = total
""")
def a_producer_sees_the_same_sum(run):
    x, w = np.ones((64, 512), "f2"), np.ones((512, 64), "f2")
    c = np.float32(MINUS_SQUARE + 2 * np.arange(3)) * np.ones((2, 1), "f4")
    run(x, w, FACTOR, FACTOR, c, exact(np.zeros((2, 64, 64))))
