# RUN: %execute %s
"""The kernels that work a token at a time: normalising, rotating and caching."""

import numpy as np

from harness.cases import kernel_case
from harness.data import convert, normal, rng, wide
from harness.expect import Output, close, exact, identical

GROUP = 128


def nearest_fp8(values):
    """Either neighbour passes where rounding in f32 can tip a value over a tie."""
    ends = [wide(convert(values * (1 + error), "f8e4m3")) for error in (-1e-5, 1e-5)]

    def complaints(actual):
        return exact(np.where(wide(actual) == ends[0], *ends)).complaints(actual)

    return Output(values.shape, complaints)


def check_norm(run, tokens, width):
    x, residual = (normal("bf16", tokens, width) for _ in range(2))
    sizes = np.repeat(9.0 ** rng.integers(-4, 4, width // GROUP), GROUP)
    weight = convert(normal("f32", width) * sizes, "bf16")
    x[1:2] = -residual[1:2]  # a row of zeros
    total = wide(convert(wide(x) + wide(residual), "bf16"))
    normed = total / np.sqrt((total**2).mean(1, keepdims=True) + 1e-6) * wide(weight)
    groups = normed.reshape(tokens, width // GROUP, GROUP)
    scales = np.maximum(abs(groups).max(2), 1e-10) / 448
    codes = (groups / scales[..., None]).reshape(tokens, width)
    run(x, exact(total, initial=residual), weight, 1e-6, nearest_fp8(codes), close(scales, 1e-5))


@kernel_case("add_rms_norm_fp8", variant="D <= 2048")
def norm(run):
    for tokens, width in ((3, 1152), (1, 128), (2, 2048), (0, 256)):
        check_norm(run, tokens, width)
    x = normal("bf16", 1, 130)
    run.refused(x, exact(x, initial=x), x[0], 0.0, exact(x), exact([[0]]))


@kernel_case("add_rms_norm_fp8", large=True)
def wider_norm(run):
    for width in (2560, 4096, 7168, 16384):
        check_norm(run, 33, width)


def check_rotary(run, type, tokens, heads, width, pairs, interleaved):
    positions = rng.integers(0, 50, tokens)
    turns = np.exp(1j * np.arange(50)[:, None] * 1e4 ** -(np.arange(pairs) / pairs))
    first = np.arange(pairs) * (2 if interleaved else 1)
    second = first + (1 if interleaved else pairs)

    def turned(count):
        x = normal(type, tokens, count, width)
        y = wide(x)
        z = (y[..., first] + 1j * y[..., second]) * turns[positions, None]
        y[..., first], y[..., second] = z.real, z.imag
        return close(y, 2.0 ** (-8 if type == "bf16" else -11), 1e-6, initial=x)

    run(*map(turned, heads), positions, np.float32(turns.real), np.float32(turns.imag), interleaved)


@kernel_case("rotary")
def rotation(run):
    for interleaved in (False, True):
        check_rotary(run, "bf16", 2, (18, 2), 128, 64, interleaved)
        check_rotary(run, "f16", 3, (3, 0), 45, 19, interleaved)
    check_rotary(run, "bf16", 0, (4, 1), 64, 32, False)


@kernel_case("rotary", large=True)
def larger_rotation(run):
    for type in ("bf16", "f16"):
        for interleaved in (False, True):
            check_rotary(run, type, 201, (32, 8), 128, 32, interleaved)
            check_rotary(run, type, 77, (16, 1), 256, 128, interleaved)


def check_cache_write(run, type, slots, page, heads, width, scales):
    def after(new, scale):
        before = normal(type, 4 * page, heads, width)
        cache = before.copy()
        for token, slot in enumerate(slots):
            if 0 <= slot < len(cache):
                cache[slot] = convert(np.float32(new[token]) / np.float32(scale), type)
        paged = (4, page, heads, width)
        return identical(cache.reshape(paged), initial=before.reshape(paged))

    k, v = (normal("bf16", len(slots), heads, width) for _ in range(2))
    run(k, v, np.int64(slots), *scales, after(k, scales[0]), after(v, scales[1]))


@kernel_case("kv_cache_write")
def cache_write(run):
    for type, scales in (("bf16", (1, 1)), ("f8e4m3", (0.3, 0.004))):
        check_cache_write(run, type, [17, -1, 63, 64, 0], 16, 2, 128, scales)
        check_cache_write(run, type, [11, 2, -5], 3, 9, 135, scales)
        check_cache_write(run, type, [], 1, 1, 64, scales)
