"""The derivatives of all n eigenpairs, for batches of PyTorch or JAX arrays. `xp` is torch or jax.numpy.

With P and Q from `bases`, S = Q^H dB Q, and m_ij = (w_i + w_j) / 2:

    E = P^H dA P - m S for type 1, and P^H dA P + m S for types 2 and 3, entry by entry
    dw = diag(E)
    dV = V (R - S / 2) for types 1 and 2, and V (R + S / 2) for type 3

The rotation is R_ij = E_ij / (w_j - w_i). It is zero within a level, where the eigenvalues are equal to
rounding. That is right only for a loss that treats the pairs of a level alike, which `screen` tests.
"""

from typing import Any

# Each is a power of the type's epsilon.
_LEVEL = 0.75  # Eigenvalues this close, beside the largest, form a level.
_ALIKE = 0.5  # Sensitivities this close, beside the largest, count as equal.

_NOISE = 16  # The rounding error of a sensitivity, in epsilons of the largest.

NOT_ALIKE = (
    "eigh cannot give this gradient: some eigenvalues are equal to rounding, and the loss tells their "
    "eigenpairs apart or depends on each eigenvalue together with its own eigenvector. Use eigvalsh if only "
    "eigenvalues matter, or else split the level or use a higher precision"
)
ONLY_REVERSE = (
    "some eigenvalues are equal to rounding, so their eigenvectors have no derivative; only first "
    "derivatives in reverse mode can pass through them"
)


def adjoint(x: Any) -> Any:
    return x.conj().mT


def hermitian(xp: Any, x: Any, lower: bool) -> Any:
    """The matrix that one triangle stands for."""
    whole, strict = (xp.tril(x), xp.tril(x, -1)) if lower else (xp.triu(x), xp.triu(x, 1))
    half = (whole + strict) / 2
    return half + adjoint(half)


def folded(xp: Any, x: Any, lower: bool) -> Any:
    """The adjoint of `hermitian`: it moves a gradient into the triangle."""
    half = (x + adjoint(x)) / 2
    return xp.tril(half) + xp.tril(half, -1) if lower else xp.triu(half) + xp.triu(half, 1)


def bases(xp: Any, v: Any, b: Any, form: int, lower: bool) -> tuple[Any, Any]:
    """P and Q. For types 2 and 3, one of them is the inverse of V^H."""
    if form == 2:
        return hermitian(xp, b, lower) @ v, v
    if form == 3:
        return v, xp.linalg.solve(hermitian(xp, b, lower), v)
    return v, v


def metric_weights(w: Any, form: int) -> tuple[Any, float]:
    """The factors of S in E and in dV."""
    means = (w[..., None, :] + w[..., :, None]) / 2
    return -means if form == 1 else means, 0.5 if form == 3 else -0.5


def _gaps(w: Any) -> Any:
    return w[..., None, :] - w[..., :, None]


def _largest(xp: Any, x: Any) -> Any:
    return xp.amax(abs(x), -1)[..., None, None]


def _within(xp: Any, w: Any, power: float) -> Any:
    return abs(_gaps(w)) <= float(xp.finfo(w.dtype).eps) ** power * _largest(xp, w)


def degenerate(xp: Any, w: Any) -> Any:
    """Marks each i < j in one level."""
    return xp.triu(_within(xp, w, _LEVEL), 1)


def inverse_gaps(xp: Any, w: Any) -> Any:
    level = _within(xp, w, _LEVEL)
    return xp.where(level, 0, 1 / xp.where(level, 1, _gaps(w)))


def screen(xp: Any, w: Any, by_w: Any, by_rotation: Any) -> tuple[Any, Any]:
    """Judges a loss by its gradients with respect to w and R.

    Returns whether it tells two pairs of a level apart. Also marks the entries of `by_rotation` that have
    only rounding errors to contribute, which a small gap would magnify.
    """
    eps, norm = float(xp.finfo(w.dtype).eps), _largest(xp, w)
    norm = xp.where(norm > 0, norm, 1)
    peak = _largest(xp, xp.amax(abs(by_rotation), -1))
    scale = peak * _largest(xp, ((abs(by_rotation) / xp.where(peak > 0, peak, 1)) ** 2).sum(-2)) ** 0.5
    torque = abs(by_rotation - adjoint(by_rotation))
    unequal = abs(_gaps(by_w)) > eps**_ALIKE * (_largest(xp, by_w) + scale / norm)
    apart = degenerate(xp, w) & (unequal | (torque > eps**_ALIKE * scale))
    return apart.any(), _within(xp, w, _ALIKE) & ~unequal & (torque <= _NOISE * eps * scale)
