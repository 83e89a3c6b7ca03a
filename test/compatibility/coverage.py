# RUN: %python %s
"""Whatever the compiler offers has a pin, so that nothing new goes out without one."""

import re
import subprocess
from pathlib import Path

here = Path(__file__).resolve().parent
root = here.parents[1]


def text_of(paths):
    return "".join(path.read_text() for path in paths)


def require(names, pins, where):
    assert names, f"found nothing to look for in {where}"
    missing = [name for name in names if not re.search(rf"(?<![\w-]){name}(?![a-z_-])", pins)]
    assert not missing, f"add to {where}: {missing}"


helps = "".join(
    subprocess.check_output(["tilec", *command, "--help"], text=True) for command in ([], ["tune"])
)
options = set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", helps))
require(options, (here / "command-line.test").read_text(), "command-line.test")

corpus = text_of(here.glob("Inputs/corpus/**/*.tile"))
builtins = text_of(root.glob("compiler/frontend/*Builtins.cpp"))
require(re.findall(r'^ +\{"(\w+)",', builtins, re.MULTILINE), corpus, "the corpus")
reference = (root / "docs/language.md").read_text()
hints = re.findall(r"^\| `(\w+)=\d` \|", reference, re.MULTILINE)
require([f"{hint}=" for hint in hints], corpus, "the corpus")

header = re.findall(r"\b(?:TILE|tile)_\w+", (root / "runtime/tile.h").read_text())
c_pins = text_of([root / "test/runtime/Inputs/layout.c", *here.glob("Inputs/*/caller.c")])
require(set(header) - {"TILE_RUNTIME_TILE_H"}, c_pins, "layout.c or a caller.c")
