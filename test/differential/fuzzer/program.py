"""A generated program: a tree of statements, and the parameters that they may use."""

import json
import re
from dataclasses import dataclass, field

CALL = "# call: "
SCALARS = {"q": "i32", "r": "f32"}  # by the first letter of the name


@dataclass
class Statement:
    text: str
    body: list["Statement"] = field(default_factory=list)
    simpler: str | None = None  # another text that leaves the program well defined

    def lines(self, depth):
        yield "    " * depth + self.text
        for statement in self.body:
            yield from statement.lines(depth + 1)
        if self.text.endswith(":") and not self.body:
            yield "    " * (depth + 1) + "pass"


@dataclass
class Program:
    body: list[Statement] = field(default_factory=list)
    tensors: dict[str, str] = field(default_factory=dict)  # name: annotation
    transposed: list[str] = field(default_factory=list)  # tensors whose first axis has stride 1
    bounds: dict[str, int] = field(default_factory=dict)  # of the bounded sizes
    calls: list[dict] = field(default_factory=list)  # a layout, and a value for each scalar

    def text(self):
        """The source, with only the parameters that it uses, under a comment for each call."""
        body = "\n".join(line for statement in self.body for line in statement.lines(1))
        tensors = {name: self.tensors[name] for name in words(body) if name in self.tensors}
        used = words(" ".join([body, *tensors.values()]))
        sizes = {size for annotation in tensors.values() for size in dimensions(annotation)}
        scalars = {
            name: SCALARS.get(name[0], "i64")
            for name in used
            if name in self.calls[0] and name not in sizes
        }
        bounds = [f"{name} <= {bound}" for name, bound in self.bounds.items() if name in used]
        calls = [{k: v for k, v in c.items() if k in used or k == "layout"} for c in self.calls]
        parameters = ", ".join(f"{name}: {type}" for name, type in (tensors | scalars).items())
        return "\n".join(
            [
                *(CALL + json.dumps(call) for call in calls),
                "@export",
                *([f"@variant({', '.join(bounds)})"] if bounds else []),
                f"def generated({parameters}):",
                *(f"    assert stride({t}, 0) == 1" for t in self.transposed if t in tensors),
                body or "    pass",
                "",
            ]
        )


def words(text):
    return list(dict.fromkeys(re.findall(r"\w+", text)))


def dimensions(annotation):
    """The sizes of `InOut[f16[N, 4]]` and the like; none for a scalar."""
    match = re.search(r"\[([^][]*)\]", annotation)
    return match[1].split(", ") if match else []


def calls_of(text):
    return [json.loads(line[len(CALL) :]) for line in text.splitlines() if line.startswith(CALL)]
