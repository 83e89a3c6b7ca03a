# RUN: %execute %s
"""Arithmetic on 16-bit floats, which a GPU does two elements at a time."""

import itertools

import numpy as np

from harness.cases import case
from harness.data import convert, integers, limits, random_bits, wide
from harness.expect import exact
from harness.table import Row, table

OPERATIONS = {
    "x + y": np.add,
    "x - y": np.subtract,
    "x * y": np.multiply,
    "minimum(x, y)": np.minimum,
    "maximum(x, y)": np.maximum,
    "-abs(x)": lambda x, _: -abs(x),
    "3 - maximum(x, -y)": lambda x, y: 3 - np.maximum(x, -y),
}


def operands(type):
    """An odd number of edges, so that each meets every other in both halves of a word."""
    info = limits(type)
    edges = [info.smallest_subnormal, info.smallest_normal, info.eps / 2, 1, info.max, np.inf]
    edges = [0, *map(float, edges)]
    pairs = list(itertools.product([*edges, *(-edge for edge in edges), np.nan], repeat=2))
    sides = np.array(2 * pairs).T
    return [np.concatenate([convert(side, type), random_bits(type, 574)]) for side in sides]


def rounding_case(type):
    def row(expression, function):
        return Row(expression, type, lambda x, y: convert(function(wide(x), wide(y)), type))

    rows = [row(*operation) for operation in OPERATIONS.items()]
    table(f"{type}_rounding", {"x": type, "y": type}, lambda: operands(type), rows, tile=1024)


def shapes_case(type):
    @case(
        f"""
@export
def shapes(x: {type}[M, 32], w: {type}[32, 32], row: {type}[32], column: {type}[M],
           y: Out[{type}[M, 32]], z: Out[{type}[3, 129]]):
    for m in grid(tiles(M, 32)):
        product = {type}(dot(x[m, :], w[:, :]))
        scale = abs(column[m][:, None] - 1)
        y[m, :] = maximum(product - row[:][None, :], x[m, :]) * scale + x[m, :]
    for _ in grid(1, warps=1):
        z[:, :] = -({type}(arange(129))[None, :] - column[0:3][:, None]) + row[0]
""",
        name=f"{type}_broadcasts_and_odd_counts",
    )
    def check(run):
        x, w = (integers(type, rows, 32, low=-1, high=1) for rows in (45, 32))
        row, column = integers(type, 32, low=-2, high=2), integers(type, 45, low=-2, high=2)
        y = np.maximum(wide(x) @ wide(w) - row, x) * abs(wide(column)[:, None] - 1) + x
        run(x, w, row, column, exact(y), exact(wide(column)[:3, None] - np.arange(129) + row[0]))


for type in ("f16", "bf16"):
    rounding_case(type)
    shapes_case(type)


def around_every_carry():
    """Low halves at which rounding changes, under upper ones from which a carry goes far."""
    uppers = [0, 1, 0x7F, 0x3F80, 0x3F81, 0x7F7F, 0x7F80, 0x7FBF, 0x7FC0, 0x7FFE, 0x7FFF]
    lowers = [0, 1, 0x7FFF, 0x8000, 0x8001, 0xFFFF]
    words = [(u | sign) << 16 | low for sign in (0, 0x8000) for u in uppers for low in lowers]
    return [np.uint32([*words, 0, *words]).view(np.float32)]


table(
    "narrowing_keeps_every_nan",
    {"x": "f32"},
    around_every_carry,
    [Row("x", "bf16", lambda x: convert(x, "bf16"))],
    tile=1024,
)
