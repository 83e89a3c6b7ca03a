# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""Past a limit there is a located error, soon. Below the limits, time grows as the source does.

With `--all` this takes the slow cases too, and prints what each case cost.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

ALL = sys.argv[1:] == ["--all"]


def tilec(text, *options, command="check"):
    """The messages, the CPU seconds and the peak megabytes of a compilation."""
    Path("f.tile").write_text(text)
    with Path("messages").open("w") as messages:
        process = subprocess.Popen(["tilec", *command.split(), "f.tile", *options], stderr=messages)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.WIFEXITED(status), (text[:200], status)
    return Path("messages").read_text(), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def host(lines):
    return "@export\ndef f(x: InOut[f32[N]], y: f32[N], n: i64):\n" + indented(lines)


def indented(lines):
    return "".join(f" {line}\n" for line in "\n".join(lines).splitlines())


def kernel(lines):
    body = ["v, k = x[t], n", *lines, "x[t] = v + k"]
    return host(["for t in grid(tiles(N, 64)):", indented(body)])


def helpers(count, returned, leaf="return n", argument="n"):
    chain = (f"def g{i}(n):\n return {returned.format(f'g{i + 1}(n)')}\n" for i in range(count))
    return "".join(chain) + f"def g{count}(n):\n {leaf}\n" + host([f"g0({argument})"])


def doubling(leaf, argument="n"):
    return helpers(40, "{0} + {0}", leaf, argument)


for depth in range(40):
    Path(f"m{depth}.tile").write_text(f"from m{depth + 1} import A\n")
Path("large.tile").write_text("A = 1\n" + " " * 3_000_000)
MEGABYTE = 1 << 20

past_limits = [
    ("A = " + "(" * 5000 + "1" + ")" * 5000, "limit of 200"),
    ("A = " + "-" * 5000 + "1", "limit of 200"),
    ("A = 1" + " + 1" * 5000, "limit of 200"),
    ("A = 1" + " if 1 else 1" * 5000, "limit of 200"),
    (host(["if n: pass"] + ["elif n: pass"] * 5000), "limit of 200"),
    (helpers(10, "-" * 150 + "{0}"), "limit of 600"),
    (helpers(100, "{0}"), "limit of 64"),
    (doubling("return n"), "limit of 500000"),
    (host(["n = n, n"] * 40), "limit of 1024"),
    ("@variant()\n" * 300 + host(["pass"]), "at most 256 variants"),
    ("def f(" + ",".join(f"a{i}" for i in range(200)) + "): pass", "at most 128 parameters"),
    ("A" * 300 + " = 1", "limit of 256 characters"),
    (f"A = '{'a' * 70000}'", "limit of 65536 bytes"),
    ("A = " + "1," * MEGABYTE, "limit of 400000 tokens"),
    ("from m0 import A", "limit of 32"),
    (" " * (5 * MEGABYTE), "limit of 4194304 bytes"),
    ("from large import A\n" + " " * 3_000_000, "limit of 4194304 bytes"),
    ("module {" * 5000, "limit of 640"),
    (kernel(["zeros(f32, 4096, 4096)"]), "limit of 4194304 elements"),
    (host(["for i in range(2**63): pass"]), "below 2\\*\\*63"),
]
# Few expressions, but each with much to copy, emit or look through.
slow_past_limits = [
    (doubling("return n ** 63 // n % n"), "limit of 500000"),
    (doubling("a = b = c = n; return 1", "(" + "1, " * 1000 + ")"), "limit of 500000"),
    (doubling("print(n, n); return 1", f"'{'a' * 60000}'"), "limit of 500000"),
    (doubling(f"assert (n > # {'a' * MEGABYTE}\n 1); return 1"), "limit of 500000"),
    (doubling("while n:\n  if 0: " + "a = 1; " * 50000 + "\n return 1"), "limit of 500000"),
    (doubling("assert n * 3 <= 9; assert (n + 1) % 2 == 0; return 1"), "limit of 500000"),
    ("def h(): " + "1;" * 190_000 + "\n" + doubling("return n ** 63 // n"), "limit of 500000"),
    (
        host(["n;" * 190_000]).replace("def f", "def h") + doubling("return n // n"),
        "limit of 500000",
    ),
    ("module {" + " " * (70 * MEGABYTE), "limit of 67108864 bytes"),
]
PRODUCT = """@export
def f(a: f16[M, N], c: Out[f32[M, N]]):
    for m, n in grid(tiles(M, 64), tiles(N, 64)):
        c[m, n] = dot(a[m, :4096], a[:4096, n])
"""
GPU = ["--target", "sm_90a", "--ptxas", "none"]
past_limits += [
    (PRODUCT, "each thread would hold .* limit is 2048", *GPU),
    (kernel(["w = y[:4096]", *["w *= w + 1"] * 1000, "x[:4096] = w"]), "limit is 50000", *GPU),
    (kernel(["x[:65536] = " + "cumsum(" * 9 + "y[:65536]" + ")" * 9]), "limit is 50000", *GPU),
    (kernel(f"v += y[t + {i}]" for i in range(500)), "atomics, and the limit is 500", *GPU),
    (kernel(["v = sqrt(v) / v"] * 800), "functions in each thread, and the limit is 2048", *GPU),
    (kernel(["for j in range(n): v *= v"] * 101), "loops, and the limit is 100", *GPU),
]
for text, message, *options in past_limits + (slow_past_limits if ALL else []):
    messages, seconds, megabytes = tilec(text, *options)
    if ALL:
        print(f"{seconds:5.2f} s {megabytes:4.0f} MB  {message}")
    assert re.search(rf"\.tile:\d+:\d+: error: .*{message}", messages), (message, messages[:400])
    assert seconds < 2 and megabytes < 1024 and len(messages) < 50_000, (message, seconds)

nest = "v += sum(y[t])"
for _ in range(40):
    nest = "for j in range(n):\n" + indented([nest])
messages, seconds, _ = tilec(kernel([nest]), *GPU)
assert messages == "" and seconds < 5, ("nested loops", messages[:400], seconds)

shapes = {
    "arithmetic": lambda n: kernel(f"v = v * {i}.5 + 1" for i in range(n)),
    "integers": lambda n: kernel(f"k = k // 3 + {i}" for i in range(n)),
    "folded sums": lambda n: kernel(f"k += {i}" for i in range(n)),
    "repeated loads": lambda n: kernel(["v += y[t]"] * n),
    "branches": lambda n: kernel(f"if n > {i}: v *= 2" for i in range(n)),
    "nested exits": lambda n: kernel(
        f"if n > {i}:\n if n & 1: continue\n" + " v += y[t]\n" * 20 for i in range(n // 20)
    ),
}
slow_shapes = {
    "stores": lambda n: kernel(f"x[t] += {i}" for i in range(n)),
    "loops": lambda n: kernel(["for j in tiles(N, 64): v += sum(y[j])"] * n),
    "bounds": lambda n: kernel(f"assert N <= {1000 + i}; v += sum(y[:])" for i in range(n)),
    "kernel asserts": lambda n: kernel(["k += t.id; assert k > 0"] * n),
    "launches": lambda n: host(f"for t in grid(tiles(N, 64)): x[t] += {i}" for i in range(n)),
    "exports": lambda n: "".join(
        kernel([f"v += {i}"]).replace("def f", f"def g{i}") for i in range(n // 4)
    ),
}
lines = 1000 if ALL else 300
for name, shape in (shapes | slow_shapes if ALL else shapes).items():
    (_, short, _), (messages, long, _) = tilec(shape(lines)), tilec(shape(10 * lines))
    if ALL:
        print(f"{short:5.2f} s {long:5.2f} s  {name}")
    assert messages == "", (name, messages[:400])
    assert long < 20 * short, (name, short, long)

# One kernel, up to a GPU's limits, all the way to an object.
long_kernels = {
    "arithmetic": lambda n: kernel(f"v = v * {i}.5 + 1" for i in range(10 * n)),
    "branches": lambda n: kernel(f"if n > {i}: v = v * v + 1" for i in range(2 * n)),
    "reductions": lambda n: kernel(["v = v * sum(v)"] * n),
    "loads": lambda n: kernel(f"v += y[t + {i}]" for i in range(n)),
    "stores": lambda n: kernel(f"x[t + {i} * N] += {i}" for i in range(n // 2)),
    "loops": lambda n: kernel(["for j in tiles(N, 64): v += sum(y[j])"] * (n // 5)),
    "scalar loads": lambda n: kernel(f"v += y[k + {i}]" for i in range(n)),
    "wide loads": lambda n: kernel(
        [
            "w = y[:2048]",
            *(f"w += y[{4 * i}:{4 * i + 2048}]" for i in range(n // 4)),
            "x[:2048] = w",
        ]
    ),
    "gathers": lambda n: kernel(f"v += y[i32(v) + {i}]" for i in range(n)),
    "atomics": lambda n: kernel(f"atomic_add(x[t + {i}], v)" for i in range(n)),
    "sines": lambda n: kernel(["v = sin(v)"] * (2 * n)),
    "roots": lambda n: kernel(["v = sqrt(v) / (v + 1)"] * n),
    "quotients": lambda n: kernel(["q = t.index", *["q = (q * q + n) // (q + k)"] * n, "v += q"]),
    "conversions": lambda n: kernel(["v = f32(f8e8m0(v)) + f32(f4e2m1(v))"] * (2 * n)),
    "dots": lambda n: kernel(
        ["a = f16(reshape(y[:4096], 64, 64))", *["a = f16(a @ a)"] * (n // 4), "v += sum(f32(a))"]
    ),
}


def seconds_to_object(text, target):
    """The lesser of two tries, since other work can only add time."""
    options = ("--target", target, "-j1", "-o", "f.o")
    tries = [tilec(text, *options, command="") for _ in range(2)]
    assert "error" not in tries[0][0], tries[0][0][:400]
    return min(seconds for _, seconds, _ in tries)


assert not ALL or shutil.which("ptxas"), "--all times ptxas too"
for target in ("cpu", "sm_90a", "gfx942") if ALL else ():
    for name, shape in long_kernels.items():
        # 160 is too short for most of what a back end does about long kernels.
        for size in (16, 48):
            short, long = (seconds_to_object(shape(n), target) for n in (size, 10 * size))
            print(f"{short:5.2f} s {long:5.2f} s {long / short:4.1f}  {size} {name} for {target}")
            assert long < 20 * short, (name, target, short, long)
