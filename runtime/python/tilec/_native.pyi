from collections.abc import Callable
from typing import Any, Self

version: str

def open_pytorch(*facts: Any) -> bool: ...

class Function:
    def __new__(
        cls,
        name: str,
        packed: int,
        last_error: int,
        parameters: tuple[Any, ...],
        variants: tuple[Any, ...],
        decisive_count: int,
    ) -> Self: ...
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...
    def _plan(
        self, /, *arguments: Any, **keywords: Any
    ) -> tuple[int, list[tuple[tuple[int, ...], str, int]]]: ...

class Shortcut:
    def __new__(
        cls,
        kernel: Callable[..., Any],
        dispatch: Callable[..., Any],
        kinds: str,  # a letter for each parameter; see `_kind` in torch_ops.py
        registrations: set[str],  # changes its size when any op gets another kernel
        is_only_kernel: Callable[[], bool],
    ) -> Self: ...
