from collections.abc import Callable, Sequence
from typing import Any

from ._plumbing import Route

class Borrowed:
    def __init__(self, array_or_capsule: object, /) -> None: ...
    @property
    def address(self) -> int: ...
    @property
    def strides(self) -> tuple[int, int]: ...

class Solver:
    def solve(
        self,
        dtype: str,
        n: int,
        a: Route,
        b: Route | None,
        form: int,
        u: Route | None,
        settings: Sequence[tuple[str, str]],
        progress: Callable[[str, float], bool] | None,
    ) -> tuple[bytes, dict[str, Any]]: ...

def option_groups() -> dict[str, str]: ...
def version() -> str: ...
def describe_system() -> str: ...
