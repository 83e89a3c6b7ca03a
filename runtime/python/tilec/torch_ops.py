"""Exported functions as PyTorch operators."""

import importlib
import operator
from collections.abc import Callable, Sequence
from typing import Any

from . import _native, internals
from .frameworks import Description, PyTorch, type_of
from .library import Function
from .signature import TYPES, Layout, Parameter, evaluate

# An operator lasts only as long as the `torch.library.Library` that defined it.
_defined: dict[str, tuple[Function, object]] = {}

_SCHEMA_TYPES = {"t": "Tensor{}", "?": "Tensor{}?", "b": "bool", "i": "SymInt", "f": "float"}
# A kernel that someone registers for one of these would run before an op's own, or in its place.
_EARLIER_KEYS = (
    *(f"{layer}{device}" for layer in ("Autograd", "") for device in ("CPU", "CUDA")),
    *("Autograd", "ADInplaceOrView", "BackendSelect", "CompositeExplicitAutogradNonFunctional"),
)
_OWN_KEY = "CompositeExplicitAutograd"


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
    changed = [position for position, index in enumerate(taken) if parameters[index].written]
    returned = [each for each in parameters if each.returned]
    kept = [position for position, each in enumerate(returned) if each.allocatable]
    wrapped = [position for position, index in enumerate(taken) if _is_u64(parameters[index])]
    is_plain = taken == list(range(len(taken))) and not changed and not wrapped
    framework = PyTorch(None)

    # Picks the function's arguments from the op's with None after them. It always gives a sequence.
    # The dispatcher leaves out trailing arguments that have their default.
    nones = (None,) * (len(taken) + 1)
    places = [taken.index(index) if index in taken else -1 for index in range(len(parameters))]
    spread = operator.itemgetter(*places) if len(places) > 1 else operator.itemgetter(slice(1))
    increment_version = torch.autograd.graph.increment_version

    def result(outputs: Sequence[Any]) -> Any:
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None

    def run(*arguments: Any) -> Any:
        values: list[Any] = [*arguments, *nones]
        for position in wrapped:
            values[position] %= 1 << 64
        outputs = function(*spread(values))
        for position in changed:
            if values[position] is not None:
                increment_version(values[position])
        if len(kept) == len(returned):
            return outputs
        return result([outputs[position] for position in kept])

    def fake(*arguments: Any) -> Any:
        values = list(spread((*arguments, *nones)))
        like = next(value for value in values if isinstance(value, torch.Tensor))
        outputs = _describe_outputs(function, framework, values) if kept else []
        return result([framework.output(like, output) for output in outputs])

    last_required = max((index for index in taken if not parameters[index].optional), default=-1)
    declared = ", ".join(
        _declare(parameters[index], index) + "=None" * (index > last_required) for index in taken
    )
    results = "Tensor" if len(kept) == 1 else f"({', '.join(['Tensor'] * len(kept))})"
    library = torch.library.Library(namespace, "FRAGMENT")
    # A function may need a certain axis to be contiguous, so the compiler must not reorder them.
    library.define(f"{name}({declared}) -> {results}", tags=[torch.Tag.needs_fixed_stride_order])
    kernel = function if is_plain else run
    library.impl(name, kernel, _OWN_KEY)
    torch.library.register_fake(f"{namespace}::{name}", fake, lib=library)
    kinds = "".join(_kind(parameters[index]) for index in taken)
    _add_shortcuts(torch, getattr(getattr(torch.ops, namespace), name), kernel, kinds)
    return library


def _add_shortcuts(torch: Any, packet: Any, kernel: Callable[..., Any], kinds: str) -> None:
    """To `torch.ops.NAMESPACE.NAME` and to its `.default`; see Shortcut.c."""
    registrations = getattr(torch.library, "_impls", None)
    has_kernel = getattr(torch._C, "_dispatch_has_kernel_for_dispatch_key", None)
    if not (internals.are_known() and isinstance(registrations, set) and has_kernel):
        return

    # Without the op's own entry, a kernel that overrides it makes the set grow like any other.
    name = packet.default.name()
    own = f"{name.replace('::', '/')}/{_OWN_KEY}"
    registrations.discard(own)

    def is_only_kernel() -> bool:
        return own not in registrations and not any(has_kernel(name, key) for key in _EARLIER_KEYS)

    for op in (packet.default, packet) if len(packet.overloads()) == 1 else (packet.default,):
        shortcut = _native.Shortcut(kernel, op.__call__, kinds, registrations, is_only_kernel)
        # Python looks for __call__ only in the class.
        op.__class__ = type(type(op).__name__, (type(op),), {"__call__": shortcut})


def _is_u64(parameter: Parameter) -> bool:
    return not parameter.is_tensor and (parameter.code, parameter.bits) == TYPES["u64"]


def _kind(parameter: Parameter) -> str:
    if parameter.is_tensor:
        return "?" if parameter.optional else "t"
    return {TYPES["bool"][0]: "b", TYPES["i8"][0]: "i", TYPES["u8"][0]: "i"}.get(
        parameter.code, "f"
    )


def _declare(parameter: Parameter, index: int) -> str:
    type = _SCHEMA_TYPES[_kind(parameter)].format(f"(a{index}!)" * parameter.written)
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
