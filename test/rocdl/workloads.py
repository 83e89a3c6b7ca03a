# RUN: %python %s %root
"""What `--report` must say of the workloads' fast versions on AMD.

Their executed tests hold them to the simulator's counters; see test/execute/harness/traffic.py.
"""

import json
import subprocess
import sys

# The kernels with dots: a head, a product and a tail for each width, a launch for each number of
# columns and variant, and one for each function. A GEMV is better off without MFMA.
WITH_MFMA = {"trimul": 12, "gdn_fwd_h": 8, "mla_decode": 5, "nvfp4_gemv": 0}
LEAST_OVERLAP = 0.9


def complaints(workload, kernels):
    for kernel in kernels:
        name, mix = f"{kernel['name']} for {kernel['target']}", kernel["mix"]
        if kernel["spill_bytes"] or kernel["stack_bytes"]:
            yield f"{name} spills {kernel['spill_bytes']} bytes (stack: {kernel['stack_bytes']})"
        if kernel["scalar_spills"]:
            yield f"{name} spills {kernel['scalar_spills']} scalar registers"
        matrix, beside_loads = mix["kinds"].get("matrix", 0), mix["matrix_beside_loads"]
        if kernel["has_loop"] and beside_loads < LEAST_OVERLAP * matrix:
            yield f"{name} has loads in flight for {beside_loads} of its {matrix} MFMAs"
        if "fp8q" in name and matrix and "v_mfma_f32_16x16x32_fp8_fp8" not in mix["opcodes"]:
            yield f"{name} does not use the fp8 MFMA"
    count = sum("matrix" in kernel["mix"]["kinds"] for kernel in kernels)
    if count < WITH_MFMA[workload]:
        yield f"only {count} kernels of {workload} have MFMA in their main loop"


found = []
for workload in WITH_MFMA:
    for target in ("gfx942", "gfx950"):
        command = ["tilec", f"{sys.argv[1]}/kernels/{workload}.tile", f"--target={target}"]
        report = json.loads(subprocess.check_output([*command, "--report=json"]))
        found += complaints(workload, report["kernels"])
sys.exit("\n".join(found) or None)
