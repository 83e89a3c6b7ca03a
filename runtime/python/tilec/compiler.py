"""Running the compiler, with a cache of its results."""

import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

from .errors import CompileError
from .library import Library, load

PathLike = str | os.PathLike[str]

_FOLDERS_TO_PREFIX = 4  # as in PREFIX/lib/python3.11/site-packages/tilec
# These change what tilec writes, or where.
_OUTPUT_OPTIONS = ("-o", "--emit", "--depfile", "--report", "-h", "--help", "--version")


def compile(
    source: PathLike,
    targets: str | Iterable[str],
    *,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[PathLike] = (),
    options: Iterable[str] = (),
) -> Library:
    """Compiles a .tile file and loads the result.

    `defines`, `include_dirs` and `options` are tilec's -D, -I and any other flags. The result is
    cached under a hash of all of them, of every file that the compiler reads, and of the compiler.
    """
    if isinstance(include_dirs, str | os.PathLike) or isinstance(options, str):
        raise TypeError("include_dirs and options are lists, not strings")
    if isinstance(source, str) and "@export" in source and "\n" in source:
        raise TypeError("source is the path of a .tile file, not its text")
    flags = [
        f"--target={targets if isinstance(targets, str) else ','.join(targets)}",
        *(f"-D{name}={value}" for name, value in sorted((defines or {}).items())),
        *options,
    ]
    for flag in flags:
        if flag.partition("=")[0] in _OUTPUT_OPTIONS:
            raise ValueError(f"compile makes a library in its cache; for {flag}, run tilec itself")
    source = Path(source).absolute()
    command = [str(_find_compiler()), str(source), *flags]
    command += [f"-I{os.fspath(folder)}" for folder in include_dirs]
    key = _key(command, flags)
    result = _cache_folder() / key / f"{source.stem}.so"
    if result.exists():
        return load(result)

    result.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=result.parent) as folder:
        draft = Path(folder, result.name)
        if remarks := _run([*command, "-o", str(draft)]).stderr.rstrip():
            warnings.warn(remarks, stacklevel=2)
        if _key(command, flags) != key:
            raise CompileError(f"{source} or a file that it needs changed during the compilation")
        draft.replace(result)
    return load(result)


def kernels_dir() -> Path:
    """The folder of the standard kernels and helpers that were installed with the compiler."""
    compiler = _find_compiler().resolve()
    folder = compiler.parent.parent / "share/tilec/kernels"
    if not folder.is_dir():
        raise FileNotFoundError(f"no kernels were installed with {compiler}")
    return folder


def _find_compiler() -> Path:
    """Prefers the one installed with this package."""
    if chosen := os.environ.get("TILEC"):
        if found := shutil.which(chosen):
            return Path(found)
        raise CompileError(f"TILEC is {chosen}, which is not a program")
    prefixes = Path(__file__).absolute().parents[1 : 1 + _FOLDERS_TO_PREFIX]
    folders = [*(str(prefix / "bin") for prefix in prefixes), *os.get_exec_path()]
    if found := shutil.which("tilec", path=os.pathsep.join(folders)):
        return Path(found)
    raise CompileError("the program tilec was not found; put it on PATH, or name it in TILEC")


def _cache_folder() -> Path:
    if chosen := os.environ.get("TILEC_CACHE"):
        return Path(chosen)
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tilec/compiled")


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="surrogateescape"
    )
    if done.returncode != 0:
        raise CompileError(done.stderr.rstrip() or f"tilec ended with status {done.returncode}")
    return done


def _key(command: list[str], flags: list[str]) -> str:
    # Asked each time, since a new file may have come to hide an import.
    rule = _run([*command, "--emit=header", "-o", os.devnull, "--depfile", "-"]).stdout
    words = re.findall(r"(?:\\.|[^\s\\])+", rule.replace("\\\n", "").partition("\n")[0])[1:]
    inputs = [Path(re.sub(r"\\([ #:])|\$(\$)", r"\1\2", word)) for word in words]

    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    ptxas = shutil.which("ptxas") or shutil.which("ptxas", path=f"{toolkit}/bin")
    for flag, following in zip(flags, [*flags[1:], ""], strict=True):
        if flag.startswith("--ptxas"):
            ptxas = shutil.which(flag.partition("=")[2] or following)
    tools = [os.stat(tool) for tool in (command[0], ptxas) if tool]

    facts = (
        flags,
        [(tool.st_size, tool.st_mtime_ns) for tool in tools],
        # Line information names the folder too.
        [str(path) if "--lineinfo" in flags else path.name for path in inputs],
        [hashlib.sha256(path.read_bytes()).digest() for path in inputs],
    )
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:32]
