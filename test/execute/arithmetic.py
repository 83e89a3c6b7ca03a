# RUN: %execute %s
"""Operators on integers, floats and booleans, and the types that they promote to."""

import itertools
import operator

import numpy as np

from harness.data import DTYPES, WIDE_FLOATS, bit_width, convert, limits, normal, random_bits, wide
from harness.table import Row, table

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def all_pairs(values):
    return [np.array(side) for side in zip(*itertools.product(values, repeat=2), strict=True)]


def integer_pairs(type, extra):
    low, high = int(limits(type).min), int(limits(type).max)
    edges = [value % 2**64 for value in (low, low + 1, -7, -1, 0, 1, 2, 7, high)]
    sides = all_pairs(np.array(edges, np.uint64))
    return [np.concatenate([convert(side, type), random_bits(type, extra)]) for side in sides]


def integer_rows(type):
    """References in Python's own integers, wrapped afterwards."""

    def row(expression, function, result=type):
        def reference(x, y):
            values = [int(function(int(a), int(b))) % 2**64 for a, b in zip(x, y, strict=True)]
            return convert(np.array(values, np.uint64), result)

        return Row(expression, result, reference)

    mask = bit_width(type) - 1
    return [
        row("x + y", operator.add),
        row("x - y", operator.sub),
        row("x * y", operator.mul),
        row("x // y", lambda x, y: x // y if y else 0),
        row("x % y", lambda x, y: x % y if y else 0),
        row("cdiv(x, y)", lambda x, y: -(-x // y) if y else 0),
        row("x // 4", lambda x, y: x // 4),
        row("x % 7", lambda x, y: x % 7),
        row("cdiv(x, 4)", lambda x, y: -(-x // 4)),
        row("-x", lambda x, y: -x),
        row("abs(x)", lambda x, y: abs(x)),
        row("~x", lambda x, y: ~x),
        row("x & y", operator.and_),
        row("x | y", operator.or_),
        row("x ^ y", operator.xor),
        row(f"x << (y & {mask})", lambda x, y: x << (y & mask)),
        row(f"x >> (y & {mask})", lambda x, y: x >> (y & mask)),
        row("minimum(x, y)", min),
        row("maximum(x, y)", max),
        row("clamp(x, 1, 6)", lambda x, y: min(max(x, 1), 6)),
        row("where(x < y, x + 1, y)", lambda x, y: x + 1 if x < y else y),
        *(row(f"x {symbol} y", compare, "bool") for symbol, compare in COMPARISONS.items()),
        Row("x / y", "f32", lambda x, y: convert(x, "f32") / convert(y, "f32"), rtol=3e-7),
    ]


def integer_case(type, tile=128):
    name = f"{type}_{'tiles' if tile else 'scalars'}"
    extra = 90 if tile else 0
    inputs = {"x": type, "y": type}
    table(name, inputs, lambda: integer_pairs(type, extra), integer_rows(type), tile)


for type in ("i4", "u4", "i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64"):
    integer_case(type)
integer_case("i64", None)


def float_pairs(type, extra):
    edges = [-np.inf, -7.5, -2.5, -0.5, 0.0, 1.5, 2.0, 3.0, np.nan]
    return [np.concatenate([convert(side, type), normal(type, extra)]) for side in all_pairs(edges)]


def float_rows(type):
    step = float(limits(type).eps)

    def row(expression, function, result=type, **tolerance):
        return Row(
            expression,
            result,
            lambda x, y: convert(function(wide(x), wide(y)), result),
            **tolerance,
        )

    return [
        row("x + y", operator.add),
        row("x - y", operator.sub),
        row("x * y", operator.mul),
        row("x / y", operator.truediv, rtol=2 * step),
        row("x * y + x", lambda x, y: x * y + x, rtol=step, atol=8 * step),
        row("clamp(x, -9, 9) // 0.25", lambda x, y: np.clip(x, -9, 9) // 0.25),
        row("clamp(x, -9, 9) % -0.5", lambda x, y: np.clip(x, -9, 9) % -0.5, atol=step),
        row("-x", lambda x, y: -x),
        row("abs(x)", lambda x, y: abs(x)),
        row("floor(x)", lambda x, y: np.floor(x)),
        row("round(x)", lambda x, y: np.rint(x)),
        row("minimum(x, y)", np.minimum),
        row("maximum(x, y)", np.maximum),
        row("where(x > y, x, 0.5)", lambda x, y: np.where(x > y, x, 0.5)),
        row("where(x == x, y, -inf)", lambda x, y: np.where(x == x, y, -np.inf)),
        *(row(f"x {symbol} y", compare, "bool") for symbol, compare in COMPARISONS.items()),
    ]


def float_case(type, tile=256):
    name = f"{type}_{'tiles' if tile else 'scalars'}"
    extra = 220 if tile else 0
    table(name, {"x": type, "y": type}, lambda: float_pairs(type, extra), float_rows(type), tile)


for type in WIDE_FLOATS:
    float_case(type)
float_case("f32", None)

table(
    "booleans",
    {"p": "bool", "q": "bool"},
    lambda: [random_bits("bool", 301), random_bits("bool", 301)],
    [
        Row("p & q", "bool", operator.and_),
        Row("p | q", "bool", operator.or_),
        Row("p ^ q", "bool", operator.xor),
        Row("~p", "bool", lambda p, q: ~p),
        Row("p == q", "bool", operator.eq),
        Row("where(p, q, ~q)", "bool", lambda p, q: np.where(p, q, ~q)),
        Row("where(p, 3, -4)", "i32", lambda p, q: np.where(p, 3, -4)),
        Row("f32(p) * 2.5", "f32", lambda p, q: p * 2.5),
    ],
)

table(
    "boolean_scalars",
    {"x": "i32", "y": "i32"},
    lambda: all_pairs(np.int32([-1, 0, 1, 2, 5])),
    [
        Row("x > 0 and y > 0", "bool", lambda x, y: (x > 0) & (y > 0)),
        Row("x > 0 or y > 0", "bool", lambda x, y: (x > 0) | (y > 0)),
        Row("not x < y", "bool", operator.ge),
        Row("0 <= x < y", "bool", lambda x, y: (x >= 0) & (x < y)),
        Row("x if x > y else y * 2", "i32", lambda x, y: np.where(x > y, x, y * 2)),
    ],
    None,
)

OPERANDS = {
    "a": "i8",
    "b": "u8",
    "c": "i16",
    "d": "i32",
    "e": "u32",
    "h": "f16",
    "g": "bf16",
    "s": "f32",
    "w": "f64",
}


def operands():
    return [
        normal(type, 141) if type in WIDE_FLOATS else random_bits(type, 141)
        for type in OPERANDS.values()
    ]


def promotes(left, right, type):
    """The product is stored as a wider type, where its rounding or wrapping shows its own."""

    def reference(*values):
        named = dict(zip(OPERANDS, values, strict=True))
        x, y = (convert(named.get(side, side), type) for side in (left, right))
        return (x * y).astype(DTYPES[type])

    return Row(f"{left} * {right}", "f64" if type in WIDE_FLOATS else "i64", reference)


table(
    "promotion",
    OPERANDS,
    operands,
    [
        promotes("a", "a", "i8"),
        promotes("a", "c", "i16"),
        promotes("b", "c", "i16"),
        promotes("b", "e", "u32"),
        promotes("c", "d", "i32"),
        promotes("c", "h", "f16"),
        promotes("d", "g", "bf16"),
        promotes("e", "s", "f32"),
        promotes("h", "g", "f32"),
        promotes("h", "s", "f32"),
        promotes("s", "w", "f64"),
        promotes("a", 100, "i8"),
        promotes("a", 200, "i64"),
        promotes("b", -3, "i64"),
        promotes("d", 0.1, "f32"),
        promotes("h", 0.1, "f16"),
        promotes("g", 3, "bf16"),
        promotes("w", 0.1, "f64"),
        Row("d * N", "i64", lambda *values: values[3].astype(np.int64) * 141),
        Row("t.index * 3000000000", "i64", lambda *values: np.arange(141) * 3000000000),
    ],
    128,
)
