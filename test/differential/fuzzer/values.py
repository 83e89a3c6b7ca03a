"""The language's scalars and tiles in NumPy. A tile holds just its valid part."""

import operator

import numpy as np

from harness import data
from harness.data import DTYPES, INTEGERS, bit_width, limits


def is_float(type):
    return type != "bool" and type not in INTEGERS


def holder(type):
    """The NumPy type that computes with `type`."""
    return np.float64 if is_float(type) else np.uint64 if type == "u64" else np.int64


def converted(array, type):
    if type == "bool":
        return (array != 0).astype(np.int64)
    if type in ("f16", "f32", "f64"):
        return array.astype(DTYPES[type]).astype(np.float64)
    if is_float(type) or array.dtype == np.float64:
        return data.convert(array, type).astype(holder(type))
    spare, array = 64 - bit_width(type), array.astype(holder(type))
    if spare and type[0] == "u":
        return array & (2 ** bit_width(type) - 1)
    return array << spare >> spare


def common_type(a, b):
    if not isinstance(a, Value):
        a, b = b, a
    if not isinstance(b, Value):
        if is_float(a.type):
            return a.type
        if isinstance(b, float):
            return "f32"
        return a.type if a.type != "bool" and _holds(a.type, b) else "i64"
    types = {a.type, b.type}
    if types == {"f16", "bf16"}:
        return "f32"
    return max(types, key=lambda type: (is_float(type), type != "bool", bit_width(type)))


def _holds(type, number):
    return int(limits(type).min) <= number <= int(limits(type).max)


def cast(value, type):
    if not isinstance(value, Value):
        return Value(np.asarray(value), type)
    return value if value.type == type else Value(value.array, type)


def binary(function, result=None):
    """`function(a, b, type)` on arrays, as an op on values."""

    def apply(a, b):
        if not isinstance(a, Value) and not isinstance(b, Value):
            a = cast(a, "f32" if isinstance(a, float) else "i64")
        type = common_type(a, b)
        return Value(function(cast(a, type).array, cast(b, type).array, type), result or type)

    return apply


def plain(function, result=None):
    return binary(lambda a, b, _: function(a, b), result)


def _shift(function):
    def shift(a, b, type):
        inside = (b >= 0) & (b < bit_width(type))
        return np.where(inside, function(a, np.where(inside, b, 0)), function(function(a, 63), 1))

    return binary(shift)


def _power(a, b, type):
    if is_float(type):
        return a**b
    truncated = np.where(abs(a) == 1, a ** (b & 1), 0)
    return np.where(b < 0, truncated, a ** np.maximum(b, 0))


def _divide(a, b):
    type = common_type(a, b)
    type = type if is_float(type) else "f32"
    return Value(cast(a, type).array / cast(b, type).array, type)


class Value:
    place = None  # the tensor and subscript that it was loaded from, for an atomic

    def __init__(self, array, type):
        self.array, self.type = np.asarray(converted(np.asarray(array), type)), type

    def moved(self, array):
        """The same elements, elsewhere."""
        value = object.__new__(Value)
        value.array, value.type = np.asarray(array), self.type
        return value

    def __getitem__(self, subscript):
        return self.moved(self.array[subscript])

    @property
    def T(self):
        return self.moved(self.array.T)

    def __index__(self):
        return int(self.array)

    def __bool__(self):
        return bool(self.array)

    def __neg__(self):
        return Value(-self.array, self.type)

    def __abs__(self):
        return Value(abs(self.array), self.type)

    def __invert__(self):
        return Value(~self.array, self.type)

    def __matmul__(self, other):
        return dot(self, other)


def dot(a, b, precision=None):
    types = {a.type, b.type}
    if not any(map(is_float, types)):
        return Value(a.array @ b.array, "i32")
    return Value(data.wide(a.array) @ data.wide(b.array), "f64" if "f64" in types else "f32")


def _define_operators():
    names = ["add", "sub", "mul", "floordiv", "mod", "and", "or", "xor"]
    ops = {name: plain(getattr(operator, f"__{name}__")) for name in names}
    ops |= {"lshift": _shift(operator.lshift), "rshift": _shift(operator.rshift)}
    for name, op in (ops | {"pow": binary(_power), "truediv": _divide}).items():
        setattr(Value, f"__{name}__", op)
        setattr(Value, f"__r{name}__", lambda a, b, op=op: op(b, a))
    for name in ("lt", "le", "eq", "ne", "gt", "ge"):
        setattr(Value, f"__{name}__", plain(getattr(operator, name), "bool"))


_define_operators()
