# RUN: rm -rf %t && mkdir %t && cd %t && %python %s %build/test/runtime
"""`tilec run` on files as NumPy and safetensors write them."""

import json
import os
import shutil
import struct
import subprocess
import sys
import unittest
from pathlib import Path
from unittest import mock

import ml_dtypes
import numpy as np

SOURCE = Path(__file__).parent / "Inputs" / "run.tile"
MOCK_DRIVER = sys.argv.pop()


def bf16_bits(values):
    return (np.asarray(values, np.float32).view(np.uint32) >> 16).astype(np.uint16)


def save_npy(name, array, version=None):
    with open(name, "wb") as file:
        np.lib.format.write_array(file, array, version)


def save_safetensors(name, **tensors):
    header, data = {"__metadata__": {"format": "pt"}}, b""
    for key, (dtype, array) in tensors.items():
        offsets = [len(data), len(data) + array.nbytes]
        header[key] = {"dtype": dtype, "shape": array.shape, "data_offsets": offsets}
        data += array.tobytes()
    text = json.dumps(header).encode()
    Path(name).write_bytes(struct.pack("<Q", len(text)) + text + data)


class RunTest(unittest.TestCase):
    x = np.arange(30, dtype=np.float32).reshape(3, 10)

    def setUp(self):
        save_npy("x.npy", self.x)
        save_npy("total.npy", np.ones(3, np.float32))

    def tilec(self, arguments):
        shutil.rmtree("out", ignore_errors=True)
        command = ["tilec", "run", SOURCE, "-o", "out", "--entry", *arguments.split()]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def assert_writes(self, arguments, **expected):
        result = self.tilec(arguments)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertEqual({path.stem for path in Path("out").iterdir()}, set(expected))
        for name, array in expected.items():
            np.testing.assert_array_equal(np.load(f"out/{name}.npy"), array, strict=True)

    def assert_refuses(self, arguments, message):
        result = self.tilec(arguments)
        self.assertEqual(result.returncode, 1)
        self.assertRegex(result.stderr, f"error: .*{message}")
        self.assertFalse(Path("out").exists())

    def assert_mixes(self, arguments, y):
        self.assert_writes(f"mix total=total.npy {arguments}", y=bf16_bits(y), total=1 + y.sum(1))

    def test_scalars_inout_and_an_absent_tensor(self):
        self.assert_mixes("x=x.npy gain=-2.5e-1", self.x * np.float32(-0.25))

    def test_a_type_that_numpy_lacks_travels_as_bits(self):
        save_npy("bias.npy", bf16_bits(np.arange(10)), version=(3, 0))
        self.assert_mixes("x=x.npy gain=1 bias=bias.npy", self.x + np.arange(10, dtype=np.float32))

    def test_safetensors_by_name_and_by_key(self):
        save_safetensors("w.safetensors", x=("F32", self.x), b=("BF16", bf16_bits([2] * 10)))
        self.assert_mixes("x=w.safetensors gain=1 bias=w.safetensors:b", self.x + 2)
        self.assert_refuses("mix bias=w.safetensors", "no tensor 'bias'.*b, x")

    def test_empty_tensors(self):
        save_npy("x.npy", self.x[:, :0])
        self.assert_mixes("x=x.npy gain=1", self.x[:, :0])

    def test_a_size_by_name_and_a_four_bit_output(self):
        packed = np.array([[0x43, 0x65], [0x54, 0x76]], np.uint8)
        self.assert_writes("ramp start=3 N=4", y=packed)
        self.assert_refuses("ramp start=3", "add N=SIZE")
        self.assert_refuses("ramp start=256 N=2", "'start' has type u8")
        self.assert_refuses(f"ramp start=0 N={2**63 - 1}", "too large")

    def test_a_size_chooses_the_variant_and_a_scalar_is_a_size(self):
        self.assert_writes("tagged rows=3 N=3", y=np.full((4, 3), 2, np.int32))
        self.assert_refuses("tagged rows=3 N=4", "no variant fits")

    def test_byte_order_fortran_order_and_required_strides(self):
        x = np.arange(24).reshape(2, 3, 4)
        save_npy("big.npy", np.asfortranarray(x.astype(">i2")), version=(2, 0))
        self.assert_writes("transpose x=big.npy", y=x.T.astype(np.int16))
        save_npy("wide.npy", x.astype(np.float64))
        self.assert_writes("transpose x=wide.npy", y=x.T.astype(np.float64))

    def test_the_simulator_runs_the_same_call(self):
        self.assert_mixes("x=x.npy gain=2 --target sm_80 --simulate", self.x * 2)

    def test_a_gpu_target_copies_its_tensors_there_and_back(self):
        # The mock driver runs no kernel, so each output comes back as it went.
        arguments = "mix x=x.npy gain=2 total=total.npy --target sm_90a --ptxas none"
        with mock.patch.dict(os.environ, LD_LIBRARY_PATH=MOCK_DRIVER):
            self.assert_writes(arguments, y=bf16_bits(0 * self.x), total=np.ones(3, np.float32))

    def test_wrong_arguments_are_named(self):
        self.assert_refuses("mixx", "no function 'mixx'.*mix, ramp, transpose")
        self.assert_refuses("mix x=x.npy total=total.npy", "'gain' is missing")
        self.assert_refuses("mix z=1", "no parameter or size 'z'")
        self.assert_refuses("mix x=x.npy gain=1 total=total.npy M=4", "M=4, but argument 'x'")
        self.assert_refuses("mix x=total.npy gain=1 total=total.npy", "'x' has rank 1, expected 2")
        save_npy("x.npy", self.x.astype(np.float64))
        self.assert_refuses("mix x=x.npy gain=1 total=total.npy", "'x' has type f64, expected f32")

    def test_types_of_ml_dtypes(self):
        save_npy("bias.npy", np.arange(10).astype(ml_dtypes.bfloat16))
        self.assert_mixes("x=x.npy gain=1 bias=bias.npy", self.x + np.arange(10, dtype=np.float32))
        for name in "float8_e4m3fn", "float8_e5m2", "int4":
            save_npy(f"{name}.npy", np.array([1, 2]).astype(getattr(ml_dtypes, name)))
        self.assert_writes("widen x=float8_e4m3fn.npy", y=np.float32([1, 2]))
        self.assert_refuses("widen x=float8_e5m2.npy", "'x' has type f8e5m2, expected f8e4m3")
        self.assert_refuses("ramp start=0 y=int4.npy", "does not name, expected u4; pack those")

    def test_damaged_files_are_named(self):
        whole = Path("x.npy").read_bytes()
        save_npy("complex.npy", np.zeros(1, np.complex64))
        cases = [
            ("a.npy", whole[:-1], "truncated"),
            ("a.npy", whole[:20], "truncated"),
            ("a.npy", whole + b"\r", "damaged"),
            ("a.npy", b"text", "not a .npy file"),
            ("a.npy", whole.replace(b"(3, 10)", b"(3, -1)"), "negative"),
            ("a.npy", Path("complex.npy").read_bytes(), "type '<c8'"),
            ("a.safetensors", struct.pack("<Q", 2**63), "truncated"),
            ("a.safetensors", struct.pack("<Q", 10**6) + b"[" * 10**6, "not a JSON object"),
        ]
        for name, contents, message in cases:
            Path(name).write_bytes(contents)
            self.assert_refuses(f"mix x={name}", f"cannot read 'x' from '{name}': .*{message}")


unittest.main()
