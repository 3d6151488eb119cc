"""Sends a request through PyTorch or JAX if either is tracing its arrays, and else straight to the solve."""

from typing import Any

from ._arrays import Array, JaxArray, TorchArray, torch_is_compiling, uncompiled
from ._errors import InputError
from ._solve import Request, solve
from ._solvers import setting


def dispatch(request: Request, arrays: list[Array], out: Array | None) -> tuple[Any, ...]:
    traced = next((array for array in arrays if array.traced), None)
    threshold = setting(request.settings, "metric_threshold") if len(arrays) > 1 else None
    has_threshold = threshold not in (None, "", "0", "0.0")
    has_other_metric = request.metric is not None or request.b_is_factor or has_threshold
    plain = (
        out is not None
        or has_other_metric
        or traced is None
        or not all(_can_join(array, traced) for array in arrays)
    )
    if plain and torch_is_compiling():
        return tuple(uncompiled(dispatch)(request, arrays, out))
    if traced is None:
        return tuple(uncompiled(solve)(request, arrays, out))
    if plain:
        cause = "out cannot be given" if out else "a and b must be arrays of that library or of NumPy"
        cause = "b cannot be factored or have a threshold" if has_other_metric else cause
        raise InputError(f"a matrix requires a gradient or is traced by PyTorch or JAX, so {cause}")

    if isinstance(traced, TorchArray):
        from . import _torch

        return _torch.traced_solve(request, arrays)
    from . import _jax

    return _jax.traced_solve(request, arrays)


def _can_join(array: Array, traced: Array) -> bool:
    return type(array) is Array or isinstance(array, TorchArray if type(traced) is TorchArray else JaxArray)
