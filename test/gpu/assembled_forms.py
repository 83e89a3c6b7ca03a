# REQUIRES: ptxas
# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""ptxas takes each instruction that is written as inline assembly. The simulator never asks it."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "test/execute"))

from harness import cases  # noqa: E402

# Few executed cases that between them have every instruction, in its forms of operands.
CHOSEN = {
    "sm_80": ["conversions.bitcasts", "dots.precisions_16"],
    "sm_90a": [
        "clusters.teams_release_slots_in_every_block",
        "control.loop_bounds_from_data",
        "dots.bf16_bf16_37x50x21",
        "dots.f16_f16_64x16x32_stages1",
        "dots.transposed_f8e4m3_64",
        "long_kernels.many_loops_and_accesses",
        "producers.groups_store_their_own_parts_16",
        "ranges.every_code_of_f8e5m2_by_f8e5m2",
    ],
    "sm_100a": [
        "clusters.a_spare_trip_updates_nothing",
        "dots.scaled_f8e4m3_f8e8m0_f8e5m2_f8e8m0",
        "matrix_units.deep_ring_f8e4m3",
        "ranges.extreme_f8e4m3_scales_of_f4e2m1_by_16",
        "ranges.extreme_f8e8m0_scales_of_f4e2m1_by_16",
        "reductions.three_axes",
        "regressions.small_operand_off_a_16_byte_boundary",
        "tensor_memory.tf32",
    ],
}


def assembled(source, target):
    options = ["-I", ROOT / "kernels", "--target", target, "--emit=ptx", "-o", "k.ptx"]
    subprocess.run(["tilec", source, *options], check=True)
    subprocess.run(["ptxas", "--gpu-name", target, "k.ptx", "-o", "k.cubin"], check=True)
    return Path("k.ptx").read_text()


ptx = assembled(ROOT / "kernels/nvfp4_gemv.tile", "sm_100a")
for target, names in CHOSEN.items():
    for name in names:
        family = cases.load(cases.FAMILIES / f"{name.split('.')[0]}.py")
        (case,) = (each for each in family if each.name == name)
        ptx += assembled(case.path(Path(target)), target)

emitters = "".join(path.read_text() for path in ROOT.glob("lowering/nvvm/*.cpp"))
written = re.findall(r'emit(?:Pure)?\(\s*(?:formatv\(\s*)?"(?:\{0\})?([^" ;]+)', emitters)
assert len(written) > 30, "the emitters' instructions were not found"
missing = [text for text in written if not re.search(re.sub(r"\{\d\}", r"\\S*", text), ptx)]
assert not missing, f"add to CHOSEN a case with each of {missing}"
