"""A metric that is factored once, for the solves of an SCF loop."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ._errors import InputError, naming_entries
from ._plumbing import SOLVED_TYPES, Matrix, common_type, source
from ._solvers import Options, settings_of, solver_for
from ._wrap import square

if TYPE_CHECKING:
    from typing_extensions import Unpack


class FactoredMetric:
    """The Cholesky factor of `b`, to be passed in its place to `eigh`, `eigvalsh` and `funm`.

    It lies in host memory or in a scratch file, and no longer needs `b`. With `metric_threshold` it also
    holds the directions that are dropped. `dtype` is the type of the solves, by default that of `b`.
    """

    def __init__(
        self, b: Any, *, lower: bool = True, dtype: DTypeLike | None = None, **options: Unpack[Options]
    ) -> None:
        array = square(b, "b")
        if len(array.shape) > 2 or array.traced:
            raise InputError("b must be one matrix, which is not traced and requires no gradient")
        self.dtype: str = common_type([array]) if dtype is None else np.dtype(dtype).name
        if self.dtype not in SOLVED_TYPES or ("complex" in array.dtype and "complex" not in self.dtype):
            raise InputError(f"b has the type {array.dtype}, and cannot be factored in {self.dtype}")
        matrix = Matrix(array, self.dtype)
        self.shape: tuple[int, ...] = array.shape
        self._conjugated = matrix.direct and matrix.conjugated
        settings = settings_of(options, array.gpu)
        with solver_for(settings) as solver, naming_entries(lower):
            route = source(matrix, lower, self._conjugated)
            self._factored = solver.factor(self.dtype, self.shape[0], route, list(settings.items()))

    @property
    def dropped(self) -> int:
        """How many directions fell below `metric_threshold`."""
        return self._factored.dropped

    @property
    def condition(self) -> float:
        """An estimate of the condition number of what is kept, once `b` is scaled to a unit diagonal."""
        return self._factored.condition
