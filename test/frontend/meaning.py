# RUN: %python %s %t
"""Folded constants, guarded integer operators and early exits, executed against Python itself."""

import itertools
import subprocess
import sys
from pathlib import Path

import numpy as np

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)


def run(source, **inputs):
    (folder / "f.tile").write_text(source)
    for name, array in inputs.items():
        np.save(folder / f"{name}.npy", array)
    bindings = [f"{name}={name}.npy" for name in inputs]
    subprocess.run(["tilec", "run", "f.tile", *bindings, "-o", "out"], cwd=folder, check=True)
    return np.load(folder / "out" / "y.npy").tolist()


def wrapped(value):
    return (value + 2**63) % 2**64 - 2**63


OPERATORS = {
    "{} // {}": lambda a, b: a // b if b else 0,
    "{} % {}": lambda a, b: a % b if b else 0,
    "cdiv({}, {})": lambda a, b: -(-a // b) if b else 0,
    "{} << {}": lambda a, b: a << b if 0 <= b < 64 else 0,
    "{} >> {}": lambda a, b: a >> (b if 0 <= b < 64 else 63),
}
VALUES = [-(2**63), -7, -1, 0, 3, 8, 64, 2**63 - 1]


def check_operators():
    """Each operator with no, one and two constant operands."""
    lines, expected = [], []
    for (form, meaning), (j, b) in itertools.product(OPERATORS.items(), enumerate(VALUES)):
        row = len(expected)
        lines.append(f"y[{row}, :] = " + form.format("x[:]", f"x[{j}]"))
        lines.append(f"y[{row + 1}, :] = " + form.format("x[:]", f"({b})"))
        folded = ", ".join(form.format(f"({a})", f"({b})") for a in VALUES)
        lines.append(f"y[{row + 2}, :] = pick({folded})")
        expected += [[wrapped(meaning(a, b)) for a in VALUES]] * 3
    choices = " + ".join(f"where(arange(8) == {i}, v{i}, 0)" for i in range(8))
    source = f"def pick(v0, v1, v2, v3, v4, v5, v6, v7):\n return {choices}\n"
    source += f"@export\ndef f(x: i64[8], y: Out[i64[{len(expected)}, 8]]):\n for _ in grid(1):\n"
    assert run(source + "".join(f"  {line}\n" for line in lines), x=np.array(VALUES)) == expected


SHARED = """
def sign(v):
    if v < 0:
        return -1
    elif v == 0:
        return 0
    return 1

def walk(n, step):
    total, odd = 0, 0
    for i in range(n, -n, step):
        if i % 2 == 0:
            total += 1
            if 0 < i <= 4:
                continue
            total *= 3
        else:
            odd, total = odd + 1, total - sign(i)
        total += i or 100
    k = n
    while k > 0 and not k == 2:
        k -= 1
        if k % 3 == 0:
            continue
        total += 2 ** k if k > 4 else ~k
    return total * 100 + odd
"""


def check_control_flow():
    """The helpers above are Python too."""
    python = {}
    exec(SHARED, python)
    cases = list(itertools.product([-3, 0, 1, 7], [-3, -1, 2]))
    source = SHARED + "@export\ndef f(x: i64[N, 2], y: Out[i64[N]]):\n"
    source += " for i in grid(N):\n  y[i] = walk(x[i, 0], x[i, 1])\n"
    assert run(source, x=np.array(cases)) == [python["walk"](*case) for case in cases]


def check_floats():
    forms = ["a // b", "a % b", "a ** b", "a ** -2", "a * 2**64"]
    pairs = np.array(list(itertools.product([-7.5, -2, 0.25, 1e6], [-3, 0.1, 2])), np.float32)
    source = "@export\ndef f(x: f32[N, 2], y: Out[f32[5, N]]):\n for t in grid(tiles(N, 8)):\n"
    source += "  a, b = x[t, 0], x[t, 1]\n"
    source += "".join(f"  y[{row}, t] = {form}\n" for row, form in enumerate(forms))
    a, b = pairs.astype(np.float64).T
    with np.errstate(invalid="ignore"):
        expected = [a // b, a % b, a**b, a**-2, a * 2.0**64]
    np.testing.assert_allclose(run(source, x=pairs), expected, rtol=1e-5)


def printed(source, *bindings):
    (folder / "f.tile").write_text(source)
    command = ["tilec", "run", "f.tile", *bindings, "-o", "out"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


def check_variants_keep_types():
    """A parameter that a variant makes constant gives what it would have given at run time."""
    forms = ["k", "~k", "-k", "abs(k)", "k * k * k", "k**9", "k + 1", "k - 101", "k * h", "k // 7"]
    forms += ["k % 7", "cdiv(k, 7)", "k << 5", "k << k", "k >> 2", "1 << k", "k / 3", "k * 0.1"]
    forms += ["k + 1000", "k < h", "minimum(k, 3)", "where(True, k, 1)", "k if h else 1", "i64(k)"]
    forms += ["k + flag", "flag * 0.1", "f16(h > 0) * (flag * 0.1)"]
    forms += ["i8(h) + (k > 0) * 100", "i8(h) + where(k > 0, 100, 1)"]
    forms += ["where(flag, k, 1)", "h + (not k)"]
    body = "".join(f" v = {form}\n print(v.dtype, v)\n" for form in forms)
    for name, value in ("i8", -128), ("u8", 200), ("i32", 10**5), ("u32", 100), ("u64", 2**63 + 5):
        head = f"def f(h: {name}, k: {name}, flag: bool):\n"
        plain, special = (
            printed(f"@export\n{variant}{head}{body}", "h=99", f"k={value}", "flag=true")
            for variant in ("", f"@variant(k == {value}, flag)\n")
        )
        assert plain.returncode == special.returncode == 0, (plain.stderr, special.stderr)
        for form, *lines in zip(
            forms, *(each.stdout.splitlines() for each in (plain, special)), strict=True
        ):
            assert lines[0] == lines[1], (name, form, lines)
    sized = "@export\n@variant(k == 3)\ndef f(k: u8):\n for _ in grid(1): print(sum(arange(k + 1)))"
    assert printed(sized, "k=3").stdout == "6\n"


def check_constants():
    forms = "1 << -1, 1 << 65, (1 << 64) - 1, -1 // inf, 1 // inf, inf // 1, -7.5 // 2, 1 // 0.1"
    shown = printed(f"@export\ndef f():\n print({forms})\n").stdout.split()
    np.testing.assert_array_equal(list(map(float, shown)), [0, 0, 2.0**64, -1, 0, np.nan, -4, 9])

    loop = "STEP = 1\n@export\ndef f(n: i64):\n {}\n for _ in range(n):\n  STEP *= 2\n  print(STEP)"
    assert "cannot carry a constant of the file" in printed(loop.format("pass"), "n=3").stderr
    assert printed(loop.format("STEP = STEP"), "n=3").stdout.split() == ["2", "4", "8"]


def check_equal_flags_stay_constant():
    source = "def pick(c, flag):\n if c: return True\n return flag\n@export\ndef f(k: i64):\n"
    source += " wide = True\n for _ in grid(1): print(sum(arange(4 if pick(k > 0, wide) else 2)))"
    assert printed(source, "k=0").stdout == "6\n"


def check_defined_words():
    source = "KIND = 'relu'\n@export\ndef f():\n print(KIND is None, KIND)"
    assert printed(source, "-DKIND=gelu").stdout == "False gelu\n"
    assert printed(source, "-DKIND=None").stdout == "True None\n"


def check_bytes_reach_a_later_variant():
    source = "@export\n@variant(DT=i4)\n@variant(DT=u8)\ndef f(x: DT[N], y: Out[i32[N]]):\n"
    source += " for n in grid(tiles(N, 8)): y[n] = x[n]\n"
    given = np.uint8([1, 200, 3])
    assert run(source, x=given, y=np.zeros(3, np.int32)) == given.tolist()


check_equal_flags_stay_constant()
check_defined_words()
check_bytes_reach_a_later_variant()
check_variants_keep_types()
check_constants()
check_operators()
check_control_flow()
check_floats()
