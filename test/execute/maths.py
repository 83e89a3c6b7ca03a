# RUN: %execute %s
"""Transcendental functions and gates, against float64."""

import math

import numpy as np

from harness.data import WIDE_FLOATS, convert, limits, normal, rng, wide
from harness.table import Row, table

erf = np.vectorize(math.erf)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def tolerance(type):
    """A few units in the last place; 16-bit results are rounded from f32 ones."""
    return float(limits(type).eps) * {"f32": 8, "f64": 64}.get(type, 1)


def arguments(type):
    special = [0.0, -0.0, 1.0, -1.0, 1e-4, np.inf, -np.inf, np.nan]
    moderate = np.r_[special, rng.uniform(-8, 8, 293)]
    span = 4 if type == "f16" else 30
    positive = np.r_[special, 10 ** rng.uniform(-span, span, 293)]
    return [convert(moderate, type), convert(positive, type)]


def function_rows(type):
    bound = tolerance(type)

    def of_x(name, function, atol=0.0):
        return Row(f"{name}(x)", type, lambda x, p: function(wide(x)), bound, atol)

    def of_p(name, function, atol=0.0):
        return Row(f"{name}(p)", type, lambda x, p: function(wide(p)), bound, atol)

    # Near a zero that is not at the origin, only an absolute bound makes sense.
    return [
        of_x("exp", np.exp),
        of_x("exp2", np.exp2),
        of_p("log", np.log, bound),
        of_p("log2", np.log2, bound),
        of_p("sqrt", np.sqrt),
        of_p("rsqrt", lambda p: 1 / np.sqrt(p)),
        of_x("sin", np.sin, bound),
        of_x("cos", np.cos, bound),
        of_x("tanh", np.tanh),
        of_x("erf", erf),
        of_x("sigmoid", sigmoid),
    ]


for type in WIDE_FLOATS:
    inputs = {"x": type, "p": type}
    table(f"{type}_functions", inputs, lambda t=type: arguments(t), function_rows(type), 128)

table(
    "scalar_functions",
    {"x": "f32", "p": "f32"},
    lambda: [values[:20] for values in arguments("f32")],
    function_rows("f32"),
    None,
)

table(
    "large_arguments",
    {"x": "f32"},
    lambda: [np.float32(np.r_[rng.uniform(-80, 80, 100), -1e4, -200, 200, 1e4, 3141.5927])],
    [
        Row("exp(x)", "f32", lambda x: convert(np.exp(wide(x)), "f32"), 1e-5),
        Row("sigmoid(x)", "f32", lambda x: convert(sigmoid(wide(x)), "f32"), 1e-5),
        Row("tanh(x)", "f32", lambda x: np.tanh(wide(x)), 1e-6),
        Row("erf(x)", "f32", lambda x: erf(wide(x)), 1e-6),
        Row("sin(x)", "f32", lambda x: np.sin(wide(x)), atol=1e-6),
        Row("cos(x)", "f32", lambda x: np.cos(wide(x)), atol=1e-6),
    ],
    128,
)

ACTIVATIONS = {
    "": sigmoid,
    ', "sigmoid"': sigmoid,
    ', "silu"': lambda g: g * sigmoid(g),
    ', "gelu"': lambda g: g * (1 + erf(g / math.sqrt(2))) / 2,
    ', "exp"': np.exp,
}


def gate_case(type):
    bound = 2 * tolerance(type)
    rows = [
        Row(f"gate(x, g{name})", type, lambda x, g, f=f: wide(x) * f(wide(g)), bound, bound)
        for name, f in ACTIVATIONS.items()
    ]
    rows.append(Row("gate(x, 0.5)", type, lambda x, g: wide(x) * sigmoid(0.5), bound))

    def inputs():
        return [normal(type, 301), convert(np.r_[-100, rng.uniform(-6, 6, 300)], type)]

    table(f"{type}_gates", {"x": type, "g": type}, inputs, rows)


for type in WIDE_FLOATS:
    gate_case(type)
