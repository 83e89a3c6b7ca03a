"""Runs a generated program as Python, on NumPy. It shares nothing with the compiler.

It follows docs/language.md, as far as the generator goes.
"""

import ast
import functools
import itertools
import math
import operator
import re

import numpy as np

from harness.data import DTYPES

from .values import Value, cast, common_type, dot, holder, is_float, plain


class Type:
    def __init__(self, name):
        self.name = name

    def __call__(self, value):
        return cast(value, self.name)


def i64(number):
    return cast(number, "i64")


class TileIndex:
    def __init__(self, begin, end, number):
        self.begin, self.end, self.id = i64(begin), i64(end), i64(number)
        self.index = i64(np.arange(begin, end))

    def __index__(self):
        return self.index.array.size

    def __add__(self, by):
        return TileIndex(int(self.begin) + int(by), int(self.end) + int(by), self.id)

    def __sub__(self, by):
        return self + -int(by)

    def __floordiv__(self, block):
        return TileIndex(int(self.begin) // block, -(-int(self.end) // block), self.id)


class Tensor:
    def __init__(self, type, array, is_absent=False):
        self.type, self.array, self.is_absent = type, array.astype(holder(type)), is_absent

    def _positions(self, subscript):
        """One array of positions for each axis, and where all of them are inside."""
        items = subscript if isinstance(subscript, tuple) else (subscript,)
        gathers = [i.array for i in items if isinstance(i, Value) and i.array.ndim]
        shape, parts, gathered_end = [], [], None
        for item in items:
            if item is None:
                shape.append(1)
                continue
            if isinstance(item, slice):
                stop = self.array.shape[len(parts)] if item.stop is None else int(item.stop)
                item = TileIndex(0 if item.start is None else int(item.start), stop, 0)
            if isinstance(item, TileIndex):
                shape.append(operator.index(item))
                parts.append((item.index.array, len(shape)))
                continue
            if (positions := i64(item).array).ndim and gathered_end is None:
                shape += np.broadcast_shapes(*(gather.shape for gather in gathers))
                gathered_end = len(shape)
            parts.append((positions, gathered_end if positions.ndim else 0))
        arrays = [part.reshape(part.shape + (1,) * (len(shape) - end)) for part, end in parts]
        inside = np.full(shape, not self.is_absent)
        for array, size in zip(arrays, self.array.shape, strict=True):
            inside &= (array >= 0) & (array < size)
        return tuple(np.broadcast_to(array, shape)[inside] for array in arrays), inside

    def __getitem__(self, subscript):
        positions, inside = self._positions(subscript)
        result = np.zeros(inside.shape, self.array.dtype)
        result[inside] = self.array[positions]
        value = Value(result, self.type)
        value.place = self, subscript
        return value

    def __setitem__(self, subscript, value):
        positions, inside = self._positions(subscript)
        self.array[positions] = np.broadcast_to(cast(value, self.type).array, inside.shape)[inside]

    def update(self, subscript, combine, value):
        """Positions may repeat."""
        positions, inside = self._positions(subscript)
        operands = np.broadcast_to(cast(value, self.type).array, inside.shape)[inside]
        combine.at(self.array, positions, operands)
        self.array[positions] = Value(self.array[positions], self.type).array


def tiles(*bounds, **hints):
    begin, end, size = map(int, (0, *bounds)[-3:])
    starts = range(begin, end, size)
    return [TileIndex(at, min(at + size, end), number) for number, at in enumerate(starts)]


def counted(*bounds, **hints):
    return [i64(at) for at in range(*map(int, bounds))]


def grid(*axes, **hints):
    axes = [axis if isinstance(axis, list) else counted(axis) for axis in axes]
    return axes[0] if len(axes) == 1 else itertools.product(*axes)


def sizes(axes):
    return [operator.index(axis) for axis in axes]


def where(condition, a, b):
    type = common_type(a, b)
    return Value(np.where(condition.array, cast(a, type).array, cast(b, type).array), type)


def reduction(function, result):
    def apply(value, axis=None, **options):
        return Value(function(value, axis=axis, **options), result(value.type))

    return apply


def sum_type(type):
    return type if type in ("u64", "f64") else "f32" if is_float(type) else "i64"


def on_array(function):
    return lambda value, **options: function(value.array, **options)


def atomic(combine):
    def apply(old, value):
        tensor, subscript = old.place
        tensor.update(subscript, combine, value)
        return old

    return apply


def dot_scaled(a, a_scale, b, b_scale):
    def scaled(value, scale, axis):
        if scale is None:
            return value.array
        block = value.array.shape[axis] // scale.array.shape[axis]
        return value.array * np.repeat(scale.array, block, axis)

    return Value(scaled(a, a_scale, 1) @ scaled(b, b_scale, 0), "f32")


def pad(value, fill, axis, size):
    widths = [(0, size - n if at == axis else 0) for at, n in enumerate(value.array.shape)]
    return value.moved(np.pad(value.array, widths, constant_values=fill))


def bitcast(value, type):
    bits = value.array.astype(DTYPES[value.type]).view(DTYPES[type.name])
    return Value(bits.astype(holder(type.name)), type.name)


erf = np.vectorize(math.erf, otypes=[float])
MATHS = {
    **{name: getattr(np, name) for name in ("exp", "exp2", "log", "log2", "sqrt", "floor")},
    **{name: getattr(np, name) for name in ("sin", "cos", "tanh")},
    "round": np.rint,
    "erf": erf,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "silu": lambda x: x / (1 + np.exp(-x)),
    "gelu": lambda x: x * (1 + erf(x / math.sqrt(2))) / 2,
}


def maths(name, value):
    return Value(MATHS[name](value.array), value.type)


minimum, maximum = plain(np.minimum), plain(np.maximum)
largest, smallest = (reduction(on_array(f), lambda type: type) for f in (np.max, np.min))
BUILTINS = {
    **{name: Type(name) for name in DTYPES},
    **{name: functools.partial(maths, name) for name in MATHS},
    **{f.__name__: f for f in (tiles, grid, where, dot, dot_scaled, pad, bitcast)},
    "inf": math.inf,
    "nan": math.nan,
    "range": counted,
    "processors": lambda: i64(1),
    "scratch": lambda type, *axes: Tensor(type.name, np.zeros(sizes(axes))),
    "zeros": lambda type, *axes: type(np.zeros(sizes(axes), int)),
    "full": lambda type, fill, *axes: type(np.full(sizes(axes), fill)),
    "arange": lambda *bounds: i64(np.arange(*sizes(bounds))),
    "minimum": minimum,
    "maximum": maximum,
    "clamp": lambda value, low, high: minimum(maximum(value, low), high),
    "cdiv": plain(lambda a, b: a // b + (a % b != 0)),
    "gate": lambda value, by, name="sigmoid": value * maths(name, by),
    "sum": reduction(on_array(np.sum), sum_type),
    "mean": reduction(on_array(np.mean), sum_type),
    "cumsum": reduction(on_array(np.cumsum), sum_type),
    "argmax": reduction(on_array(np.argmax), lambda _: "i64"),
    "argmin": reduction(on_array(np.argmin), lambda _: "i64"),
    "max": lambda a, b=None, **options: largest(a, **options) if b is None else maximum(a, b),
    "min": lambda a, b=None, **options: smallest(a, **options) if b is None else minimum(a, b),
    "permute": lambda value, *order: value.moved(value.array.transpose(order)),
    "reshape": lambda value, *axes: value.moved(value.array.reshape(sizes(axes))),
    "concat": lambda *parts, axis: parts[0].moved(np.concatenate([p.array for p in parts], axis)),
    "atomic_add": atomic(np.add),
    "atomic_max": atomic(np.maximum),
    "atomic_min": atomic(np.minimum),
}


class _Elementwise(ast.NodeTransformer):
    """Respells what Python does not let a class overload."""

    def visit_Assert(self, node):
        return ast.Pass()

    def visit_BoolOp(self, node):
        op = ast.BitAnd() if isinstance(node.op, ast.And) else ast.BitOr()
        return functools.reduce(lambda a, b: ast.BinOp(a, op, b), map(self.visit, node.values))

    def visit_UnaryOp(self, node):
        if isinstance(self.generic_visit(node).op, ast.Not):
            return ast.Compare(node.operand, [ast.Eq()], [ast.Constant(0)])
        return node

    def visit_Compare(self, node):
        if isinstance(node.ops[0], ast.Is):
            return ast.Attribute(node.left, "is_absent", ast.Load())
        pairs = itertools.pairwise([self.generic_visit(node).left, *node.comparators])
        links = [ast.Compare(a, [op], [b]) for op, (a, b) in zip(node.ops, pairs, strict=True)]
        return functools.reduce(lambda a, b: ast.BinOp(a, ast.BitAnd(), b), links)


def interpreted(text):
    """The program as a function of a dictionary, which holds its tensors, scalars and sizes."""
    # Tiles here do not know their full size, so the generator notes it beside each `pad`.
    function = ast.parse(re.sub(r"\)  # to (\d+)", r", \1)", text)).body[0]
    function.decorator_list, function.args.args = [], []
    module = ast.fix_missing_locations(ast.Module([_Elementwise().visit(function)], []))
    code = compile(module, "generated", "exec")

    def run(names):
        exec(code, scope := BUILTINS | names)
        scope[function.name]()

    return run
