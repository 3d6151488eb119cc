"""Kernel PCA of points on two rings: the top components of a kernel matrix that is never stored."""

import numpy as np
from numpy.typing import NDArray

import eigmg

n, components, width = 1200, 4, 0.5
random = np.random.default_rng(0)
outer = np.arange(n) % 2 == 1
angles = random.uniform(0, 2 * np.pi, n)
radii = np.where(outer, 3.0, 0.5) + random.normal(0, 0.05, n)
points = radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
everything = slice(0, n)
strips = [slice(start, min(start + 100, n)) for start in range(0, n, 100)]


def kernel(rows: slice, columns: slice) -> NDArray[np.float64]:
    squares = ((points[rows, None] - points[None, columns]) ** 2).sum(axis=-1)
    return np.asarray(np.exp(-squares / (2 * width**2)))


means = np.concatenate([kernel(rows, everything).mean(axis=1) for rows in strips])


def centred(rows: slice, columns: slice) -> NDArray[np.float64]:
    return np.asarray(kernel(rows, columns) - means[rows, None] - means[None, columns] + means.mean())


w, v = eigmg.eigh(eigmg.FunctionMatrix(centred, n), subset_by_index=(n - components, n - 1))

trace = n * (1 - means.mean())
for k, value in enumerate(w[::-1], start=1):
    print(f"component {k}: {value / trace:.1%} of the variance")

for rows in strips:
    np.testing.assert_allclose(centred(rows, everything) @ v, v[rows] * w, atol=1e-10)
np.testing.assert_array_equal(v[:, -1] * v[1, -1] > 0, outer)
print("The sign of the first component separates the rings.")
