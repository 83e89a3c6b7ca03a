"""tilec's kernels as the yardstick's `--impl`: PyTorch tensors in, generated C functions called.

The libraries are those of the bundle, or of the folder that TILE_OBJECTS names.
"""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import torch

import tile_abi

OBJECTS = Path(os.environ.get("TILE_OBJECTS", Path(__file__).parent / "objects/sm_90a")).resolve()
TYPES = {
    torch.uint8: "u8",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint64: "u64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float8_e4m3fn: "f8e4m3",
}


@cache
def _load(library: Path, name: str) -> tile_abi.Function:
    return tile_abi.Function(ctypes.CDLL(str(library)).__getitem__, name)


def _argument(value: torch.Tensor | bool | float | None) -> object:
    if value is None:
        return None
    if not isinstance(value, torch.Tensor):
        return ctypes.c_int(value) if isinstance(value, bool) else ctypes.c_float(value)
    device = (tile_abi.CUDA, value.device.index)
    type = TYPES[value.dtype]
    return tile_abi.tensor(value.data_ptr(), device, type, value.shape, value.stride())


def kernel(name: str, library: Path | None = None) -> Callable[..., None]:
    def launch(*values: torch.Tensor | bool | float | None) -> None:
        function = _load(library or OBJECTS / f"{name}.so", name)
        arguments = [_argument(value) for value in values]
        size = function.workspace_bytes(arguments)
        workspace = torch.empty(size, dtype=torch.uint8, device="cuda")
        function(arguments, workspace.data_ptr(), size, torch.cuda.current_stream().cuda_stream)

    return launch


trimul = kernel("trimul")
gdn_fwd_h = kernel("gdn_fwd_h")
mla_decode = kernel("mla_decode")
nvfp4_gemv = kernel("nvfp4_gemv")
