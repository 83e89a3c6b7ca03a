"""Makes a value with given axes, from the top down: each rule asks for the operands it needs."""

import math

from harness.data import INTEGERS, NARROW_FLOATS, WIDE_FLOATS

from .builder import NUMBERS, SMALL, TYPES, Builder, capacity, constant, elements, listed

OPERANDS = ["f16"] * 6 + ["bf16"] * 3 + ["f32"] * 3 + ["i8", "u8", "f8e4m3", "f8e5m2", "f64", "i16"]
OPERANDS += ["f8e4m3fnuz", "f4e2m1", "i4", "i32"]
# For whole arguments up to SMALL, none of these is near a tie once multiplied by 3.
FUNCTIONS = [
    *(f"{name}({{}})" for name in ("exp", "sin", "cos", "tanh", "erf")),
    *(f"{name}(abs({{}}) + 5)" for name in ("log", "log2", "sqrt", "rsqrt")),
    "exp2(abs({}))",
    "sigmoid({} + 0.5)",
    "gate(2.0, {} + 0.5)",
    *(f"(abs({{}}) + 1) ** {power}" for power in (0.5, 1.5)),
    *(f'gate(1.0, {{}}, "{name}")' for name in ("silu", "gelu", "exp")),
]


def spread(kept):
    """The subscript that adds an axis of size 1 wherever `kept` is false."""
    return f"[{', '.join(':' if each else 'None' for each in kept)}]"


class Expressions(Builder):
    def __init__(self, seed):
        super().__init__(seed)
        self.written = []  # (name, type, rank, bound) of what earlier launches have stored
        self.whole_tiles = []  # the tile indices that are never short
        weights = {
            self.arithmetic: 5,
            self.bitwise: 1,
            self.select: 1.5,
            self.function: 2,
            self.convert: 1,
            self.dot: 9 if self.has_matrices else 3,
            self.scaled_dot: 1.5 if self.has_matrices else 0.4,
            self.reduce: 3,
            self.scan: 0.8,
            self.permute: 2,
            self.reshape: 1.5,
            self.slice: 1.5,
            self.concat: 1,
            self.pad: 0.6,
            self.blocks: 0.5,
            self.gather: 1,
            self.positions: 0.7,
        }
        # Leaving rules out of a program lets the others meet more often.
        self.rules = {rule: weight for rule, weight in weights.items() if self.chance(0.7)}
        self.rules[self.load] = 1

    def value(self, axes, depth, hint=None):
        """A value with exactly these axes, of any type; `hint` is the one that loads prefer."""
        axes = tuple(axes)
        known = [value for value in self.values if value.axes == axes]
        if known and self.chance(0.5 if depth <= 0 else 0.15):
            return self.pick(known)
        flipped = [value for value in self.values if value.axes == axes[::-1] != axes]
        if flipped and len(axes) == 2 and self.chance(0.4):
            value = self.pick(flipped)
            return self.define(f"{value}.T", value.type, axes, value.bound)
        while depth > 0:
            (rule,) = self.random.choices(list(self.rules), list(self.rules.values()))
            if value := rule(axes, depth - self.pick([1, 1, 2]), hint):
                return value
        return self.load(axes, 0, hint)

    def typed(self, axes, depth, type, most=math.inf):
        return self.cast(self.value(axes, depth, type), type, most)

    def broadcast(self, axes, depth, type, most=math.inf):
        """The text and bound of an operand that broadcasts to `axes`."""
        kept = [self.chance(0.7) for _ in axes]
        value = self.typed([a for a, k in zip(axes, kept, strict=True) if k], depth, type, most)
        if all(kept) or not any(kept):
            return value.text, value.bound
        return value.text + spread(kept), value.bound

    def number(self, hint):
        return hint if hint in NUMBERS and self.chance(0.7) else self.pick(NUMBERS)

    def offset(self):
        """A small integer scalar, perhaps negative."""
        kind = self.pick(["constant", "aligned", "parameter", "loaded", "counter"])
        if kind == "counter" and self.counters:
            return f"{self.pick(self.counters)} * {self.pick([1, 1, 2, 8, -1])}"
        known = [value for value in self.values if not value.axes]
        if known and self.chance(0.3):
            return f"(i64({self.pick(known)}) % 4) * {self.pick([1, 8])}"
        if kind == "loaded":
            return f"{self.tensor('i32', ['4'])}[{self.pick(['0', *self.counters])}]"
        if kind == "parameter":
            return f"{self.scalar('p', range(-2, 4))} * {self.pick([1, 1, 4, 16])}"
        return str(self.pick([-16, -8, 8, 16, 32] if kind == "aligned" else [-3, -1, 1, 2, 5]))

    def condition(self):
        return (
            f"{self.offset()} {self.pick(['<', '>=', '!='])} {self.pick(['0', '1', self.offset()])}"
        )

    def indices(self, axis):
        return f"{axis.text}.index" if axis.tiled else f"arange({axis.text})"

    def subscript(self, axis, may_gather):
        """An index that gives `axis`, and a size for the tensor's axis."""
        size = axis.extent if self.chance(0.8) else self.extent(axis.size, 2)
        if may_gather and self.unusual(0.12):
            loaded = self.plain_load([axis], self.pick(["i32", "i64", "u8"]))
            step = self.pick([1, 1, 2, -1, 8])
            form = self.pick(["{0} * {1} + {2}", "{0} + {2}", "{0} // 2", "({0} + {2}) % 8"])
            index = form.format(self.indices(axis), step, self.pick([loaded, self.offset()]))
            return f"({index})", size
        if self.unusual(0.15):
            by = self.offset()
            return f"{axis.text} {self.pick('++-')} {by}" if axis.tiled else self.window(axis), size
        if axis.tiled:
            return axis.text, size
        return ":" if size == axis.text else f"0:{axis.text}", size

    def window(self, axis):
        begin = self.define(f"i64({self.offset()})", "i64", (), 2**20)
        return f"{begin}:{begin} + {axis.text}"

    def load(self, axes, depth, hint):
        type = hint if hint and not self.unusual(0.15) else self.pick(TYPES + NUMBERS)
        parts = []
        for axis in axes:
            parts.append(self.subscript(axis, not any(index[0] == "(" for index, _ in parts)))
        while not parts or (self.chance(0.2) and len(parts) < 8):
            at = self.random.randint(0, len(parts)) if self.unusual(0.3) else 0
            parts.insert(at, (self.pick([*self.counters, "1", self.offset()]), self.pick("234")))
        earlier = [entry for entry in self.written if entry[2] == len(parts)]
        if earlier and self.chance(0.7):
            name, type, _, bound = self.pick(earlier)
            parts = [(f"0:{size}" if index == ":" else index, size) for index, size in parts]
        else:
            access = "Optional[{}]" if self.chance(0.04) else "{}"
            name, bound = self.tensor(type, [size for _, size in parts], access), SMALL
        return self.define(f"{name}[{', '.join(index for index, _ in parts)}]", type, axes, bound)

    def gather(self, axes, depth, hint):
        """A load at computed positions: of whole rows, or of single elements."""
        if not axes:
            return None
        by_rows = len(axes) > 1 and self.chance(0.6)
        index_type = self.pick(["i32", "i32", "i64", "i8", "u8", "u32"])
        first = self.typed(axes[:-1] if by_rows else axes, depth, index_type)
        if by_rows:
            second, size = self.subscript(axes[-1], False)
        else:
            second, size = self.broadcast(axes, 0, "i32")[0], "3"
        type = hint or self.pick(TYPES)
        tensor = self.tensor(type, [self.extent(4, 2), size])
        return self.define(f"{tensor}[{first}, {second}]", type, axes, SMALL)

    def positions(self, axes, depth, hint):
        if not axes:
            return self.define(f"i64({self.offset()})", "i64", axes, 2**20)
        type = self.number(hint)
        if self.chance(0.3):
            return self.define(f"full({type}, {self.pick('013')}, {listed(axes)})", type, axes, 3)
        terms = [
            self.indices(axis) + spread([other == at for other in range(len(axes))])
            for at, axis in enumerate(axes)
        ]
        return self.define(self.pick([" + ", " - ", " * 3 + "]).join(terms), "i64", axes, 2**20)

    def arithmetic(self, axes, depth, hint):
        type = self.number(hint)
        form = self.pick(
            ["{} + {}", "{} - {}", "{} * {}"] * 2 + ["maximum({}, {})", "minimum({}, {})"]
        )
        most = capacity(type) ** 0.5 if "*" in form else capacity(type) / 2
        left = self.typed(axes, depth, type, most)
        right, bound = self.broadcast(axes, depth, type, most) if self.chance(0.8) else ("3", 3)
        bound = left.bound * bound if "*" in form else left.bound + bound
        operands = self.pick([(left, right), (right, left)])
        wraps = type[0] == "u" and "-" in form
        return self.define(form.format(*operands), type, axes, 2**64 if wraps else bound)

    def bitwise(self, axes, depth, hint):
        type = self.pick([*INTEGERS, "i32", "i64"])
        left = self.typed(axes, depth, type)
        right = self.broadcast(axes, depth, type)[0] if self.chance(0.6) else self.pick("1234")
        forms = [f"{{}} {operator} {{}}" for operator in ("&", "|", "^", "<<", ">>", "//", "%")]
        form = self.pick([*forms, "cdiv({}, {})", "~{} + {}", "abs({}) - {}", "-{} * {}"])
        return self.define(form.format(left, right), type, axes, 2**64)

    def select(self, axes, depth, hint):
        compared, type = self.number(None), self.number(hint)
        left, right = self.typed(axes, depth, compared), self.broadcast(axes, 0, compared)[0]
        text = f"{left} {self.pick(['<', '<=', '==', '!=', '>', '>='])} {right}"
        condition = self.define(text, "bool", axes, 1)
        if self.chance(0.2):
            return condition
        (a, a_bound), (b, b_bound) = (self.broadcast(axes, d, type) for d in (depth, 0))
        return self.define(f"where({condition}, {a}, {b})", type, axes, max(a_bound, b_bound))

    def function(self, axes, depth, hint):
        type = self.pick(["f32", "f32", *WIDE_FLOATS])
        text = self.pick(FUNCTIONS).format(self.typed(axes, depth, type, SMALL))
        return self.define(f"round(f32({text}) * 3)", "f32", axes, 200)

    def convert(self, axes, depth, hint):
        value = self.value(axes, depth)
        if self.chance(0.2):
            text = f"bitcast(f32({self.cast(value, 'i16')}), i32)"
            return self.define(text, "i32", axes, 2**64)
        return self.cast(value, self.pick(TYPES))

    def dot(self, axes, depth, hint, inner=None):
        if len(axes) != 2:
            return None
        inner = inner or self.axis(axes[:1], axes[1:])
        types = [self.pick(OPERANDS if self.unusual(1) else ["f16", "f16", "bf16"])] * 2
        if types[0] in ("f16", "bf16", "f32") and self.chance(0.15):
            types[self.pick([0, 1])] = self.pick(["f16", "bf16", "f8e4m3", "f4e2m1", "i8"])
        operands = []
        for shape, type in zip([(axes[0], inner), (inner, axes[1])], types, strict=True):
            flip = self.chance(0.3)
            its_depth = depth if self.chance(0.3 if self.is_pipeline else 0.5) else 0
            value = self.typed(shape[::-1] if flip else shape, its_depth, type, 127)
            operands.append((f"{value}.T" if flip else value.text, value.bound))
        (a, a_bound), (b, b_bound) = operands
        precision = self.pick(["", "", ', "f32"', ', "tf32"']) if types == ["f32"] * 2 else ""
        result = "i32" if set(types) <= set(INTEGERS) else "f64" if "f64" in types else "f32"
        text = f"{a} @ {b}" if not precision and self.chance(0.2) else f"dot({a}, {b}{precision})"
        return self.define(text, result, axes, a_bound * b_bound * inner.size)

    def scaled_dot(self, axes, depth, hint):
        block, count = self.pick([16, 32]), self.pick([1, 2, 4])
        if len(axes) != 2 or max(axis.size for axis in axes) * block * count > self.room:
            return None
        texts = []
        for order in (1, -1):
            outer = axes[0 if order == 1 else 1]
            type = self.pick(["f4e2m1", "f8e4m3", "f8e5m2", "bf16"])
            texts.append(self.typed((outer, constant(block * count))[::order], 0, type, SMALL).text)
            # A loop's axis may leave the tensor, where an f8e8m0 is not whole.
            types = ["f8e4m3", "f32", *["f8e8m0"] * 2 * (outer.text[0] != "k")]
            scale = self.plain_load((outer, constant(count))[::order], self.pick(types))
            texts.append(self.pick([scale, scale, "None"]))
        return self.define(f"dot_scaled({', '.join(texts)})", "f32", axes, SMALL**4 * 128)

    def summable(self, axes, depth, hint, count):
        type = self.number(hint)
        value = self.typed(axes, depth, type, 2**18 // count if type in WIDE_FLOATS else math.inf)
        total = "u64" if type == "u64" else "i64" if type in INTEGERS else max(type, "f32")
        return value, total

    def reduce(self, axes, depth, hint):
        if len(axes) > 2:
            return None
        axis, at = self.axis(axes), self.random.randint(0, len(axes))
        value, total = self.summable([*axes[:at], axis, *axes[at:]], depth, hint, axis.size)
        kind = self.pick(["sum", "sum", "sum", "max", "max", "min", "argmax", "argmin", "mean"])
        text = f"{kind}({value}, axis={at})"
        if kind == "mean" and value.type in WIDE_FLOATS:
            count = f"({axis.text}.end - {axis.text}.begin)" if axis.tiled else axis.text
            return self.define(f"round({text} * {count})", total, axes, value.bound * axis.size)
        if kind in ("sum", "mean"):
            return self.define(f"sum({value}, axis={at})", total, axes, value.bound * axis.size)
        if kind in ("max", "min"):
            return self.define(text, value.type, axes, value.bound)
        return self.define(text, "i64", axes, axis.size)

    def scan(self, axes, depth, hint):
        if not axes:
            return None
        at = self.random.randrange(len(axes))
        value, total = self.summable(axes, depth, hint, axes[at].size)
        return self.define(f"cumsum({value}, axis={at})", total, axes, value.bound * axes[at].size)

    def permute(self, axes, depth, hint):
        if len(axes) < 2:
            return None
        order = self.random.sample(range(len(axes)), len(axes))
        value = self.value([axes[order.index(i)] for i in range(len(axes))], depth, hint)
        text = f"permute({value}, {', '.join(map(str, order))})"
        return self.define(text, value.type, axes, value.bound)

    def constant_axis(self, axes):
        return self.pick([i for i, axis in enumerate(axes) if axis.constant] or [None])

    def reshape(self, axes, depth, hint):
        if (first := self.constant_axis(axes)) is None:
            return None
        end = first + 1 + (first + 1 < len(axes) and axes[first + 1].constant)
        count = elements(axes[first:end])
        factor = self.pick([n for n in range(1, count + 1) if count % n == 0])
        split = len(axes) - (end - first) < 2 and (end == first + 1 or self.chance(0.6))
        middle = map(constant, [factor, count // factor] if split else [count])
        value = self.value([*axes[:first], *middle, *axes[end:]], depth, hint)
        return self.define(f"reshape({value}, {listed(axes)})", value.type, axes, value.bound)

    def slice(self, axes, depth, hint):
        at = self.constant_axis(axes)
        if at is not None and 2 * elements(axes) <= self.room and self.chance(0.7):
            size = axes[at].size
            whole = size + self.pick([size, size, 1, self.random.randint(1, size)])
            begin = self.pick([0, whole - size, self.random.randint(0, whole - size)])
            source, index = (
                [*axes[:at], constant(whole), *axes[at + 1 :]],
                f"{begin}:{begin + size}",
            )
        elif 0 < len(axes) < 3:
            at, whole = self.random.randint(0, len(axes)), self.size(self.room // elements(axes))
            source, index = [*axes[:at], constant(whole), *axes[at:]], self.random.randrange(whole)
        else:
            return None
        value = self.value(source, depth, hint)
        subscript = ", ".join(str(index) if i == at else ":" for i in range(len(source)))
        return self.define(f"{value}[{subscript}]", value.type, axes, value.bound)

    def concat(self, axes, depth, hint):
        if (at := self.constant_axis(axes)) is None or (size := axes[at].size) == 1:
            return None
        cut = self.pick([size // 2, self.random.randint(1, size - 1)])
        type = hint or self.pick(TYPES)
        a, b = (
            self.typed([*axes[:at], constant(part), *axes[at + 1 :]], depth, type)
            for part in (cut, size - cut)
        )
        halves = (f"{b}[{':, ' * at}{part}{', :' * (len(axes) - at - 1)}]" for part in ("1:", ":1"))
        rest = ", ".join(halves) if size - cut > 1 and self.chance(0.2) else b
        return self.define(f"concat({a}, {rest}, axis={at})", type, axes, max(a.bound, b.bound))

    def blocks(self, axes, depth, hint):
        """Spreads one value over each block of a tile index, as a scale is."""
        axis, block = axes[-1] if 0 < len(axes) < 3 else None, self.pick([2, 4, 16])
        if axis not in self.whole_tiles or axis.size % block:
            return None
        outer = "".join(f"{each.text}, " for each in axes[:-1])
        value = self.typed(axes, depth, "f32", 1024)
        scales = f"{self.tensor('f16', [axis.extent])}[{axis.text} // {block}][:, None]"
        split = f"reshape({value}, {outer}{axis.text} // {block}, {block})"
        text = f"reshape({split} * {scales}, {listed(axes)})"
        return self.define(text, "f32", axes, value.bound * SMALL)

    def pad(self, axes, depth, hint):
        for at, axis in enumerate(axes):
            short = [other for other in self.axes if axis.constant and other.size == axis.size]
            if axis.constant and (short or self.chance(0.5)):
                source = self.pick(short) if short else self.bounded(axis.size)
                value = self.value([*axes[:at], source, *axes[at + 1 :]], depth, hint)
                if value.type in ("bool", *NARROW_FLOATS):
                    value = self.cast(value, "f16")
                text = f"pad({value}, {self.pick('012')}, {at})  # to {axis.size}"
                return self.define(text, value.type, axes, value.bound)
        return None
