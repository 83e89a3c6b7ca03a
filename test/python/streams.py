# RUN: tilec %root/examples/cpp/normalise.tile --target sm_80 --ptxas none --tvm-ffi -o %t.so
# RUN: tilec %root/examples/cpp/normalise.tile --target sm_80 --emit=llvm -o %t.ll
# RUN: env LD_LIBRARY_PATH=%build/test/examples MOCK_CUDA_MODULE=%t.ll %python %s %t.so
"""GPU tensors, against a driver that runs a stream's work only once it is waited for."""

import ctypes
import sys
import unittest

import numpy as np
import tvm_ffi
from numpy.testing import assert_allclose

import tilec

PATH = sys.argv.pop()
normalise = tilec.load(PATH).normalise
cuda = ctypes.CDLL("libcuda.so.1")
pointer_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class GpuArray:
    """A framework that the package does not know. Its GPU's memory is the host's."""

    device, float32, uint8 = "gpu", "f4", "u1"

    def __init__(self, array):
        self.array, self.streams = array, []

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, stream=None):
        self.streams.append(stream)
        capsule = self.array.__dlpack__()
        ctypes.c_int32.from_address(pointer_in(capsule, b"dltensor") + 8).value = 2
        return capsule

    def __array_namespace__(self):
        return GpuArray

    @staticmethod
    def empty(shape, dtype, device):
        memory = np.zeros(shape[0] + 256, dtype)
        return GpuArray(memory[-memory.ctypes.data % 256 // memory.itemsize :][: shape[0]])


class Streams(unittest.TestCase):
    def setUp(self):
        self.stream = ctypes.c_void_p()
        cuda.cuStreamCreate(ctypes.byref(self.stream), 0)
        self.x, self.y = np.array([3, 4], "f4"), GpuArray(np.zeros(2, "f4"))
        self.workspace = GpuArray.empty([256], "u1", None)

    def assert_runs_on_the_stream(self):
        cuda.cuStreamSynchronize(None)
        self.assertFalse(self.y.array.any())
        cuda.cuStreamSynchronize(self.stream)
        assert_allclose(self.y.array, [0.6, 0.8], rtol=1e-6)

    def test_the_first_tensor_chooses_the_stream(self):
        x = tilec.Pointer(self.x.ctypes.data, "f32", [2], device="cuda:0", stream=self.stream.value)
        normalise(x, self.y, workspace=self.workspace)
        self.assertEqual(set(self.y.streams), {self.stream.value})
        self.assert_runs_on_the_stream()

    def test_an_unknown_framework_is_waited_for(self):
        x = GpuArray(self.x)
        assert_allclose(normalise(x).array, [0.6, 0.8], rtol=1e-6)
        self.assertEqual(set(x.streams), {1})

    def test_a_call_may_need_more_workspace_than_the_last(self):
        sizes = 2, 100_000, 3
        arrays = [np.ones(size, "f4") for size in sizes]
        needs = [normalise.workspace_bytes(GpuArray(array)) for array in arrays]
        self.assertGreater(needs[1], needs[0])
        for array in arrays:
            assert_allclose(normalise(GpuArray(array)).array, array.size**-0.5, rtol=1e-5)

    def test_wrong_devices(self):
        with self.assertRaisesRegex(tilec.ArgumentError, "'y' is on cpu, but 'x' is on cuda:0"):
            normalise(GpuArray(self.x), self.y.array)
        with self.assertRaisesRegex(ValueError, "'workspace' is not on the device"):
            normalise(GpuArray(self.x), workspace=self.workspace.array)
        with self.assertRaisesRegex(tilec.CallError, "only for sm_80"):
            normalise(self.x)

    def test_tvm_ffi_gives_the_stream(self):
        tensors = [tvm_ffi.from_dlpack(t) for t in (GpuArray(self.x), self.y, self.workspace)]
        module = tvm_ffi.load_module(PATH)
        with tvm_ffi.use_raw_stream(tvm_ffi.device("cuda:0"), self.stream.value):
            module.normalise(*tensors)
        self.assert_runs_on_the_stream()


unittest.main()
