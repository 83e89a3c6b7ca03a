# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A full disk, a failed ptxas or an interrupt leaves earlier outputs whole, and no other file."""

import os
import resource
import signal
import subprocess
import time
import unittest
from pathlib import Path

SOURCE = Path(__file__).parent / "Inputs" / "copy.tile"
# A shell would make a file of its own from this name.
FOLDER = Path("out; touch $(pwd)x `touch y`").absolute()
TEMPORARY = Path("temporary $HOME").absolute()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path.cwd().rglob("*")}


def start(output, *options, **settings):
    command = ["tilec", SOURCE, "-o", FOLDER / output, *options]
    environment = {**os.environ, "TMPDIR": str(TEMPORARY)}
    return subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True, **settings)


class FailureTest(unittest.TestCase):
    def setUp(self):
        FOLDER.mkdir(exist_ok=True)
        TEMPORARY.mkdir(exist_ok=True)
        for name in ("k.o", "k.so"):
            (FOLDER / name).write_text("the earlier code")
        subprocess.run(["tilec", SOURCE, "--emit=header", "-o", FOLDER / "k.h"], check=True)
        with (FOLDER / "k.h").open("a") as header:
            header.write("/* the earlier header */")

    def start_with_ptxas(self, script, **settings):
        ptxas = FOLDER / "ptxas"
        ptxas.write_text(f'#!/bin/sh\nwhile [ "$1" != -o ]; do shift; done\n{script}\n')
        ptxas.chmod(0o755)
        self.before = contents()
        return start("k.o", "--target", "sm_80", "--ptxas", ptxas, **settings)

    def assert_fails(self, process, status, message=""):
        self.assertRegex(process.communicate()[1], message or "^$")
        self.assertEqual(process.returncode, status)
        self.assertEqual(contents(), self.before)

    def test_a_write_that_stops_part_of_the_way(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

        self.before = contents()
        for name in ("k.o", "k.so"):
            process = start(name, "--target", "cpu", preexec_fn=limit)
            self.assert_fails(process, 1, "^tilec: error: cannot write .*too large\n$")

    def test_ptxas_fails_or_is_killed_after_writing_part_of_its_output(self):
        for ending in ("exit 1", "kill -KILL $$"):
            process = self.start_with_ptxas(f'echo part > "$2"; {ending}')
            self.assert_fails(process, 1, "error: .*ptxas' failed for sm_80")

    def test_ptxas_reports_success_but_its_output_is_cut_short(self):
        process = self.start_with_ptxas('head -c 1000 /bin/sh > "$2"')
        self.assert_fails(process, 1, "error: .*ptxas' wrote only part of the code")

    def test_an_interrupt_while_ptxas_runs(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            process = self.start_with_ptxas('echo part > "$2"; exec sleep 60', process_group=0)
            while process.poll() is None and not any(
                path.stat().st_size for path in TEMPORARY.glob("*.cubin")
            ):
                time.sleep(0.01)
            os.killpg(process.pid, number)
            self.assert_fails(process, -number)

    def test_the_same_paths_work_when_nothing_fails(self):
        process = self.start_with_ptxas('echo code > "$2"')
        self.assertEqual((process.communicate()[1], process.returncode), ("", 0))
        changed = {path.name for path, now in contents().items() if now != self.before.get(path)}
        self.assertEqual(changed, {"k.o", "k.h"})


# A shell starts its background jobs with this signal ignored, which children would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)
unittest.main()
