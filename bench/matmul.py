"""Times kernels/matmul.tile against `torch.matmul`, by the yardstick's method."""

import math
import sys

import torch

import candidate
from yardstick.accuracy import Gate
from yardstick.timing import Replay, time_interleaved

# As (M, N, K).
SHAPES = ((1024, 1024, 1024), (4096, 4096, 4096), (8192, 8192, 512), (8192, 8192, 8192))


def torch_matmul(a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> None:
    torch.matmul(a, b, out=c)


def measure(dtype: torch.dtype, m: int, n: int, k: int) -> bool:
    a, b = (torch.randn(shape, dtype=dtype, device="cuda") for shape in ((m, k), (k, n)))
    arguments = (a, b, torch.full((m, n), math.nan, dtype=dtype, device="cuda"))
    ours, theirs = (Replay(run, arguments) for run in (candidate.matmul, torch_matmul))
    ours.load(arguments)
    timings = time_interleaved({"tilec": ours, "torch": theirs})

    step = torch.finfo(dtype).eps
    gate = Gate(rel_l2=step / 2, slice_dims=1, rtol=step, atol=1e-5 * k)
    error = gate.measure(ours.copies[-1][-1:], [a.double() @ b.double()])
    columns = [
        f"{name} {timing.median_us:7.1f} us {2e-6 * m * n * k / timing.median_us:4.0f} TFLOP/s"
        for name, timing in timings.items()
    ]
    ratio = timings["tilec"].median_us / timings["torch"].median_us
    verdict = f"rel L2 {error.rel_l2:.1e}" + ("" if gate.admits(error) else " FAIL")
    print(f"{dtype!s:15} M{m} N{n} K{k:<5}", *columns, f"ratio {ratio:.2f}", verdict, sep="   ")
    return gate.admits(error)


if __name__ == "__main__":
    passed = [measure(t, *shape) for t in (torch.float16, torch.bfloat16) for shape in SHAPES]
    sys.exit(0 if all(passed) else 1)
