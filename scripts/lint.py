"""Runs clang-format, clang-tidy, ruff and mypy, skipping what has already passed.

A pass is remembered under a hash of everything that decides it, with no absolute paths, so
checkouts share one cache. TILE_PCH names a precompiled header to use instead of the build's.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
LLVM_HEADERS = "-isystem/usr/lib/llvm-22/include"
INCLUDE = re.compile(r'^\s*#\s*include\s+"(?!clang|llvm|mlir|lld|gtest)([^"]+)"', re.MULTILINE)


@dataclass(frozen=True)
class Check:
    command: list[str]
    reads: list[Path]  # every project file that the verdict depends on

    def key(self) -> str:
        words = [version(self.command[0]), *(w for w in self.command if not w.endswith(".pch"))]
        digest = hashlib.sha256(shlex.join(words).replace(str(ROOT), "").encode())
        for path in self.reads:
            digest.update(path.read_bytes())
        return digest.hexdigest()


def output_of(*command: str) -> str:
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout


@cache
def version(tool: str) -> str:
    return next(line for line in output_of(tool, "--version").splitlines() if "." in line)


@cache
def compile_commands() -> dict[Path, list[str]]:
    database = BUILD / "compile_commands.json"
    if not database.exists():
        sys.exit("error: clang-tidy needs a build; run scripts/build first")
    return {Path(e["file"]): shlex.split(e["command"]) for e in json.loads(database.read_text())}


def compile_flags(source: Path) -> list[str]:
    command = compile_commands().get(source)
    if command is None:  # built by a custom rule or by a test
        standard = "-std=gnu11" if source.suffix == ".c" else "-std=c++20"
        return [standard, f"-I{ROOT}", f"-I{ROOT}/runtime", LLVM_HEADERS]
    flags = shlex.join(command[1 : command.index("-o")])
    flags = re.sub(r"-Xclang -include -Xclang \S+", "", flags)  # the header is in the .pch
    if precompiled := os.environ.get("TILE_PCH"):
        flags = re.sub(r"\S+\.pch", precompiled, flags)
    return shlex.split(flags)


def find_header(name: str, folders: Iterable[Path]) -> Path | None:
    for folder in folders:
        if (folder / name).is_file():
            return folder / name
    return None


def with_headers(source: Path, folders: list[Path]) -> list[Path]:
    """The file and, transitively, the project's headers that it includes."""
    found = [source]
    for path in found:
        for name in INCLUDE.findall(path.read_text(errors="replace")):
            header = find_header(name, [path.parent, *folders])
            if header and header not in found:
                found.append(header)
    return found


def distance(built: Path, source: Path) -> tuple[int, Path]:
    """Sorts first what was built in the folder that mirrors the source's."""
    mirror = BUILD / source.relative_to(ROOT)
    return -len(os.path.commonpath([built, mirror])), built


@cache
def tidy_plugin(folder: Path) -> Path:
    source = ROOT / "scripts/TidyScope.cpp"
    build = Check(["clang++-22", "-std=c++20", "-shared", "-fPIC", LLVM_HEADERS], [source])
    plugin = folder / f"{build.key()}.so"
    if not plugin.exists():  # the linker renames its output into place, so a race is harmless
        subprocess.run([*build.command, "-fuse-ld=lld", source, "-o", plugin], check=True)
    return plugin


def tidy(source: Path, plugin: Path) -> Check:
    flags = compile_flags(source)
    folders = [BUILD / "generated", *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    # A C program may include headers that tilec wrote, during the build or a test.
    for path in with_headers(source, folders):
        for name in INCLUDE.findall(path.read_text()):
            if not find_header(name, [path.parent, *folders]):
                for header in sorted(BUILD.rglob(name), key=lambda h: distance(h, source))[:1]:
                    folders.append(header.parent)
                    flags.append(f"-isystem{header.parent}")
    return Check(
        ["clang-tidy-22", "--quiet", f"--load={plugin}", str(source), "--", *flags],
        [ROOT / ".clang-tidy", *with_headers(source, folders)],
    )


def project_files() -> list[Path]:
    names = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard")
    return [ROOT / name for name in names.splitlines() if (ROOT / name).is_file()]


def is_python_source(path: Path) -> bool:
    return path.suffix == ".py" and not path.is_relative_to(ROOT / "test")


def checks(files: list[Path], cache_folder: Path) -> Iterator[Check]:
    for path in files:
        if path.suffix in (".c", ".cpp", ".h"):
            command = ["clang-format-22", "--dry-run", "--Werror", str(path)]
            yield Check(command, [ROOT / ".clang-format", path])
        if path.suffix in (".c", ".cpp"):  # a header is checked through the files that include it
            yield tidy(path, tidy_plugin(cache_folder))

    tools = Path(sys.executable).parent
    settings = ROOT / "pyproject.toml"
    if python := [path for path in files if path.suffix == ".py"]:
        for action in (["check"], ["format", "--diff"]):
            command = [str(tools / "ruff"), *action, "--quiet", "--no-cache", *map(str, python)]
            yield Check(command, [settings, *python])
    if any(map(is_python_source, files)):  # types cross files, so mypy sees them all
        sources = list(filter(is_python_source, project_files()))
        yield Check([str(tools / "mypy"), *map(str, sources)], [settings, *sources])


def passes(check: Check, passed: Path) -> bool:
    mark = passed / check.key()
    if mark.exists():
        return True
    result = subprocess.run(check.command, cwd=ROOT, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        mark.touch()
    else:
        print(result.stdout + result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/lint", description=__doc__)
    parser.add_argument("files", type=Path, nargs="*", help="files or folders; default: all")
    parser.add_argument("--cache", type=Path, required=True, help="where passes are remembered")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)

    roots = [path.resolve() for path in options.files] or [ROOT]
    for root in roots:
        if not root.exists():
            parser.error(f"{root} does not exist")
    files = [path for path in project_files() if any(map(path.is_relative_to, roots))]

    pending = checks(files, options.cache)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda check: passes(check, options.cache), pending))
    print(f"lint: {verdicts.count(True)} checks passed, {verdicts.count(False)} failed")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
