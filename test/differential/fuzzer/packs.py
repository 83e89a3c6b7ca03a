"""Carries generated programs to a machine that has a GPU and no compiler.

A pack is a compressed library of some programs, with their sources, from which NumPy computes the
expected results over there.
"""

import ctypes
import lzma
import re
import subprocess
import tarfile
import tempfile
import textwrap
from pathlib import Path

from harness.backends import Failure, HostMemory, device_memory, function_in
from harness.workers import run_jobs

from . import checks

PROGRAMS_PER_PACK = 32
LIBRARY = "programs.so"


def write(seeds, source, target, folder, options):
    """Packs that are already in the folder are kept, so an interrupted run can go on."""
    folder.mkdir(parents=True, exist_ok=True)
    batches = [seeds[i : i + PROGRAMS_PER_PACK] for i in range(0, len(seeds), PROGRAMS_PER_PACK)]
    tilec = [options.build / "bin/tilec", "-j1", "--target", target]
    tilec += ["--ptxas", options.ptxas] if options.ptxas else []

    def pack(job):
        path = folder / f"{batches[job][0]}-{batches[job][-1]}.tar.xz"
        if path.exists():
            return None
        texts = {f"p{seed}": source(seed) for seed in batches[job]}
        with tempfile.TemporaryDirectory() as scratch:
            return _write_one(texts, tilec, Path(scratch), path)

    timeout = options.timeout * PROGRAMS_PER_PACK
    failures = [f for _, _, f in run_jobs(pack, len(batches), options.processes, timeout) if f]
    print(*failures, f"{len(batches) - len(failures)} of {len(batches)} packs written", sep="\n")
    return 1 if failures else 0


def _write_one(texts, tilec, scratch, path):
    while texts:
        whole = "".join(text.replace("def generated(", f"def {n}(") for n, text in texts.items())
        (scratch / "all.tile").write_text(whole)
        command = [*tilec, scratch / "all.tile", "-o", scratch / LIBRARY]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            break
        place = re.search(r"all\.tile:(\d+):\d+: (error: .*)", result.stderr)
        if not place or not checks.TOO_LARGE.search(place[2]):
            return f"{path.name}: {result.stderr[:2000]}"
        before = "\n".join(whole.splitlines()[: int(place[1])])
        name = re.findall(r"^def (\w+)", before, re.MULTILINE)[-1]
        print(f"{name} is too large", flush=True)
        del texts[name]
    draft = path.with_suffix(".part")
    with tarfile.open(draft, "w:xz", preset=7 | lzma.PRESET_EXTREME) as pack:
        for name, text in texts.items():
            (scratch / f"{name}.tile").write_text(text)
        for name in [*[LIBRARY] * bool(texts), *(f"{name}.tile" for name in texts)]:
            pack.add(scratch / name, name)
    draft.rename(path)
    return None


class _InLibrary:
    simulated = False

    def __init__(self, target, library):
        self.target, self._library = target, library
        self.memory = HostMemory() if target == "cpu" else device_memory(target.startswith("gfx"))

    def function(self, case):
        return function_in(self._library, case.name)


def _first_failure(sources, target):
    library = ctypes.CDLL(str(sources[0].with_name(LIBRARY)))
    for source in sources:
        try:
            checks.agree(source, [_InLibrary(target, library)])
        except Failure as failure:
            return f"{source.stem}\n{textwrap.indent(str(failure), '  ')}"
    return None


def run(folder, target, options):
    """A worker takes a whole pack, because loading one costs more than running it."""
    with tempfile.TemporaryDirectory() as scratch:
        pending = []
        for path in sorted(folder.glob("*.tar.xz")):
            (place := Path(scratch, path.name)).mkdir()
            with tarfile.open(path) as pack:
                for member in pack:
                    (place / Path(member.name).name).write_bytes(pack.extractfile(member).read())
            pending.append(sorted(place.glob("*.tile")))
        count, failed = sum(map(len, pending)), 0
        while batches := [sources for sources in pending if sources]:
            pending = []
            for job, _, failure in run_jobs(
                lambda job: _first_failure(batches[job], target),
                len(batches),
                options.processes,
                options.timeout,
            ):
                names = [source.stem for source in batches[job]]
                if failure and (culprit := failure.split()[0]) in names:
                    pending.append(batches[job][names.index(culprit) + 1 :])
                elif failure and len(names) > 1:  # a crash does not say which program it was
                    pending += [[source] for source in batches[job]]
                    continue
                elif failure:
                    failure = f"{names[0]} {failure}"
                if failure:
                    failed += 1
                    print("FAIL", failure, flush=True)
    print(f"{count - failed} passed, {failed} failed")
    return 1 if failed or not count else 0
