"""Calls each entry of kernels/*.tuning 1,000 times on the same inputs, and compares all bits.

Before every call the outputs and the workspace are overwritten, with bytes that change from call to
call, and half of the calls share the device with copies on another stream.
"""

import ctypes
import json
import re
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor

import tilec
from candidate import OBJECTS

REPEATS = 1000
FLOATS = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32}
FLOATS |= {"f8e4m3": torch.float8_e4m3fn, "f8e5m2": torch.float8_e5m2}
# Inputs are from -1 to 1, except where that would make a result infinite or meaningless.
RANGES = {
    "gdn_fwd_h": {"k": (-0.1, 0.1), "w": (-0.1, 0.1), "g": (-1.0, -0.5)},
    "mla_decode": {"kv_scale": (0.5, 1.0)},
    "nvfp4_gemv": {"a_scale": (0.0, 1.0), "b_scale": (0.0, 0.5)},
}


class Entry(NamedTuple):
    library: str
    function: str
    sizes: dict[str, int]


def entries() -> Iterator[Entry]:
    for path in sorted(Path(__file__).parent.glob("kernels/*.tuning")):
        for block in re.findall(r"(?ms)^function .*?^end$", path.read_text()):
            fields = dict(line.strip().partition(" ")[::2] for line in block.splitlines())
            sizes = {name: int(size) for name, size in re.findall(r"(\w+)=(\d+)", fields["sizes"])}
            if fields["target"] == "sm_90a":
                yield Entry(path.stem, fields["function"], sizes)


def parameters(entry: Entry) -> list[dict[str, Any]]:
    """Those of the first variant whose constant sizes are the entry's."""
    library = ctypes.CDLL(str(OBJECTS / f"{entry.library}.so"))
    text = ctypes.string_at(library[f"tile_signature_{entry.function}"])
    for variant in json.loads(text)["variants"]:
        pairs = (zip(p.get("shape", ()), p.get("fixed", ()), strict=True) for p in variant)
        if all(size in (None, entry.sizes.get(name, size)) for p in pairs for name, size in p):
            return list(variant)
    raise ValueError("no variant has these sizes")


def argument(entry: Entry, declared: dict[str, Any]) -> Tensor | float:
    name, type = declared["name"], declared["type"]
    if "shape" not in declared:
        return entry.sizes.get(name, 0.125)
    scope = {"cdiv": lambda a, b: -(-a // b), **entry.sizes}
    shape = [
        eval(text, scope) if fixed is None else fixed
        for text, fixed in zip(declared["shape"], declared["fixed"], strict=True)
    ]
    if name.endswith("indptr"):  # ragged sequences, which cover the tokens
        cuts = torch.randperm(entry.sizes["T"] - 1)[: shape[0] - 2].sort().values + 1
        return torch.tensor([0, *cuts.tolist(), entry.sizes["T"]], dtype=torch.int32)
    if type == "f4e2m1":
        return torch.randint(256, [*shape[:-1], shape[-1] // 2], dtype=torch.uint8)
    low, high = RANGES.get(entry.function, {}).get(name, (-1.0, 1.0))
    return torch.empty(shape).uniform_(low, high).to(FLOATS[type])


def differences(entry: Entry) -> int:
    """How many calls differ from the first."""
    function = getattr(tilec.load(OBJECTS / f"{entry.library}.so"), entry.function)
    declared = parameters(entry)
    arguments = [argument(entry, each) for each in declared]
    outputs = [
        value
        for value, each in zip(arguments, declared, strict=True)
        if isinstance(value, Tensor) and each["access"] != "in"
    ]
    workspace = torch.empty(function.workspace_bytes(*arguments), dtype=torch.uint8)
    noise, beside = torch.empty(2, 2**22), torch.cuda.Stream()
    expected: list[Tensor] = []
    count = torch.zeros((), dtype=torch.int64)
    for number in range(REPEATS + 1):
        for tensor in (workspace, *outputs):
            tensor.view(torch.uint8).fill_(255 - number % 256)
        if number % 2:
            beside.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(beside):
                noise[0].copy_(noise[1])
        function(*arguments, workspace=workspace)
        words = [output.view(-1).view(torch.int64) for output in outputs]
        if expected:
            count += torch.stack(
                [(a != b).any() for a, b in zip(words, expected, strict=True)]
            ).any()
        elif all(each.isfinite().all() for each in outputs) and any(map(Tensor.any, outputs)):
            expected = [each.clone() for each in words]
        else:
            raise ValueError("the outputs are not finite, or are all zeros")
    torch.cuda.synchronize()
    return int(count)


def main() -> int:
    torch.set_default_device("cuda")
    chosen = [entry for entry in entries() if entry.function in sys.argv[1:] or not sys.argv[1:]]
    passed = 0
    for entry in chosen:
        label = " ".join([entry.function, *(f"{n}={size}" for n, size in entry.sizes.items())])
        try:
            count = differences(entry)
        except (tilec.CallError, RuntimeError, ValueError, KeyError, NameError):
            print(f"FAIL {label}\n{traceback.format_exc()}")
            continue
        print(f"{'FAIL' if count else 'ok'} {label}: {count} of {REPEATS} repeats differ")
        passed += not count
    print(f"{passed} of {len(chosen)} entries passed")
    return 0 if 0 < passed == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
