"""What an output must hold. A case passes one of these in place of each output tensor."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .data import exact_values, wide

SHOWN = 4  # wrong elements listed per report
SHOWN_ROWS = 6


@dataclass
class Output:
    shape: tuple[int, ...]
    complaints: Callable[[np.ndarray], list[str]]
    initial: np.ndarray | None = None  # the contents before the call; by default, garbage
    type: str | None = None  # needed only where the signature leaves the type to a variant


def close(expected, rtol=0.0, atol=0.0, *, rows: Sequence[str] = (), context=None, **options):
    """Each element is within `atol + rtol * |expected|`; NaN and infinities must match.

    `rows` names the positions of the first axis, and `context(index)` describes an element's
    inputs, both for the report.
    """
    want = exact_values(expected)

    def complaints(actual):
        got = exact_values(actual)
        if (got == want).all():
            return []
        near = np.isfinite(want) & (abs(got - want) <= atol + rtol * abs(want))
        wrong = ~(near | (got == want) | (np.isnan(got) & np.isnan(want)))
        if not rows:
            return _describe(wrong, got, want, context)
        return [
            f"{rows[row]}: {line}"
            for row in np.flatnonzero(wrong.reshape(len(rows), -1).any(axis=1))[:SHOWN_ROWS]
            for line in _describe(wrong[row], got[row], want[row], context)
        ]

    return Output(want.shape, complaints, **options)


def exact(expected, **options):
    return close(expected, **options)


def identical(expected, **options):
    """The same bits, where `exact` accepts any NaN and either zero."""
    want = expected.view(f"u{expected.itemsize}")
    return Output(
        want.shape, lambda actual: exact(want).complaints(actual.view(want.dtype)), **options
    )


def gated(expected, rel_l2, slice_dims, tolerance, **options):
    """The yardstick's gate: a relative L2 bound on every slice and a tolerance on every element."""
    elementwise = close(expected, tolerance, tolerance)

    def norms(array):
        return np.sqrt(np.square(array).sum(axis=tuple(range(slice_dims, array.ndim))))

    def complaints(actual):
        miss = norms(wide(actual) - expected)
        errors = np.where(miss == 0, 0, miss / norms(expected))
        failed = ~(errors <= rel_l2)
        if not failed.any():
            return elementwise.complaints(actual)
        worst = np.unravel_index(np.argmax(errors), errors.shape)
        return [
            f"{failed.sum()} of {failed.size} slices exceed a relative L2 error of {rel_l2}; "
            f"{_position(worst)} has {errors[worst]:.3g}",
            *elementwise.complaints(actual),
        ]

    return Output(expected.shape, complaints, **options)


def any_order(expected, **options):
    """The same values along the last axis, in whatever order."""
    in_order = exact(np.sort(expected))
    return Output(expected.shape, lambda actual: in_order.complaints(np.sort(actual)), **options)


def _position(index):
    return f"[{', '.join(map(str, index))}]"


def _number(value):
    return f"{int(value)}" if 2**24 < abs(value) < 2**64 else f"{float(value):.9g}"


def _describe(wrong, got, want, context):
    if not wrong.any():
        return []
    positions = np.argwhere(wrong)
    box = _position(f"{axis.min()}..{axis.max()}" for axis in positions.T)
    examples = "".join(
        f"\n    {_position(index)} is {_number(got[index])}, not {_number(want[index])}"
        + (f"  ({context(index)})" if context else "")
        for index in map(tuple, positions[:SHOWN])
    )
    return [f"{len(positions)} of {wrong.size} wrong, within {box}{examples}"]
