# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""`print` and a kernel's `assert`: on cpu, in the simulator, and left out for a real GPU."""

import ast
import subprocess
import unittest
from pathlib import Path

import numpy as np

from tilec import ArgumentError, load

SIMULATED = [f"--target {target} --simulate" for target in ("sm_90a", "gfx942")]

PRINTS = """
@export
def f(x: f16[M, N], big: u64, y: Out[f32[M, N]]):
    print("host", x, x.shape, x.dtype, big, 0.1, None, sep="|")
    for m in grid(tiles(M, 2)):
        for n in tiles(N, 3):
            v = x[m, n]
            print(m, n, v, end=" ")
            print(sum(v) > 20, i8(-sum(v)))
            y[m, n] = v
"""
PRINTED = """host|f16[3, 4]|(3, 4)|f16|18446744073709551615|0.1|None
0:2 0:3 [[0.0, 1.0, 2.0],
 [4.0, 5.0, 6.0]] False -18
0:2 3:4 [[3.0],
 [7.0]] False -10
2:3 0:3 [[8.0, 9.0, 10.0]] True -27
2:3 3:4 [[nan]] False 0
"""

PRODUCT = """
@export
def f(a: f16[M, K], b: f16[K, N], c: Out[f32[M, N]]):
    for m, n in grid(tiles(M, 64), tiles(N, 64), producers=1):
        acc = zeros(f32, m, n)
        for k in tiles(K, 64):
            acc += dot(a[m, k], b[k, n])
            print(acc, end=",")
            assert acc == acc
        c[m, n] = acc
"""

TURNS = """
@export
def f(q: f16[128, 64], k: f16[N, 64], y: Out[f32[128, 64]]):
    for _ in grid(1, warps=8, producers=1):
        rows, acc = q[:, :], zeros(f32, 128, 64)
        for n in tiles(N, 64):
            keys = k[n, :]
            weights = exp(dot(rows, keys.T))
            print(weights, end=",")
            acc += dot(f16(weights), keys)
        y[:, :] = acc
"""

ASSERTS = """
from checks import in_range
@export
def f(pages: i32[B], x: f32[P], y: Out[f32[B]]):
    for b in grid(B):
        page = pages[b]
        if page == -7:
            print("before", arange(2))
            assert False, "seven"
        in_range(page, P)
        y[b] = x[page]
    for t in grid(tiles(P, 8)):
        assert x[t] > 0
"""
CHECKS = """def in_range(page, count):
    assert 0 <= page < count, "no such page"
"""


def tilec(source, arguments):
    Path("kernels").mkdir(exist_ok=True)
    Path("kernels/k.tile").write_text(source)
    Path("kernels/checks.tile").write_text(CHECKS)
    command = ["tilec", *arguments.replace("FILE", "kernels/k.tile").split()]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def run(source, options, **arrays):
    for name, array in arrays.items():
        np.save(name, array)
        options += f" {name}={name}.npy"
    return tilec(source, f"run FILE -o out {options}")


class DebuggingTest(unittest.TestCase):
    def test_prints_every_kind_of_value_and_only_valid_elements(self):
        x = np.arange(12, dtype=np.float16).reshape(3, 4)
        x[2, 3] = np.nan
        for options in ["", *SIMULATED]:
            result = run(PRINTS, f"big={2**64 - 1} {options}", x=x)
            self.assertEqual((result.stdout, result.stderr), (PRINTED, ""))
            np.testing.assert_array_equal(np.load("out/y.npy"), x)

    def test_prints_an_accumulator_in_the_middle_of_a_pipeline(self):
        random = np.random.default_rng(0)
        a, b = (random.integers(-3, 4, shape).astype("f2") for shape in [(50, 128), (128, 40)])
        result = run(PRODUCT, SIMULATED[0], a=a, b=b)
        expected = [a[:, :k].astype("f4") @ b[:k].astype("f4") for k in (64, 128)]
        np.testing.assert_array_equal(ast.literal_eval(result.stdout), expected, result.stderr)

    def test_the_first_trip_that_fails_an_assert_is_reported_at_its_line(self):
        x = np.ones(5, np.float32)
        pages = np.zeros(70, np.int32)
        cases = [
            (9, x, "kernels/checks.tile:2:.*no such page.*page = 9, count = 5.* in trip \\(33\\)"),
            (-7, x, "kernels/k.tile:9:.*error: seven.*\n *assert False"),
            (0, x - [0, 1, 1, 0, 0], "k.tile:13:.*x\\[t\\] > 0 does not hold for 2 of its"),
        ]
        for options in ["", SIMULATED[1]]:
            self.assertEqual(run(ASSERTS, options, pages=pages, x=x).stderr, "")
            for page, values, message in cases:
                wrong = np.where(np.arange(70) >= 33, page, pages).astype("i4")
                result = run(ASSERTS, options, pages=wrong, x=values.astype("f4"))
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stderr, message)
                self.assertEqual(result.stdout, "before [0, 1]\n" if page == -7 else "")

    def test_launches_that_are_alike_name_their_own_asserts(self):
        launch = " for i in grid(N):\n  assert {}[i] > 0, 'no'\n"
        source = "@export\ndef f(x: f32[N], y: f32[N]):\n" + launch.format("x") + launch.format("y")
        result = run(source, "", x=np.ones(2, "f4"), y=np.zeros(2, "f4"))
        self.assertRegex(result.stderr, "k.tile:6:.*error: no")

    def test_a_print_between_dots_that_take_turns(self):
        x = np.eye(128, 64, dtype="f2")
        result = run(TURNS, SIMULATED[0], q=x, k=x)
        self.assertEqual((len(ast.literal_eval(result.stdout)), result.stderr), (2, ""))

    def test_a_library_fails_the_call_and_can_be_called_again(self):
        source = ASSERTS.replace("print", "# print")
        self.assertEqual(tilec(source, "FILE --target cpu -o k.so").stderr, "")
        function = load("k.so").f
        pages, x, y = np.full(5000, 8, np.int32), np.ones(5, np.float32), np.zeros(5000, np.float32)
        pages[:1234] = 0
        for _ in range(20):
            with self.assertRaisesRegex(ArgumentError, r"^f: checks.tile:2:.*\(1234\)"):
                function(pages, x, y)
        pages[:] = 0
        function(pages, x, y)
        self.assertTrue(y.all())

    def test_a_real_gpu_gets_the_code_without_them_and_a_warning(self):
        result = tilec(PRODUCT, "FILE --target sm_90a --emit=llvm")
        self.assertRegex(result.stderr, "k.tile:8:.*warning: this print is left out .* sm_90a")
        self.assertRegex(result.stderr, "k.tile:9:.*warning: this assert is left out")
        plain = PRODUCT.replace("print", "# ").replace("assert", "# ")
        self.assertEqual(result.stdout, tilec(plain, "FILE --target sm_90a --emit=llvm").stdout)

    def test_the_dialect_text_keeps_them(self):
        for source in (PRINTS, ASSERTS):
            text = tilec(source, "FILE --emit=tile").stdout
            self.assertIn("tile.print", text)
            self.assertEqual(tilec(text, "FILE --emit=tile").stdout, text)


unittest.main()
