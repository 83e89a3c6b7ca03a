"""What a library says of a function's parameters, and the shapes of outputs that follow."""

import ast
import itertools
import json
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from .errors import LoadError

FORMAT = 1

# DLPack's code and width, by the type's name in a .tile file.
TYPES = {
    "bool": (6, 8),
    **{f"i{bits}": (0, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"u{bits}": (1, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"f{bits}": (2, bits) for bits in (16, 32, 64)},
    "bf16": (4, 16),
    "f8e4m3": (10, 8),
    "f8e4m3fnuz": (11, 8),
    "f8e5m2": (12, 8),
    "f8e8m0": (14, 8),
    "f4e2m1": (17, 4),
}

# What NumPy with ml_dtypes, PyTorch, CuPy and JAX call each type.
NAMES = {
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "f8e4m3": "float8_e4m3fn",
    "f8e4m3fnuz": "float8_e4m3fnuz",
    "f8e5m2": "float8_e5m2",
    "f8e8m0": "float8_e8m0fnu",
}

# A constant; (parameter, axis), where axis -1 is a scalar's value; or (operation, a, b).
Size: TypeAlias = "int | tuple[int, int] | tuple[str, Size, Size]"

_OPERATIONS = {ast.Add: "+", ast.Mult: "*", ast.FloorDiv: "/", ast.Mod: "%"}


class Parameter(NamedTuple):
    """In the order in which the native module reads the fields."""

    name: str
    is_tensor: bool
    code: int = 0  # of a scalar
    bits: int = 0
    optional: bool = False
    written: bool = False
    returned: bool = False
    allocatable: bool = False


class Layout(NamedTuple):
    """A parameter in one variant. The native module reads this too."""

    code: int
    bits: int
    type: str
    unit_axis: int
    fixed: tuple[int, ...]  # -1 where the size may vary
    sizes: tuple[Size, ...] | None  # None if the inputs do not give them


class Signature:
    def __init__(self, text: bytes) -> None:
        description = json.loads(text)
        if description["format"] != FORMAT:
            raise LoadError("the library was made by a newer tilec; upgrade this package")
        self.name: str = description["name"]
        self.doc: str = description["doc"]
        self.targets: list[str] = description["targets"]
        variants = description["variants"]
        self.layouts = tuple(dict.fromkeys(map(_layouts, variants)))
        declarations = list(zip(*variants, strict=True))
        self.parameters = tuple(
            _parameter(declared, [variant[index] for variant in self.layouts])
            for index, declared in enumerate(declarations)
        )
        self.annotations = [" | ".join(dict.fromkeys(map(_annotation, d))) for d in declarations]

    @property
    def decisive_count(self) -> int:
        """How many leading parameters decide which variant is the first that could fit a call."""

        def tell_apart(first: tuple[Layout, ...], second: tuple[Layout, ...]) -> int:
            for index, each in enumerate(self.parameters):
                is_given = each.is_tensor and not (each.optional or each.allocatable)
                if is_given and _exclude_each_other(first[index], second[index]):
                    return index + 1
            return len(self.parameters)

        pairs = itertools.combinations(self.layouts, 2)
        return max(itertools.starmap(tell_apart, pairs), default=0)


def _exclude_each_other(a: Layout, b: Layout) -> bool:
    if 4 in (a.bits, b.bits):  # the same bytes may pass for either
        return False
    sizes = zip(a.fixed, b.fixed, strict=False)
    return a.type != b.type or any(0 <= min(pair) < max(pair) for pair in sizes)


def evaluate(size: Size, lookup: Callable[[int, int], Any]) -> Any:
    """Works on symbolic integers too."""
    match size:
        case (int(parameter), int(axis)):
            return lookup(parameter, axis)
        case (str(operation), left, right):
            a, b = evaluate(left, lookup), evaluate(right, lookup)
            if operation in "+*":
                return a + b if operation == "+" else a * b
            if b <= 0:
                return 0
            return a % b if operation == "%" else (a + b - 1 if operation == "c" else a) // b
    return size


def _parameter(declared: tuple[dict[str, Any], ...], layouts: list[Layout]) -> Parameter:
    first = declared[0]
    if "shape" not in first:
        return Parameter(first["name"], False, *TYPES[first["type"]])
    optional = any(each["optional"] for each in declared)
    returned = not optional and all(each["access"] == "out" for each in declared)
    return Parameter(
        first["name"],
        is_tensor=True,
        optional=optional,
        written=any(each["access"] != "in" for each in declared),
        returned=returned,
        allocatable=returned and all(layout.sizes is not None for layout in layouts),
    )


def _annotation(declared: dict[str, Any]) -> str:
    if "shape" not in declared:
        return declared["type"]
    text = f"{declared['type']}[{', '.join(declared['shape']) or '()'}]"
    if declared["access"] != "in":
        text = f"{'Out' if declared['access'] == 'out' else 'InOut'}[{text}]"
    return f"Optional[{text}]" if declared["optional"] else text


def _layouts(variant: list[dict[str, Any]]) -> tuple[Layout, ...]:
    names: dict[str, Size] = {}
    for index, declared in enumerate(variant):
        if "shape" not in declared:
            names[declared["name"]] = (index, -1)
        elif declared["access"] != "out" and not declared["optional"]:
            for axis, size in enumerate(declared["shape"]):
                names.setdefault(size, (index, axis))
    return tuple(_layout(declared, names) for declared in variant)


def _layout(declared: dict[str, Any], names: dict[str, Size]) -> Layout:
    fixed = tuple(-1 if size is None else size for size in declared.get("fixed", ()))
    sizes: tuple[Size, ...] | None = None
    if declared.get("access") == "out":
        try:
            sizes = tuple(
                size if size >= 0 else _size(ast.parse(text, mode="eval").body, names)
                for size, text in zip(fixed, declared["shape"], strict=True)
            )
        except (KeyError, SyntaxError):  # a name that no input has, or "?"
            sizes = None
    unit_axis = declared.get("unit_axis", len(fixed) - 1)
    return Layout(*TYPES[declared["type"]], declared["type"], unit_axis, fixed, sizes)


def _size(node: ast.expr, names: dict[str, Size]) -> Size:
    match node:
        case ast.Name(name):
            return names[name]
        case ast.BinOp(left, operation, right):
            return _OPERATIONS[type(operation)], _size(left, names), _size(right, names)
        case ast.Call(ast.Name("cdiv"), [left, right]):
            return "c", _size(left, names), _size(right, names)
    return int(ast.literal_eval(node))
