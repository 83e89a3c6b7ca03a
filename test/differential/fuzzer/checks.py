"""What must hold for a program. Each check raises `Failure` if it does not."""

import ast
import functools
import re
import subprocess

import numpy as np

from harness import data
from harness.backends import Failure
from harness.calls import Run
from harness.cases import Case
from harness.expect import exact
from harness.memory import LaidOut

from .interpreter import Tensor, interpreted
from .program import calls_of, dimensions
from .values import cast

TOO_LARGE = re.compile(r"error: .*(bytes of shared memory|too large)")
LAYOUTS = ["padded", "padded", "dense", "skewed", "transposed", "reversed"]


def agree(path, backends):
    """Every backend gives NumPy's results, for each call in the file's comments."""
    text = path.read_text()
    case, program = Case(path.stem, path, "generated", check=None), interpreted(text)
    annotations = {p.arg: ast.unparse(p.annotation) for p in ast.parse(text).body[0].args.args}
    calls = [
        (_arguments(text, annotations, call, program), call["layout"]) for call in calls_of(text)
    ]
    for backend in backends:
        try:
            run = Run(case, backend, sanitized=False)
            for arguments, layout in calls:
                run(*arguments, layouts=[layout])
        except Failure as failure:
            raise Failure(f"{backend.target}: {failure}") from None


def _arguments(text, annotations, call, program):
    """The inputs of one call, and what `program` makes of its outputs."""
    names = {size: cast(0, "i64") for size in call if size != "layout"}
    inputs = {}
    for name, annotation in annotations.items():
        if name in call:
            names[name] = cast(call[name], annotation)
            continue
        values, layout = _input(name, annotation, call)
        is_absent = annotation.startswith("Optional") and data.rng.random() < 0.5
        names[name] = Tensor(data.type_of(values), values, is_absent)
        if not is_absent:
            inputs[name] = values, "transposed" if f"stride({name}, 0)" in text else layout
            names |= {n: cast(call[n], "i64") for n in dimensions(annotation) if n in call}
    program(names)

    def argument(name):
        if name not in inputs:
            return call.get(name)
        values, layout = inputs[name]
        is_written = "Out" in annotations[name]
        return LaidOut(exact(names[name].array, initial=values) if is_written else values, layout)

    return [argument(name) for name in annotations]


def _input(name, annotation, call):
    data.seed(name)  # so that the data outlive shrinking
    type, layout = re.search(r"(\w+)\[[^][]*\]", annotation)[1], call["layout"]
    if layout == "mixed":
        layout = data.rng.choice(LAYOUTS[:-2] if data.bit_width(type) == 4 else LAYOUTS)
    shape = [call[size] if size in call else int(size) for size in dimensions(annotation)]
    return data.rng.choice(_small_values(type), shape), layout


@functools.cache
def _small_values(type):
    least = 1 if type == "f8e8m0" else 0 if type[0] == "u" else -3
    return data.convert(np.arange(2) if type == "bool" else np.arange(least, 4), type)


def assembles(path, build, target):
    """The real assembler takes the code, and has no notice about it other than spills."""
    library = path.with_suffix(".o")
    notices = _tool(target, build / "bin/tilec", path, "--target", target, "-o", library).stderr
    if re.search(r"C75\d\d|ptxas was not found", notices):
        raise Failure(f"{target}: {notices}")


def stages_parse(path, build, target, stages):
    """The program's MLIR compiles to the same code, and each stage's text parses and verifies."""

    def emit(source, stage):
        return _tool(target, build / "bin/tilec", source, "--target", target, f"--emit={stage}")

    as_mlir = path.with_suffix(".mlir")
    as_mlir.write_text(emit(path, "tile").stdout)
    if emit(path, "llvm").stdout != emit(as_mlir, "llvm").stdout:
        raise Failure(f"{target}: the program's MLIR text gives other code")
    for stage in stages:
        _tool(f"{target}: {stage}", build / "bin/tile-opt", input=emit(path, stage).stdout)


def _tool(context, *command, input=None):
    result = subprocess.run(command, input=input, capture_output=True, text=True, check=False)
    if result.returncode:
        raise Failure(f"{context}: {result.stderr[:2000] or f'status {result.returncode}'}")
    return result
