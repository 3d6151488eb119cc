"""Sends a request through PyTorch or JAX if either is tracing its arrays, and else straight to the solve."""

import sys
from typing import Any

from ._arrays import Array, JaxArray, TorchArray, torch_is_compiling
from ._errors import InputError
from ._solve import Request, solve


def dispatch(request: Request, arrays: list[Array], out: Array | None) -> tuple[Any, ...]:
    traced = next((array for array in arrays if array.traced), None)
    plain = out is not None or traced is None or not all(_can_join(array, traced) for array in arrays)
    if plain and torch_is_compiling():
        return tuple(sys.modules["torch"].compiler.disable(dispatch)(request, arrays, out))
    if traced is None:
        return solve(request, arrays, out)
    if plain:
        cause = "out cannot be given" if out else "a and b must be arrays of that library or of NumPy"
        raise InputError(f"a matrix requires a gradient or is traced by PyTorch or JAX, so {cause}")

    if isinstance(traced, TorchArray):
        from . import _torch

        return _torch.traced_solve(request, arrays)
    from . import _jax

    return _jax.traced_solve(request, arrays)


def _can_join(array: Array, traced: Array) -> bool:
    return type(array) is Array or isinstance(array, TorchArray if type(traced) is TorchArray else JaxArray)
