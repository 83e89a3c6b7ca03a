"""Lays tensors out in poisoned storage, so that a stray read or write changes a result."""

import mmap
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .data import bit_width, type_of

GUARD = 512  # elements before and after a tensor; a multiple of any alignment that matters
INPUT_POISON = 0xFF  # NaN in every float type that has one, but f8e4m3fnuz
OUTPUT_POISON = 0xF7  # large, and not a value that a reference is likely to give
FAR = 2**32
MAP_NORESERVE = 0x4000  # Linux's, which Python names only from 3.13


@dataclass
class LaidOut:
    """An argument that keeps this layout whichever the call uses for the others."""

    value: object
    layout: str


def strides_and_offset(shape, bits, layout):
    """Where the elements go, in elements from an aligned address.

    dense       contiguous
    padded      16-byte aligned rows with poison behind every axis: a launch's fast version
    skewed      rows of odd length at an odd address: its general version
    transposed  as padded, with the axes in the opposite order
    reversed    negative strides that skip every other element
    repeated    as padded, with a stride of 0 on the first axis
    """
    if layout == "transposed":
        strides, offset = strides_and_offset(shape[::-1], bits, "padded")
        return strides[::-1], offset
    if layout == "repeated":
        strides, offset = strides_and_offset(shape[1:], bits, "padded")
        return [0, *strides], offset

    per_byte, per_16_bytes = max(1, 8 // bits), 128 // bits
    strides, pitch = [], 2 if layout == "reversed" else 1
    for size in reversed(shape):
        strides.insert(0, pitch)
        if len(strides) > 1 or layout == "reversed":
            pitch *= size + (layout != "dense")
        elif layout == "dense":
            pitch = -(-size // per_byte) * per_byte
        elif layout == "padded":
            pitch = (size // per_16_bytes + 1) * per_16_bytes
        else:
            pitch = (size // per_byte + 1 | 1) * per_byte
    if layout == "reversed":
        last = sum(stride * max(size - 1, 0) for stride, size in zip(strides, shape, strict=True))
        return [-stride for stride in strides], last
    return strides, per_byte if layout == "skewed" else 0


class Storage:
    """A tensor among its guards. `bytes` is what the kernel is given and may change."""

    def __init__(self, array, layout, poison):
        self.type, self.shape = type_of(array), array.shape
        self.bits = bit_width(self.type)
        self.strides, offset = strides_and_offset(self.shape, self.bits, layout)
        self._dtype, self._first = array.dtype, GUARD + offset
        self.first_byte = self._first * self.bits // 8

        axes = zip(self.strides, self.shape, strict=True)
        end = self._first + 1 + sum(max(s, 0) * max(n - 1, 0) for s, n in axes)
        self.end_byte = -(-end * self.bits // 8)
        count = (end + GUARD) // 2 * 2
        fill = poison & 0xF if self.bits == 4 else poison
        cells = np.full(count * array.itemsize, fill, np.uint8).view(f"u{array.itemsize}")
        self._elements(cells)[...] = array.view(cells.dtype)
        if self.bits == 4:  # ml_dtypes gives each value a byte
            cells &= 0xF
        self._before = cells
        packed = cells[::2] | cells[1::2] << 4 if self.bits == 4 else cells.view(np.uint8)
        self.bytes = aligned_copy(packed)

    def read(self):
        return self._elements(self._cells()).copy().view(self._dtype)

    def stray_writes(self, writable):
        """The positions, relative to the first element, that changed and should not have."""
        changed = self._cells() != self._before
        if writable:
            self._elements(changed)[...] = False
        return np.flatnonzero(changed) - self._first

    def _cells(self):
        if self.bits == 4:
            return np.stack([self.bytes & 0xF, self.bytes >> 4], axis=-1).ravel()
        return self.bytes.view(self._before.dtype)

    def _elements(self, cells):
        strides = [stride * cells.itemsize for stride in self.strides]
        return as_strided(cells[self._first :], self.shape, strides)


class SparseStorage:
    """A tensor that spans many GiB of the host's addresses, of which few pages are ever touched.

    apart  each position of the first axis is 2^31 + 1024 elements from the next
    last   the array is only the end of the tensor, whose first axis has FAR more positions
    """

    LAYOUTS = ("apart", "last")

    def __init__(self, array, layout, poison):
        parts = np.split(array, len(array)) if layout == "apart" else [array]
        self._parts = [Storage(part, "padded", poison) for part in parts]
        first = self._parts[0]
        self.type, self.first_byte, self.strides = first.type, first.first_byte, [*first.strides]
        skipped = FAR if layout == "last" else 0
        self.shape = (skipped + len(array), *array.shape[1:])
        if layout == "apart":
            self.strides[0] = 2**31 + 1024
        starts = [(skipped + i) * self.strides[0] * first.bits // 8 for i in range(len(parts))]
        self.end_byte = starts[-1] + first.end_byte
        flags = mmap.MAP_PRIVATE | MAP_NORESERVE
        self.bytes = np.frombuffer(mmap.mmap(-1, starts[-1] + first.bytes.size, flags), np.uint8)
        for part, start in zip(self._parts, starts, strict=True):
            window = self.bytes[start : start + part.bytes.size]
            window[:], part.bytes = part.bytes, window

    def read(self):
        return np.concatenate([part.read() for part in self._parts])

    def stray_writes(self, writable):
        return np.concatenate([part.stray_writes(writable) for part in self._parts])


def store(array, layout, poison):
    return (SparseStorage if layout in SparseStorage.LAYOUTS else Storage)(array, layout, poison)


def aligned_copy(data):
    room = np.empty(data.size + 256, np.uint8)
    start = -room.ctypes.data % 256
    room[start : start + data.size] = data
    return room[start : start + data.size]
