"""What must hold for a program. Each check raises `Failure` if it does not."""

import ast
import re
import subprocess

import numpy as np

from harness import data
from harness.backends import Failure
from harness.calls import Run
from harness.cases import Case
from harness.expect import Output, exact
from harness.memory import LaidOut

from .program import calls_of, dimensions

TOO_LARGE = re.compile(r"error: .*(bytes of shared memory|too large)")
LAYOUTS = ["padded", "padded", "dense", "skewed", "transposed", "reversed"]


def agree(path, reference, backends):
    """Every backend gives the results of `reference`, for each call in the file's comments."""
    text = path.read_text()
    case = Case(path.stem, path, "generated", check=None)
    results = {}

    def record(key, initial):
        def keep(actual):
            results[key] = actual
            return []

        return Output(initial.shape, keep, initial)

    def compare(key, initial):
        return exact(results[key], initial=initial)

    for backend in [reference, *backends]:
        try:
            run = Run(case, backend, sanitized=False)
            for number, call in enumerate(calls_of(text)):
                output = record if backend is reference else compare
                run(*_arguments(text, number, call, output), layouts=[call["layout"]])
        except Failure as failure:
            raise Failure(f"{backend.target}: {failure}") from None


def _arguments(text, number, call, output):
    for parameter in ast.parse(text).body[0].args.args:
        name, annotation = parameter.arg, ast.unparse(parameter.annotation)
        if name in call:
            yield call[name]
            continue
        data.seed(name)  # so that the data outlive shrinking
        type = re.search(r"(\w+)\[[^][]*\]", annotation)[1]
        layout = call["layout"]
        if f"stride({name}, 0)" in text:
            layout = "transposed"
        elif layout == "mixed":
            layout = data.rng.choice(LAYOUTS[:-2] if data.bit_width(type) == 4 else LAYOUTS)
        shape = [call[size] if size in call else int(size) for size in dimensions(annotation)]
        values = data.integers(type, *shape)
        if type == "bool":
            values = np.asarray(data.rng.random(shape) < 0.5)
        if annotation.startswith("Optional") and data.rng.random() < 0.5:
            yield None
            continue
        written = annotation.startswith("InOut")
        yield LaidOut(output((number, name), values) if written else values, layout)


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
