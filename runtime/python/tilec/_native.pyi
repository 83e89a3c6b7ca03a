from typing import Any, Self

version: str

class Function:
    def __new__(
        cls,
        name: str,
        packed: int,
        last_error: int,
        parameters: tuple[Any, ...],
        variants: tuple[Any, ...],
    ) -> Self: ...
    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any: ...
    def _plan(
        self, /, *arguments: Any, **keywords: Any
    ) -> tuple[int, list[tuple[tuple[int, ...], str, int]]]: ...
