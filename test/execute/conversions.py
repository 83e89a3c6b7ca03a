# RUN: %execute %s
"""Conversions between element types, at every tie, limit and special value."""

import numpy as np

from harness.data import (
    DTYPES,
    INTEGERS,
    NARROW_FLOATS,
    WIDE_FLOATS,
    bit_width,
    convert,
    limits,
    random_bits,
    rng,
    wide,
)
from harness.table import Row, table


def every_value(type):
    return np.arange(2 ** bit_width(type), dtype=np.uint8).view(DTYPES[type])


def ties():
    """Each narrow float, each midpoint between two of them, and some for the wider types."""
    found = [1 + np.arange(8) * 2.0**-bits for bits in (8, 11, 24)]
    found += [np.arange(8) * 2.0**-25, [65504, 65519, 65520, 3.39e38, 3.4e38]]
    for type in NARROW_FLOATS:
        values = np.unique(wide(every_value(type)))
        values = values[(values >= 0) & np.isfinite(values)]
        found += [values, (values[1:] + values[:-1]) / 2]
    return np.unique(np.concatenate(found))


def awkward(type):
    if type == "bool":
        return random_bits(type, 37)
    if bit_width(type) <= 8:
        return np.resize(every_value(type), 2 ** bit_width(type) + 38)
    if type in INTEGERS:
        # Just above a tie, a conversion that rounds twice goes wrong.
        above_ties = [2**n + 2 ** (n - bits) + 1 for n in (30, 62) for bits in (8, 11, 24)]
        edges = [2**n + step for n in range(63) for step in (-1, 0, 1)]
        values = np.array([*range(40), *edges, *above_ties, -(2**63)], np.int64)
        return np.concatenate([convert(np.r_[values, -values], type), random_bits(type, 51)])
    powers = 2.0 ** np.array([3, 4, 7, 8, 15, 16, 31, 32, 63, 64])
    values = np.r_[ties(), powers, powers - 1, powers - 0.5, 1e300, np.inf, np.nan]
    step = float(limits(type).eps)
    values = np.r_[values, values * (1 + step), values * (1 - step)]
    return convert(np.r_[values, -values, -np.inf, np.inf, np.nan], type)


def conversions(source, targets, tile):
    rows = [Row(f"{to}(x)", to, lambda x, to=to: convert(x, to)) for to in targets if to != source]
    name = f"from_{source}_by_{tile or 'scalars'}"
    step = 1 if tile else 101
    table(name, {"x": source}, lambda: [awkward(source)[::step]], rows, tile)


# f8e8m0 has no sign, so it is tested apart.
SIGNED_FLOATS = [type for type in WIDE_FLOATS + NARROW_FLOATS if type != "f8e8m0"]
TARGETS = ["bool", *INTEGERS, *SIGNED_FLOATS]

# Large tiles give a thread neighbouring elements, which GPUs convert in pairs.
conversions("f32", SIGNED_FLOATS, 1024)
conversions("f32", ["bool", *INTEGERS], 256)
for source in ("f16", "bf16", "f64", "i32", "i64", "u64"):
    conversions(source, TARGETS, 256)
conversions("f32", ["bool", "i8", "u32", "i64", "f16", "bf16", "f8e4m3"], None)


def widenings(name, sources, targets, tile):
    rows = [
        Row(f"{to}(x{i})", to, lambda *xs, i=i, to=to: convert(xs[i], to))
        for i in range(len(sources))
        for to in targets
    ]
    inputs = {f"x{i}": source for i, source in enumerate(sources)}
    table(name, inputs, lambda: [np.resize(awkward(s), 1101) for s in sources], rows, tile)


widenings("narrow_floats_to_floats", NARROW_FLOATS, ["f16", "bf16", "f32"], 1024)
widenings("narrow_floats_to_others", NARROW_FLOATS, ["bool", "i8", "f64", "f8e4m3"], 128)
widenings("small_integers_to_floats", ["i4", "u4", "i8", "u8"], ["f16", "bf16", "f32"], 1024)
widenings(
    "integers_to_others",
    ["bool", "i4", "u4", "i8", "u8", "i16", "u16", "u32"],
    ["bool", "i8", "u16", "i64", "f16", "f32"],
    128,
)

table(
    "to_powers_of_two",
    {"x": "f32"},
    lambda: [abs(awkward("f32"))],
    [
        Row("f8e8m0(x)", "f8e8m0", lambda x: convert(x, "f8e8m0")),
        Row("f8e8m0(f64(x))", "f8e8m0", lambda x: convert(x, "f8e8m0")),
        Row("f8e8m0(bf16(x))", "f8e8m0", lambda x: convert(convert(x, "bf16"), "f8e8m0")),
    ],
)

table(
    "stores_convert_and_zeros_keep_their_sign",
    {"x": "f32"},
    lambda: [np.r_[np.float32([0.0, -0.0, -1e-30]), rng.normal(0, 200, 70).astype(np.float32)]],
    [
        *(Row("x", to, lambda x, to=to: convert(x, to)) for to in ("i8", "u4", "bf16", "f8e4m3")),
        Row("bitcast(f16(x), u16)", "u16", lambda x: convert(x, "f16").view(np.uint16)),
        Row("bitcast(f8e4m3(x), u8)", "u8", lambda x: convert(x, "f8e4m3").view(np.uint8)),
        Row("bitcast(-x, u32)", "u32", lambda x: (-x).view(np.uint32)),
    ],
)

BITCASTS = [
    ("f32", "u32"),
    ("i32", "f32"),
    ("f64", "i64"),
    ("u16", "bf16"),
    ("f16", "i16"),
    ("u8", "f8e4m3"),
    ("f8e5m2", "i8"),
    ("f4e2m1", "u4"),
    ("i4", "f4e2m1"),
]
table(
    "bitcasts",
    {f"x{i}": source for i, (source, _) in enumerate(BITCASTS)},
    lambda: [random_bits(source, 301) for source, _ in BITCASTS],
    [
        Row(f"bitcast(x{i}, {to})", to, lambda *xs, i=i, to=to: xs[i].view(DTYPES[to]))
        for i, (_, to) in enumerate(BITCASTS)
    ],
)
