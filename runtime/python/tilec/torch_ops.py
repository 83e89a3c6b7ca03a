"""Exported functions as PyTorch operators."""

import importlib
from collections.abc import Sequence
from typing import Any

from .frameworks import Description, PyTorch, type_of
from .library import Function
from .signature import TYPES, Layout, Parameter, evaluate

# An operator lasts only as long as the `torch.library.Library` that defined it.
_defined: dict[str, tuple[Function, object]] = {}


def torch_op(function: Function, name: str | None = None) -> Any:
    """Registers `function` with `torch.library`, by default as `tilec::NAME`, and returns the op.

    The op takes the function's parameters less the `Out` tensors that it can allocate, which it
    returns. It works eagerly, under `torch.compile` and in CUDA graphs.
    """
    torch = importlib.import_module("torch")
    name = name or f"tilec::{function.__name__}"
    namespace, separator, short = name.partition("::")
    if not (namespace and separator and short):
        raise ValueError(f"the name must look like 'namespace::op', but is '{name}'")
    if name not in _defined:
        _defined[name] = function, _define(torch, function, namespace, short)
    if _defined[name][0] is not function:
        raise ValueError(f"'{name}' is already another function's op; give this one its own name")
    return getattr(getattr(torch.ops, namespace), short).default


def _define(torch: Any, function: Function, namespace: str, name: str) -> object:
    parameters = function._signature.parameters
    taken = [index for index, each in enumerate(parameters) if not each.allocatable]
    if not any(parameters[index].is_tensor for index in taken):
        raise ValueError(f"'{function.__name__}' takes no tensor that could give an op its device")
    changed = [index for index in taken if parameters[index].written]
    returned = [each for each in parameters if each.returned]
    kept = [position for position, each in enumerate(returned) if each.allocatable]
    is_plain = taken == list(range(len(taken)))
    framework = PyTorch(None)

    def spread(arguments: Sequence[Any]) -> list[Any]:
        values: list[Any] = [None] * len(parameters)
        for index, value in zip(taken, arguments, strict=False):
            values[index] = value
        return values

    def result(outputs: Sequence[Any]) -> Any:
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def run(*arguments: Any) -> Any:
        values = spread(arguments)
        outputs = function(*values)
        for index in changed:
            if values[index] is not None:
                torch.autograd.graph.increment_version(values[index])
        if len(kept) == len(returned):
            return outputs
        return result([outputs[position] for position in kept])

    def fake(*arguments: Any) -> Any:
        values = spread(arguments)
        like = next(value for value in values if isinstance(value, torch.Tensor))
        outputs = _describe_outputs(function, framework, values) if kept else []
        return result([framework.output(like, output) for output in outputs])

    declared = ", ".join(_declare(parameters[index], index) for index in taken)
    results = "Tensor" if len(kept) == 1 else f"({', '.join(['Tensor'] * len(kept))})"
    library = torch.library.Library(namespace, "FRAGMENT")
    # A function may need a certain axis to be contiguous, so the compiler must not reorder them.
    library.define(f"{name}({declared}) -> {results}", tags=[torch.Tag.needs_fixed_stride_order])
    library.impl(name, function if is_plain and not changed else run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"{namespace}::{name}", fake, lib=library)
    return library


def _declare(parameter: Parameter, index: int) -> str:
    if parameter.is_tensor:
        type = "Tensor" + f"(a{index}!)" * parameter.written + "?" * parameter.optional
    elif parameter.code == TYPES["bool"][0]:
        type = "bool"
    else:
        type = "SymInt" if parameter.code in (TYPES["i8"][0], TYPES["u8"][0]) else "float"
    return f"{type} {parameter.name}"


def _describe_outputs(
    function: Function, framework: PyTorch, values: list[Any]
) -> Sequence[Description]:
    """Sizes stay symbolic unless the variants that the inputs could fit disagree."""
    parameters = function._signature.parameters
    tensors = [i for i, each in enumerate(parameters) if each.is_tensor and values[i] is not None]
    outputs = [i for i, each in enumerate(parameters) if each.allocatable]
    fitting = [
        variant
        for variant in function._signature.layouts
        if all(_could_fit(values[index], variant[index]) for index in tensors)
    ]
    if len({tuple(variant[index] for index in outputs) for variant in fitting}) != 1:
        known = [
            framework.pointer(value, 0) if index in tensors else value
            for index, value in enumerate(values)
        ]
        return function._plan(*known)[1]

    def lookup(index: int, axis: int) -> Any:
        return values[index] if axis < 0 else _shape(values[index], fitting[0][index])[axis]

    return [
        (
            tuple(evaluate(size, lookup) for size in layout.sizes or ()),
            layout.type,
            layout.unit_axis,
        )
        for layout in (fitting[0][index] for index in outputs)
    ]


def _could_fit(tensor: Any, layout: Layout) -> bool:
    return (
        type_of(tensor.dtype) == ("u8" if layout.bits == 4 else layout.type)
        and tensor.dim() == len(layout.fixed)
        and all(
            fixed < 0 or fixed == size
            for fixed, size in zip(layout.fixed, _shape(tensor, layout), strict=True)
        )
    )


def _shape(tensor: Any, layout: Layout) -> list[Any]:
    """In elements, as `unpack` in runtime/Tensors.c counts them."""
    shape = list(tensor.shape)
    if layout.bits == 4 and shape:
        packed = [axis for axis, size in enumerate(shape) if tensor.stride(axis) == 1 and size > 1]
        shape[packed[-1] if packed else -1] *= 2
    return shape
