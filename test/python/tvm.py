# RUN: tilec %S/Inputs/functions.tile --target cpu --tvm-ffi -o %t.so
# RUN: %python %s %t.so
"""The entry points of --tvm-ffi, called by apache-tvm-ffi."""

import ctypes
import importlib
import sys
import unittest

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

# The library loads without tvm-ffi, and finds it later.
PATH = sys.argv.pop()
ctypes.CDLL(PATH)
tvm_ffi = importlib.import_module("tvm_ffi")
module = tvm_ffi.load_module(PATH)
X = np.arange(15, dtype="f4").reshape(3, 5)


class TvmFfi(unittest.TestCase):
    def test_tensors(self):
        y = np.zeros((5, 3), "f4").T
        self.assertIsNone(module.affine(X, None, y, 2))
        assert_array_equal(y, 2 * X)
        module.affine(tvm_ffi.from_dlpack(X), X[1], y, 0.5)
        assert_array_equal(y, X / 2 + X[1])

    def test_scalars(self):
        seen = np.zeros(6)
        module.scalars(seen, True, -128, 2**62, 0.1, 0.1, 15)
        assert_array_equal(seen, [1, -128, 2.0**62, np.float16(0.1), 0.1, 15])

    def test_workspace(self):
        arguments = np.ones(900, "f4"), np.zeros(900, "f4"), np.zeros((), "f4")
        module.normalise(*arguments)
        assert_allclose(arguments[2], 30, rtol=1e-6)
        memory = np.zeros(1024, "u1")
        given = memory[-memory.ctypes.data % 256 :][: module.normalise_workspace(*arguments)]
        module.normalise(*arguments, given)
        assert_array_equal(given.view("f4")[:4], [256, 256, 256, 132])
        self.assertRaisesRegex(RuntimeError, "has 8 bytes", module.normalise, *arguments, given[:8])

    def test_errors(self):
        y, row = X.copy(), X[0].copy()
        self.assertRaisesRegex(ValueError, "affine: .*rank 1", module.affine, row, None, y, 1)
        self.assertRaisesRegex(TypeError, "'x' must be a tensor", module.affine, 1, None, y, 1)
        self.assertRaisesRegex(TypeError, "'scale' must be a number", module.affine, X, None, y, "")
        self.assertRaisesRegex(TypeError, "got 1 arguments", module.affine, X)
        self.assertRaisesRegex(TypeError, "'times' is out of", module.accumulate, row, X[1], 2**31)


unittest.main()
