"""How each framework's tensors are read and made, and on which stream its work goes.

The native module asks `of_type` once for each type. No framework is imported here: whoever has one
of its tensors has done that.
"""

import ctypes
import importlib
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import internals
from .errors import CallError
from .signature import NAMES, TYPES

CPU, CUDA, ROCM, CUDA_MANAGED = 1, 2, 10, 13
DEVICES = {"cpu": CPU, "cuda": CUDA, "rocm": ROCM}

_TYPE_OF_NAME = {name: type for type, name in NAMES.items()}

# A shape in elements, a type, and the axis that has stride 1.
Description = tuple[tuple[Any, ...], str, int]


@dataclass(frozen=True)
class Pointer:
    """Memory that belongs to no framework, as a tensor.

    `type` is spelt as in a .tile file, and `strides` count elements. `device` is "cpu", "cuda:0",
    "rocm:1" or the like. A call whose first tensor is a Pointer runs on its `stream`.
    """

    address: int
    type: str
    shape: Sequence[int]
    strides: Sequence[int] | None = None
    device: str = "cpu"
    stream: int = 0


def _fields(pointer: Pointer, read_only: bool = False) -> tuple[Any, ...]:
    kind, _, ordinal = pointer.device.partition(":")
    if kind not in DEVICES or pointer.type not in TYPES:
        raise TypeError(f"there is no {pointer.type} on {pointer.device}")
    shape, strides = tuple(pointer.shape), pointer.strides
    if strides is None:
        strides = [1] * len(shape)
        for axis in reversed(range(1, len(shape))):
            strides[axis - 1] = strides[axis] * shape[axis]
    if len(strides) != len(shape):
        raise TypeError(f"it has {len(shape)} sizes but {len(strides)} strides")
    device = (DEVICES[kind], int(ordinal or 0))
    return pointer.address, device, (*TYPES[pointer.type], 1), shape, tuple(strides), read_only


def type_of(dtype: object) -> str:
    """Four-bit elements that a framework keeps in pairs count as bytes."""
    name = str(dtype).removeprefix("torch.")
    if name == "float4_e2m1fn_x2":
        return "u8"
    if name not in _TYPE_OF_NAME:
        raise TypeError(f"no parameter can have the type {name}")
    return _TYPE_OF_NAME[name]


class Framework:
    """Any producer of DLPack tensors. Its streams are unknown, so a call waits for its launches."""

    has_buffers = False
    waits = True

    def __init__(self, exchange: object) -> None:
        self.exchange = exchange

    def export(self, tensor: Any, stream: int | None = None) -> object:
        """A DLPack capsule or `_fields`, ready for use on `stream`."""
        device, options = tensor.__dlpack_device__()[0], {}
        if device in (CUDA, CUDA_MANAGED, ROCM):
            stream = self.stream(tensor) if stream is None else stream
            options["stream"] = stream or (0 if device == ROCM else 1)  # the default, to DLPack
        try:
            return tensor.__dlpack__(max_version=(1, 1), **options)
        except TypeError:  # from before DLPack 1
            return tensor.__dlpack__(**options)

    def stream(self, tensor: Any) -> int:
        return 0

    def wait(self, tensor: Any) -> None:
        device, ordinal = tensor.__dlpack_device__()
        if status := (_wait_for_hip if device == ROCM else _wait_for_cuda)(ordinal):
            raise CallError(f"waiting for the launches failed with the driver's error {status}")

    def output(self, like: Any, description: Description) -> Any:
        shape, type, unit = description
        if type not in NAMES:
            shape, type = (
                tuple((n + 1) // 2 if axis == unit else n for axis, n in enumerate(shape)),
                "u8",
            )
        last = len(shape) - 1
        if unit == last:
            return self.empty(like, shape, type)
        stored = self.empty(like, (*shape[:unit], *shape[unit + 1 :], shape[unit]), type)
        return self.permute(stored, (*range(unit), last, *range(unit, last)))

    def empty(self, like: Any, shape: tuple[int, ...], type: str) -> Any:
        space = like.__array_namespace__() if hasattr(like, "__array_namespace__") else None
        if not hasattr(space, NAMES[type]):
            raise TypeError(
                f"cannot make a tensor of {type} like a {like.__class__.__name__}; "
                "give the outputs and the workspace"
            )
        assert space is not None
        return space.empty(shape, dtype=getattr(space, NAMES[type]), device=like.device)

    def permute(self, tensor: Any, order: tuple[int, ...]) -> Any:
        return tensor.__array_namespace__().permute_dims(tensor, order)


class Pointers(Framework):
    waits = False

    def export(self, tensor: Pointer, stream: int | None = None) -> object:
        return _fields(tensor)

    def stream(self, tensor: Pointer) -> int:
        return tensor.stream


class Buffers(Framework):
    """NumPy, and whatever else has Python's buffer protocol."""

    has_buffers = True

    def export(self, tensor: Any, stream: int | None = None) -> object:
        """For what a buffer cannot describe, such as the types of ml_dtypes."""
        if not hasattr(tensor, "__array_interface__"):
            raise TypeError(f"a {type(tensor).__name__} has neither __dlpack__ nor a plain buffer")
        element = type_of(tensor.dtype)
        steps = zip(tensor.shape, tensor.strides, strict=True)
        if any(size > 1 and stride % tensor.itemsize for size, stride in steps):
            raise TypeError("its strides are not whole elements")
        address, read_only = tensor.__array_interface__["data"]
        if not isinstance(tensor, sys.modules["numpy"].ndarray):  # its address is a temporary's
            raise TypeError(f"a {type(tensor).__name__} is not an array")
        strides = [stride // tensor.itemsize for stride in tensor.strides]
        return _fields(Pointer(address, element, tensor.shape, strides), read_only)

    def empty(self, like: Any, shape: tuple[int, ...], type: str) -> Any:
        numpy = importlib.import_module("numpy")
        if type.startswith(("bf", "f8")):
            return numpy.empty(shape, getattr(importlib.import_module("ml_dtypes"), NAMES[type]))
        return numpy.empty(shape, NAMES[type])

    def permute(self, tensor: Any, order: tuple[int, ...]) -> Any:
        return tensor.transpose(order)


class CuPy(Framework):
    waits = False

    def stream(self, tensor: Any) -> int:
        return sys.modules["cupy"].cuda.get_current_stream(tensor.device.id).ptr

    def empty(self, like: Any, shape: tuple[int, ...], type: str) -> Any:
        with like.device:
            return sys.modules["cupy"].empty(shape, NAMES[type])

    def permute(self, tensor: Any, order: tuple[int, ...]) -> Any:
        return tensor.transpose(order)


class PyTorch(Framework):
    """`export` and `stream` serve releases that lack DLPack's table of C functions."""

    waits = False

    def __init__(self, exchange: object) -> None:
        super().__init__(exchange)
        self._torch = sys.modules["torch"]
        self._dtypes = {
            type: getattr(self._torch, name)
            for type, name in NAMES.items()
            if hasattr(self._torch, name)
        }

    def pointer(self, tensor: Any, address: int) -> Pointer:
        device = str(tensor.device).replace("cuda", "rocm" if self._torch.version.hip else "cuda")
        shape, strides = list(map(int, tensor.shape)), list(map(int, tensor.stride()))
        return Pointer(address, type_of(tensor.dtype), shape, strides, device)

    def check_values(self, tensor: Any) -> None:
        """The memory of `z.conj().imag` holds the negatives of its values."""
        if tensor.is_neg():
            raise TypeError("its negation is pending; call resolve_neg() on it")

    def export(self, tensor: Any, stream: int | None = None) -> object:
        self.check_values(tensor)
        return _fields(self.pointer(tensor, tensor.data_ptr()))

    def stream(self, tensor: Any) -> int:
        return self._torch.cuda.current_stream(tensor.device).cuda_stream

    def empty(self, like: Any, shape: tuple[int, ...], type: str) -> Any:
        return like.new_empty(shape, dtype=self._dtypes[type])

    def permute(self, tensor: Any, order: tuple[int, ...]) -> Any:
        return tensor.permute(order)


def of_type(kind: type) -> Framework:
    def is_from(module: str, name: str) -> bool:
        return issubclass(kind, getattr(sys.modules.get(module), name, ()))

    if is_from("torch", "Tensor"):
        internals.are_known()
        return PyTorch(getattr(kind, "__dlpack_c_exchange_api__", None))
    if issubclass(kind, Pointer):
        return Pointers(None)
    if is_from("cupy", "ndarray"):
        return CuPy(None)
    if is_from("numpy", "ndarray") or not hasattr(kind, "__dlpack__"):
        return Buffers(None)
    return Framework(None)


def _wait_for_cuda(ordinal: int) -> int:
    cuda, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    if status := cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), ordinal):
        return status
    if not (status := cuda.cuCtxPushCurrent_v2(context)):
        status = cuda.cuStreamSynchronize(None)
        cuda.cuCtxPopCurrent_v2(ctypes.byref(context))
    cuda.cuDevicePrimaryCtxRelease_v2(ordinal)
    return status


def _wait_for_hip(ordinal: int) -> int:
    with open("/proc/self/maps") as maps:  # the framework's copy, which the call used
        path = next(line.split(maxsplit=5)[5].strip() for line in maps if "libamdhip64" in line)
    hip, before = ctypes.CDLL(path), ctypes.c_int()
    if status := hip.hipGetDevice(ctypes.byref(before)) or hip.hipSetDevice(ordinal):
        return status
    status = hip.hipDeviceSynchronize()
    hip.hipSetDevice(before)
    return status
