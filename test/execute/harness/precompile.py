"""Compiles cases to the shared libraries that a machine without the compiler runs."""

import lzma
import subprocess
import tempfile
from pathlib import Path

from .cases import ROOT


def precompile(case, target, build, objects):
    """Returns why it failed, or None. A library newer than its source and tilec is kept.

    Libraries are compressed, which keeps the bundle under 30 MB.
    """
    tilec, packed = build / "bin/tilec", objects / target / f"{case.program}.so.xz"
    source = case.path(build / "test/execute/sources" / target)
    imports = (ROOT / "kernels").rglob("*.tile") if " import " in source.read_text() else []
    newest = max(path.stat().st_mtime for path in (tilec, source, *imports))
    if packed.exists() and packed.stat().st_mtime > newest:
        return None
    packed.parent.mkdir(parents=True, exist_ok=True)
    packed.unlink(missing_ok=True)
    packed.with_suffix("").unlink(missing_ok=True)  # an uncompressed one would be loaded first
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder, packed.stem)
        command = [tilec, source, "-I", ROOT / "kernels", "--target", target, "-o", library]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            return result.stderr.rstrip() or f"tilec ended with status {result.returncode}"
        packed.write_bytes(lzma.compress(library.read_bytes(), preset=3))
    return None
