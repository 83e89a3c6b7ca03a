"""Makes whole programs: launches, loops, branches and stores, with no two trips sharing a write."""

import contextlib

from harness.data import WIDE_FLOATS, bit_width

from .builder import NUMBERS, SMALL, TYPES, Axis, Value, capacity, elements
from .program import Statement
from .rarities import Rarities

MOST_TRIPS = 9  # of any loop inside a grid, however its bounds are shifted
ACCESSES = ["InOut[{}]"] * 10 + ["Out[{}]"] * 5 + ["Optional[Out[{}]]"]
ROLES = [", producers=0", ", producers=1", ", persistent=1", ", persistent=1"]
ROLES += [f", teams={count}" for count in (2, 2, 3, 4)]
ROLES += [", cluster=2", ", cluster=4", ", cluster=2, persistent=1"]


def generate(seed):
    generator = Generator(seed)
    for _ in range(generator.pick([1, 1, 1, 1, 2])):
        generator.launch()
    return generator.program


class Generator(Rarities):
    def __init__(self, seed):
        super().__init__(seed)
        self.rules[self.loop] = 25 if self.is_pipeline else self.pick([1, 4, 8])
        self.rules[self.branch] = self.pick([0, 1, 2])
        self.rules[self.through_memory] = self.pick([0, 0, 1])
        self.trip, self.stored = [], []  # the grid's (axis, counter, count); what it has written

    def hints(self, **choices):
        return "".join(f", {k}={self.pick(v)}" for k, v in choices.items() if self.chance(0.25))

    def launch(self):
        self.trip, self.stored, names, ranges, axes = [], [], [], [], []
        for trips in self.pick([[3], [2], [2, 2], [2, 1], [2, 1, 2]]):
            names.append(name := self.name("g"))
            if self.chance(0.25):
                ranges.append(self.pick(["{}", "{}", "range(1, {})"]).format(self.extent(1, trips)))
                self.trip.append((None, name, str(trips)))
                continue
            size = self.size(min(128, self.room // elements(axes)))
            axes.append(axis := Axis(name, size, self.extent(size, trips)))
            begin = self.pick(["1, ", "8, "]) if self.chance(0.1) else ""
            ranges.append(f"tiles({begin}{axis.extent}, {size})")
            self.trip.append((axis, f"{name}.id", str(trips)))
            if self.chance(0.15):
                self.require_multiple(axis.extent, factor := self.pick([size, size, 2]))
                self.whole_tiles += [axis] if factor == size and not begin else []
        header = f"for {', '.join(names)} in grid({', '.join(ranges)}{{}}):"
        hints = self.hints(warps=[1, 2, 4, 4, 8, 8], blocks=[1, 2], group=[2, 3])
        if self.chance(0.6 if self.is_pipeline else 0.15):
            hints += self.pick(ROLES) + self.hints(turns=[0, 1])
        with self.on_host(), self.block(header.format(hints), header.format("") if hints else None):
            self.axes += axes
            self.counters += [counter for _, counter, _ in self.trip]
            if self.chance(0.05):
                with self.block(f"if {self.condition()}:"):
                    self.emit("continue")
            is_streamed = self.is_pipeline and self.chance(0.4)
            if is_streamed:
                self.store(self.stream(axes[:2] if len(axes) > 1 else self.shape()))
            for _ in range(self.pick([0, 0, 0, 1] if is_streamed else [1, 1, 2])):
                self.store(
                    self.value(
                        self.shape(), self.pick([2, 2, 3] if self.is_pipeline else [2, 3, 3, 4])
                    )
                )
        self.written += self.stored

    def on_host(self):
        if not self.chance(0.08):
            return contextlib.nullcontext()
        count = self.scalar("p", [1, 2], range(3), range(3))
        return self.block(self.pick([f"if {count} > 0:", f"for _ in range({count}):"]))

    def require_multiple(self, size, factor):
        for call in self.program.calls:
            call[size] -= call[size] % factor
        self.emit(f"assert {size} % {factor} == 0")

    def shape(self):
        axes = []
        for _ in range(self.pick([2] * 6 if self.has_matrices else [0, 1, 1, 2, 2, 2, 2, 3])):
            axes.append(self.axis(axes))
        return axes

    def destination(self, axes, type, is_scratch=False, access="InOut[{}]"):
        """A new tensor, and the indices of a part of it that belongs to this trip alone."""
        parts = [(counter, count) for axis, counter, count in self.trip if axis not in axes]
        parts += [(axis.text if axis.tiled else ":", axis.extent) for axis in axes]
        sizes = [size for _, size in parts]
        if is_scratch:
            name = self.name("s")
            self.program.body.insert(0, Statement(f"{name} = scratch({type}, {', '.join(sizes)})"))
        else:
            name = self.tensor(type, sizes, access)
        return name, [index for index, _ in parts]

    def store(self, value):
        types = [value.type] * 12 + ["f32", "f16"] * 4 + TYPES
        types += ["f16"] * 30 * self.is_pipeline
        owns_bytes = value.axes and not value.axes[-1].tiled
        type = self.pick([type for type in types if owns_bytes or bit_width(type) > 4])
        if atomic := self.chance(0.08):
            type = self.pick(["i32", "u32", "i64", "u64", *WIDE_FLOATS])
            value = self.cast(value, type, 64)
            if self.chance(0.3):
                return self.contended(self.cast(value, type, SMALL))
        value = self.cast(value, type) if type[0] in "fbu" and self.chance(0.5) else value
        access = "InOut[{}]" if atomic else self.pick(ACCESSES)
        name, indices = self.destination(value.axes, type, access=access)
        if value.axes and bit_width(type) > 4 and self.chance(0.2):
            at = self.random.randrange(-len(value.axes), 0)
            axis, by = value.axes[at], self.pick([-8, -1, 1, 3, 16])
            scatter = f"{self.indices(axis)} * {self.pick([1, 2, -1])} + {by}"
            shift = f"{axis.text} + {by}" if axis.tiled else f"{by}:{by} + {axis.text}"
            indices[at] = self.pick([scatter, shift])
        place = f"{name}[{', '.join(indices)}]"
        if atomic:
            update = f"atomic_{self.pick(['add', 'max', 'min'])}({place}, {value})"
            if self.chance(0.5):
                self.emit(update)
            else:
                old, indices = self.destination(value.axes, type)
                self.emit(f"{old}[{', '.join(indices)}] = {update}")
        elif access.startswith("InOut") and type == value.type in NUMBERS and self.chance(0.1):
            self.emit(f"{place} += {value}")
        else:
            self.emit(f"{place} = {value}")
            if access.startswith("InOut") and type == value.type:
                self.stored.append((name, type, len(indices), value.bound))
        return None

    def contended(self, value):
        """Every element of every trip updates one of a few places, in any order."""
        kind = self.pick(["max", "min", *["add"] * 2 * (value.type not in ("f16", "bf16"))])
        place = f"{self.tensor(value.type, ['3'], 'InOut[{}]')}[{self.typed(value.axes, 0, 'i32')}]"
        self.emit(f"atomic_{kind}({place}, {value})")

    def through_memory(self, axes, depth, hint):
        """A trip sees its own stores, whichever threads made them."""
        value = self.typed(axes, depth, hint if hint and bit_width(hint) > 4 else "f32")
        is_scratch = self.chance(0.3)
        name, indices = self.destination(axes, value.type, is_scratch)
        place = f"{name}[{', '.join(indices)}]"
        if not is_scratch and self.chance(0.3):
            before = self.define(place, value.type, axes, value.bound)
            self.emit(f"{place} = {value}")
            return before
        # Shrinking must keep the store, or the load would find unwritten scratch.
        self.emit(store := f"{place} = {value}", simpler=store if is_scratch else None)
        if axes and not axes[-1].tiled and self.chance(0.5):
            indices[-1] = f"1:1 + {axes[-1].text}"
        return self.define(f"{name}[{', '.join(indices)}]", value.type, axes, value.bound)

    def variable(self, axes, depth, type):
        """A variable to assign to. Nothing else may use it before its last assignment."""
        name = self.name("c")
        if axes and self.chance(0.5):
            self.emit(f"{name} = zeros({type}, {', '.join(axis.text for axis in axes)})")
        else:
            self.emit(f"{name} = {self.typed(axes, depth, type, SMALL)}")
        return Value(name, type, tuple(axes), SMALL)

    def loop_header(self, axes, kind=None):
        """The header, the same without hints, and the axis and counter that it gives."""
        name = self.name("k")
        kind = kind or (self.pick(["range", "range", "while"]) if self.unusual(0.35) else "tiles")
        axis, counter = None, name
        if kind == "while":
            self.emit(f"{name} = i64({self.scalar('p', range(4))})")
            return f"while {name} > 0:", None, axis, counter
        if kind == "range":
            bounds = self.pick(["{}", "3", "1", "-1, {}", "{}, -2, -2", "0, {}, 2"])
            bounds = bounds.format(self.scalar("p", range(-1, 6)))
        else:
            size = self.size(min(128, self.room // max((a.size for a in axes), default=1)))
            axis, counter = Axis(name, size, self.extent(size, self.pick([2, 6]))), f"{name}.id"
            loaded = f"{self.tensor('i32', ['4'])}[{self.pick(self.counters)}]"
            forms = ["{0}"] * 6 + ["{1}, {0}", "{0} + {1}", "{1} * {2}, {0}", str(2 * size)]
            bounds = f"{self.pick(forms).format(axis.extent, loaded, size)}, {size}"
        header, hints = f"for {name} in {kind}({bounds}{{}}):", self.hints(stages=[1, 2, 3, 4, 5])
        return header.format(hints), header.format("") if hints else None, axis, counter

    def loop(self, axes, depth, hint):
        type = "f32" if len(axes) == 2 and not self.unusual(0.4) else self.number(hint)
        shapes = [axes, *([self.pick([axes, axes[:1], ()])] if self.chance(0.3) else [])]
        carried = [self.variable(shape, depth - 1, type) for shape in shapes]
        header, simpler, axis, counter = self.loop_header(axes)
        feeds_back, bound = self.chance(0.3), SMALL
        with self.block(header, simpler):
            if header.startswith("while"):
                self.emit(f"{counter} -= 1", simpler=f"{counter} -= 1")
            self.axes += [axis] * 3 if axis else []
            self.counters.append(counter)
            if feeds_back:
                for each in carried:
                    self.define(each.text, type, each.axes, SMALL)
            if self.chance(0.05):
                with self.block(f"if {self.condition()}:"):
                    self.emit("continue")
            for each in carried:
                term = self.cast(
                    self.term(each.axes, depth, type, axis), type, capacity(type) // 16
                )
                if feeds_back:
                    total = self.define(f"{each} + {term}", type, each.axes, term.bound + SMALL)
                    self.emit(f"{each} = {self.cast(total, type, SMALL)}")
                else:
                    self.emit(f"{each} {self.pick(['+=', '+=', '+=', '='])} {term}")
                    bound = max(bound, term.bound * MOST_TRIPS + SMALL)
            if self.chance(0.15):
                self.store(self.pick(self.values))
        results = [self.define(each.text, type, each.axes, bound) for each in carried]
        for result in results[1:]:
            self.store(result)
        return results[0]

    def stream(self, axes):
        """A loop of dots on plain loads, as in a product or a recurrence, which hints act on."""
        type = self.pick(["f16", "f16", "bf16", "f32", "f8e4m3"])
        state, recurs = self.variable(axes, 0, "f32"), self.chance(0.5)
        header, simpler, inner, counter = self.loop_header(axes, "tiles")

        def loaded(*shape):
            order = self.pick([1, 1, -1])
            text = self.plain_load(shape[::order], type) + ".T" * (order < 0)
            return self.define(text, type, shape, SMALL)

        with self.block(header, simpler):
            self.axes.append(inner)
            self.counters.append(counter)
            right = loaded(inner, axes[1])
            if recurs:
                known = self.cast(self.define(state.text, "f32", axes, SMALL), type)
                if self.chance(0.5):
                    self.store(known)
                text = f"f32({right}) - dot({loaded(inner, axes[0])}, {known})"
                right = self.cast(self.define(text, "f32", right.axes, 2**12), type, SMALL)
                if self.chance(0.5):
                    self.store(right)
            total = f"{state} + dot({loaded(axes[0], inner)}, {right})"
            self.emit(f"{state} = {f'({total}) % 5' if recurs else total}")
        return self.define(state.text, "f32", axes, 2**15)

    def term(self, axes, depth, type, inner):
        """What one trip adds, which usually runs over the loop's own axis."""
        if inner and len(axes) == 2 and self.chance(0.8):
            return self.dot(axes, depth, type, inner)
        if inner and elements([*axes, inner]) <= self.room and len(axes) < 3 and self.chance(0.7):
            value, total = self.summable([*axes, inner], depth, type, inner.size)
            return self.define(f"sum({value}, axis=-1)", total, axes, value.bound * inner.size)
        return self.value(axes, max(depth, 1), type)

    def branch(self, axes, depth, hint):
        result, bound = self.variable(axes, depth - 1, self.number(hint)), SMALL
        middle = [f"elif {self.condition()}:"] * self.chance(0.2)
        for header in [f"if {self.condition()}:", *middle, *["else:"] * self.chance(0.5)]:
            with self.block(header):
                value = self.typed(axes, depth, result.type)
                self.emit(f"{result} = {value}")
                bound = max(bound, value.bound)
                if self.chance(0.2):
                    self.store(value)
        return self.define(result.text, result.type, axes, bound)
