# RUN: %execute %s
"""Producer warps and persistent blocks, which are hints and must change no result."""

from itertools import pairwise

import numpy as np

from harness.cases import case
from harness.data import integers
from harness.expect import exact


def segmented(hints, stages):
    @case(
        f"""
        @export
        def segments(x: f16[T, 64], w: f16[64, 64], bounds: i32[S], y: Out[f16[P, 64, 64]]):
            for p in grid(P, {hints}):
                s = p % (S - 1)
                if s == 2:
                    y[p, :, :] = zeros(f16, 64, 64)
                    continue
                total = zeros(f32, 64, 64)
                for t in tiles(bounds[s], bounds[s + 1], 32, stages={stages}):
                    rows = x[t, :]
                    total += dot(rows.T, rows)
                y[p, :, :] = dot(f16(total), w[:, :])
        """,
        name=hints.replace("=", "").replace(", ", "_") + f"_stages{stages}",
    )
    def check(run):
        # Segments that are empty, shorter than the ring and longer; more trips than blocks.
        bounds = np.array([0, 0, 5, 9, 170, 202, 203], np.int32)
        x, w = integers("f16", 210, 64, low=-1, high=1), integers("f16", 64, 64, low=-1, high=1)
        x[203:] = np.nan
        parts = [x[a:b].astype(np.float64) for a, b in pairwise(bounds)]
        results = np.stack([rows.T @ rows @ w * (s != 2) for s, rows in enumerate(parts)])
        run(x, w, bounds, exact(results[np.arange(400 if run.fast else 19) % 6]))


segmented("producers=0", 3)
segmented("producers=1, persistent=1", 1)
segmented("warps=8, producers=1, persistent=1", 3)
