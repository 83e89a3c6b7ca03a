"""Compiles cases to the shared libraries that a machine without the compiler runs."""

import subprocess


def precompile(case, target, build, objects):
    """Returns why it failed, or None. A library newer than its source and tilec is kept."""
    tilec, library = build / "bin/tilec", objects / target / f"{case.program}.so"
    source = case.path(build / "test/execute/sources" / target)
    newest = max(path.stat().st_mtime for path in (tilec, source))
    if library.exists() and library.stat().st_mtime > newest:
        return None
    library.parent.mkdir(parents=True, exist_ok=True)
    library.unlink(missing_ok=True)
    command = [tilec, source, "--target", target, "-o", library]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    library.with_suffix(".h").unlink(missing_ok=True)
    if result.returncode:
        return result.stderr.rstrip() or f"tilec ended with status {result.returncode}"
    return None
