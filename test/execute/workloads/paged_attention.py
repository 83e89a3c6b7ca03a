# RUN: %execute %s
"""Decoding over pages of any size: gqa_decode and mla_decode_general."""

import numpy as np

from harness.cases import kernel_case
from harness.data import DTYPES, convert, normal, rng, wide
from harness.expect import gated

RAGGED = [*(37 * i * i % 401 for i in range(40)), 3001]


def page_table(lengths, page):
    """Shuffled pages, and the slots of each sequence's tokens. Unused entries point far away."""
    counts = [-(-length // page) for length in lengths]
    free = iter(rng.permutation(sum(counts) + 1))
    table = np.full((len(lengths), max(counts, default=0)), 2**30, np.int32)
    for row, count in zip(table, counts, strict=True):
        row[:count] = [next(free) for _ in range(count)]
    slots = [
        np.int64([row[t // page] * page + t % page for t in range(length)])
        for row, length in zip(table, lengths, strict=True)
    ]
    return table, slots, sum(counts) + 1


def make_cache(type, slots, pages, page, *shape):
    """The cache, which holds NaN wherever no token is, and each sequence's values."""
    cache = np.full((pages * page, *shape), np.nan).astype(DTYPES[type])
    for own in slots:
        cache[own] = normal(type, len(own), *shape)
    return cache.reshape(pages, page, *shape), [wide(cache[own]) for own in slots]


def attention(q, keys, values):
    """For [heads, d], and [heads or 1, tokens, d] twice."""
    scores = q[:, None] @ keys.mT
    weights = np.exp(scores - scores.max(-1, keepdims=True, initial=-np.inf))
    return (weights / weights.sum(-1, keepdims=True) @ values)[:, 0]


def check_grouped(run, type, lengths, page, kv_heads, group, width, layouts=("dense",)):
    table, slots, pages = page_table(lengths, page)
    k, keys = make_cache(type, slots, pages, page, kv_heads, width)
    v, values = make_cache(type, slots, pages, page, kv_heads, width)
    q, scale = normal("bf16", len(lengths), kv_heads * group, width), 3 / width**0.5
    out = np.zeros(q.shape)
    for b in range(len(q)):
        by_head = (np.repeat(x[b].swapaxes(0, 1), group, axis=0) for x in (keys, values))
        out[b] = attention(wide(q[b]) * scale, *by_head) * 0.75
    run(q, k, v, table, np.int32(lengths), scale, 0.75, gated(out, 6e-3, 2, 3e-2), layouts=layouts)


@kernel_case("gqa_decode", variant="D <= 128, CACHE=bf16")
def grouped_queries(run):
    check_grouped(run, "bf16", [300], 16, 1, 4, 128)
    check_grouped(run, "bf16", [0, 65, 1], 5, 2, 17, 40)
    check_grouped(run, "bf16", [0], 16, 1, 1, 64)
    check_grouped(run, "bf16", [], 16, 1, 1, 64)


@kernel_case("gqa_decode", variant="D <= 256, CACHE=f8e4m3")
def grouped_queries_in_fp8(run):
    check_grouped(run, "f8e4m3", [70, 0], 1, 1, 8, 256)


@kernel_case("gqa_decode", large=True)
def larger_grouped_queries(run):
    for type in ("bf16", "f8e4m3"):
        check_grouped(run, type, RAGGED, 16, 2, 4, 128, layouts=("padded", "skewed"))
        check_grouped(run, type, [8191, 0], 1, 1, 8, 256)
        check_grouped(run, type, [700, 33], 48, 3, 1, 80)


def check_latent(run, lengths, page, heads):
    table, slots, pages = page_table(lengths, page)
    kv, rows = make_cache("f8e4m3", slots, pages, page, 576)
    q, kv_scale = convert(8 * normal("f32", len(lengths), heads, 576), "bf16"), np.float32([0.3])
    out = np.zeros((len(q), heads, 512))
    for b in range(len(q)):
        keys = rows[b][None] * kv_scale
        out[b] = attention(wide(q[b]) * 0.07, keys, keys[..., :512])
    expected = gated(out, 6e-3, 2, 1e-1)
    run(q, kv, kv_scale, table, np.int32(lengths), 0.07, expected, layouts=["dense"])


@kernel_case("mla_decode_general")
def latent(run):
    check_latent(run, [130], 64, 16)
    check_latent(run, [0, 9], 7, 20)
    check_latent(run, [], 1, 128)


@kernel_case("mla_decode_general", large=True)
def larger_latent(run):
    for heads, page in ((16, 1), (32, 16), (64, 100), (128, 64)):
        check_latent(run, [1024, 0, 333], page, heads)
    check_latent(run, RAGGED, 32, 16)
