"""Runs a libFuzzer program for some minutes of CPU time, from seeds that it makes."""

import argparse
import io
import json
import os
import re
import resource
import signal
import struct
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def source_seeds():
    for path in [*ROOT.glob("kernels/*.tile"), *ROOT.glob("test/**/*.tile")]:
        for case in path.read_text().split("# -----"):
            yield re.sub(r"(?m)^ *#.*\n", "", case).encode()
    for path in ROOT.glob("test/execute/*.py"):
        yield from map(str.encode, re.findall(r'(?s)@case\(\s*"""(.*?)"""', path.read_text()))
    yield b"from norms import EPS as E, twice\n@export\ndef f(n: i64):\n\tassert twice(n) > E\r\n"


def tensors_seeds():
    array = np.arange(12).reshape(2, 3, 2)
    for version in [(1, 0), (2, 0), (3, 0)]:
        for saved in [array.astype(">i2"), array.T.astype("f4"), array[0, 0] > 0, np.array(1.0)]:
            file = io.BytesIO()
            np.lib.format.write_array(file, saved, version)
            yield file.getvalue()
    for dtype, size in [("F32", 24), ("BF16", 12), ("F8_E4M3", 6), ("F4", 3), ("BOOL", 6)]:
        entry = {"dtype": dtype, "shape": [3, 2], "data_offsets": [0, size]}
        header = json.dumps({"__metadata__": {"a": "b"}, "x": entry, "y": entry}).encode()
        yield struct.pack("<Q", len(header)) + header + bytes(range(size))


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["source", "tensors"])
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()

    folder = options.build.resolve() / "test" / "fuzz" / options.target
    corpus = folder / "corpus"
    corpus.mkdir(parents=True, exist_ok=True)
    seeds = source_seeds() if options.target == "source" else tensors_seeds()
    for number, seed in enumerate(seeds):
        (corpus / f"seed-{number}").write_bytes(seed)

    program = options.build.resolve() / "bin" / f"fuzz-{options.target}"
    longest = 3000 if options.target == "source" else 512
    command = [program, corpus, f"-max_len={longest}", "-print_final_stats=1", "-reload=0"]
    with (folder / "log").open("w") as log:
        fuzzer = subprocess.Popen(command, cwd=folder, stderr=log)
    signal.signal(signal.SIGTERM, lambda *_: fuzzer.terminate())
    while fuzzer.poll() is None and cpu_seconds(fuzzer.pid) < options.minutes * 60:
        time.sleep(2)
    fuzzer.terminate()
    fuzzer.wait()

    report = (folder / "log").read_text(errors="replace")
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    runs = re.search(r"number_of_executed_units: (\d+)", report)
    print(f"{(usage.ru_utime + usage.ru_stime) / 60:.1f} CPU minutes, {runs and runs[1]} runs")
    if "run interrupted" not in report:
        sys.exit(f"{report[-6000:]}\nThe input that failed is in {folder}.")


main()
