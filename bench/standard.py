"""Times the standard kernels against their peers, by the yardstick's method.

usage: standard.py [matmul | attention | rms_norm | softmax]...
"""

import math
import statistics
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

import candidate
from yardstick.accuracy import Gate
from yardstick.timing import Replay, time_interleaved

Run = Callable[..., object]

# As (M, N, K).
PRODUCTS = ((4096, 4096, 4096), (8192, 8192, 8192), (8192, 8192, 512), (16, 8192, 8192))
ROW_LENGTHS = (1000, 2048, 4096, 8192, 16384, 32768)
ROW_ELEMENTS = 1 << 26
ATTENTION_TOKENS, ATTENTION_WIDTH = 16384, 2048
EPSILON = 1e-5


@dataclass(frozen=True)
class Case:
    name: str
    kernel: str
    tensors: tuple[Tensor, ...]  # the output comes last
    peers: Mapping[str, Run]
    reference: Callable[..., Tensor]  # of the inputs, in float64
    gate: Gate
    scalars: tuple[bool | float, ...] = ()  # passed just before the output


def normal(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.randn(shape, device="cuda").to(dtype)


def unwritten(dtype: torch.dtype, *shape: int) -> Tensor:
    return torch.full(shape, math.nan, dtype=dtype, device="cuda")


def matmul() -> Iterator[Case]:
    for dtype in (torch.float16, torch.bfloat16):
        step = torch.finfo(dtype).eps
        for m, n, k in PRODUCTS:
            yield Case(
                f"{str(dtype).removeprefix('torch.')} M{m} N{n} K{k}",
                "matmul",
                (normal(dtype, m, k), normal(dtype, k, n), unwritten(dtype, m, n)),
                {"cublas": lambda a, b, c: torch.matmul(a, b, out=c)},
                torch.matmul,
                Gate(rel_l2=step / 2, slice_dims=1, rtol=step, atol=1e-5 * k),
            )

    size, one = 8192, torch.ones((), device="cuda")
    operands = (normal(torch.float8_e4m3fn, size, size) for _ in range(2))

    # Both sides sum at the tensor cores' own precision.
    def cublas(a: Tensor, b: Tensor, c: Tensor) -> None:
        torch._scaled_mm(a, b.T, one, one, out_dtype=c.dtype, use_fast_accum=True, out=c)

    yield Case(
        f"fp8 M{size} N{size} K{size}",
        "matmul_fp8",
        (*operands, unwritten(torch.bfloat16, size, size)),
        {"cublas": cublas},
        lambda a, b: a @ b.T,
        Gate(rel_l2=1e-2, slice_dims=1, rtol=2e-2, atol=5e-4 * size),
    )


def torch_attention(backend: SDPBackend, causal: bool, *tensors: Tensor) -> None:
    with sdpa_kernel(backend):
        q, k, v, _ = tensors
        torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)


def exact_attention(causal: bool, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    size = q.shape[2]
    hidden = torch.ones(size, size, dtype=torch.bool, device="cuda").triu(1) & causal
    heads = [
        torch.softmax((a @ b.T / math.sqrt(a.shape[1])).masked_fill(hidden, -math.inf), 1) @ c
        for a, b, c in zip(q.flatten(0, 1), k.flatten(0, 1), v.flatten(0, 1), strict=True)
    ]
    return torch.stack(heads).view_as(q)


def attention() -> Iterator[Case]:
    backends = {"cudnn": SDPBackend.CUDNN_ATTENTION, "flash": SDPBackend.FLASH_ATTENTION}
    for size in (64, 128):
        for length in (2048, 8192):
            for causal in (False, True):
                shape = (ATTENTION_TOKENS // length, ATTENTION_WIDTH // size, length, size)
                inputs = (normal(torch.float16, *shape) for _ in range(3))
                yield Case(
                    f"D{size} S{length}" + " causal" * causal,
                    "attention",
                    (*inputs, unwritten(torch.float16, *shape)),
                    {name: partial(torch_attention, b, causal) for name, b in backends.items()},
                    partial(exact_attention, causal),
                    Gate(rel_l2=1e-3, slice_dims=3, rtol=2e-3, atol=2e-3),
                    (causal,),
                )


def rows(kernel: str, reference: Callable[..., Tensor], weighted: bool) -> Iterator[Case]:
    dtype = torch.bfloat16
    step = torch.finfo(dtype).eps
    for length in ROW_LENGTHS:
        shape = (ROW_ELEMENTS // length, length)
        weights = [normal(dtype, length)] if weighted else []
        yield Case(
            f"M{shape[0]} N{length}",
            kernel,
            (normal(dtype, *shape), *weights, unwritten(dtype, *shape)),
            {
                "memcpy": lambda *tensors: tensors[-1].copy_(tensors[0]),
                "negation": lambda *tensors: torch.neg(tensors[0], out=tensors[-1]),
            },
            reference,
            Gate(rel_l2=step / 2, slice_dims=1, rtol=step, atol=1e-12),
            (EPSILON,) if weighted else (),
        )


def exact_rms_norm(x: Tensor, weight: Tensor) -> Tensor:
    return x * torch.rsqrt(x.square().mean(1, keepdim=True) + EPSILON) * weight


FAMILIES: dict[str, Callable[[], Iterator[Case]]] = {
    "matmul": matmul,
    "attention": attention,
    "rms_norm": partial(rows, "rms_norm", exact_rms_norm, True),
    "softmax": partial(rows, "softmax", lambda x: torch.softmax(x, 1), False),
}


def measure(case: Case, ours: Mapping[str, Run]) -> tuple[dict[str, float], list[str]]:
    """The time of each implementation in microseconds, and those of `ours` that fail the gate."""

    def call(run: Run, *tensors: Tensor) -> None:
        run(*tensors[:-1], *case.scalars, tensors[-1])

    runs = dict(case.peers)
    runs.update((name, partial(call, run)) for name, run in ours.items())
    replays = {name: Replay(run, case.tensors) for name, run in runs.items()}
    for replay in replays.values():
        replay.load(case.tensors)
    timings = time_interleaved(replays)
    expected = [case.reference(*(tensor.double() for tensor in case.tensors[:-1]))]
    errors = {name: case.gate.measure(replays[name].copies[-1][-1:], expected) for name in ours}
    wrong = [name for name, error in errors.items() if not case.gate.admits(error)]
    return {name: timing.median_us for name, timing in timings.items()}, wrong


def report(family: str) -> bool:
    ratios, passed = [], True
    for case in FAMILIES[family]():
        times, wrong = measure(case, {"tilec": candidate.kernel(case.kernel)})
        ratios.append(times["tilec"] / min(times[name] for name in case.peers))
        columns = (f"{name} {time:7.1f} us" for name, time in times.items())
        verdict = f"ratio {ratios[-1]:.2f}" + " FAIL" * bool(wrong)
        print(f"{family} {case.name:28}", *columns, verdict, sep="   ")
        passed &= not wrong
    print(f"{family}: geomean {statistics.geometric_mean(ratios):.3f}, worst {max(ratios):.2f}\n")
    return passed


if __name__ == "__main__":
    chosen = sys.argv[1:] or list(FAMILIES)
    if not set(chosen) <= set(FAMILIES):
        sys.exit(__doc__)
    verdicts = [report(family) for family in chosen]
    sys.exit(0 if all(verdicts) else 1)
