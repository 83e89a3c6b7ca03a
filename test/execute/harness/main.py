"""Runs executed tests: by default every case, on cpu and on each GPU target in the simulator."""

import argparse
import functools
import os
import re
import sys
import textwrap
import traceback
from dataclasses import replace
from pathlib import Path

import numpy as np

from . import cases, data
from .backends import Failure, InProcess, Precompiled
from .calls import Run
from .precompile import precompile
from .workers import run_jobs

GPU_TARGETS = ["sm_80", "sm_90a"]
SIMULATED_TARGETS = [*GPU_TARGETS, "sm_100a", "gfx942", "gfx950"]


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="files of cases; default: all")
    add("-k", dest="pattern", default="", help="only cases whose FILE.NAME matches this regex")
    add("-t", "--target", help="comma-separated targets")
    add("-j", dest="processes", type=int, default=len(os.sched_getaffinity(0)), help="0: no worker")
    add("-v", dest="verbose", action="store_true", help="also list what passes, with its time")
    add("--timeout", type=float, default=300, help="seconds allowed for each case")
    add("--shard", default="0/1", metavar="I/N", help="only every Nth case, from the Ith")
    add("--build", type=Path, default=cases.ROOT / "build", help="the build folder")
    add("--objects", type=Path, help="run the libraries in this folder, on the real device")
    add("--compile", action="store_true", help="only write the libraries for --objects")
    add("--without", nargs="*", default=[], help="kernels that --compile leaves to the build")
    add("--large", action="store_true", help="also the cases that are sized for a real GPU")
    add("--sanitized", action="store_true", help="small inputs, in allocations of their own size")
    options = parser.parse_args()
    if options.compile and not options.objects:
        parser.error("--compile needs --objects")
    return options


def select_jobs(options):
    every = [case for file in options.files or cases.all_families() for case in cases.load(file)]
    chosen = [case for case in every if re.search(options.pattern, case.name)]
    chosen = [case for case in chosen if options.large or options.compile or not case.large]
    if options.compile:
        programs = {case.program: replace(case, variant=None) for case in chosen}
        chosen = [case for name, case in programs.items() if name not in options.without]
    chosen.sort(key=lambda case: not isinstance(case.source, Path))  # the slowest first
    default = GPU_TARGETS if options.objects else ["cpu", *SIMULATED_TARGETS]
    targets = options.target.split(",") if options.target else default
    return [(c, target) for c in chosen for target in targets if target in (c.targets or targets)]


def main():
    options = parse_options()
    np.seterr(all="ignore")  # references meet NaN and overflow on purpose
    jobs = select_jobs(options)
    if not jobs:
        sys.exit("error: no case matches")
    first, step = map(int, options.shard.split("/"))
    jobs = jobs[first::step]

    @functools.cache
    def backend(target):
        if options.objects:
            return Precompiled(target, options.objects.resolve())
        return InProcess(target, options.build.resolve())

    def perform(job):
        case, target = jobs[job]
        if options.compile:
            return precompile(case, target, options.build, options.objects)
        try:
            data.seed(case.name)
            run = Run(case, backend(target), options.sanitized)
            case.check(run)
        except Failure as failure:
            return str(failure)
        except Exception:
            return traceback.format_exc(limit=-3).rstrip()
        return None if run.calls else "the case made no call"

    failed = 0
    for job, seconds, failure in run_jobs(perform, len(jobs), options.processes, options.timeout):
        case, target = jobs[job]
        if failure or options.verbose:
            print(f"{'FAIL' if failure else 'ok  '} {case.name} on {target} ({seconds:.1f} s)")
        if failure:
            failed += 1
            print(textwrap.indent(failure, "  "))
    print(f"{len(jobs) - failed} {'compiled' if options.compile else 'passed'}, {failed} failed")
    return 1 if failed else 0
