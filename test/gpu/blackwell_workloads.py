# REQUIRES: ptxas
# RUN: %python %s %root/kernels %t
"""The workloads' fast versions assemble for sm_100a without spills, and use its instructions."""

import re
import subprocess
import sys
from pathlib import Path

kernels, stem = Path(sys.argv[1]), sys.argv[2]

# Each file, an instruction that its fast versions must have, and the most registers they may take.
WORKLOADS = [
    ("matmul", "tcgen05.mma.cta_group::1.kind::f16", 255),
    ("nvfp4_matmul", "tcgen05.mma.cta_group::1.kind::mxf4nvf4", 255),
    ("trimul", "tcgen05.mma.cta_group::1.kind::f16", 255),
    ("gdn_fwd_h", "tcgen05.mma.cta_group::1.kind::f16", 255),
    ("mla_decode", "mma.sync", 255),
    ("nvfp4_gemv", "cvt.rn.f16x2.e2m1x2", 40),
]

for name, instruction, most in WORKLOADS:
    ptx = Path(f"{stem}.ptx")
    source = kernels / f"{name}.tile"
    subprocess.run(["tilec", source, "--target", "sm_100a", "--emit=ptx", "-o", ptx], check=True)
    entries = {text.split("(")[0]: text for text in ptx.read_text().split(".entry ")[1:]}
    fast = [entry for entry in entries if entry.endswith("_fast")]
    assert any(instruction in entries[entry] for entry in fast), f"{name} lacks {instruction}"

    command = ["ptxas", "-v", "-arch=sm_100a", "-e", ",".join(fast), ptx, "-o", f"{stem}.cubin"]
    log = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    found = re.findall(r"function '(\w+)'.*?(\d+) bytes spill stores.*?Used (\d+) reg", log, re.S)
    assert len(found) == len(fast), log
    for entry, spilled, registers in found:
        assert spilled == "0", f"{entry} spills {spilled} bytes"
        assert int(registers) <= most, f"{entry} takes {registers} registers"
        # Only 32 let all 64 warps of a processor be resident.
        assert not re.match(r"nvfp4_gemv_\d", entry) or int(registers) <= 32, entry
