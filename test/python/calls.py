# RUN: tilec %S/Inputs/functions.tile --target cpu -o %t.so
# RUN: env PATH= TILEC=/missing %python %s %t.so
"""Calls on NumPy, buffer and DLPack tensors, with no compiler to be found."""

import array
import inspect
import pickle
import pydoc
import sys
import unittest
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import tilec

lib = tilec.load(sys.argv.pop())
X = np.arange(15, dtype="f4").reshape(3, 5)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    __dlpack__ = None


class OldDLPack(OnlyDLPack):
    def __init__(self, array):
        super().__init__(array)
        self.__dlpack__ = lambda stream=None: array.__dlpack__()


class Tensors(unittest.TestCase):
    def test_any_strides_with_no_copy(self):
        for wrap in (np.asarray, memoryview, OnlyDLPack, OldDLPack):
            around = np.zeros((5, 7), "f4")
            y = wrap(around[::-1, 1::2].T)
            self.assertIs(lib.affine(wrap(X), wrap(np.ones(5, "f4")), y, 2), y)
            assert_array_equal(around[::-1, 1::2].T, 2 * X + 1)
            self.assertFalse(around[:, ::2].any())

    def test_types_that_numpy_lacks(self):
        y = lib.affine(X.astype(ml_dtypes.bfloat16)[:, ::2], scale=3)
        self.assertEqual(y.dtype, ml_dtypes.bfloat16)
        assert_array_equal(y.astype("f4"), 3 * X[:, ::2])

    def test_plain_buffer_and_pointer(self):
        total = array.array("f", [1, 2])
        self.assertIsNone(lib.accumulate(total, tilec.Pointer(X.ctypes.data, "f32", [2], [5]), 3))
        self.assertEqual(list(total), [1, 17])

    def test_empty(self):
        self.assertEqual(lib.affine(X[:0], scale=1).shape, (0, 5))

    def test_read_only(self):
        frozen = np.broadcast_to(X[0], (3, 5))
        for wrap in (np.asarray, OnlyDLPack):
            assert_array_equal(lib.affine(wrap(frozen), None, X.copy(), 1), frozen)
            with self.assertRaisesRegex(ValueError, "'y' is written, but is read-only"):
                lib.affine(X, None, wrap(frozen), 1)

    def test_what_is_no_tensor(self):
        misaligned = np.zeros((3, 5), [("a", "u1"), ("b", "f4")])["b"]
        for x in ([1.0], "text", X.astype(">f4"), X.astype("c8"), X.astype(object), misaligned):
            with self.assertRaisesRegex(TypeError, "affine: argument 'x' cannot be used"):
                lib.affine(x, scale=1)

    def test_nothing_is_kept(self):
        x, y = X.copy(), X.copy()
        before = sys.getrefcount(x), sys.getrefcount(y)
        for wrap in (np.asarray, OnlyDLPack, OldDLPack):
            lib.affine(wrap(x), None, wrap(y), 1)
            self.assertRaises(tilec.ArgumentError, lib.affine, wrap(x), wrap(x), wrap(y), 1)
        self.assertEqual((sys.getrefcount(x), sys.getrefcount(y)), before)
        self.assertEqual(sys.getrefcount(lib.affine(x, scale=1)), sys.getrefcount(x.copy()))


class Outputs(unittest.TestCase):
    def test_several_with_a_workspace(self):
        x = np.arange(1000, dtype="f4")
        y, norm = lib.normalise(x)
        assert_allclose(norm, np.linalg.norm(x), rtol=1e-6)
        assert_allclose(y, x / norm, rtol=1e-6)

    def test_given_workspace(self):
        x, memory = np.ones(1000, "f4"), np.zeros(1024, "u1")
        workspace = memory[-memory.ctypes.data % 256 :][: lib.normalise.workspace_bytes(x)]
        lib.normalise(x, workspace=workspace)
        assert_array_equal(workspace.view("f4")[:4], [256, 256, 256, 232])
        with self.assertRaisesRegex(tilec.CallError, "the workspace has 8 bytes") as caught:
            lib.normalise(x, workspace=workspace[:8])
        self.assertEqual(caught.exception.status, 2)
        self.assertRaisesRegex(ValueError, "no gaps", lib.normalise, x, workspace=memory[::2])

    def test_the_variant_decides_the_shape(self):
        assert_array_equal(lib.chunk_sums(np.ones(10, "f4")), [4, 4, 2])
        assert_array_equal(lib.chunk_sums(np.ones(65, "f4")), [16, 16, 16, 16, 1])

    def test_computed_sizes(self):
        x = np.ones(8, "f4")
        y, z = lib.count(x, -3, z=np.empty(2, "i4"))
        assert_array_equal(y, np.add.outer(range(13), range(4)))
        assert_array_equal(z, [0, 1])
        self.assertRaisesRegex(TypeError, "'z' is missing, and no input gives", lib.count, x, 0)
        self.assertRaisesRegex(tilec.ArgumentError, "negative", lib.count, x, -17, z=z)
        self.assertRaisesRegex(tilec.ArgumentError, "too large", lib.count, x, 2**62, z=z)

    def test_packed_and_column_major(self):
        codes = np.array([[0x21, 0x43], [0x65, 0x17], [0x11, 0x22]], "u1")
        negated, columns = lib.negate_codes(codes)
        assert_array_equal(negated, codes ^ 0x88)
        assert_array_equal(columns, [[0.5, 1, 1.5, 2], [3, 4, 6, 0.5], [0.5, 0.5, 1, 1]])
        self.assertTrue(columns.flags.f_contiguous)
        empty = np.lib.stride_tricks.as_strided(codes, (3, 0), (1, 1))
        self.assertEqual([each.shape for each in lib.negate_codes(empty)], [(3, 0), (3, 0)])

    def test_threads(self):
        with ThreadPoolExecutor(4) as pool:
            norms = pool.map(lambda n: lib.normalise(np.ones(n * n, "f4"))[1], range(1, 60))
        assert_allclose(list(norms), range(1, 60), rtol=1e-6)


class Arguments(unittest.TestCase):
    def test_scalars(self):
        seen = np.zeros(6)
        lib.scalars(seen, np.True_, np.int64(-128), 2**63, 0.1, 0.1, workspace=15)
        assert_array_equal(seen, [1, -128, 2.0**63, np.float16(0.1), 0.1, 15])

    def test_wrong_scalars(self):
        good = {"seen": np.zeros(6), "a": True, "b": 0, "c": 0, "d": 0, "e": 0, "workspace": 0}
        for error, name, values in (
            (OverflowError, "b", (128, -129, 2**70)),
            (OverflowError, "c", (-1, 2**64)),
            (OverflowError, "workspace", (16,)),
            (TypeError, "a", (2, "yes")),
            (TypeError, "b", (1.0, None)),
            (TypeError, "e", ("1", X)),
        ):
            for value in values:
                with self.assertRaisesRegex(error, f"scalars: argument '{name}'"):
                    lib.scalars(**{**good, name: value})

    def test_wrong_calls(self):
        self.assertRaisesRegex(TypeError, "'scale' is missing", lib.affine, X)
        self.assertRaisesRegex(TypeError, "'x' is given twice", lib.affine, X, x=X, scale=1)
        self.assertRaisesRegex(TypeError, "no parameter 'z'", lib.affine, X, z=1)
        self.assertRaisesRegex(TypeError, "got 5 arguments", lib.affine, X, None, None, 1, 2)
        self.assertRaisesRegex(AttributeError, "it has accumulate, affine", getattr, lib, "afine")

    def test_the_runtimes_messages(self):
        for x, bias, message in (
            (X.astype("f8"), None, "'x' has type f64, expected f32"),
            (X[0], None, "'x' has rank 1, expected 2"),
            (np.ones((1,) * 20, "f4"), None, "'x' has rank 20, expected 2"),
            (X, X[0, :4], "'bias' has size 4"),
        ):
            with self.assertRaisesRegex(tilec.ArgumentError, f"^affine: .*{message}") as caught:
                lib.affine(x, bias, scale=1)
        self.assertEqual(pickle.loads(pickle.dumps(caught.exception)).status, 1)

    def test_help(self):
        for subject in (lib, lib.affine):
            text = pydoc.render_doc(subject, renderer=pydoc.plaintext)
            self.assertIn("affine(x: f32[M, N] | bf16[M, N], bias: Optional[f32[N]]", text)
            self.assertIn("y = scale * x + bias.", text)
        self.assertEqual(
            str(inspect.signature(lib.normalise)),
            "(x: f32[N], y: Out[f32[N]] = None, norm: Out[f32[()]] = None, *, workspace=None)",
        )
        self.assertEqual(lib.affine.targets, ("cpu",))


unittest.main()
