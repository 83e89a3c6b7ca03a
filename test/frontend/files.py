# RUN: %python %s %t
"""Every way of saving a file gives one program."""

import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1]) / "a földer; $(exit 1) `false` 'x'"
folder.mkdir(parents=True, exist_ok=True)


def read(text):
    path = folder / "f.tile"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    command = ["tilec", path, "--target", "cpu", "--emit=tile"]
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


PLAIN = '''@export
def f(x: InOut[f32[N]]):
    """Doubles
    everything."""
    for t in grid(tiles(N, 64)):
        x[t] = x[t] * 2
'''
expected = read(PLAIN).stdout
assert "arith.mulf" in expected
for saved in [
    "\ufeff" + PLAIN.replace("\n", "\r\n"),
    PLAIN.replace("\n", "\r"),
    PLAIN.replace("\n", "  \n"),
    PLAIN.replace("\n", "\r\n").encode("utf-16"),
    ("# größer\n" + PLAIN).encode("latin-1"),
    PLAIN.replace("    ", "\t").rstrip(),
    PLAIN.replace("    ", " ").replace("):\n", "):  # größer (\n\n      \n# at the margin\n"),
    PLAIN.replace("]]):", "]],\n) -> None:")
    .replace("64))", "0x4_0,\n),)")
    .replace("* 2", "\\\n* 2;"),
]:
    result = read(saved)
    assert result.stdout == expected, (saved, result.stderr)

assert read("\ufeff" + expected.replace("\n", "\r\n")).stdout == expected
