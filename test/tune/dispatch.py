# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""What a build makes of a tuning file: sound, stale or damaged."""

import ctypes
import itertools
import subprocess
from pathlib import Path

import numpy as np

from tilec import load

INPUTS = Path(__file__).parent / "Inputs"
SOURCE, TUNING = ((INPUTS / f"marks.{kind}").read_text() for kind in ("tile", "tuning"))
serial = itertools.count()


def tilec(*options, source=SOURCE, tuning=TUNING):
    Path("marks.tile").write_text(source)
    Path("marks.tuning").write_bytes(tuning.encode())
    command = ["tilec", "marks.tile", "--target", "cpu", *options]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert Path("marks.tuning").read_bytes() == tuning.encode()
    return result


def build(*options):
    path = f"./marks{next(serial)}.so"
    result = tilec("-o", path, *options)
    assert result.returncode == 0 and not result.stderr, result.stderr
    library = ctypes.CDLL(path)
    function = load(path).marks
    library.tile_last_error.restype = ctypes.c_char_p

    def mark(m, n, type="i32"):
        x = np.zeros((m, n), f"int{type[1:]}")
        function(x)
        assert not library.tile_last_error()
        return x[0, 0]

    return mark


def outline(**changes):
    return tilec("--emit=outlined", **changes)


def a_call_takes_the_nearest_shape_within_reach():
    mark = build("--target", "sm_80", "--ptxas", "none", "--depfile", "marks.d")
    lengths = [1, 49, 50, 100, 141, 142, 200, 282, 283, 801]
    assert [mark(8, n) for n in lengths] == [0, 0, 1, 1, 1, 2, 2, 2, 0, 0]
    assert [mark(m, 100) for m in (3, 4, 16, 17)] == [0, 1, 1, 0]
    assert mark(1, 1) == 0
    # An assert that only the tuned constants fail gives the call back to the defaults.
    assert [mark(8, n, "i64") for n in (100, 101)] == [3, 0]
    assert "marks.tuning" in Path("marks.d").read_text()


def an_entry_is_for_its_own_defines():
    assert build("-D", "OFFSET=10")(8, 100) == 12
    for options in (["-D", "MARK=2"], ["--tuning", "none"]):
        assert "tuned" not in tilec("--emit=outlined", *options).stdout


def layout_and_comments_change_nothing():
    usual = outline().stdout
    source = SOURCE.replace("(x, MARK)", "(\n x,  # first\n MARK,\n)").replace("2, 3)", "2, 3, 4)")
    assert outline(source=source + "\ndef other():\n    pass\n").stdout == usual
    assert (
        outline(tuning="\ufeff" + TUNING.replace("\n", " \r\n").replace("  ", "\t")).stdout == usual
    )


def stale_entries_are_left_out():
    for change, line, reason in [
        ({"source": SOURCE.replace("value +", "value -")}, 4, "the source of 'marks' has changed"),
        ({"source": SOURCE.replace("OFFSET = 0", "OFFSET = 1")}, 4, "has changed"),
        ({"source": SOURCE.replace("1, 2, 3", "1, 3")}, 15, "2 is not among the values of 'MARK'"),
        ({"source": SOURCE.replace("def marks", "def other")}, 4, "exports no function 'marks'"),
        ({"tuning": TUNING.replace("variant 2", "variant 3")}, 30, "has no variant 3"),
        ({"tuning": TUNING.replace("N=400", "K=400")}, 23, "its sizes are not those of"),
        ({"tuning": TUNING.replace("mark.1.", "mark.2.")}, 4, "there is no loop 'mark.2'"),
        ({"tuning": TUNING.replace("warps=2", "warps=99")}, 4, "warps=99 is no hint"),
    ]:
        result = outline(**change)
        assert result.returncode == 0 and result.stderr.count("warning:") == 1, result.stderr
        assert f"marks.tuning:{line}:1: warning: this entry is stale" in result.stderr, (
            result.stderr
        )
        assert reason in result.stderr, result.stderr
        assert result.stdout.count("array<i64: 8,") < 4


def damage_is_located_and_keeps_earlier_outputs():
    Path("kept.o").write_text("earlier")
    for tuning, message in [
        ("", "1:1: error: expected 'tilec-tuning 1'"),
        (TUNING.replace("tuning 1", "tuning 2"), "1:14: error: this file has version '2'"),
        (TUNING[: TUNING.index("end")], "4:1: error: this entry has no 'end'"),
        (
            TUNING.replace("end\n", "end\n<<<<<<< HEAD\n", 1),
            "14:1: error: expected 'function NAME'",
        ),
        (TUNING.replace("N=400", "N=many"), "27:13: error: expected NAME=NUMBER"),
        (TUNING.replace("N=400", "N=200"), "23:1: error: these calls already have an entry"),
        (TUNING.replace("  variant 2\n", ""), "30:1: error: this entry has no 'variant'"),
        (TUNING.replace("device a", "\0\xff"), "11:3: error: expected target, variant"),
    ]:
        result = tilec("-o", "kept.o", tuning=tuning)
        assert result.returncode == 1 and f"marks.tuning:{message}" in result.stderr, result.stderr
    assert Path("kept.o").read_text() == "earlier"


a_call_takes_the_nearest_shape_within_reach()
an_entry_is_for_its_own_defines()
layout_and_comments_change_nothing()
stale_entries_are_left_out()
damage_is_located_and_keeps_earlier_outputs()
