# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""What each release wrote works with this one: its object, header and tuning file.

`Inputs/VERSION/` holds them. Add a folder for each release, and never edit one. In it,
`tilec stored.tile --target cpu -o stored.o` makes the object, and the header that is kept as text.
"""

import ctypes
import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np

import tilec

SYMBOLS = ("{}", "{}_workspace", "{}_load", "tile_packed_{}", "tile_signature_{}")


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and not done.stderr, (command, done.stdout, done.stderr)
    return done.stdout


def links_with_a_new_object(release):
    run("tilec", release / "stored.tile", "--target", "cpu", "-o", "new.o")
    renames = [f"--redefine-sym={s.format('stored')}={s.format('other')}" for s in SYMBOLS]
    run("llvm-objcopy", *renames, "new.o", "other.o")
    Path("other.h").write_text(Path("new.h").read_text().replace("stored", "other"))
    shutil.copy(release / "stored.h.txt", "stored.h")
    shutil.copy(release / "stored.o", "stored.o")
    # The first header gives the types, and the first object the buffer for messages.
    both = ["stored", "other"]
    for first, second in both, both[::-1]:
        headers = ["-I.", "-include", f"{first}.h"]
        objects = [f"{first}.o", f"{second}.o", "-Wl,--fatal-warnings"]
        run("cc", "-Wall", "-Werror", *headers, release / "caller.c", *objects)
        run("./a.out")
    sizes = [
        re.search(r"(\w+) \w tile_last_error_text", run("llvm-nm", "-S", f"{each}.o"))[1]
        for each in both
    ]
    assert sizes[0] == sizes[1], sizes


def is_part_of(old, new):
    if isinstance(old, dict):
        return all(key in new and is_part_of(old[key], new[key]) for key in old)
    if isinstance(old, list):
        return len(old) == len(new) and all(map(is_part_of, old, new))
    return old == new


def serves_bindings(release):
    old, new = (f"./{age}-{release.name}.so" for age in ("old", "new"))
    run("cc", "-shared", release / "stored.o", "-o", old)
    run("tilec", release / "stored.tile", "--target", "cpu", "-o", new)
    assert list(tilec.load(old).stored(np.int32([10, 20, 30]), by=2)) == [24, 44, 64]
    signatures = [
        json.loads(ctypes.string_at(ctypes.CDLL(path).tile_signature_stored)) for path in (old, new)
    ]
    assert is_part_of(*signatures), signatures


def every_setting_applies(release):
    options = ("--target", "sm_90a", "-D", "BASE=5", "--emit=outlined")
    outlined = run("tilec", release / "stored.tile", *options)
    hints = re.findall(r"set \w+\.\d+\.(\w+)=(\d+)", (release / "stored.tuning").read_text())
    assert hints and all(f"{name} = {value} " in outlined for name, value in hints), outlined


releases = sorted(Path(__file__).resolve().parent.glob("Inputs/[0-9]*"))
assert releases
for release in releases:
    links_with_a_new_object(release)
    serves_bindings(release)
    every_setting_applies(release)
