# RUN: %execute %s
"""Latent attention in kernels/, with the yardstick's inputs and gate."""

import itertools

import numpy as np

from harness import traffic
from harness.cases import kernel_case
from harness.data import bit_width, convert, normal, rng, type_of, wide
from harness.expect import gated

HEADS, KEY_DIM, VALUE_DIM = 16, 576, 512
FLAT, PEAKED = 1.0, 6.0  # the scores' standard deviation


def quantise(values):
    """To e4m3 with one scale, which is returned as a vector."""
    values = np.float32(values)
    scale = abs(values).max() / np.float32(448)
    return convert(values / scale, "f8e4m3"), np.float32([scale])


def offsets(lengths):
    return np.int32([0, *itertools.accumulate(lengths)])


def make_inputs(queries, tokens, spread):
    q = convert(spread * normal("f64", queries, HEADS, KEY_DIM), "bf16")
    return q, *quantise(normal("f32", max(tokens, 1), KEY_DIM))


def attend(q, cache, query_offsets, cache_offsets):
    out = np.zeros((len(q), HEADS, VALUE_DIM))
    for b in range(len(query_offsets) - 1):
        rows, keys = slice(*query_offsets[b : b + 2]), cache[slice(*cache_offsets[b : b + 2])]
        if len(keys):
            scores = q[rows] @ keys.T / KEY_DIM**0.5
            weights = np.exp(scores - scores.max(-1, keepdims=True))
            out[rows] = weights @ keys[:, :VALUE_DIM] / weights.sum(-1, keepdims=True)
    return gated(out, 6e-3, 2, 1e-1)


def fp8_cache(kv, kv_scale):
    """The values of a cache, and the arguments that hold them."""
    return wide(kv) * kv_scale, [kv, kv_scale]


def bf16_cache(kv, _):
    """Its last row is far outside the range of f16."""
    values = normal("f32", *kv.shape)
    values[-1] *= 1e6
    values = convert(values, "bf16")
    return wide(values), [values]


def mxfp4_cache(kv, _):
    """Neighbouring blocks have different scales."""
    blocks = normal("f64", len(kv), KEY_DIM // 32, 32)
    blocks *= 2.0 ** rng.integers(-2, 2, (*blocks.shape[:2], 1))
    scales = convert(abs(blocks).max(-1, keepdims=True) / 6, "f8e8m0")
    codes = convert(blocks / wide(scales), "f4e2m1")
    return (wide(codes) * wide(scales)).reshape(kv.shape), [codes.reshape(kv.shape), scales[..., 0]]


def check_read_once(run, kv, rows):
    """The right result needs every byte of these rows, so no more bytes means none twice."""
    if run.watched:
        assert traffic.is_all_fast(run.traffic)
        assert traffic.bytes_of("kv", run.traffic) == rows * KEY_DIM * bit_width(type_of(kv)) // 8


def check(run, lengths, spread, prepare_q=wide, make_cache=fp8_cache):
    q, *stored = make_inputs(len(lengths), sum(lengths), spread)
    values, cache = make_cache(*stored)
    kv_indptr = offsets(lengths)
    expected = attend(prepare_q(q), values, range(len(q) + 1), kv_indptr)
    run(q, *cache, kv_indptr, expected, layouts=["dense"])
    check_read_once(run, cache[0], sum(lengths))


def check_paged(run, queries, lengths, spread):
    q, kv, kv_scale = make_inputs(sum(queries), sum(lengths) + 9, spread)
    kv_indices = np.int32(rng.integers(1, len(kv), sum(lengths)))
    kv[np.setdiff1d(np.arange(len(kv)), kv_indices)] = np.nan
    qo_indptr, kv_indptr = offsets(queries), offsets(lengths)
    expected = attend(wide(q), wide(kv[kv_indices]) * kv_scale, qo_indptr, kv_indptr)
    run(q, kv, kv_scale, qo_indptr, kv_indptr, kv_indices, expected, layouts=["dense"])
    check_read_once(run, kv, np.dot(queries, lengths))


def through_fp8(q):
    codes, scale = quantise(q)
    return wide(codes) * scale


@kernel_case("mla_decode")
def odd_lengths(run):
    check(run, [0, 1, 65, 0], FLAT)
    check(run, [333], PEAKED)
    check(run, [0], FLAT)
    if run.watched:
        check_split_counts(run)


def check_split_counts(run):
    """Every compute unit gets a piece, and all the pieces are resident at once."""
    for units, batch, length in itertools.product((256, 304), (32, 64, 256), (1024, 8192)):
        shapes = (batch, HEADS, KEY_DIM), (batch * length, KEY_DIM), (1,), (batch + 1,)
        size = run.workspace_bytes(units, *shapes, (batch, HEADS, VALUE_DIM))
        # A slot for each whole piece, and one more for each sequence.
        pieces = size // (HEADS * (2 * VALUE_DIM + 4)) - batch
        assert units <= pieces <= 2 * units, (units, batch, length, pieces)


@kernel_case("mla_decode_paged")
def paged(run):
    check_paged(run, [1, 2, 0, 1, 1], [1, 65, 7, 0, 200], PEAKED)


@kernel_case("mla_decode_fp8q")
def quantised_queries(run):
    check(run, [65, 0, 1, 200], PEAKED, through_fp8)


@kernel_case("mla_decode_bf16")
def in_bf16(run):
    check(run, [65, 0, 1, 200], PEAKED, make_cache=bf16_cache)


@kernel_case("mla_decode_mxfp4")
def in_mxfp4(run):
    check(run, [65, 0, 1, 200], FLAT, make_cache=mxfp4_cache)


RAGGED = [*(37 * i * i % 401 for i in range(150)), 3001]


@kernel_case("mla_decode", large=True)
def larger(run):
    check(run, [1024] * 4, FLAT)
    check(run, [8191], PEAKED)
    check(run, RAGGED, PEAKED)


@kernel_case("mla_decode_paged", large=True)
def larger_paged(run):
    check_paged(run, [1] * 4, [1024] * 4, FLAT)
    check_paged(run, [i % 3 + 1 for i in range(len(RAGGED))], RAGGED, PEAKED)


@kernel_case("mla_decode_fp8q", large=True)
def larger_quantised_queries(run):
    check(run, [1024] * 4, FLAT, through_fp8)
    check(run, RAGGED, PEAKED, through_fp8)


@kernel_case("mla_decode_bf16", large=True)
def larger_in_bf16(run):
    check(run, [1024] * 4, FLAT, make_cache=bf16_cache)
    check(run, RAGGED, PEAKED, make_cache=bf16_cache)


@kernel_case("mla_decode_mxfp4", large=True)
def larger_in_mxfp4(run):
    check(run, [1024] * 4, FLAT, make_cache=mxfp4_cache)
    check(run, RAGGED, PEAKED, make_cache=mxfp4_cache)
