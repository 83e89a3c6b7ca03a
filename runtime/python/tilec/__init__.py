"""Calls kernels compiled by tilec, on PyTorch, NumPy or any DLPack tensors.

kernels = tilec.compile("matmul.tile", targets="sm_90a,cpu")  # or tilec.load("matmul.so")
c = kernels.matmul(a, b)
"""

from . import _native
from .compiler import compile, kernels_dir
from .errors import ArgumentError, CallError, CompileError, Error, LoadError
from .frameworks import Pointer
from .library import Function, Library, load
from .torch_ops import torch_op

__version__ = _native.version
__all__ = [
    "ArgumentError",
    "CallError",
    "CompileError",
    "Error",
    "Function",
    "Library",
    "LoadError",
    "Pointer",
    "compile",
    "kernels_dir",
    "load",
    "torch_op",
]
