# RUN: %python %s %t
"""Every way of saving a file gives one program, and every limit gives a located error."""

import re
import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1]) / "a folder"
folder.mkdir(parents=True, exist_ok=True)


def read(text):
    path = folder / "f.tile"
    path.write_bytes(text.encode())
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
    PLAIN.replace("    ", "\t").rstrip(),
    PLAIN.replace("    ", " ").replace("):\n", "):  # größer (\n\n      \n# at the margin\n"),
    PLAIN.replace("]]):", "]],\n) -> None:")
    .replace("64))", "0x4_0,\n),)")
    .replace("* 2", "\\\n* 2;"),
]:
    result = read(saved)
    assert result.stdout == expected, (saved, result.stderr)


def body(statements):
    return "@export\ndef f(n: i64):\n" + "".join(f" {line}\n" for line in statements)


def helpers(count, returned):
    chain = (f"def g{i}(n):\n return {returned.format(f'g{i + 1}(n)')}\n" for i in range(count))
    return "".join(chain) + f"def g{count}(n):\n return n\n" + body(["g0(n)"])


for depth in range(40):
    (folder / f"m{depth}.tile").write_text(f"from m{depth + 1} import A\n")

for text, message in [
    ("A = " + "(" * 5000 + "1" + ")" * 5000, "limit of 200"),
    ("A = " + "-" * 5000 + "1", "limit of 200"),
    ("A = 1" + " + 1" * 5000, "limit of 200"),
    ("A = 1" + " if 1 else 1" * 5000, "limit of 200"),
    (body(["if n: pass"] + ["elif n: pass"] * 5000), "limit of 200"),
    (body(["if n: return"] * 5000), "limit of 600"),
    (helpers(10, "-" * 150 + "{0}"), "limit of 600"),
    (helpers(100, "{0}"), "limit of 64"),
    (helpers(40, "{0} + {0}"), "limit of 500000"),
    (body(["n = n, n"] * 40), "limit of 1024"),
    ("@variant()\n" * 300 + body(["pass"]), "at most 256 variants"),
    ("from m0 import A", "limit of 32"),
    ("#\n" * (3 << 20), "limit of 2097152 bytes"),
    ("module {" * 5000, "limit of 640"),
]:
    result = read(text)
    assert result.returncode == 1, (text[:80], result.returncode)
    assert re.search(rf"\.tile:\d+:\d+: error: .*{message}", result.stderr), result.stderr[:400]
