"""Run with the drop-in preloaded. It prints "right" if NumPy's answers are."""

import numpy as np

random = np.random.default_rng(1)
for dtype in (np.float64, np.complex128):
    for triangle in "LU":
        a = random.standard_normal((60, 120)).view(np.complex128)
        a = a + a.conj().T
        a = a if dtype == np.complex128 else a.real
        half = np.tril(a) if triangle == "L" else np.triu(a)
        w, u = np.linalg.eigh(half, triangle)
        assert np.abs(a @ u - u * w).max() < 1e-12
        assert np.abs(u.conj().T @ u - np.eye(60)).max() < 1e-13
        assert np.abs(np.linalg.eigvalsh(half, triangle) - np.sort(np.linalg.eigvals(a).real)).max() < 1e-11

# The variances of a covariance matrix in very different units multiply to its determinant.
correlation = np.corrcoef(random.standard_normal((60, 400)))
deviations = np.logspace(6, -6, 60)
variances = np.linalg.eigvalsh(correlation * np.outer(deviations, deviations))
assert abs(np.log(variances).sum() - np.linalg.slogdet(correlation)[1]) < 1e-10
print("right")
