# RUN: %python %s %root/kernels/matmul.tile %S/dots.tile %S/rings.tile %S/../gpu/pairs.tile
"""The disassembler knows every instruction of these programs, so each chip has them all.

usage: disassembly.py [FILE.tile...]    by default all of kernels/; tilec and LLVM must be on PATH
"""

import subprocess
import sys
import tempfile
from pathlib import Path

KERNELS = Path(__file__).resolve().parents[2] / "kernels"

found = []
with tempfile.NamedTemporaryFile() as code:
    for source in sys.argv[1:] or sorted(KERNELS.glob("*.tile")):
        for chip in ("gfx942", "gfx950"):
            command = ["tilec", source, "--target", chip, "--emit=hsaco", "-o", code.name]
            subprocess.run(command, check=True)
            listing = subprocess.check_output(["llvm-objdump", "-d", code.name], text=True)
            assert "s_endpgm" in listing
            unknown = [line for line in listing.splitlines() if ".long" in line]
            found += [f"{source} for {chip}: {line.strip()}" for line in unknown[:1]]
sys.exit("\n".join(found) or None)
