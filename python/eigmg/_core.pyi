from collections.abc import Callable, Sequence
from typing import Any

from ._plumbing import Route

class Borrowed:
    def __init__(self, array_or_capsule: object, /) -> None: ...
    @property
    def address(self) -> int: ...
    @property
    def strides(self) -> tuple[int, int]: ...

class Factored:
    @property
    def dropped(self) -> int: ...
    @property
    def condition(self) -> float: ...

class Solver:
    def factor(self, dtype: str, n: int, b: Route, settings: Sequence[tuple[str, str]], /) -> Factored: ...
    def solve(
        self,
        dtype: str,
        n: int,
        a: Route,
        b: Route | Factored | None,
        form: int,
        u: Route | None,
        functions: Sequence[tuple[Callable[[bytes], bytes], Route]],
        settings: Sequence[tuple[str, str]],
        progress: Callable[[str, float], bool] | None,
    ) -> tuple[bytes, dict[str, Any]]: ...

def option_groups() -> dict[str, str]: ...
def version() -> str: ...
def describe_system() -> str: ...
