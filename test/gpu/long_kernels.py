# RUN: rm -rf %t && mkdir %t && cd %t && %python %s
"""A very long kernel restrains its assembler and says so. execute/long_kernels.py runs one."""

import subprocess
from pathlib import Path


def tilec(*words):
    done = subprocess.run(["tilec", *words], capture_output=True, text=True, check=True)
    return done.stdout, done.stderr


def write_kernel(loads, loops):
    Path("f.tile").write_text(
        "@export\ndef f(x: i32[N], y: Out[i32[256]]):\n for _ in grid(1, warps=1):\n"
        "  v = zeros(i32, 256)\n"
        + "".join(f"  v += x[{i}:{i + 256}]\n" for i in range(loads))
        + "".join(f"  for j in range(N // 100): v = v * 3 + i32(j) + {i}\n" for i in range(loops))
        + "  y[:] = v\n"
    )


write_kernel(20, 10)
for target, stage in ("sm_90a", "ptx"), ("gfx942", "llvm"):
    code, remarks = tilec("f.tile", "--target", target, f"--emit={stage}", "--explain")
    assert not any(mark in code for mark in ("pmevent", "nounroll", "sched.barrier")), target
    assert "reordered" not in remarks and "unrolled" not in remarks, remarks

write_kernel(66, 25)
code, remarks = tilec("f.tile", "--target", "sm_90a", "--emit=ptx", "--explain")
assert "pmevent" in code and "nounroll" in code
assert "f.tile:3:2: remark: sm_90a: f_0_fast has 25 loops, and past 24 none is unrolled" in remarks
assert "they are reordered only 32 at a time" in remarks, remarks
code, remarks = tilec("f.tile", "--target", "gfx942", "--emit=llvm", "--explain")
assert "sched.barrier" in code and "they are reordered only 64 at a time" in remarks, remarks

for size, is_called in (1024, False), (16384, True):
    Path("f.tile").write_text(
        "@export\ndef f(x: InOut[f32[N]]):\n for _ in grid(1, warps=1):\n"
        f"  v = f32(arange({size}))\n  x[0] = sum(sin(v))\n"
    )
    code, remarks = tilec("f.tile", "--target", "sm_90a", "--emit=ptx", "--explain")
    assert ("call.uni" in code) == ("they are called and not inlined" in remarks) == is_called

Path("f.tile").write_text(
    "@export\ndef f(x: InOut[f32[N]]):\n for _ in grid(1):\n  v = x[0]\n"
    + "  v = sin(v)\n" * 70
    + "  x[1] = v\n"
)
_, remarks = tilec("f.tile", "--target", "gfx942", "--emit=llvm", "--explain")
assert "they are optimised only 500 at a time" in remarks, remarks

Path("f.tile").write_text(
    "@export\ndef f(x: InOut[f32[2048]]):\n for _ in grid(1, warps=1):\n  v = x[:]\n"
    + "  v += f32(f4e2m1(v))\n" * 20
    + "  x[:] = v\n"
)
for target, is_called in ("sm_90a", True), ("sm_100a", False):
    code, _ = tilec("f.tile", "--target", target, "--emit=llvm")
    assert ("tile_convert" in code) == is_called, target

Path("f.tile").write_text(
    "@export\ndef f(x: InOut[i64[2]]):\n for _ in grid(1, warps=1):\n"
    "  x[0] = sum((i64(arange(8192)) - x[0]) // x[1])\n"
)
code, _ = tilec("f.tile", "--target", "sm_90a", "--emit=ptx")
assert code.count("call.uni") == 8192 // 32, "one call for each value of the fast version"
