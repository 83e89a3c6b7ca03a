# RUN: env PYTHONPATH=%root/test/execute %python %s
"""Shrinking keeps what fails, drops most of the rest, and leaves a program that compiles."""

import subprocess

from fuzzer.generator import generate
from fuzzer.shrink import shrink

programs = [program for program in map(generate, range(20)) if "dot(" in program.text()]
before = after = 0
for program in programs:
    small = shrink(program, lambda text: "dot(" in text).text()
    assert small.count("dot(") == 1, small
    subprocess.run(["tilec", "-", "--emit=tile"], input=small, text=True, check=True)
    before, after = before + len(program.text()), after + len(small)
assert 0 < 2 * after < before, (before, after)
