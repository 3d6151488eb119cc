"""A matrix that is never stored."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._errors import InputError


class FunctionMatrix:
    """A matrix of order `n`, whose blocks are computed as the solve asks for them.

    ``function(rows, columns)`` gets two slices, each with a start and a stop, and returns that block as an
    array. It may be asked for a block more than once, and must then give the same entries.
    """

    def __init__(self, function: Callable[[slice, slice], Any], n: int, dtype: DTypeLike = "float64") -> None:
        if not callable(function):
            raise TypeError(f"function must be a function of two slices, not {function!r}")
        n = operator.index(n)
        if n < 0:
            raise InputError(f"n must not be negative, but is {n}")
        self.function, self.shape, self.dtype = function, (n, n), np.dtype(dtype)

    def __getitem__(self, region: tuple[slice, slice]) -> Any:
        rows, columns = (slice(*part.indices(self.shape[0])) for part in region)
        return self.function(rows, columns)
