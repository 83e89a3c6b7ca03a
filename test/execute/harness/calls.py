"""The `run` that a case receives: calls its function and checks everything that it touched."""

import contextlib

import numpy as np

import tilec

from . import traffic
from .backends import Failure
from .data import DTYPES
from .expect import Output
from .memory import (
    GUARD,
    INPUT_POISON,
    OUTPUT_POISON,
    LaidOut,
    aligned_copy,
    store,
)


class Run:
    def __init__(self, case, backend, sanitized):
        self._function, self._parameters = backend.function(case), case.parameters()
        self._memory, self._sanitized = backend.memory, sanitized
        self.fast = not (backend.simulated or sanitized)  # whether large inputs are affordable
        self.on_host = backend.memory.device == "cpu"  # so sparse layouts are affordable
        self.allocation_unit = 1  # bytes
        self.calls = 0
        self._program, self._backend = case.program, backend
        self.watched = traffic.is_watched(case, backend)
        self.traffic = {}  # of the last call, by kernel, if watched

    def __call__(self, *arguments, layouts=("padded", "skewed")):
        """Takes arrays for inputs, an `Output` for each output, numbers for scalars, or None.

        The default layouts reach each launch's fast version and its general one.
        """
        for layout in layouts:
            try:
                complaints = self._call(arguments, layout)
            except (tilec.CallError, Failure) as error:
                complaints = [str(error).rstrip()]
            if complaints:
                raise Failure("\n".join([f"{layout} {self._describe(arguments)}", *complaints]))

    def refused(self, *arguments):
        """The call must fail its checks."""
        try:
            self._call(arguments, "padded")
        except tilec.ArgumentError:
            return
        raise Failure(f"{self._describe(arguments)} was not refused")

    def workspace_bytes(self, processors, *shapes):
        """For contiguous tensors of these shapes, on a device of this size if it is simulated."""
        tensors = [
            tilec.Pointer(0, type, shape, device=self._memory.device)
            for type, shape in zip(self._parameters.values(), shapes, strict=True)
        ]
        simulated = self._backend.simulated
        with self._backend.counting(processors) if simulated else contextlib.nullcontext():
            return self._function.workspace_bytes(*tensors)

    def _call(self, arguments, layout):
        self.calls += 1
        passed, tensors = [], []
        for (name, type), value in zip(self._parameters.items(), arguments, strict=True):
            value, its_layout = _unwrap(value, layout)
            if isinstance(value, np.ndarray | Output):
                storage = _store_argument(value, type, its_layout)
                tensors.append((name, value, storage))
                passed.append(self._upload(storage))
            else:
                passed.append(value)

        size = self._function.workspace_bytes(*passed)
        workspace = aligned_copy(np.full(size + GUARD, INPUT_POISON, np.uint8))
        counting = self._backend.counting() if self.watched else contextlib.nullcontext({})
        try:
            address, device = self._upload_part(workspace, size), self._memory.device
            given = tilec.Pointer(address, "u8", [size], device=device)
            with counting as self.traffic:
                self._function(*passed, workspace=given)
        finally:
            self._memory.finish()

        complaints = list(traffic.complaints(self._program, self.traffic))
        if (workspace[size:] != INPUT_POISON).any():
            complaints.append("written past the end of the workspace")
        for name, value, storage in tensors:
            written = isinstance(value, Output)
            if (strays := storage.stray_writes(written)).size:
                complaints.append(f"{name}: {strays.size} stray writes, at offsets {strays[:4]}")
            if written:
                complaints += [f"{name}: {line}" for line in value.complaints(storage.read())]
        return complaints

    def _upload_part(self, data, used):
        # A sanitizer sees an overrun only if the allocation ends where the tensor does.
        used += -used % self.allocation_unit
        return self._memory.upload(data[: max(used, 1)] if self._sanitized else data)

    def _upload(self, storage):
        address = self._upload_part(storage.bytes, storage.end_byte) + storage.first_byte
        device = self._memory.device
        return tilec.Pointer(address, storage.type, storage.shape, storage.strides, device)

    def _describe(self, arguments):
        values = (_unwrap(value, None)[0] for value in arguments)
        return ", ".join(
            f"{name}{list(value.shape)}" if hasattr(value, "shape") else f"{name}={value}"
            for name, value in zip(self._parameters, values, strict=True)
        )


def _unwrap(value, layout):
    return (value.value, value.layout) if isinstance(value, LaidOut) else (value, layout)


def _store_argument(value, type, layout):
    if isinstance(value, np.ndarray):
        return store(value, layout, INPUT_POISON)
    if value.initial is not None:
        return store(value.initial, layout, OUTPUT_POISON)
    dtype = DTYPES[value.type or type]
    garbage = np.full(dtype.itemsize, OUTPUT_POISON, np.uint8).view(dtype).reshape(())
    return store(np.broadcast_to(garbage, value.shape), layout, OUTPUT_POISON)
