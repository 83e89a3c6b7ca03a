"""tilec's kernels as the yardstick's `--impl`.

The libraries are those of the bundle, or of the folder that TILE_OBJECTS names.
"""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path

import tilec

OBJECTS = Path(os.environ.get("TILE_OBJECTS", Path(__file__).parent / "objects/sm_90a")).resolve()

_load = cache(tilec.load)


def kernel(name: str, library: Path | None = None) -> Callable[..., None]:
    def launch(*values: object) -> None:
        getattr(_load(library or OBJECTS / f"{name}.so"), name)(*values)

    return launch


trimul = kernel("trimul")
gdn_fwd_h = kernel("gdn_fwd_h")
mla_decode = kernel("mla_decode")
nvfp4_gemv = kernel("nvfp4_gemv")
