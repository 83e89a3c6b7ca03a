# RUN: %python %s --build %build %root/README.md %root/docs/*.md
"""Compiles and runs the examples of Markdown pages. docs/testing.md lists the marks."""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FENCE = re.compile(r"(?P<indent>[ >]*)(?P<fence>```+|~~~+)(?P<words>[^`]*)")
HIDDEN_COMMAND = re.compile(r"\s*<!-- run: (.*) -->\s*")


class Wrong(Exception):
    pass


@dataclass
class Block:
    line: int
    language: str
    marks: list[str]
    text: str


def blocks_of(page):
    lines = enumerate(page.read_text().splitlines(), start=1)
    follows_blank = True
    for number, line in lines:
        if opening := FENCE.fullmatch(line):
            language, *marks = opening["words"].split() or [""]
            body = []
            for _, inner in lines:
                if inner.strip(" >") == opening["fence"]:
                    break
                body.append(inner.removeprefix(opening["indent"]) + "\n")
            else:
                marks = []
            yield Block(number, language, marks, "".join(body))
        elif hidden := HIDDEN_COMMAND.fullmatch(line):
            yield Block(number, "sh", ["run"], hidden[1])
        elif (follows_blank and line.startswith(("    ", "\t"))) or "<pre" in line:
            yield Block(number, "", [], line)
        follows_blank = not line.strip()


def pattern_of(line):
    return ".*".join(map(re.escape, " ".join(line.split()).split("...")))


def squeezed(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


class Page:
    """The folder in which one page's blocks take effect, from the top down."""

    def __init__(self, folder, build):
        self.folder, self.output, self.unused = folder, "", {}
        self.environment = {
            **os.environ,
            "PATH": os.pathsep.join(
                [str(build / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "PYTHONPATH": str(build / "python"),
            "XDG_CACHE_HOME": str(folder / ".cache"),
            "OPENBLAS_NUM_THREADS": "1",
            "TILE_ROOT": str(ROOT),
            "TILE_BUILD": str(build),
        }

    def take(self, block):
        mark, _, path = "".join(block.marks[:1]).partition("=")
        match block.language, mark, block.marks[1:]:
            case _, "file", [] if path:
                self.write(path, block)
            case "sh" | "python", "run", [] | ["fails"]:
                self.run(block, fails="fails" in block.marks)
            case "python", "run", ["torch"]:
                if python := os.environ.get("TILE_TORCH_PYTHON"):
                    self.run(block, python=python)
            case "text", "output", []:
                self.compare_output(block.text)
            case "mlir", "op", []:
                self.verify_op(block.text)
            case _, "from", [] if path:
                compare_excerpt(block, path)
            case "text", "figure", []:
                pass
            case _:
                raise Wrong("no mark says how this block is tested; see docs/testing.md")

    def write(self, name, block):
        if name in self.unused:
            raise Wrong(f"this replaces {name}, which nothing has run")
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block.text)
        self.unused[name] = block

    def note_uses(self, text):
        for name in list(self.unused):
            module = re.escape(str(Path(name).with_suffix("")).replace("/", "."))
            named = Path(name).name in text or re.search(rf"(from|import) {module}\b", text)
            # CMake and Cargo find their own files.
            tool = {"CMakeLists.txt": "cmake", "Cargo.toml": "cargo"}.get(Path(name).name)
            if name in self.unused and (named or (tool and tool in text)):
                self.note_uses(self.unused.pop(name).text)

    def execute(self, *command, text=None):
        result = subprocess.run(
            command,
            input=text or "",
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
            check=False,
        )
        self.output = result.stdout
        return result.returncode

    def run(self, block, fails=False, python=sys.executable):
        self.note_uses(block.text)
        shell = ["bash", "-eo", "pipefail"] if block.language == "sh" else [python]
        if (status := self.execute(*shell, "-c", block.text)) != 0 and not fails:
            raise Wrong(f"exit status {status}\n{self.output}")
        if fails and status == 0:
            raise Wrong("this should have failed")

    def compare_output(self, text):
        remaining = iter(squeezed(self.output))
        for line in squeezed(text):
            if line != "..." and not any(re.search(pattern_of(line), got) for got in remaining):
                raise Wrong(f"the output lacks '{line}'; it is\n{self.output}")

    def verify_op(self, text):
        """The parser's complaints give the types of the values that the example only names."""
        for number in set(re.findall(r"%c(\d+)\b", text)):
            text = f"%c{number} = arith.constant {number} : i64\n{text}"
        defined = re.findall(r"(%\w+)(?= =|: )", text)
        types = {name: "none" for name in re.findall(r"%\w+", text) if name not in defined}
        while True:
            parameters = ", ".join(f"{name}: {type}" for name, type in types.items())
            function = f"func.func @example({parameters}) {{\n{text}return\n}}"
            if self.execute("tile-opt", text=function) == 0:
                return
            learnt = re.search(r"'(%\w+)' expects different type.*: '(.*)' vs 'none'", self.output)
            if not learnt:
                raise Wrong(self.output)
            types[learnt[1]] = learnt[2]


def commands_of(text):
    """Without comments, and without what marks a command in a lit test."""
    return re.sub(r"^RUN[:]| +# .*", "", text, flags=re.MULTILINE)


def compare_excerpt(block, path):
    if not (ROOT / path).is_file():
        raise Wrong(f"{path} is no file of the repository")
    text, whole = block.text, (ROOT / path).read_text()
    if block.language == "sh":
        text, whole = commands_of(text), commands_of(whole)
    lines = [r"(.*\n)*?" if line == "..." else re.escape(line) + r"\n" for line in squeezed(text)]
    if not re.search("\n" + "".join(lines), "\n".join(["", *squeezed(whole), ""])):
        raise Wrong(f"{path} does not hold these lines")


def faults_of(page, build):
    with tempfile.TemporaryDirectory() as folder:
        state = Page(Path(folder), build)
        for block in blocks_of(page):
            try:
                state.take(block)
            except Wrong as wrong:
                yield block.line, str(wrong)
        for name, block in state.unused.items():
            yield block.line, f"nothing runs {name}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the build folder")
    options = parser.parse_args()
    failed = False
    for page in options.pages:
        for line, fault in faults_of(page, options.build.resolve()):
            failed = True
            print(f"{page}:{line}: error: {textwrap.indent(fault, '  ').strip()}")
    sys.exit(failed)


if __name__ == "__main__":
    main()
