# RUN: %execute %s
"""An expression of constants gives what it gives when the same values are loaded."""

import numpy as np

from harness.cases import case
from harness.data import convert, limits
from harness.expect import Output, exact

SHARED = ["a + b", "a - b", "a * b", "a // b", "a % b", "minimum(a, b)", "maximum(a, b)"]
SHARED += ["a < b", "a != b", "a >= b", "-a", "abs(a)", "f16(a)", "u8(a)", "i32(a)", "f8e4m3(a)"]
OF_INTEGERS = [*SHARED, "a << b", "a >> b", "cdiv(a, b)", "a / b", "~a", "i4(a)", "bf16(a)"]
OF_FLOATS = [*SHARED, "a / b", "round(a)", "floor(a)", "u64(a)", "f4e2m1(a)", "f8e8m0(a)"]


def folded(type, expressions, pairs):
    results = "".join(f"    y[side, {i}, at] = {text}\n" for i, text in enumerate(expressions))
    constants = "".join(
        f"        apply({type}({a}), {type}({b}), y, 0, {i})\n" for i, (a, b) in enumerate(pairs)
    )

    @case(
        f"def apply(a, b, y, side, at):\n{results}\n"
        f"@export\ndef both(x: {type}[2, N], y: Out[f64[2, {len(expressions)}, N]]):\n"
        f"    for _ in grid(1, warps=1):\n{constants}"
        f"    for t in grid(tiles(N, 32), warps=1):\n        apply(x[0, t], x[1, t], y, 1, t)\n",
        name=type,
    )
    def check(run):
        def complaints(actual):
            def context(index):
                return f"a, b = {pairs[index[0]]}"

            signs = np.signbit(actual) & ~np.isnan(actual)
            options = {"rows": expressions, "context": context}
            found = exact(actual[1], **options).complaints(actual[0])
            return found or exact(signs[1], **options).complaints(signs[0])

        values = np.array(pairs).T
        x = convert(values, type) if type[0] in "bf" else values.astype(limits(type).dtype)
        run(x, Output((2, len(expressions), len(pairs)), complaints), layouts=["dense"])


folded("i8", OF_INTEGERS, [(-128, -1), (127, 0), (-7, 2), (127, 8), (-1, -128)])
folded("i64", OF_INTEGERS, [(-(2**63), -1), (-1, 64), (2**53 + 2**45 + 1, 0), (7, -2)])
folded("u32", OF_INTEGERS, [(2**32 - 1, 3), (3, 2**32 - 1), (2**31, 32), (0, 0)])
folded("f32", OF_FLOATS, [(-0.0, 0.0), (3e38, -2.5), (-2.5, np.inf), (np.nan, 1.0), (1e-45, 0.5)])
folded("f16", OF_FLOATS, [(65504.0, 0.1), (-0.0, 6e-8), (-np.inf, -np.inf), (0.1, 0.0)])


@case("""
@export
def widened(y: Out[f64[3]]):
    for _ in grid(1):
        scale = bitcast(u8(255), f8e8m0)
        y[0], y[1], y[2] = f64(scale), f32(scale), bf16(scale)
""")
def a_scale_that_is_nan(run):
    run(exact(np.full(3, np.nan)))
