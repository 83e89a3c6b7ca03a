#!/usr/bin/env python3
"""Draws a yardstick run: tilec's time and the floor in each case, as shares of the best peer's.

usage: bench/plot.py RUN.json > docs/performance.svg    RUN.json is from `run bench --json`
"""

import json
import sys
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

LEFT, UNIT, ROW, WIDTH = 210, 400, 18, 760
OURS, FLOOR = "#2b6cb0", "#dd6b20"


def label(x: float, y: float, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'


def bar(y: int, share: float, colour: str, height: int) -> str:
    size = f'width="{share * UNIT:.0f}" height="{height}"'
    return f'<rect x="{LEFT}" y="{y - 4 - height // 2}" {size} fill="{colour}"/>'


def shapes(workloads: dict[str, list[dict[str, Any]]], height: int) -> Iterator[str]:
    yield label(LEFT, ROW, "floor", f'fill="{FLOOR}"')
    yield label(LEFT + 50, ROW, "tilec", f'fill="{OURS}"')
    yield label(LEFT + UNIT, ROW, "best peer", 'text-anchor="middle"')
    yield f'<path d="M{LEFT + UNIT} {ROW + 6}V{height}" stroke="#333"/>'
    y = ROW
    for name, cases in workloads.items():
        y += ROW
        yield label(8, y, name, 'font-weight="bold"')
        for case in cases:
            y += ROW
            share = case["entries"]["candidate"]["timing"]["median_us"] / case["best_peer_us"]
            yield label(LEFT - 8, y, case["case"], 'text-anchor="end"')
            yield bar(y, share, OURS, 12)
            yield bar(y, case["floors_us"]["floor"] / case["best_peer_us"], FLOOR, 4)
            yield label(LEFT + UNIT * max(1, share) + 6, y, f"{share:.2f}")


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    workloads = json.loads(Path(sys.argv[1]).read_text())["workloads"]
    height = ROW * (2 + sum(1 + len(cases) for cases in workloads.values()))
    print(f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}"')
    print(' font-family="sans-serif" font-size="12">')
    print('<rect width="100%" height="100%" fill="white"/>')
    print(*shapes(workloads, height), "</svg>", sep="\n")


if __name__ == "__main__":
    main()
