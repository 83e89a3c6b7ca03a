# RUN: %execute %s
"""kernels/lib/random.tile, and the sampler that uses it."""

import numpy as np

from harness.cases import case, kernel_case
from harness.data import normal, random_bits, wide
from harness.expect import Output, exact

# Counter, key and result, from the file tests/kat_vectors of Random123.
KNOWN_ANSWERS = """
00000000 00000000 00000000 00000000 00000000 00000000 6627e8d5 e169c58d bc57ac4c 9b00dbd8
ffffffff ffffffff ffffffff ffffffff ffffffff ffffffff 408f276d 41c83b0e a20bc7c6 6d5451fd
243f6a88 85a308d3 13198a2e 03707344 a4093822 299f31d0 d16cfe09 94fdcceb 5001e420 24126ea1
"""
KNOWN = np.uint32([int(word, 16) for word in KNOWN_ANSWERS.split()]).reshape(3, 10)


def philox(counter, key):
    counter, key = np.uint64(counter), np.uint64(key)
    for _ in range(10):
        high, low = np.divmod(counter[:, [2, 0]] * np.uint64([0xCD9E8D57, 0xD2511F53]), 2**32)
        counter = np.stack([high ^ counter[:, [1, 3]] ^ key, low], axis=2).reshape(-1, 4)
        key = (key + np.uint64([0x9E3779B9, 0xBB67AE85])) % 2**32
    return counter


@case("""
from lib.random import philox

@export
def generate(x: u32[N, 6], y: Out[u32[N, 4]]):
    for n in grid(tiles(N, 32)):
        counter = x[n, 0], x[n, 1], x[n, 2], x[n, 3]
        y[n, 0], y[n, 1], y[n, 2], y[n, 3] = philox(counter, (x[n, 4], x[n, 5]))
""")
def known_answers(run):
    assert (philox(KNOWN[:, :4], KNOWN[:, 4:6]) == KNOWN[:, 6:]).all()
    run(KNOWN[:, :6], exact(KNOWN[:, 6:]), layouts=["dense"])


def draw(logits, temperature, seed, step):
    counters = [[block, 0, step % 2**32, step >> 32] for block in range(-(-len(logits) // 4))]
    bits = philox(counters, [seed % 2**32, seed >> 32]).ravel()[: len(logits)]
    return np.argmax(logits - temperature * np.log(-np.log((bits // 512 + 0.5) / 2**23)))


def check(run, logits, temperatures):
    seeds, steps = random_bits("u64", len(logits)), abs(random_bits("i64", len(logits)))
    rows = zip(wide(logits), temperatures, seeds.tolist(), steps.tolist(), strict=True)
    tokens = exact([draw(*row) for row in rows])
    run(logits, np.float32(temperatures), seeds, steps, tokens, layouts=["dense"])


@kernel_case("gumbel_sample", variant="DT=f32")
def draws(run):
    logits = normal("f32", 3, 2100) - 50
    logits[2, :2048] = -np.inf
    check(run, logits, [1, 0, 0.7])
    check(run, normal("f32", 2, 3), [100, 100])
    check(run, normal("f32", 0, 8), [])


@kernel_case("gumbel_sample", large=True)
def larger_draws(run):
    check(run, normal("bf16", 5, 128256), [0, 0.1, 0.5, 1, 2])
    check(run, normal("f32", 64, 50257), [1] * 64)


@kernel_case("gumbel_sample", large=True)
def frequencies_follow_the_softmax(run):
    rows, logits = 20000, np.float32([0, 1, -1, 2, -np.inf, 0.5, -3])
    shares = np.exp(logits / 2) / np.exp(logits / 2).sum()

    def complaints(tokens):
        counts = np.bincount(tokens, minlength=len(logits))
        fits = abs(counts - rows * shares) <= 4 * np.sqrt(rows * shares)
        return [] if fits.all() else [f"drawn {counts} times, not {rows * shares}"]

    same = np.tile(logits, (rows, 1)), np.full(rows, 2, np.float32)
    run(*same, np.full(rows, 7, np.uint64), np.arange(rows), Output((rows,), complaints))
    run(*same, np.arange(rows, dtype=np.uint64), np.zeros(rows, int), Output((rows,), complaints))
