# RUN: rm -rf %t && mkdir %t && cd %t && env TILEC_CACHE=%t/cache %python %s
"""`compile` and its cache, and `load`."""

import os
import shutil
import subprocess
import unittest
from pathlib import Path
from unittest import mock

import numpy as np

import tilec

SOURCE = """
from steps import STEP

@export
def step(x: InOut[i32[1]]):
    for _ in grid(1):
        x[0] += STEP
"""


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def step_of(library):
    x = np.zeros(1, "i4")
    library.step(x)
    return x[0]


class Compiling(unittest.TestCase):
    def test_cache_follows_content(self):
        def compiled(folder, **options):
            return tilec.compile(f"{folder}/k.tile", ["cpu"], include_dirs=["far $#"], **options)

        write("a/k.tile", SOURCE)
        write("far $#/steps.tile", "STEP = 1")
        first = compiled("a")
        self.assertEqual(step_of(first), 1)
        shutil.copytree("a", "b")
        self.assertIs(compiled("b"), first)
        self.assertEqual(step_of(compiled("a", defines={"STEP": 2})), 2)
        write("far $#/steps.tile", "STEP = 3")
        self.assertEqual(step_of(compiled("a")), 3)
        write("a/steps.tile", "STEP = 4")
        self.assertEqual(step_of(compiled("a")), 4)
        write("a/steps.tile", "STEP = 1")
        self.assertIs(compiled("a"), first)
        self.assertEqual(len([*Path("cache").glob("*/k.so")]), 4)

    def test_cache_follows_the_tuning_file(self):
        inputs = Path(__file__).parents[1] / "tune/Inputs"
        for name, mark in (("marks.tile", 0), ("marks.tuning", 1)):
            shutil.copy(inputs / name, name)
            marked = tilec.compile("marks.tile", "cpu").marks(np.zeros((8, 100), "i4"))
            self.assertEqual(marked[0, 0], mark)

    def test_a_string_needs_no_quotes(self):
        write(
            "gated.tile",
            "A = 'silu'\n@export\ndef f(y: Out[f32[1]]):\n"
            " for _ in grid(1): y[0] = gate(4.0, 0.0, A)\n",
        )
        for value, result in ("exp", 4), ("'exp'", 4), ("sigmoid", 2):
            f = tilec.compile("gated.tile", "cpu", defines={"A": value}).f
            self.assertEqual(f(np.zeros(1, "f4"))[0], result)

    def test_shapes_with_signs_and_shifts(self):
        write(
            "shaped.tile",
            "@export\ndef f(x: f32[M, N], y: Out[f32[-M + 2 * N, M << 2, N >> 1]]): pass",
        )
        self.assertEqual(
            tilec.compile("shaped.tile", "cpu").f(np.ones((3, 5), "f4")).shape, (7, 12, 2)
        )

    def test_errors(self):
        write("wrong.tile", "X = Y")
        self.assertRaisesRegex(
            tilec.CompileError, "wrong.tile:1:5: error", tilec.compile, "wrong.tile", "cpu"
        )
        self.assertRaisesRegex(tilec.CompileError, "unknown target", tilec.compile, "k", "sm_1")
        self.assertRaisesRegex(TypeError, "not its text", tilec.compile, SOURCE, "cpu")
        for option in ("--report", "--emit=llvm", "--help", "--version", "-o", "--depfile=k.d"):
            with self.assertRaisesRegex(ValueError, f"for {option}, run tilec"):
                tilec.compile("wrong.tile", "cpu", options=[option])
        with mock.patch.dict(os.environ, TILEC="/missing"):
            self.assertRaisesRegex(tilec.CompileError, "/missing", tilec.compile, "k", "cpu")


class Loading(unittest.TestCase):
    def test_a_replaced_file_gives_the_new_code(self):
        write("c/k.tile", SOURCE)
        libraries = []
        for step in (5, 6):
            write("c/steps.tile", f"STEP = {step}")
            subprocess.run(["tilec", "c/k.tile", "--target=cpu", "-o", "k.so"], check=True)
            libraries.append(tilec.load("k.so"))
        self.assertEqual(list(map(step_of, libraries)), [5, 6])

        whole = Path("k.so").read_bytes()
        for size in (0, 10, 100, len(whole) // 2):
            Path(f"{size}.so").write_bytes(whole[:size])
            self.assertRaisesRegex(tilec.LoadError, "not a shared", tilec.load, f"{size}.so")

    def test_a_file_changed_in_place_is_refused(self):
        write("d/k.tile", SOURCE)
        write("d/steps.tile", "STEP = 7")
        subprocess.run(["tilec", "d/k.tile", "--target=cpu", "-o", "live.so"], check=True)
        library = tilec.load("live.so")
        self.assertIs(tilec.load("live.so"), library)
        # Only the time shows a copy of the same bytes. A real one would crash this process's exit.
        os.utime("live.so", (1, 1))
        self.assertRaisesRegex(tilec.LoadError, "modified in place", tilec.load, "live.so")

    def test_other_files(self):
        self.assertRaisesRegex(tilec.LoadError, "No such file", tilec.load, "missing.so")
        self.assertRaisesRegex(tilec.LoadError, "not a shared", tilec.load, __file__)
        self.assertRaisesRegex(tilec.LoadError, "no function", tilec.load, tilec._native.__file__)


unittest.main()
