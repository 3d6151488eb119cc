"""Settles what an eigenproblem leaves open, so that derivatives are defined. `xp` is torch or jax.numpy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array

_EQUAL = 32  # Eigenvalues within so many epsilons of their own size can share eigenvectors at no cost.
_TIE = {32: 1 - 2**-18, 64: 1 - 2**-32}  # These are the library's FixPhases::kTie in each precision.


def rephased(xp: Any, v: Any) -> Any:
    """Makes each column's largest entry real and positive, as the library does, but differentiably."""
    if 0 in v.shape:
        return v
    size = abs(v)
    large = size >= _TIE[xp.finfo(size.dtype).bits] * xp.amax(size, -2)[..., None, :]
    pivots = xp.where(large & (large.cumsum(-2) == 1), v, 0).sum(-2)[..., None, :]
    return v * (pivots.conj() / abs(pivots))


def mixed_levels(v: Array, values: NDArray[Any]) -> Any:
    """Reflects the eigenvectors of each degenerate level, in place, in a direction that no problem favours.

    A loss shows only the diagonal of its gradient within a level. In the basis that a diagonal matrix gives,
    that could be constant by accident, and `_derivatives.screen` would miss the rest.
    """
    random, limit = np.random.default_rng(0), _EQUAL * np.finfo(values.dtype).eps
    start = 0
    while start < len(values):
        stop = int(np.searchsorted(values, values[start] + limit * abs(values[start]), "right"))
        if stop - start > 1:
            u: NDArray[Any] = random.uniform(1, 2, stop - start)
            if "complex" in v.dtype:
                u = u * np.exp(2j * np.pi * random.random(len(u)))
            normal = v.from_host((u / np.linalg.norm(u)).astype(v.dtype))
            region = slice(0, v.shape[0]), slice(start, stop)
            level = v.data[region]
            v.assign(region, level - 2 * (level * normal).sum(-1)[:, None] * normal.conj())
        start = stop
    return v.data
