"""Shared libraries of compiled functions."""

import ctypes
import inspect
import keyword
import mmap
import os
import struct
import sys
import types
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from . import _native
from .errors import LoadError
from .signature import Parameter, Signature

_SIGNATURE = "tile_signature_"
_DYNAMIC_SYMBOLS = 11  # ELF's number for that kind of section


class _Text(str):
    """An annotation that shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


class Function(_native.Function):
    """An exported function. It returns its `Out` tensors, and allocates those not given."""

    __name__: str
    __qualname__: str
    __signature__: inspect.Signature
    _signature: Signature

    @classmethod
    def from_symbols(cls, name: str, address_of: Callable[[str], int]) -> Self:
        """Makes a function of code that is already in memory, and stays there."""
        signature = Signature(ctypes.string_at(address_of(_SIGNATURE + name)))
        parameters: list[Parameter] = []
        for each in (*signature.parameters, Parameter("workspace", True, 0, 0, True, True)):
            spelling = each.name
            while keyword.iskeyword(spelling) or any(p.name == spelling for p in parameters):
                spelling += "_"
            parameters.append(each._replace(name=sys.intern(spelling)))
        addresses = address_of(f"tile_packed_{name}"), address_of("tile_last_error")
        self = cls(name, *addresses, tuple(parameters), signature.layouts, signature.decisive_count)
        self.__name__ = self.__qualname__ = name
        self.__doc__ = inspect.cleandoc(signature.doc) or f"The compiled function {name}."
        self.__signature__ = _python_signature(parameters, signature.annotations)
        self._signature = signature
        return self

    @property
    def targets(self) -> tuple[str, ...]:
        """The targets that it was compiled for."""
        return tuple(self._signature.targets)

    def workspace_bytes(self, /, *arguments: Any, **keywords: Any) -> int:
        """The size of the workspace that a call with these arguments needs."""
        return self._plan(*arguments, **keywords)[0]

    def __get__(self, instance: object, owner: type | None = None) -> Self:
        """With this, `help` and `inspect` take it for a function."""
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<tilec function {self.__name__}{self.__signature__}>"


def _python_signature(parameters: list[Parameter], annotations: list[str]) -> inspect.Signature:
    kind = inspect.Parameter
    shown = [
        kind(
            each.name,
            kind.POSITIONAL_OR_KEYWORD,
            default=None if each.optional or each.allocatable else kind.empty,
            annotation=_Text(annotation),
        )
        for each, annotation in zip(parameters[:-1], annotations, strict=True)
    ]
    shown.append(kind(parameters[-1].name, kind.KEYWORD_ONLY, default=None))
    # A parameter without a default may follow one that has one.
    return inspect.Signature(shown, __validate_parameters__=False)


class Library(types.ModuleType):
    """A loaded library. Its attributes are its functions."""

    __all__: list[str]

    def __getattr__(self, name: str) -> Function:
        raise AttributeError(f"{self.__file__} has no '{name}'; it has {', '.join(self.__all__)}")

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _Loaded(NamedTuple):
    library: Library
    modified: int


_loaded: dict[tuple[int, int], _Loaded] = {}  # by device and inode


def load(path: str | os.PathLike[str]) -> Library:
    """Opens a shared library made of tilec's objects. It stays loaded until the process ends."""
    path = Path(path).absolute()
    try:
        status = path.stat()
        identity = (status.st_dev, status.st_ino)
        if identity not in _loaded:
            _loaded[identity] = _Loaded(_open(path), status.st_mtime_ns)
    except OSError as error:
        raise LoadError(f"cannot read {path}: {error.strerror}") from None
    known = _loaded[identity]
    # Even the same bytes undo the relocations, so the content cannot tell `cp` from `touch`.
    if known.modified != status.st_mtime_ns:
        raise LoadError(
            f"{path} was modified in place after it was loaded, which can destroy the loaded code; "
            "restart, and replace a library by renaming a new file over it"
        )
    return known.library


def _open(path: Path) -> Library:
    try:
        symbols = [name for name in _defined_symbols(path) if name.startswith(_SIGNATURE)]
    except (ValueError, IndexError, OverflowError, struct.error):
        raise LoadError(f"{path} is not a shared library; make one with -o NAME.so") from None
    if not symbols:
        raise LoadError(f"{path} holds no function compiled by tilec")
    # Given a name that it has seen, dlopen returns the old code even if the file was replaced.
    earlier = sum(Path(each.library.__file__ or "") == path for each in _loaded.values())
    try:
        code = ctypes.CDLL(f"{path.parent}/{'./' * earlier}{path.name}")
    except OSError as error:
        raise LoadError(str(error)) from None

    def address_of(symbol: str) -> int:
        return ctypes.cast(code[symbol], ctypes.c_void_p).value or 0

    library = Library(path.stem, "Functions compiled by tilec.")
    library.__file__ = str(path)
    library.__all__ = sorted(symbol.removeprefix(_SIGNATURE) for symbol in symbols)
    for name in library.__all__:
        setattr(library, name, Function.from_symbols(name, address_of))
    return library


def _defined_symbols(path: Path) -> Iterator[str]:
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
        magic, kind, table, size, count = struct.unpack_from("<6s10xH22xQ10xHH", elf)
        if (magic, kind) != (b"\x7fELF\x02\x01", 3):
            raise ValueError("not a 64-bit shared object")
        sections = [struct.unpack_from("<4xI16xQQI", elf, table + i * size) for i in range(count)]
        for kind, start, length, link in sections:
            if kind != _DYNAMIC_SYMBOLS:
                continue
            for name, section in struct.iter_unpack("<I2xH16x", elf[start : start + length]):
                begin = sections[link][1] + name
                if section:
                    yield elf[begin : elf.find(b"\0", begin)].decode(errors="replace")
