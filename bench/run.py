#!/usr/bin/env python3
"""Runs the bundle on a GPU machine.

usage: run [all]
       run tests [OPTION...]      every executed test; options as for test/execute/run.py
       run sanitize [OPTION...]   the small cases under compute-sanitizer; the same options
       run bench [OPTION...]      the yardstick, with its options; with none, `standard` too
       run standard [KERNEL...]   matmul, attention, rms_norm and softmax against their peers
       run serving [FUNCTION...]  the times of the serving kernels
       run host                   the host's time for a call, above its bare launches
       run load                   the runtime with many threads, contexts, replays and calls
       run large                  tensors past 4 GiB and very long grids
       run repeat [FUNCTION...]   every tuned configuration 1,000 times, for the same bits
       run generated FOLDER       the programs that test/differential/run.py --pack wrote there
       run python [OPTION...]     the Python package's tests; with no unittest options, its cost too
       run graph                  the C++ example, with streams and a graph
       run lines                  .tile lines in the reports of ncu and compute-sanitizer
       run demo                   the C example
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

BUNDLE = Path(__file__).resolve().parent
PYTHON = [sys.executable, "-u", "-B"]
TESTS = [*PYTHON, f"{BUNDLE}/test/execute/run.py", "--objects", f"{BUNDLE}/objects"]
PROCESSES = min(16, len(os.sched_getaffinity(0)))
SANITIZER_SECONDS = 120
SANITIZER_LINES = 40  # shown for each process that fails


def succeeds(*command: str) -> bool:
    return subprocess.run(command, cwd=BUNDLE, check=False).returncode == 0


def tests(options: list[str]) -> bool:
    return succeeds(*TESTS, "--large", f"-j{PROCESSES}", "--timeout=30", *options)


def sanitize_with(tool: str, options: list[str]) -> bool:
    sanitizer = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"

    def shard(index: int) -> subprocess.CompletedProcess[str]:
        command = [
            *("timeout", "--kill-after=5", str(SANITIZER_SECONDS)),
            *(sanitizer, f"--tool={tool}", "--error-exitcode=1", "--print-limit=4"),
            *("--show-backtrace=device", *TESTS, "--sanitized", "-j0", "-v"),
            *(f"--shard={index}/{PROCESSES}", *options),
        ]
        return subprocess.run(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )

    with ThreadPoolExecutor(PROCESSES) as pool:
        results = list(pool.map(shard, range(PROCESSES)))
    failures = [result for result in results if result.returncode]
    for result in failures:
        # A report belongs to the case that ends after it.
        lines = result.stdout.splitlines()
        shown = [
            line
            for before, line in zip(["ok", *lines], lines, strict=False)
            if not (before.startswith("ok") and line.startswith("ok"))
        ]
        print(*shown[:SANITIZER_LINES], f"exit status {result.returncode}\n", sep="\n")
    passed = sum(line.startswith("ok") for each in results for line in each.stdout.splitlines())
    print(f"{tool}: {passed} right answers; {len(failures)} of {PROCESSES} processes failed")
    return not failures


def sanitize(options: list[str]) -> bool:
    verdicts = [sanitize_with(tool, options) for tool in ("memcheck", "racecheck")]
    return all(verdicts)


def standard(options: list[str]) -> bool:
    return succeeds(*PYTHON, "standard.py", *options)


def serving(options: list[str]) -> bool:
    return succeeds(*PYTHON, "serving.py", *options)


def bench(options: list[str]) -> bool:
    passed = succeeds(*PYTHON, "-m", "yardstick", "--impl", "candidate.py", *options)
    return passed if options else standard([]) and passed


def host(_: list[str]) -> bool:
    return succeeds(f"{BUNDLE}/host-cost", f"{BUNDLE}/objects/sm_90a")


def load(_: list[str]) -> bool:
    # malloc counts the freed blocks in a thread's cache as in use, which would look like a leak.
    tuning = "GLIBC_TUNABLES=glibc.malloc.tcache_count=0"
    return succeeds("env", tuning, f"{BUNDLE}/load", f"{BUNDLE}/objects/sm_90a")


def large(_: list[str]) -> bool:
    return succeeds(*PYTHON, "large.py")


def repeat(options: list[str]) -> bool:
    return succeeds(*PYTHON, "repeat.py", *options)


def generated(options: list[str]) -> bool:
    if len(options) != 1:
        sys.exit(__doc__)
    command = [*PYTHON, "test/differential/run.py", "-t", "sm_90a", f"-j{PROCESSES}"]
    return succeeds(*command, "--packed", str(Path(options[0]).resolve()))


def python(options: list[str]) -> bool:
    library = "embedding/functions.so"
    passed = succeeds(*PYTHON, "embedding/pytorch.py", *options, library, "cuda")
    timing = [*PYTHON, "embedding/python_cost.py", "embedding/loop.so", "objects/sm_90a"]
    return passed if options else succeeds(*timing) and passed


def graph(_: list[str]) -> bool:
    toolkit = os.environ.get("CUDA_HOME", "/usr/local/cuda")
    sources = ["embedding/Main.cpp", "embedding/normalise.o"]
    flags = ["-std=c++17", f"-I{toolkit}/include", f"-L{toolkit}/lib64/stubs", "-lcuda"]
    with tempfile.TemporaryDirectory() as folder:
        program = f"{folder}/graph"
        return succeeds("c++", *sources, *flags, "-o", program) and succeeds(program)


def lines(options: list[str]) -> bool:
    return succeeds(*PYTHON, "lines/check.py", *options)


def demo(options: list[str]) -> bool:
    return succeeds(f"{BUNDLE}/demo", *options)


COMMANDS: dict[str, Callable[[list[str]], bool]] = {
    command.__name__: command
    for command in (tests, sanitize, bench, standard, serving, host, load, large, generated, demo)
} | {"python": python, "graph": graph, "lines": lines, "repeat": repeat}


def main() -> int:
    name, *options = sys.argv[1:] or ["all"]
    if name not in COMMANDS and (name != "all" or options):
        sys.exit(__doc__)
    # Every script here imports the package `tilec`.
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(BUNDLE), os.getenv("PYTHONPATH")]))
    failed = []
    everything = ["demo", "graph", "python", "tests", "large", "load", "host", "bench"]
    everything += ["repeat", "lines", "sanitize"]
    for each in everything if name == "all" else [name]:
        print(f"== {each}", flush=True)
        if not COMMANDS[each](options):
            failed.append(each)
    print(f"== failed: {', '.join(failed)}" if failed else "== passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
