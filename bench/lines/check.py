"""Checks that ncu and compute-sanitizer name .tile lines in libraries built with --lineinfo."""

import contextlib
import ctypes
import re
import shutil
import subprocess
import sys
from pathlib import Path

import tilec

FOLDER = Path(__file__).resolve().parent
ELEMENTS = 4096


def call(library: str, output_elements: int) -> None:
    """Calls the function. Its output claims to have ELEMENTS, however many it really has."""
    driver = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxPushCurrent_v2(context)
    tensors = []
    for elements in (ELEMENTS, output_elements):
        address = ctypes.c_uint64()
        if driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4 * elements)):
            sys.exit("cannot allocate memory on the GPU")
        tensors.append(tilec.Pointer(address.value, "f32", [ELEMENTS], device="cuda"))
    with contextlib.suppress(tilec.CallError):
        tilec.load(library).lines(*tensors)
    driver.cuCtxSynchronize()


def names(tool: list[str], library: Path, output_elements: int, patterns: list[str]) -> bool:
    program = shutil.which(tool[0]) or f"/usr/local/cuda/bin/{tool[0]}"
    command = [program, *tool[1:], sys.executable, __file__, str(library), str(output_elements)]
    result = subprocess.run(
        command, cwd=FOLDER, capture_output=True, text=True, errors="replace", check=False
    )
    report = result.stdout + result.stderr
    found = [re.search(f".*{pattern}.*", report) for pattern in patterns]
    print(f"{'ok' if all(found) else 'FAILED'}: {tool[0]} on {library.name}")
    shown = [match[0] for match in found if match] if all(found) else report.splitlines()[:80]
    print(*(f"    {line[:140]}" for line in shown), sep="\n")
    return all(found)


def main() -> int:
    if sys.argv[1:]:
        call(sys.argv[1], int(sys.argv[2]))
        return 0
    sanitizer = ["compute-sanitizer", "--print-limit=1", "--show-backtrace=device"]
    profiler = ["ncu", "--clock-control=none", "--section=SourceCounters", "--import-source=yes"]
    profiler += [f"--source-folders={FOLDER}", "--page=source", "--print-source=cuda,sass"]
    source = [r"7\s+loaded = x\[n\]", r"2\s+return exp\(tile\)", r"9\s+y\[n\] = result"]
    verdicts = []
    for library in sorted(FOLDER.glob("*.so")):
        verdicts.append(names(sanitizer, library, 64, ["Invalid __global__", r"lines\.tile:9"]))
        verdicts.append(names(profiler, library, ELEMENTS, [r"scaling\.tile", *source]))
    return 0 if verdicts and all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
