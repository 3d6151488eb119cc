"""Test matrices, and the one judge of eigenpairs."""

import numpy as np
import scipy.linalg

N = 37
TYPES = ["float32", "float64", "complex64", "complex128"]


def hermitian(dtype="float64", n=N, seed=0):
    random = np.random.default_rng(seed)
    a = random.uniform(-1, 1, (n, n))
    if "complex" in dtype:
        a = a + 1j * random.uniform(-1, 1, (n, n))
    return (a + a.conj().T).astype(dtype)


def definite(dtype="float64", n=N):
    return (hermitian(dtype, n, seed=1) / n + 2 * np.eye(n)).astype(dtype)


def one_triangle(a, lower):
    """With NaN in the other."""
    keep = np.tri(len(a), dtype=bool)
    return np.where(keep if lower else keep.T, a, np.nan).astype(a.dtype)


def assert_eigenpairs(a, w, v, b=None, form=1, which=np.s_[:]):
    """`w` and `v` are the pairs `which` of the ascending spectrum, normalized as SciPy does."""
    n = len(a)
    limit = 15 * np.sqrt(n) * np.finfo(w.dtype).eps
    a, v = np.asarray(a, complex), np.asarray(v, complex)
    b = np.eye(n) if b is None else np.asarray(b, complex)
    spectrum = scipy.linalg.eigvalsh(a, b, type=form)
    norm = abs(spectrum).max()
    assert w.shape == spectrum[which].shape and v.shape == (n, len(w))
    assert abs(w - spectrum[which]).max() <= limit * norm

    left, right = {1: (a @ v, b @ v), 2: (a @ b @ v, v), 3: (b @ a @ v, v)}[form]
    assert np.linalg.norm(left - right * w, axis=0).max() <= limit * norm
    metric = np.linalg.inv(b) if form == 3 else b
    assert abs(v.conj().T @ metric @ v - np.eye(len(w))).max() <= limit


def between(a, first, last, b=None):
    """A range of values that selects the eigenpairs first <= i < last."""
    w = scipy.linalg.eigvalsh(a, b)
    return (w[first - 1] + w[first]) / 2, (w[last - 1] + w[last]) / 2
