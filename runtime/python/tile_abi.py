"""The calling convention of runtime/tile.h, for ctypes."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

CPU, CUDA, ROCM = 1, 2, 10
ERROR_ARGUMENT = 1

# DLPack's type code and width, by the type's name in a .tile file.
ELEMENT_TYPES = {
    "bool": (6, 8),
    **{f"i{bits}": (0, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"u{bits}": (1, bits) for bits in (4, 8, 16, 32, 64)},
    **{f"f{bits}": (2, bits) for bits in (16, 32, 64)},
    "bf16": (4, 16),
    "f8e4m3": (10, 8),
    "f8e4m3fnuz": (11, 8),
    "f8e5m2": (12, 8),
    "f8e8m0": (14, 8),
    "f4e2m1": (17, 4),
}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Call(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("stream", ctypes.c_void_p),
        ("workspace", ctypes.c_void_p),
        ("workspace_bytes", ctypes.c_size_t),
    )


class CallError(RuntimeError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def tensor(
    address: int, device: tuple[int, int], type: str, shape: Sequence[int], strides: Sequence[int]
) -> Any:
    """A `const tile_tensor *`. Strides count elements."""
    array = ctypes.c_int64 * len(shape)
    fields = (address, *device, len(shape), *ELEMENT_TYPES[type], 1, array(*shape), array(*strides))
    return ctypes.pointer(Tensor(*fields))


class Function:
    """An exported function. Its arguments are `tensor()`s, None, or ctypes scalars."""

    def __init__(self, lookup: Callable[[str], Any], name: str) -> None:
        """`lookup` gives a symbol as a ctypes function, as a `CDLL`'s `__getitem__` does."""
        self._run = lookup(name)
        self._workspace = lookup(f"{name}_workspace")
        self._last_error = lookup("tile_last_error")
        self._last_error.restype = ctypes.c_char_p

    def workspace_bytes(self, arguments: Sequence[Any]) -> int:
        size = ctypes.c_size_t()
        self._check(self._workspace(*arguments, None, ctypes.byref(size)))
        return size.value

    def __call__(
        self, arguments: Sequence[Any], workspace: int, workspace_bytes: int, stream: int = 0
    ) -> None:
        call = Call(ctypes.sizeof(Call), stream, workspace, workspace_bytes)
        self._check(self._run(*arguments, ctypes.byref(call)))

    def _check(self, status: int) -> None:
        if status:
            raise CallError(status, self._last_error().decode())
