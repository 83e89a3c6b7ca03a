"""Runs generated programs on cpu and on simulated GPU targets, which must match NumPy."""

import argparse
import functools
import re
import tempfile
import textwrap
import zlib
from pathlib import Path

import numpy as np

from harness.backends import Failure, InProcess
from harness.cases import ROOT
from harness.main import SIMULATED_TARGETS
from harness.workers import run_jobs

from . import checks, packs
from .generator import generate
from .shrink import shrink

SEEDS = re.compile(r"(\d+)(?:\.\.(\d+))?")


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("programs", nargs="*", metavar="SEED|FIRST..END|FILE", help="END is excluded")
    add("-t", "--target", default=",".join(SIMULATED_TARGETS), help="comma-separated GPU targets")
    add("-j", dest="processes", type=int, default=1, help="0: no worker")
    add("--print", action="store_true", help="only print the programs")
    add("--hints", help="keep the programs that have dots, and give their grids these hints")
    add("--lines", type=int, help="keep the programs whose bodies have at most this many lines")
    add("--shrink", type=Path, metavar="FOLDER", help="write each failure there, made small")
    add("--assemble", action="store_true", help="instead of running, assemble for the real device")
    add("--stages", help="instead of running, print and parse these comma-separated stages")
    add("--pack", type=Path, metavar="FOLDER", help="instead of running, compile for a real device")
    add("--ptxas", help="tilec's option, for --pack")
    add("--packed", type=Path, metavar="FOLDER", help="run what --pack wrote, on the real device")
    add("--timeout", type=float, default=120, help="seconds allowed for each program")
    add("--build", type=Path, default=ROOT / "build", help="the build folder")
    options = parser.parse_args()
    if not options.programs and not options.packed:
        parser.error("give seeds or files, or --packed")
    if (options.pack or options.packed) and "," in options.target:
        parser.error("--pack and --packed take one target")
    if options.pack and not all(map(SEEDS.fullmatch, options.programs)):
        parser.error("--pack takes seeds, and no files")
    return options


def expand(words):
    for word in words:
        if match := SEEDS.fullmatch(word):
            yield from range(int(match[1]), int(match[2] or int(match[1]) + 1))
        else:
            yield Path(word)


def source(program):
    return program.read_text() if isinstance(program, Path) else generate(program).text()


def hinted(programs, hints, folder):
    for program in programs:
        if "dot(" in (text := source(program)):
            path = folder / f"{Path(str(program)).stem}.tile"
            path.write_text(re.sub(r"(in grid\(.*?)(, \w+=\d+)*\):", rf"\1, {hints}):", text))
            yield path


def kind(failure):
    """What a smaller program must share with a failure to count as the same one."""
    message = re.search(r"error: (.*)|crashed.*|timed out|stray| wrong", failure)
    return re.sub(r"\d+", "", (message[0] if message else failure)[:40])


class Checker:
    def __init__(self, options, folder):
        self._options, self._folder = options, folder
        self._backend = functools.cache(lambda target: InProcess(target, options.build.resolve()))

    def failure(self, text, targets):
        options, path = self._options, self._folder / f"p{zlib.crc32(text.encode()):08x}.tile"
        path.write_text(text)
        try:
            for target in targets:
                if options.assemble:
                    checks.assembles(path, options.build, target)
                if options.stages:
                    checks.stages_parse(path, options.build, target, options.stages.split(","))
            if not (options.assemble or options.stages):
                checks.agree(path, map(self._backend, ["cpu", *targets]))
        except Failure as failure:
            return str(failure)
        finally:
            for file in self._folder.glob(f"{path.stem}.*"):
                file.unlink()
        return None

    def shrunk(self, seed, failure, targets):
        if failure.startswith(("cpu", *targets)):
            targets = [target for target in targets if failure.startswith(target)]

        def fails(text):
            ((_, _, again),) = run_jobs(
                lambda _: self.failure(text, targets), 1, 1, self._options.timeout
            )
            return again and kind(again) == kind(failure)

        return shrink(generate(seed), fails).text()


def main():
    options = parse_options()
    np.seterr(all="ignore")  # a narrow output may overflow
    programs, targets = list(expand(options.programs)), options.target.split(",")
    targets = [target for target in targets if target != "cpu"]  # which always runs
    if options.lines:
        programs = [each for each in programs if source(each).count("\n ") <= options.lines]
    if options.hints:
        kept = options.build / "test/differential" / re.sub(r"\W", "", options.hints)
        kept.mkdir(parents=True, exist_ok=True)
        programs = list(hinted(programs, options.hints, kept))
    if options.print:
        print(*map(source, programs), sep="\n")
        return 0
    if options.pack:
        by_seed = {Path(str(program)).stem: program for program in programs}
        return packs.write(
            list(by_seed), lambda seed: source(by_seed[seed]), options.target, options.pack, options
        )
    if options.packed:
        return packs.run(options.packed, options.target, options)

    failed = refused = 0
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(options, Path(folder))
        for job, _, failure in run_jobs(
            lambda job: checker.failure(source(programs[job]), targets),
            len(programs),
            options.processes,
            options.timeout,
        ):
            if failure and checks.TOO_LARGE.search(failure):
                refused += 1
            elif failure:
                failed += 1
                print(f"FAIL {programs[job]}\n{textwrap.indent(failure, '  ')}")
                if options.shrink and isinstance(programs[job], int):
                    options.shrink.mkdir(parents=True, exist_ok=True)
                    path = options.shrink / f"{programs[job]}.tile"
                    path.write_text(checker.shrunk(programs[job], failure, targets))
                    print(f"  shrunk to {path}")
    print(f"{len(programs) - failed - refused} passed, {refused} too large, {failed} failed")
    return 1 if failed else 0
