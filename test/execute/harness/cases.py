"""A case is a .tile program and a function that calls it."""

import ast
import functools
import re
import runpy
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

FAMILIES = Path(__file__).resolve().parent.parent
ROOT = FAMILIES.parent.parent


@dataclass
class Case:
    name: str
    source: str | Path  # the text, or a file of kernels/
    entry: str
    check: Callable
    large: bool = False  # too slow for the simulator and the sanitizers
    variant: str | None = None  # how the one @variant that the case calls begins
    targets: list[str] | None = None  # the only ones that it runs on

    @property
    def program(self):
        """The name of its compiled object."""
        return self.source.stem if isinstance(self.source, Path) else self.name

    def path(self, folder):
        """The source as a file, which goes in `folder` unless it is one already."""
        if isinstance(self.source, Path) and not self.variant:
            return self.source
        text = self._one_variant() if self.variant else self.source
        label = re.sub(r"\W+", "_", f"{self.entry}.{self.variant}") if self.variant else self.name
        path = folder / f"{label}.tile"
        if not path.exists() or path.read_text() != text:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        return path

    def _one_variant(self):
        """The file with its other variants and exports commented out, which compiles sooner."""
        text = self.source.read_text()
        lines = text.splitlines(keepends=True)
        wanted = ("@export", f"@variant({self.variant}")
        for function in ast.parse(text).body:
            unwanted = getattr(function, "decorator_list", [])
            if unwanted and function.name == self.entry:
                unwanted = [d for d in unwanted if not lines[d.lineno - 1].startswith(wanted)]
            elif unwanted:
                unwanted = [*unwanted, function]
            for node in unwanted:
                for line in range(node.lineno - 1, node.end_lineno):
                    lines[line] = f"# {lines[line]}"
        return "".join(lines)

    def parameters(self):
        """The entry's parameter names, and the element type of each."""
        text = self.source.read_text() if isinstance(self.source, Path) else self.source
        return _parameters(text, self.entry)


@functools.lru_cache(maxsize=1)
def _parameters(text, name):
    entry = next(f for f in ast.parse(text).body if getattr(f, "name", "") == name)
    pattern = r"(?:(?:Optional|Out|InOut)\[)*(\w+)"
    return {p.arg: re.match(pattern, ast.unparse(p.annotation))[1] for p in entry.args.args}


_declared = []


def case(source, *, name=None, **options):
    """Declares `check(run)` as a case. `source` has one exported function, which `run` calls."""
    source = textwrap.dedent(source).lstrip()
    entry = re.search(r"@export.*?^def (\w+)", source, re.DOTALL | re.MULTILINE)[1]
    return lambda check: _declared.append(
        Case(name or check.__name__, source, entry, check, **options)
    )


def kernel_case(entry, *, name=None, **options):
    """Declares `check(run)` as a case for the function `entry` of kernels/."""
    files = sorted((ROOT / "kernels").glob("*.tile"))
    holders = [file for file in files if f"def {entry}(" in file.read_text()]
    source = holders[0] if holders else ROOT / "kernels" / f"{entry}.tile"
    return lambda check: _declared.append(
        Case(name or check.__name__, source, entry, check, **options)
    )


def all_families():
    files = [*FAMILIES.glob("*.py"), *FAMILIES.glob("workloads/*.py")]
    return sorted(file for file in files if file.read_text().startswith("# RUN:"))


def load(family):
    """The cases of one file, named FILE.CASE."""
    _declared.clear()
    runpy.run_path(str(family))
    for each in _declared:
        each.name = f"{family.stem}.{each.name}"
    return list(_declared)
