"""What the workloads' fast versions must achieve on AMD, judged by the simulator's counters.

Nothing else would show that a change has made them slower there.
"""

TARGETS = ("gfx942", "gfx950")
# By program, the tensors that are too small to be worth 16 bytes a lane.
MINOR_TENSORS = {
    "gdn_fwd_h": {"g"},
    "mla_decode": {
        "kv_scale",
        "kv_scales",
        "kv_indptr",
        "qo_indptr",
        "kv_indices",
        "masses",
        "peaks",
        "pieces",
    },
    "nvfp4_gemv": {"a_scale", "b_scale", "out"},
    "trimul": {
        "mask",
        "norm_weight",
        "norm_bias",
        "out_norm_weight",
        "out_norm_bias",
        "chosen_lift",
    },
}
FULL_WIDTH = 16
MOST_CONFLICTS = 0.1


def is_watched(case, backend):
    return backend.simulated and backend.target in TARGETS and case.program in MINOR_TENSORS


def complaints(program, traffic):
    for kernel, counts in traffic.items():
        if not kernel.endswith("_fast"):
            continue
        cycles, extra = counts["shared_cycles"], counts["conflict_cycles"]
        if extra and extra >= MOST_CONFLICTS * cycles:
            yield f"{kernel}: bank conflicts add {extra} cycles to {cycles}"
        for access in counts["global_accesses"]:
            tensor, width = access["tensor"], access["width"]
            if width < FULL_WIDTH and tensor not in MINOR_TENSORS[program]:
                yield f"{kernel}: {width} bytes a lane of {tensor}, at {access['location']}"


def is_all_fast(traffic):
    """Only fast versions are judged, so a case must see that it has run no other."""
    return all(kernel.endswith("_fast") for kernel in traffic)


def bytes_of(tensor, traffic):
    accesses = (access for counts in traffic.values() for access in counts["global_accesses"])
    return sum(access["bytes"] for access in accesses if access["tensor"] == tensor)
