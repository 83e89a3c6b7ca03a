"""Many elementwise expressions in one kernel, since compiling a kernel is what takes the time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .cases import case
from .data import exact_values
from .expect import close


@dataclass
class Row:
    expression: str
    type: str  # of the tensor that the value is stored in
    reference: Callable  # takes the inputs in order
    rtol: float = 0.0
    atol: float = 0.0


def table(name, inputs, make_inputs, rows, tile=256):
    """Declares a case that stores each row's expression and compares it with its reference.

    `inputs` maps variables to element types, and `make_inputs()` gives a vector for each. They
    are tiles of `tile` elements, or scalars if that is None.
    """
    groups = {}
    for row in rows:
        groups.setdefault(row.type, []).append(row)

    parameters = [f"{variable}_in: {type}[N]" for variable, type in inputs.items()]
    parameters += [f"{type}_out: Out[{type}[{len(group)}, N]]" for type, group in groups.items()]
    body = [f"{variable} = {variable}_in[t]" for variable in inputs]
    for type, group in groups.items():
        body += [f"{type}_out[{i}, t] = {row.expression}" for i, row in enumerate(group)]
    source = (
        f"@export\ndef {name}({', '.join(parameters)}):\n"
        f"    for t in grid({f'tiles(N, {tile})' if tile else 'N'}):\n"
    ) + "".join(f"        {line}\n" for line in body)

    def check(run):
        values = make_inputs()

        def context(index):
            return ", ".join(f"{v} = {x[index]}" for v, x in zip(inputs, values, strict=True))

        def expectation(group):
            return close(
                np.stack([exact_values(row.reference(*values)) for row in group]),
                np.array([[row.rtol] for row in group]),
                np.array([[row.atol] for row in group]),
                rows=[row.expression for row in group],
                context=context,
            )

        run(*values, *map(expectation, groups.values()))

    case(source, name=name)(check)
