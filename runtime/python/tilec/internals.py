"""What the native module must know of PyTorch's insides, to read and make its tensors quickly.

None of it is promised by PyTorch, so it is found from a live tensor and checked. A release that
differs is served through its public interface.
"""

import ctypes
import functools
import os
import sys
from typing import Any, NamedTuple

from . import _native
from .signature import NAMES, TYPES

_LARGEST_BODY = 256  # bytes; a tensor's dispatch keys lie near the end of about 200


class Facts(NamedTuple):
    """In the order in which the native module reads the fields. Pairs are for the CPU and CUDA."""

    library: int
    has_cuda: bool
    tensor_type: type
    parameter_type: type
    keys_offset: int  # in a tensor's body
    new_keys: tuple[int, ...]  # the dispatch keys from which a tensor is made
    plain_keys: tuple[int, ...]  # those that it then has
    gradient_keys: int  # those that matter only to autograd, and that inference mode drops
    types: tuple[tuple[int, int, int], ...]  # PyTorch's number, then DLPack's code and width


@functools.cache
def are_known() -> bool:
    """Whether the native module can use this PyTorch's insides. The first call tells it of them."""
    if os.environ.get("TILEC_TORCH_INTERNALS") == "0":
        return False
    try:
        return _native.open_pytorch(*_find_facts(sys.modules["torch"]))
    except (AttributeError, LookupError, OSError, RuntimeError, TypeError):
        return False


def _find_facts(torch: Any) -> Facts:
    native = torch._C
    library = ctypes.CDLL(native.__file__)

    def keys(*names: str) -> int:
        sets = (native.DispatchKeySet(getattr(native.DispatchKey, name)) for name in names)
        return functools.reduce(int.__or__, (each.raw_repr() for each in sets))

    def word_at(address: int) -> int:
        return ctypes.c_uint64.from_address(address).value

    # Unlike torch.empty, this is not seen by whatever modes are active.
    sample = native._dynamo.guards._empty_strided_cpu((1,), (1,), torch.float32)
    with native.DisableTorchFunction():
        body, its_keys = sample._cdata, native._dispatch_keys(sample).raw_repr()
    offsets = (at for at in range(0, _LARGEST_BODY, 8) if word_at(body + at) == its_keys)
    if word_at(id(sample) + object.__basicsize__) != body or not (offset := next(offsets, 0)):
        raise LookupError("tensors are laid out otherwise")

    devices = ("CPU", "CUDA")
    autograd = keys("AutogradCPU") & keys("AutogradCUDA")
    return Facts(
        library._handle,
        torch.version.cuda is not None,
        torch.Tensor,
        torch.nn.Parameter,
        offset,
        tuple(keys(device) for device in devices),
        tuple(keys(device, f"Autocast{device}") for device in devices),
        autograd | keys("AutogradOther", "AutogradNestedTensor", "ADInplaceOrView"),
        tuple(
            (library[symbol](), *TYPES[type])
            for type, name in NAMES.items()
            for symbol in (f"aoti_torch_dtype_{name}", f"torch_dtype_{name}")
            if hasattr(library, symbol)
        ),
    )
