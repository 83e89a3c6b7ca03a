"""A case is a .tile program and a function that calls it."""

import ast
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

    @property
    def program(self):
        """The name of its compiled object."""
        return self.source.stem if isinstance(self.source, Path) else self.name

    def path(self, folder):
        """The source as a file, which goes in `folder` unless it is one already."""
        if isinstance(self.source, Path):
            return self.source
        path = folder / f"{self.name}.tile"
        if not path.exists() or path.read_text() != self.source:
            folder.mkdir(parents=True, exist_ok=True)
            path.write_text(self.source)
        return path

    def parameters(self):
        """The entry's parameter names, and the element type of each."""
        text = self.source.read_text() if isinstance(self.source, Path) else self.source
        entry = next(f for f in ast.parse(text).body if getattr(f, "name", "") == self.entry)
        return {
            parameter.arg: re.match(
                r"(?:(?:Optional|Out|InOut)\[)*(\w+)", ast.unparse(parameter.annotation)
            )[1]
            for parameter in entry.args.args
        }


_declared = []


def case(source, *, name=None):
    """Declares `check(run)` as a case. `source` has one exported function, which `run` calls."""
    source = textwrap.dedent(source).lstrip()
    entry = re.search(r"@export.*?^def (\w+)", source, re.DOTALL | re.MULTILINE)[1]
    return lambda check: _declared.append(Case(name or check.__name__, source, entry, check))


def kernel_case(entry, *, name=None, large=False):
    """Declares `check(run)` as a case for the function `entry` of kernels/."""
    files = sorted((ROOT / "kernels").glob("*.tile"))
    holders = [file for file in files if f"def {entry}(" in file.read_text()]
    source = holders[0] if holders else ROOT / "kernels" / f"{entry}.tile"
    return lambda check: _declared.append(Case(name or check.__name__, source, entry, check, large))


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
