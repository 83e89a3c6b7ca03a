# RUN: %python %s
"""The language reference names every built-in function."""

import re
from pathlib import Path

root = Path(__file__).resolve().parents[2]
tables = "".join(path.read_text() for path in (root / "compiler/frontend").glob("*Builtins.cpp"))
builtins = set(re.findall(r'^ +\{"(\w+)",', tables, re.MULTILINE))
code = " ".join(re.findall(r"`([^`\n]+)`", (root / "docs/language.md").read_text()))
assert {"dot", "cumsum", "scratch"} <= builtins, "the tables of builtins were not found"
assert not (missing := builtins - set(re.findall(r"\w+", code))), missing
