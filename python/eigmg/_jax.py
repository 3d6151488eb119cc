"""A solve that JAX can trace and differentiate. It is imported only when an argument is traced."""

from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from . import _derivatives as rules
from ._arrays import Array
from ._basis import rephased
from ._errors import InputError, NumericalError
from ._plumbing import common_type
from ._solve import Request, batch_of, result_types, solve
from ._wrap import wrap


def traced_solve(request: Request, arrays: list[Array]) -> tuple[Any, ...]:
    if request.count is None:
        raise InputError("JAX cannot trace subset_by_value, whose shape is unknown; use subset_by_index")
    dtype = jax.dtypes.canonicalize_dtype(common_type(arrays))
    shape = batch_of(arrays) + arrays[0].shape[-2:]
    matrices = [jnp.broadcast_to(jnp.asarray(array.data, dtype), shape) for array in arrays]
    if 0 in shape:
        return tuple(jnp.zeros(*result) for result in result_types(request, _wrapped(matrices)))
    w, *vectors = _solve(replace(request, overwrite=False), *matrices)
    return w, *(rephased(jnp, v) for v in vectors)


def _wrapped(matrices: Any) -> list[Array]:
    return [wrap(matrix, name) for matrix, name in zip(matrices, "ab", strict=False)]


def _run(request: Request, *matrices: Any) -> tuple[Any, ...]:
    arrays = _wrapped(matrices)
    if not any(array.traced for array in arrays):
        return solve(request, arrays)

    def on_host(*given: Any) -> tuple[Any, ...]:
        return solve(request, _wrapped(map(np.asarray, given)))

    results = tuple(jax.ShapeDtypeStruct(*result) for result in result_types(request, arrays))
    return tuple(jax.pure_callback(on_host, results, *matrices, vmap_method="broadcast_all"))


def _tangents(request: Request, matrices: Any, changes: Any) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
    w, v = _solve(request.for_derivatives(matrices[0].shape[-1]), *matrices)
    chosen = request.chosen(w)
    with jax.default_matmul_precision("highest"):
        p, q = rules.bases(jnp, v, matrices[-1], request.form, request.lower)
        e = rules.adjoint(p) @ rules.hermitian(jnp, changes[0], request.lower) @ p
        stretch = 0
        if len(matrices) > 1:
            s = rules.adjoint(q) @ rules.hermitian(jnp, changes[1], request.lower) @ q
            in_e, in_v = rules.metric_weights(w, request.form)
            e, stretch = e + in_e * s, in_v * s
        dw = jnp.diagonal(e, axis1=-2, axis2=-1).real
        if not request.vectors:
            return (w[..., chosen],), (dw[..., chosen],)
        dw, rotation = _screened(jax.lax.stop_gradient(w), chosen, dw, e * rules.inverse_gaps(jnp, w))
        return (w[..., chosen], v[..., chosen]), (dw[..., chosen], v @ (rotation + stretch)[..., chosen])


_solve: Any = jax.custom_jvp(_run, nondiff_argnums=(0,))
_solve.defjvp(_tangents)


def _screened(w: Any, chosen: slice, dw: Any, rotation: Any) -> tuple[Any, Any]:
    """The identity, but it refuses wrong derivatives. A linear solve lets each mode run its own test."""

    def forward(_: object, changes: tuple[Any, Any]) -> tuple[Any, Any]:
        pairs = rules.degenerate(jnp, w)
        return changes[0], changes[1] * _one_unless((pairs | pairs.mT)[..., chosen].any(), rules.ONLY_REVERSE)

    def reverse(_: object, gradients: tuple[Any, Any]) -> tuple[Any, Any]:
        apart, noise = rules.screen(jnp, w, *gradients)
        return gradients[0] * _one_unless(apart, rules.NOT_ALIKE), jnp.where(noise, 0, gradients[1])

    dw, rotation = jax.lax.custom_linear_solve(lambda x: x, (dw, rotation), forward, reverse)
    return dw, rotation


def _one_unless(failed: Any, message: str) -> Any:
    """A factor of 1, which keeps the compiler from dropping the test."""
    return jax.pure_callback(
        partial(_refuse, message), jax.ShapeDtypeStruct((), "float32"), failed, vmap_method="expand_dims"
    )


def _refuse(message: str, failed: Any) -> NDArray[np.float32]:
    if np.asarray(failed).any():
        raise NumericalError(message)
    return np.ones(failed.shape, np.float32)
