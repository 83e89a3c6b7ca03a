"""Names, scopes, axes and conversions for the generator.

Every value is a whole number with a known bound. Float arithmetic is kept below the size at which
its type would round, so that no order of evaluation and no fusing can change a result.
"""

import contextlib
import itertools
import math
import random
import re
from dataclasses import dataclass

from harness.data import DTYPES, INTEGERS, WIDE_FLOATS, bit_width, limits

from .program import Program, Statement

SMALL = 4  # bounds the inputs
EXACT = {"f16": 2**11, "bf16": 2**8, "f32": 2**24, "f64": 2**53}
TYPES = [name for name in DTYPES if name != "f8e8m0"]  # which holds no zero
NUMBERS = ["f32"] * 6 + ["f16", "bf16", "i32", "i64"] * 2 + WIDE_FLOATS + INTEGERS
SIZES = {
    "tiny": [1, 2, 3, 4, 5, 7, 8, 12, 16, 17],
    "odd": [1, 3, 6, 8, 10, 16, 20, 24, 31, 32, 33, 40, 48, 65, 72, 100],
    "even": [2, 4, 8, 16, 16, 32, 32, 64, 64, 128, 256],
    "matrix": [8, 16, 16, 32, 32, 48, 64, 64, 64, 64, 96, 128],
    "pipeline": [16, 32, 40, 64, 64, 64, 64, 128],
}
ROOM = {"tiny": 600, "odd": 2500, "even": 4096, "matrix": 8192, "pipeline": 8192}  # in a tile


@dataclass(frozen=True)
class Axis:
    text: str  # a constant, a bounded size or a tile index
    size: int
    extent: str  # the size of a tensor's axis that it runs over

    @property
    def constant(self):
        return self.text.isdigit()

    @property
    def tiled(self):
        return self.text != self.extent


@dataclass(frozen=True)
class Value:
    text: str
    type: str
    axes: tuple[Axis, ...]
    bound: int

    def __str__(self):
        return self.text


def constant(size):
    return Axis(str(size), size, str(size))


def elements(axes):
    return math.prod(axis.size for axis in axes)


def listed(axes):
    return ", ".join(axis.text for axis in axes)


def capacity(type):
    """The largest bound at which arithmetic in `type` is exact. Integers wrap alike everywhere."""
    return EXACT.get(type, math.inf)


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.program = Program(calls=[{"layout": "padded"}, {"layout": "padded"}, {}])
        self.program.calls[2]["layout"] = self.pick(["skewed", "mixed", "mixed", "dense"])
        self.style = self.pick([*SIZES, "pipeline"])
        self.room = ROOM[self.style]
        # Loops of dots take their deepest paths only where little else is unusual.
        self.is_pipeline = self.style == "pipeline"
        self.has_matrices = self.style in ("matrix", "pipeline")
        self.grain = self.pick([1, 8, 16])
        self.values, self.axes, self.counters = [], [], []  # what is in scope
        self._block, self._numbers = self.program.body, itertools.count()

    def pick(self, choices):
        return self.random.choice(choices)

    def chance(self, probability):
        return self.random.random() < probability

    def unusual(self, probability):
        return self.chance(probability / 4 if self.is_pipeline else probability)

    def name(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def scalar(self, prefix, *choices):
        """A size or parameter, which takes one of `choices[i]` in call i."""
        name = self.name(prefix)
        for call, values in zip(self.program.calls, itertools.cycle(choices), strict=False):
            call[name] = self.pick(values)
        return name

    def extent(self, size, trips):
        """A size of up to `trips` tiles: whole in the first call, ragged or empty in the others."""
        ragged = [*range(1, trips * size + 1), *[0] * (trips * size // 16)]
        whole = [size * count for count in range(1, trips + 1)]
        return self.scalar("N", whole, self.nearly_whole(ragged), ragged)

    def nearly_whole(self, sizes):
        """A launch's fast version may need sizes that fill whole 16-byte pieces."""
        return [size for size in sizes if size % self.grain == 0] or sizes

    def size(self, most):
        return self.pick([size for size in SIZES[self.style] if size <= most] or [1])

    def axis(self, *beside):
        """An axis that makes a tile of tolerable size with each group of axes in `beside`."""
        most = min(256, self.room // max(map(elements, beside), default=1))
        known = [axis for axis in self.axes if axis.size <= most]
        if known and self.chance(0.55):
            return self.pick(known)
        size = self.size(most)
        return self.bounded(size) if self.chance(0.15) else constant(size)

    def bounded(self, size):
        shorter = range(1, size + 1)
        name = self.scalar("K", [size], self.nearly_whole(shorter), shorter)
        self.program.bounds[name] = size
        self.axes.append(Axis(name, size, name))
        return self.axes[-1]

    def emit(self, text, simpler=None):
        self._block.append(Statement(text, simpler=simpler))

    @contextlib.contextmanager
    def block(self, header, simpler=None):
        self.emit(header, simpler)
        outer = self._block, self.values[:], self.axes[:], self.counters[:]
        self._block = self._block[-1].body
        yield
        self._block, self.values, self.axes, self.counters = outer

    def tensor(self, type, sizes, access="{}"):
        name = self.name("y" if "Out" in access else "x")
        if access.startswith("Optional") and any(size in self.program.bounds for size in sizes):
            access = access.removeprefix("Optional[")[:-1]  # an absent one would make an axis empty
        self.program.tensors[name] = access.format(f"{type}[{', '.join(sizes)}]")
        shares_bytes = "Out" in access and bit_width(type) == 4
        if len(sizes) > 1 and not shares_bytes and self.chance(0.12):
            self.program.transposed.append(name)
        return name

    def plain_load(self, axes, type):
        tensor = self.tensor(type, [axis.extent for axis in axes] or ["1"])
        return f"{tensor}[{', '.join(a.text if a.tiled else ':' for a in axes) or 0}]"

    def define(self, text, type, axes, bound):
        if type in INTEGERS:
            wraps = bound > limits(type).max
            bound = int(limits(type).max) + 1 if wraps else bound
        value = Value(self.name("v"), type, tuple(axes), max(bound, SMALL))
        is_plain = re.fullmatch(r"x\d+\[([gk]\d+|[:, ])*\]", text)
        self.emit(
            f"{value} = {text}", None if is_plain else f"{value} = {self.plain_load(axes, type)}"
        )
        self.values.append(value)
        return value

    def cast(self, value, type, most=math.inf):
        """`value` as `type`, made small first if it could exceed `most` or round."""
        most = min(most, capacity(type))
        if type[0] == "u" and value.type[0] == "i" and most < math.inf:
            value = self.cast(value, "f32", most)  # saturates where an integer would wrap
        if value.bound > most or (type[:2] in ("f8", "f4") and value.bound > SMALL):
            wide = value.type if value.type in ("f16", "bf16", "f32", "i32", "i64") else "i32"
            text = value.text if wide == value.type else f"i32({value})"
            if self.chance(0.3):
                value = self.define(f"clamp({text}, -4, 4)", wide, value.axes, SMALL)
            else:
                value = self.define(f"i32({value}) % 5", "i32", value.axes, SMALL)
        if value.type == type:
            return value
        wraps = type[0] == "u" and value.type[0] == "i"
        bound = SMALL if type == "bool" else 2**64 if wraps else value.bound
        return self.define(f"{type}({value})", type, value.axes, bound)
