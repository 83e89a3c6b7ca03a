"""Rules for the less common spellings and values of the language."""

from harness.data import DTYPES, WIDE_FLOATS, bit_width

from .builder import SMALL, capacity, elements
from .expressions import Expressions

COMPARISONS = ["<", "<=", "==", "!=", ">", ">="]
MIXED = [("f16", "bf16"), ("f16", "f32"), ("bf16", "i32"), ("f32", "f64"), ("f16", "u8")]
MIXED += [("i8", "i32"), ("u8", "i16"), ("u32", "i64"), ("u4", "i8"), ("i16", "bool")]
PROMOTED = ["f32", "f32", "bf16", "f64", "f16", "i32", "i16", "i64", "i8", "i16"]


class Rarities(Expressions):
    def __init__(self, seed):
        super().__init__(seed)
        rules = [self.divide, self.power, self.promote, self.logic, self.choose, self.rebits]
        rules += [self.reduce_many, self.not_finite, self.not_finite, self.diagonal, self.scale]
        for rule in [*rules, self.scalars]:
            if self.unusual(0.5):
                self.rules[rule] = self.rules.get(rule, 0) + 0.7

    def divide(self, axes, depth, hint):
        type = self.pick([*WIDE_FLOATS, "i32"])
        left, right = self.typed(axes, depth, type, 64), self.broadcast(axes, 0, type, 64)[0]
        divisor = self.pick([f"(abs({right}) + 1)", f"(-1 - abs({right}))", "3", "4"])
        if type == "i32" or self.chance(0.4):
            type = "f32" if type == "i32" else type
            return self.define(f"floor({left} / {divisor})", type, axes, 65)
        return self.define(f"{left} {self.pick(['//', '%'])} {divisor}", type, axes, 65)

    def power(self, axes, depth, hint):
        type = self.number(hint)
        base = self.typed(axes, depth, type, SMALL)
        if type in WIDE_FLOATS or self.chance(0.5):
            return self.define(f"{base} ** {self.pick('0123')}", type, axes, 64)
        return self.define(f"{base} ** {self.typed(axes, 0, type, SMALL)}", type, axes, 2**64)

    def promote(self, axes, depth, hint):
        types = self.pick(MIXED)
        a, b = (self.typed(axes, depth, type, SMALL) for type in self.random.sample(types, 2))
        text = self.pick(["{} + {}", "-({} * {})", "abs({} - {})", "maximum({}, {})"]).format(a, b)
        return self.define(text, PROMOTED[MIXED.index(types)], axes, 16)

    def logic(self, axes, depth, hint):
        type = self.number(hint)
        a, b = self.typed(axes, depth, type), self.broadcast(axes, 0, type)[0]
        first, second = self.pick(COMPARISONS), self.pick(COMPARISONS)
        forms = ["{0} and {1}", "{0} or not {1}", "not ({0} or {1})", "({0}) ^ ({1})"]
        text = self.pick(forms).format(f"{a} {first} 1", f"{a} {second} {b}")
        return self.define(self.pick([text, text, f"0 {first} {a} {second} {b}"]), "bool", axes, 1)

    def choose(self, axes, depth, hint):
        type = self.number(hint)
        a, b = self.typed(axes, depth, type), self.typed(axes, 0, type)
        condition = self.condition()
        if self.chance(0.3):
            condition = f"{self.tensor('f32', ['1'], 'Optional[{}]')} is None"
        return self.define(f"{a} if {condition} else {b}", type, axes, max(a.bound, b.bound))

    def rebits(self, axes, depth, hint):
        """Floats come from integers, so that no zero has a sign."""
        type = self.pick([type for type in DTYPES if type not in ("bool", "f8e8m0")])
        value = self.cast(self.typed(axes, depth, "i16", SMALL), type)
        bits = self.pick("iu") + str(bit_width(type))
        text = f"bitcast({value}, {bits})"
        if self.chance(0.3):
            return self.define(f"bitcast({text}, {type})", type, axes, value.bound)
        return self.define(text, bits, axes, 2**64)

    def reduce_many(self, axes, depth, hint):
        if len(axes) > 2:
            return None
        source = [*axes, first := self.axis(axes)]
        source.insert(0, second := self.axis(source))
        value, total = self.summable(source, depth, hint, count := elements([first, second]))
        kind = self.pick(["sum", "max", "min"])
        kept = f"{kind}({value}, axis=(0, -1), keepdims=True)[0, {':, ' * len(axes)}0]"
        dropped = f"{kind}({value}, axis=(0, {len(source) - 1}))" if axes else f"{kind}({value})"
        type = total if kind == "sum" else value.type
        return self.define(self.pick([kept, dropped]), type, axes, value.bound * count)

    def not_finite(self, axes, depth, hint):
        """Sends NaN and infinities through one op, and turns those that come out into numbers."""

        def spoilt(shape, type):
            value = self.typed(shape, depth - 1, type, SMALL)
            mark = self.typed(shape, 0, "i32", SMALL)
            test = self.pick([f"{mark} == 0", f"{value} * {mark} == 9", f"{value} * {mark} == -9"])
            # Not through `define`: no other rule may find it.
            name, special = self.name("v"), self.pick(["nan", "inf", "inf", "-inf"])
            self.emit(f"{name} = where({test}, {special}, {value})")
            return name

        type, kind = self.pick(WIDE_FLOATS), self.pick(["dot", "dot", "reduce", "elementwise"])
        if kind == "dot" and len(axes) == 2:
            inner = self.axis(axes[:1], axes[1:])
            other = type if type == "f64" or self.chance(0.5) else self.pick(WIDE_FLOATS[:3])
            text = f"dot({spoilt((axes[0], inner), type)}, {spoilt((inner, axes[1]), other)})"
        elif kind != "elementwise" and len(axes) < 3:
            function = self.pick(["sum", "max", "min", "argmax", "argmin"])
            text = f"{function}({spoilt([*axes, self.axis(axes)], type)}, axis=-1)"
        else:
            forms = ["maximum({0}, {1})", "minimum({0}, {1})", "{0} * {1}", "{0} - {1}", "i8({0})"]
            forms += ["{0} < {1}", "{0} != {1}", "f8e4m3({0})", "f8e5m2({0})", "f4e2m1({0})"]
            text = self.pick(forms).format(spoilt(axes, type), spoilt(axes, type))
        self.emit(f"{(name := self.name('v'))} = f32({text})")
        return self.define(f"where({name} == {name}, clamp({name}, -99, 99), 77)", "f32", axes, 99)

    def diagonal(self, axes, depth, hint):
        if not 0 < len(axes) < 3:
            return None
        type, positions = self.number(hint), self.indices(axes[0])
        rest, size = self.subscript(axes[1], False) if axes[1:] else ("0", "2")
        tensor = self.tensor(type, [axes[0].extent, axes[0].extent, size])
        return self.define(f"{tensor}[{positions}, {positions}, {rest}]", type, axes, SMALL)

    def scale(self, axes, depth, hint):
        """Outside its tensor such a value is 2^-127, which `floor` makes whole."""
        made = f"f8e8m0({self.typed(axes, depth, 'f32', SMALL)})"
        scale = self.pick([made, self.plain_load(axes, "f8e8m0")])
        return self.define(f"floor(f32({scale}))", "f32", axes, SMALL)

    def scalars(self, axes, depth, hint):
        type = self.pick(["i32", "i64", "f32", "f64"])
        value = self.typed(axes, depth, type, capacity(type) / 2)
        texts = [self.scalar(self.pick("qr"), range(-3, 4)), "min(processors(), 1)"]
        texts += [f"{self.pick(['min', 'max'])}(i64({self.offset()}), 2) % 4"]
        texts += [f"{axis.text}.begin % 4" for axis in self.axes if axis.tiled]
        if axes and axes[-1].constant:
            texts.append(f"arange(-2, {axes[-1].size - 2}) % 4")
        return self.define(f"{value} + {type}({self.pick(texts)})", type, axes, value.bound + SMALL)
