#!/usr/bin/env python3
"""Prints docs/dialects.md, from the dialects' ODS definitions.

`mlir-tblgen -gen-dialect-doc` says the same in three times the space, with C++ names and traits.
"""

import json
import shutil
import subprocess
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
SOURCES = {"Tile": "dialects/tile/TileOps.td", "Lower": "dialects/lower/LowerOps.td"}
INTRODUCTION = """# Dialect reference

`scripts/dialect_reference.py` writes this page from the `.td` files in `dialects/`.
`tilec --emit=tile` prints a program in the `tile` dialect, and the GPU stages add `lower`.
See [Architecture](architecture.md)."""

Record = dict[str, Any]


def read_records(source: str) -> dict[str, Record]:
    mlir = Path(shutil.which("mlir-tblgen") or "/usr/lib/llvm-22/bin/mlir-tblgen").resolve()
    tool, headers = mlir.with_name("llvm-tblgen"), mlir.parent.parent / "include"
    command = [str(tool), "--dump-json", f"-I{ROOT}", f"-I{headers}", str(ROOT / source)]
    return json.loads(subprocess.check_output(command))


def prose(description: str | None) -> Iterator[str]:
    """Paragraphs that are indented by eight spaces in ODS are examples."""
    for paragraph in filter(str.strip, (description or "").split("\n\n")):
        text = textwrap.dedent(paragraph).strip()
        if not paragraph.lstrip("\n").startswith(" " * 8):
            yield text
        elif text.startswith(("#", "!")):
            yield f"`{text}`"
        else:
            yield f"```mlir op\n{text}\n```"


def sentence(summary: str) -> str:
    return f"{summary[:1].upper()}{summary[1:]}."


class Dialect:
    def __init__(self, prefix: str, source: str) -> None:
        self.prefix, self.records = prefix, read_records(source)
        self.name = self.records[f"{prefix}_Dialect"]["name"]

    def own(self, kind: str) -> list[Record]:
        names = self.records["!instanceof"][kind]
        return [self.records[name] for name in names if name.startswith(f"{self.prefix}_")]

    def constraint(self, reference: Record) -> str:
        record = self.records[reference["def"]]
        kinds, name = record["!superclasses"], record["!name"]
        if "OpVariable" in kinds:
            return self.constraint(record["constraint"])
        if "Variadic" in kinds:
            return f"{self.constraint(record['baseType'])}..."
        if "Optional" in kinds:
            return f"{self.constraint(record['baseType'])}?"
        if "OptionalAttr" in kinds or "DefaultValuedAttr" in kinds:
            return f"{self.constraint(record['baseAttr'])}?"
        if record["!anonymous"] and "AnyTypeOf" in kinds:
            return " | ".join(map(self.constraint, record["allowedTypes"]))
        if record["!anonymous"]:
            base = record.get("baseAttr")
            return self.constraint(base) if base else record["summary"]
        return name.partition("_")[2] or name

    def listed(self, dag: Record) -> str:
        return ", ".join(f"{name}: {self.constraint(kind)}" for kind, name in dag["args"])

    def op(self, op: Record) -> Iterator[str]:
        yield f"### `{self.name}.{op['opName']}`"
        yield sentence(op["summary"])
        results = f" -> ({self.listed(op['results'])})" if op["results"]["args"] else ""
        regions = "".join(f" {{ {name} }}" for _, name in op["regions"]["args"])
        yield f"`({self.listed(op['arguments'])}){results}{regions}`"
        if op["assemblyFormat"]:
            yield f"Syntax: `` {' '.join(op['assemblyFormat'].split())} ``"
        yield from prose(op["description"])

    def page(self) -> Iterator[str]:
        dialect = self.records[f"{self.prefix}_Dialect"]
        yield f"## The `{self.name}` dialect"
        yield sentence(dialect["summary"])
        yield from prose(dialect["description"])
        for sigil, kind in (("!", "TypeDef"), ("#", "AttrDef")):
            for each in self.own(kind):
                yield f"### `{sigil}{self.name}.{each['mnemonic']}`"
                yield sentence(each["summary"])
                yield from prose(each["description"])
        if enums := self.own("EnumInfo"):
            yield "### Enumerations"
            yield "\n".join(["| Name | Says | Values |", "|---|---|---|", *map(self.enum, enums)])
        for interface in self.own("OpInterface"):
            yield f"### The interface `{interface['cppInterfaceName']}`"
            yield from prose(interface["description"])
        for op in sorted(self.own("Op"), key=lambda op: op["opName"]):
            yield from self.op(op)

    def enum(self, enum: Record) -> str:
        values = ", ".join(f"`{self.records[case['def']]['str']}`" for case in enum["enumerants"])
        return f"| `{enum['className']}` | {enum['summary']} | {values} |"


if __name__ == "__main__":
    parts = [part for source in SOURCES.items() for part in Dialect(*source).page()]
    print(INTRODUCTION, *parts, sep="\n\n")
