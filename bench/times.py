#!/usr/bin/env python3
"""Runs `tilec bench` on the main kernels, at the shapes that the benchmarks time.

usage: bench/times.py TARGET [-k REGEX] [OPTION...]

REGEX picks kernels by name, and the options are those of `tilec bench`.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tune import CASES, ROOT


def main() -> int:
    target, *options = sys.argv[1:] or sys.exit(__doc__)
    pattern = ""
    if options[:1] == ["-k"] and len(options) > 1:
        _, pattern, *options = options
    failed = []
    for name, cases in CASES.items():
        if not re.search(pattern, name):
            continue
        print(f"== {name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            command = [f"{ROOT}/build/bin/tilec", "bench", f"{ROOT}/kernels/{name}.tile"]
            command += ["--entry", name, "--target", target, *cases(Path(folder)), *options]
            if subprocess.run(command, check=False).returncode:
                failed.append(name)
    if failed:
        print(f"== failed: {', '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
