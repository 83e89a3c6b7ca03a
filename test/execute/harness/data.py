"""The element types by their .tile names, random inputs, and the language's conversions."""

import zlib

import ml_dtypes
import numpy as np

DTYPES = {
    name: np.dtype(dtype)
    for name, dtype in {
        "bool": np.bool_,
        "i4": ml_dtypes.int4,
        "u4": ml_dtypes.uint4,
        **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
        **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
        "f16": np.float16,
        "bf16": ml_dtypes.bfloat16,
        "f32": np.float32,
        "f64": np.float64,
        "f8e4m3": ml_dtypes.float8_e4m3fn,
        "f8e5m2": ml_dtypes.float8_e5m2,
        "f8e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
        "f8e8m0": ml_dtypes.float8_e8m0fnu,
        "f4e2m1": ml_dtypes.float4_e2m1fn,
    }.items()
}
INTEGERS = [name for name in DTYPES if name[0] in "iu"]
WIDE_FLOATS = ["f16", "bf16", "f32", "f64"]
NARROW_FLOATS = ["f8e4m3", "f8e5m2", "f8e4m3fnuz", "f8e8m0", "f4e2m1"]

rng = np.random.default_rng()


def seed(name):
    """Makes a case's inputs depend on its name alone."""
    rng.bit_generator.state = np.random.PCG64(zlib.crc32(name.encode())).state


def type_of(array):
    return next(name for name, dtype in DTYPES.items() if dtype == array.dtype)


def bit_width(name):
    return 4 if name in ("i4", "u4", "f4e2m1") else 8 * DTYPES[name].itemsize


def limits(name):
    return (ml_dtypes.iinfo if name in INTEGERS else ml_dtypes.finfo)(DTYPES[name])


def wide(array):
    return np.asarray(array).astype(np.float64)


def exact_values(array):
    """As floats wide enough to hold every value of the array's type."""
    array = np.asarray(array)
    long = array.dtype in (np.int64, np.uint64, np.longdouble)
    return array.astype(np.longdouble if long else np.float64)


def normal(name, *shape):
    values = rng.standard_normal(shape)
    return values.astype(DTYPES[name]) if name in WIDE_FLOATS else convert(values, name)


def integers(name, *shape, low=-3, high=3):
    """Small whole numbers, whose sums and products are exact in any order. `high` is included."""
    return convert(rng.integers(max(low, 0) if name[0] == "u" else low, high + 1, shape), name)


def random_bits(name, *shape):
    """Any value of the type, NaN included."""
    width = 1 if name == "bool" else bit_width(name)
    bits = rng.integers(0, 2**width, shape, dtype=f"u{DTYPES[name].itemsize}")
    return bits.view(DTYPES[name])


def convert(array, name):
    """`name(array)` as the language defines it. NumPy's casts are used only where exact."""
    array = np.asarray(array)
    if name == "bool":
        return exact_values(array) != 0
    if name not in INTEGERS:
        return _round_to_float(exact_values(array), name).astype(np.float64).astype(DTYPES[name])
    if type_of(array) not in [*INTEGERS, "bool"]:
        low, high = (np.longdouble(int(end)) for end in (limits(name).min, limits(name).max))
        whole = np.clip(np.trunc(np.nan_to_num(exact_values(array))), low, high)
        array = whole.astype(np.int64 if name[0] == "i" else np.uint64)
    low_bits = array.astype(np.int64).view(np.uint64) & np.uint64(2 ** bit_width(name) - 1)
    return np.asarray(low_bits).astype(f"u{DTYPES[name].itemsize}").view(DTYPES[name])


def _round_to_float(values, name):
    info = limits(name)
    largest = float(info.max)
    if name == "f8e8m0":
        fraction, exponent = np.frexp(np.clip(values, float(info.tiny), largest))
        return np.ldexp(np.ceil(np.log2(fraction)) / 2 + 1, exponent)
    _, exponent = np.frexp(values)
    step = np.ldexp(1.0, np.maximum(exponent - 1, info.minexp) - info.nmant)
    rounded = np.rint(values / step) * step
    if name in WIDE_FLOATS:
        return np.where(abs(rounded) > largest, np.copysign(np.inf, rounded), rounded)
    rounded = np.clip(rounded, -largest, largest)
    return np.nan_to_num(rounded) if name == "f4e2m1" else rounded
