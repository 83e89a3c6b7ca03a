"""Random programs that are both `.tile` and Python, and mean the same in each.

They stress what the front end does by itself: folding constants, inlining helpers, early exits and
the order of effects. Each call of `note` adds its argument to a hash in memory.
"""

import random
from dataclasses import dataclass, field, replace

HEAD = """\
SMALL, LARGE = 3, 41
PAIR = (-2, 5)

def note(log, b, value):
    log[b] = (log[b] * 31 + value) % 1000003
    return value
"""
SIGNATURE = """\
@export
def f(x: i64[B, N], log: InOut[i64[B]], y: InOut[i64[B, N]], p: i64, q: i64):
    assert N <= 8
"""
KINDS = ["int", "int", "int", "bool", "tile", "pair"]


@dataclass(frozen=True)
class Helper:
    name: str
    parameters: dict
    result: str
    in_grid: bool


@dataclass(frozen=True)
class Place:
    """What the code at one point may use and do."""

    in_grid: bool
    variables: dict = field(default_factory=dict)
    fixed: frozenset = frozenset()
    exit: str | None = None  # "continue", "return", or the kind of value to return
    may_launch: bool = False
    depth: int = 0

    def inner(self, **changes):
        return replace(self, **{"variables": dict(self.variables), **changes}, depth=self.depth + 1)

    def named(self, kind):
        return [name for name, its_kind in self.variables.items() if its_kind == kind]

    def kinds(self):
        return [kind for kind in KINDS if self.in_grid or kind != "tile"]


def indented(lines):
    return [f"    {line}" for line in lines]


class Expressions:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.helpers = []
        self.calls_left = 0

    def fill(self, form, place, depth):
        """`form` with an expression of each kind that it names in braces."""
        head, *parts = form.split("{")
        for part in parts:
            kind, text = part.split("}")
            head += self.expression(kind, place, depth) + text
        return head

    def expression(self, kind, place, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.leaf(kind, place)
        helpers = [h for h in self.helpers if h.result == kind and place.in_grid >= h.in_grid]
        if helpers and self.calls_left > 0 and self.random.random() < 0.4:
            self.calls_left -= 1
            return self.call(self.random.choice(helpers), place, depth - 1)
        forms = FORMS[kind] + [f"({{{kind}}} if {{bool}} else {{{kind}}})"] * 2
        if place.in_grid:
            forms += GRID_FORMS.get(kind, [])
        return self.fill(self.random.choice(forms), place, depth - 1)

    def leaf(self, kind, place):
        if place.named(kind) and self.random.random() < 0.7:
            return self.random.choice(place.named(kind))
        number = str(self.random.randint(-4, 9))
        leaves = {
            "int": [number, number, "SMALL", "LARGE", "PAIR[0]"],
            "bool": ["True", "False", "({int} < {int})", "({int} % 2 == 0)", "({int} % 3 != 1)"],
            "tile": ["x[b, :]", "(x[b, :] * {int} % 50)"],
            "pair": ["PAIR", "({int}, {int})"],
        }
        return self.fill(self.random.choice(leaves[kind]), place, 0)

    def call(self, helper, place, depth):
        names = list(helper.parameters)
        positional = self.random.randint(0, len(names))
        keywords = [name for name in names[positional:] if name != "last" or self.coin()]
        self.random.shuffle(keywords)
        arguments = ["x", "log", "b"] * helper.in_grid
        for name in names[:positional] + keywords:
            value = self.expression(helper.parameters[name], place, depth)
            arguments.append(f"{name}={value}" if name in keywords else value)
        return f"{helper.name}({', '.join(arguments)})"

    def coin(self):
        return self.random.random() < 0.5


FORMS = {
    "int": [
        "({int} + {int})",
        "({int} - {int})",
        "({int} % 100 * ({int} % -50))",
        "({int} // ({int} % 3 - 3))",
        "({int} // 4 + {int} % 3)",
        "cdiv({int}, 3)",
        "({int} ^ ~{int} >> 1)",
        "-abs({int})",
        "min({int}, {int})",
        "max({int}, {int}, {int})",
        "({int} and {int})",
        "({int} or {int})",
        "i64({bool})",
        "{pair}[0]",
        "{pair}[-1]",
    ],
    "bool": [
        "({int} < {int})",
        "({int} >= {int})",
        "({int} % 3 == {int} % 3)",
        "({int} <= {int} != {int})",
        "({bool} and {bool})",
        "({bool} or {bool} and {bool})",
        "(not {bool})",
        "(not {int} % 3)",
    ],
    "tile": ["({tile} + {tile})", "({int} - {tile})", "where({tile} > {int}, {tile}, {int})"],
    "pair": ["({int}, {int})"],
}
GRID_FORMS = {
    "int": ["note(log, b, {int})"] * 3 + ["x[b, {int} % 8]", "sum({tile})", "log[b] % 17"],
    "tile": ["cumsum({tile} % 9)"],
}


class Generator(Expressions):
    def __init__(self, seed):
        super().__init__(seed)
        self.names = 0

    def program(self):
        lines = [HEAD]
        for number in range(self.random.randint(1, 4)):
            lines += self.helper(f"helper{number}")
        self.calls_left = 5
        variables = {"p": "int", "q": "int", "B": "int", "N": "int"}
        host = Place(False, variables, frozenset("BN"), "return", may_launch=True)
        body = self.statements(host, 3) + self.grid(host)
        return "\n".join([*lines, SIGNATURE.rstrip(), *indented(body), ""])

    def helper(self, name):
        place = Place(self.random.random() < 0.7)
        kinds = self.random.choices(place.kinds(), k=self.random.randint(1, 3))
        parameters = {self.new_name(): kind for kind in kinds}
        if self.coin():
            parameters["SMALL"] = "int"  # It hides the file's constant.
        result = self.random.choice(place.kinds())
        place = replace(place, variables={**parameters, "last": "int"}, exit=result)
        self.calls_left = 2
        body = [*self.statements(place, 4), f"return {self.expression(result, place)}"]
        self.helpers.append(Helper(name, {**parameters, "last": "int"}, result, place.in_grid))
        head = ", ".join([*["x", "log", "b"] * place.in_grid, *parameters, "last=SMALL - 1"])
        return [f"def {name}({head}):", *indented(body), ""]

    def new_name(self):
        self.names += 1
        return f"v{self.names}"

    def statements(self, place, most):
        choices = [self.assignment] * 3 + [self.update] * 2 + [self.effect] * place.in_grid
        if place.depth < 3:
            choices += [self.branch] * 3 + [self.loop, self.repeat] + [self.grid] * place.may_launch
        count = self.random.randint(1, most)
        return [line for _ in range(count) for line in self.random.choice(choices)(place)]

    def target(self, kind, place):
        free = [name for name in place.named(kind) if name not in place.fixed]
        return self.random.choice(free) if free and self.random.random() < 0.6 else self.new_name()

    def assignment(self, place):
        kind = self.random.choice(place.kinds())
        value = self.expression(kind, place)
        kinds = ["int", "int"] if kind == "pair" and self.coin() else [kind]
        names = [self.target(each, place) for each in kinds]
        if len(set(names)) < len(names):  # CPython 3.11.2 gets `a, a = x, y` wrong.
            names[0] = self.new_name()
        place.variables.update(zip(names, kinds, strict=True))
        return [f"{', '.join(names)} = {value}"]

    def update(self, place):
        free = [name for name in place.named("int") if name not in place.fixed]
        if not free:
            return self.assignment(place)
        form = self.random.choice(["+= {int} % 100", "-= 1", "^= {int}", "//= -2", "%= 7"])
        return [f"{self.random.choice(free)} {self.fill(form, place, 2)}"]

    def effect(self, place):
        forms = ["note(log, b, {int})", "log[b] += {int} % 100", "{bool} and note(log, b, 1) > 0"]
        return [self.fill(self.random.choice(forms), place, 2)]

    def leave(self, place):
        if place.exit in ("continue", "return"):
            return place.exit
        return f"return {self.expression(place.exit, place)}"

    def branch(self, place):
        heads = ["if", *["elif"] * self.random.choice([0, 0, 1, 2]), *["else"] * self.coin()]
        shared, kind = self.new_name(), self.random.choice(place.kinds())
        lines, goes_on = [], heads[-1] != "else"
        for head in heads:
            condition = "" if head == "else" else " " + self.expression("bool", place)
            inner = place.inner()
            body = self.statements(inner, 2)
            if self.random.random() < 0.35 and (goes_on or head != "else"):
                body.append(self.leave(inner))
            else:
                body.append(f"{shared} = {self.expression(kind, inner, 1)}")
                goes_on = True
            lines += [f"{head}{condition}:", *indented(body)]
        if heads[-1] == "else":
            place.variables[shared] = kind
        return lines

    def loop(self, place):
        name, inner = self.new_name(), place.inner(exit="continue")
        if self.coin():
            forms = ["range(3)", "range({int} % 4)", "range({int} % 5, -1, -2)", "range(1, 1)"]
            forms.append("range({int} % 3, {int} % 3, 1 if {bool} else -1)")
            inner.variables[name], first = "int", []
        else:
            forms = ["tiles({int} % 9, 4)", "tiles({int} % 4, {int} % 9, 3)"]
            value = f"{name}.begin * 3 + {name}.end - {name}.id"
            value += f" + sum(x[b, {name} - 1])" * place.in_grid
            inner.variables[f"{name}_value"], first = "int", [f"{name}_value = {value}"]
        head = f"for {name} in {self.fill(self.random.choice(forms), place, 1)}:"
        return [head, *indented(first + self.statements(inner, 3))]

    def repeat(self, place):
        name = self.new_name()
        start = f"{name} = {self.expression('int', place, 1)} % 4"
        condition = f"{name} > 0" + self.fill(" and {bool}", place, 1) * self.coin()
        variables = {**place.variables, name: "int"}
        inner = place.inner(variables=variables, fixed=place.fixed | {name}, exit="continue")
        return [
            start,
            f"while {condition}:",
            *indented([f"{name} -= 1", *self.statements(inner, 3)]),
        ]

    def grid(self, place):
        # Python would pass a host's variable on from trip to trip, so the grid only reads them.
        inner = Place(True, {**place.variables, "b": "int"}, exit="continue", depth=place.depth)
        inner = replace(inner, fixed=frozenset(inner.variables))
        body = self.statements(inner, 5)
        forms = {"int": "{}", "bool": "i64({})", "tile": "sum({})", "pair": "{0}[0] * 3 + {0}[1]"}
        body += [f"note(log, b, {forms[k].format(name)})" for name, k in inner.variables.items()]
        body.append(f"y[b, :] += {self.expression('tile', inner)}")
        return ["for b in grid(B):", *indented(body)]
