# RUN: %execute %s
"""What an exported function does around its launches: scratch, options, variants, scalars."""

import numpy as np

from harness.cases import case
from harness.data import convert, integers, wide
from harness.expect import exact


@case("""
@export
def gram(x: f32[M, N], rounds: i32, y: Out[f32[M, M]]):
    halves = scratch(f16, N, M)
    peaks = scratch(i64, M)
    for m, n in grid(tiles(M, 32), tiles(N, 32)):
        halves[n, m] = x[m, n].T
    for i in range(rounds):
        for m in grid(tiles(M, 64)):
            if i == 0:
                peaks[m] = m.index
            else:
                peaks[m] = peaks[m] * 2
    if rounds > 0:
        for i, j in grid(tiles(M, 64), tiles(M, 64)):
            acc = zeros(f32, i, j)
            for n in tiles(N, 32):
                acc += dot(halves[n, i].T, halves[n, j])
            y[i, j] = acc + peaks[i][:, None]
    else:
        for i, j in grid(M, tiles(M, 64)):
            y[i, j] = halves[N, j]
""")
def launches_share_scratch(run):
    x = integers("f32", 67, 45)
    run(x, 3, exact(x @ x.T + 4 * np.arange(67)[:, None]))
    run(x[:5], 0, exact(np.zeros((5, 5))))
    # More launches than the runtime records.
    run(x[:3], 18, exact(x[:3] @ x[:3].T + 2**17 * np.arange(3)[:, None]))


@case("""
@export
def total(x: i32[N], out: Out[i64[1]]):
    parts = minimum(processors(), 6)
    partial = scratch(i64, parts)
    share = cdiv(N, parts)
    for p in grid(parts):
        acc = 0
        for n in tiles(p * share, minimum(N, (p + 1) * share), 64):
            acc += sum(x[n], axis=0)
        partial[p] = acc
    for p in grid(tiles(parts, 8)):
        out[0] = sum(partial[p], axis=0)
""")
def work_split_by_processors(run):
    for size in (1000, 2, 0):
        x = integers("i32", size, high=1000)
        run(x, exact([x.sum()]))


@case("""
@export
def affine(x: f32[N], bias: Optional[f32[N]], extra: Optional[f32[E]], y: Out[f32[N]],
           copy: Optional[Out[f16[N]]]):
    for n in grid(tiles(N, 64)):
        value = x[n] + E
        if bias is not None:
            value += bias[n]
        y[n] = value
    if copy is not None:
        for n in grid(tiles(N, 64)):
            copy[n] = y[n]
""")
def optional_tensors(run):
    x, bias = integers("f32", 70), integers("f32", 70)
    run(x, bias, x[:9], exact(x + bias + 9), exact(x + bias + 9))
    run(x, None, None, exact(x), None)
    run(x, None, x[:2], exact(x + 2), exact(x + 2))


@case("""
@export
@variant(N == 16, DT=f16, TAG=1)
@variant(N <= 40, DT=f16, TAG=2)
@variant(N <= 40, DT=f32, TAG=3)
def tagged(x: DT[M, N], y: Out[DT[M]]):
    assert M % 2 == 0
    for m in grid(tiles(M, 8)):
        y[m] = sum(x[m, :], axis=1) + 100 * TAG
""")
def the_first_variant_that_fits(run):
    for type, n, tag in (("f16", 16, 1), ("f16", 15, 2), ("f16", 40, 2), ("f32", 16, 3)):
        x = integers(type, 10, n)
        run(x, exact(wide(x).sum(1) + 100 * tag, type=type))
    for type, m, n in (("f16", 10, 41), ("bf16", 10, 16), ("f16", 9, 16)):
        run.refused(integers(type, m, n), exact(np.zeros(m), type=type))


@case("""
@export
def scalars(flag: bool, a: i8, b: u8, c: i16, d: u32, e: i64, f: f32, g: f64,
            whole: Out[i64[6]], real: Out[f64[4]]):
    host_whole = e // a + cdiv(c, 7)
    host_real = f * 0.5 + a
    for _ in grid(1):
        whole[0] = flag
        whole[1] = a
        whole[2] = b
        whole[3] = d
        whole[4] = e
        whole[5] = host_whole
        real[0] = f
        real[1] = g
        real[2] = host_real
        real[3] = f16(g)
""")
def scalar_arguments(run):
    big = -(2**40) - 1
    whole = [1, -7, 200, 2**32 - 1, big, big // -7 - 300 // 7]
    real = [1.5, 0.1, -6.25, float(convert(0.1, "f16"))]
    run(True, -7, 200, -300, 2**32 - 1, big, 1.5, 0.1, exact(whole), exact(real))


@case("""
@export
def sums(x: f32[M, N], y: Out[f32[M]], copy: Out[f32[M, N]]):
    for m in grid(tiles(M, 8)):
        acc = zeros(f32, m)
        for n in tiles(N, 16):
            acc += sum(x[m, n], axis=1)
            copy[m, n] = x[m, n]
        y[m] = acc + x[m, 0]
""")
def empty_tensors(run):
    for shape in ((0, 5), (5, 0), (0, 0), (3, 2)):
        x = integers("f32", *shape)
        run(x, exact(x.sum(1) + x[:, :1].sum(1)), exact(x))


@case("""
@export
def single(x: Optional[f32[()]], y: Optional[Out[f32[()]]], count: Optional[InOut[i32[()]]],
           seen: Out[f32[2]]):
    for _ in grid(1):
        seen[0] = x[()]
        y[()] = 7
        seen[1] = atomic_add(count[()], 2)
""")
def absent_tensors_without_axes(run):
    run(None, None, None, exact([0, 0]))
    run(np.array(3, np.float32), exact(7), exact(7, initial=np.array(5, np.int32)), exact([3, 5]))


@case("""
def peak(x):
    copy = scratch(i32, 1000)
    for _ in grid(1):
        copy[0] = x[0]
    for _ in grid(1):
        x[0] = copy[0] + 1
    return x.shape[0]

@export
def counted(x: InOut[i32[N]]):
    trips = 0
    while trips < peak(x):
        trips += 1
""")
def a_conditions_scratch_is_released_in_each_trip(run):
    run(exact([4, 0, 0], initial=np.zeros(3, np.int32)))
    assert run.workspace_bytes(1, [1000]) == run.workspace_bytes(1, [1])


@case("""
@export
@variant(N <= 8, STRICT=True)
@variant(STRICT=False)
def total(x: f32[M, N], y: Out[f32[M]]):
    if STRICT:
        assert stride(x, 0) == 1
    for m in grid(M):
        y[m] = x[m, 0]
""")
def an_assert_on_a_stride_does_not_choose_a_variant(run):
    narrow, broad = integers("f32", 3, 8), integers("f32", 3, 9)
    run.refused(narrow, exact(narrow[:, 0]))
    run(broad, exact(broad[:, 0]))
