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
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float8_e4m3fn: "f8e4m3",
}


@cache
def _load(name: str) -> tile_abi.Function:
    return tile_abi.Function(ctypes.CDLL(str(OBJECTS / f"{name}.so")).__getitem__, name)


def _kernel(name: str) -> Callable[..., None]:
    def launch(*tensors: torch.Tensor) -> None:
        function = _load(name)
        device = (tile_abi.CUDA, tensors[0].device.index)
        arguments = [
            tile_abi.tensor(t.data_ptr(), device, TYPES[t.dtype], t.shape, t.stride())
            for t in tensors
        ]
        size = function.workspace_bytes(arguments)
        workspace = torch.empty(size, dtype=torch.uint8, device=tensors[0].device)
        function(arguments, workspace.data_ptr(), size, torch.cuda.current_stream().cuda_stream)

    return launch


trimul = _kernel("trimul")
gdn_fwd_h = _kernel("gdn_fwd_h")
mla_decode = _kernel("mla_decode")
nvfp4_gemv = _kernel("nvfp4_gemv")
matmul = _kernel("matmul")
