# RUN: %execute %s
"""64-bit arithmetic that a GPU may do in 32 bits, at the edges of what fits."""

import itertools

import numpy as np

from harness.cases import case
from harness.expect import exact
from harness.table import Row, table

EDGES = [0, 1, 2, 31, 32, 65535, 2**30, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2, 2**32 - 1]
# A signed word, an unsigned one, and numbers that leave a bit or two to spare.
OPERANDS = {"s": "i64(i32(x))", "t": "i64(i32(y))", "u": "i64(x)", "v": "i64(y)"}
EXPRESSIONS = [
    *(f"{a} {op} {b}" for op in ("+", "-", "//", "%", "<", "^") for a, b in ("st", "sv", "uv")),
    *(f"{f}({a}, {b})" for f in ("minimum", "maximum") for a, b in ("st", "sv", "uv")),
    "(u >> 1) + (v >> 1) >= u",
    "(u >> 1) - (v >> 1) < s",
    "(s >> 1) + (t >> 1) > v",
    "(u >> 16) * (v >> 16) // 3",
    "(s >> 16) * (t >> 16) % 7",
    "((s >> 4) << 4) // (t | 1)",
    "((u >> 4) << 5) >> (v & 31)",
    "s >> (v & 63)",
    "-s // 2",
    "where(s < t, s, v) // 5",
    "where(s < t, s, -7) < t",
]


def row(expression):
    def evaluate(x, y):
        names = {"s": (x ^ 2**31) - 2**31, "t": (y ^ 2**31) - 2**31, "u": x, "v": y}
        return eval(expression, vars(np) | names)

    spelt = " ".join(expression.replace("(", "( ").replace(")", " )").replace(",", " ,").split())
    source = " ".join(OPERANDS.get(word, word) for word in spelt.replace("-s", "- s").split())
    return Row(source, "i64", lambda x, y: np.int64(evaluate(np.int64(x), np.int64(y))))


table(
    "words_in_64_bits",
    {"x": "u32", "y": "u32"},
    lambda: np.uint32(list(itertools.product(EDGES, repeat=2))).T.copy(),
    [row(expression) for expression in EXPRESSIONS],
    tile=64,
)


@case("""
@export
def counters(first: i32[N], last: i32[N], y: Out[i64[4, N]]):
    for n in grid(N, warps=1):
        begin, end = i64(first[n]), i64(last[n])
        y[0, n] = total(begin, end, 2**29)
        y[1, n] = total(begin >> 1, end >> 1, 2**30)
        y[2, n] = total(0, i64(u32(end)), 2**30)
        y[3, n] = total(0, end, 2**31 - 1)

def total(begin, end, step):
    found = 0
    for i in range(begin, end, step):
        found += i // 3 + 1
    return found
""")
def counters_pass_their_ends(run):
    def totals(begin, end):
        loops = [(begin, end, 2**29), (begin >> 1, end >> 1, 2**30), (0, end % 2**32, 2**30)]
        return [sum(i // 3 + 1 for i in range(*loop)) for loop in [*loops, (0, end, 2**31 - 1)]]

    pairs = list(itertools.product([-(2**31), -1, 0, 2**31 - 2**29, 2**31 - 1], repeat=2))
    run(*np.int32(pairs).T.copy(), exact(np.int64([totals(*pair) for pair in pairs]).T))


@case("""
@export
def places(plain: InOut[i32[A, B, C]], grouped: InOut[i32[A, B, C]]):
    for a, b, c in grid(A, B, C, warps=1):
        atomic_add(plain[a, b, c], 1)
    for a, b, c in grid(A, B, C, warps=1, group=3):
        atomic_add(grouped[a, b, c], 1)
""")
def every_trip_finds_its_place(run):
    for shape in ((5, 1, 1), (2, 2, 2), (3, 7, 4), (2, 1, 65), (2, 31, 3), (1, 4, 33)):
        once = [exact(np.ones(shape), initial=np.zeros(shape, np.int32)) for _ in range(2)]
        run(*once, layouts=["padded", "reversed"])
