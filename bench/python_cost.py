"""Times the host's share of a call from Python, against that of the same call from C.

usage: python_cost.py LOOP.so FOLDER   with the bundle's libraries in FOLDER

Calls go in batches too short to fill the GPU's queue, so the clock sees only the host. The ways of
calling take turns, and each figure is the median over its batches.
"""

import ctypes
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import tilec

LIMIT_US = 5
CALLS, BATCHES = 50, 200

pointer_in = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def zeros(*shapes: tuple[int, ...], dtype: torch.dtype = torch.float32) -> list[torch.Tensor]:
    return [torch.zeros(shape, dtype=dtype, device="cuda") for shape in shapes]


def inputs() -> dict[str, list[Any]]:
    """By library and function."""
    vector, matrix = (128,), (128, 128)
    return {
        "calls.step": zeros((1024,), dtype=torch.int32),
        "calls.advance": [*zeros((1024,), dtype=torch.uint64), 1],
        "calls.powers": zeros((1024,)),
        "matmul.matmul": zeros((128, 64), (64, 256), dtype=torch.float16),
        "gdn_fwd_h.gdn_fwd_h": zeros(*[(1, 64, 1, 64)] * 3, (1, 64, 1)),
        "trimul.trimul": zeros(
            (1, 32, 32, 128), (1, 32, 32), vector, vector, *[matrix] * 5, vector, vector, matrix
        ),
    }


def repeated(function: Callable[..., object], *arguments: object) -> Callable[[], None]:
    def batch() -> None:
        for _ in range(CALLS):
            function(*arguments)

    return batch


def measure(loop: ctypes.CDLL, folder: Path, case: str, given: list[Any]) -> bool:
    stem, name = case.split(".")
    path = folder / f"{stem}.so"
    function = getattr(tilec.load(path), name)
    returned = function(*given)
    outputs = (returned,) if isinstance(returned, torch.Tensor) else returned or ()
    values = [*given, *outputs]
    (workspace,) = zeros((function.workspace_bytes(*values),), dtype=torch.uint8)
    capsules = {
        index: torch.utils.dlpack.to_dlpack(value)
        for index, value in enumerate(values)
        if isinstance(value, torch.Tensor)
    }
    words = [
        pointer_in(capsules[index], b"dltensor") if index in capsules else value
        for index, value in enumerate(values)
    ]
    arguments = (
        ctypes.CDLL(str(path))[f"tile_packed_{name}"],
        (ctypes.c_int64 * len(words))(*words),
        ctypes.c_void_p(workspace.data_ptr()),
        ctypes.c_size_t(workspace.numel()),
        CALLS,
    )

    def from_c() -> None:
        if status := loop.call_loop(*arguments):
            sys.exit(f"{name} failed with status {status}")

    def allocate_and_call() -> None:
        function(*given, *[torch.empty(shape, dtype=type, device=gpu) for shape, type in kinds])

    gpu, kinds = given[0].device, [(tuple(each.shape), each.dtype) for each in outputs]
    batches = {
        "C": from_c,
        "outputs given": repeated(function, *values),
        "from torch.empty": repeated(allocate_and_call),
        "outputs allocated": repeated(function, *given),
        "torch op": repeated(tilec.torch_op(function), *given),
    }
    samples: dict[str, list[float]] = {way: [] for way in batches}
    for _ in range(BATCHES):
        for way, batch in batches.items():
            torch.cuda.synchronize()
            start = time.perf_counter()
            batch()
            samples[way].append((time.perf_counter() - start) * 1e6 / CALLS)
    base, *others = (statistics.median(each) for each in samples.values())
    columns = (f"{way} {us - base:+.2f}" for way, us in zip([*batches][1:], others, strict=True))
    gated = (statistics.median(samples[way]) for way in samples if way != "from torch.empty")
    verdict = "ok" if max(gated) - base <= LIMIT_US else "FAIL"
    subject = f"{name:10} {len(capsules):2} tensors, workspace {workspace.numel():8} B"
    print(subject, f"C {base:5.2f} us", *columns, verdict, sep="   ")
    return verdict == "ok"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    loop, folder = ctypes.CDLL(sys.argv[1]), Path(sys.argv[2]).resolve()
    verdicts = [measure(loop, folder, case, given) for case, given in inputs().items()]
    sys.exit(0 if all(verdicts) else 1)
