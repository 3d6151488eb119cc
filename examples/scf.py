"""A self-consistent field with a kept metric and a density matrix, and no stored eigenvectors.

Spinless electrons in a harmonic trap repel each other through a softened Coulomb force, in the Hartree
approximation. The basis is a row of Gaussians so close together that it is nearly dependent.
"""

import numpy as np
from numpy.typing import NDArray

import eigmg

ELECTRONS, TEMPERATURE, MIXING = 6, 0.05, 0.3

grid, step = np.linspace(-12, 12, 600, retstep=True)
centres = np.linspace(-8, 8, 100)
basis = np.exp(-2 * (grid[:, None] - centres) ** 2)
slopes = -4 * (grid[:, None] - centres) * basis
overlap = step * basis.T @ basis
kinetic = step * slopes.T @ slopes / 2
repulsion = 1 / np.hypot(grid[:, None] - grid, 1)


def occupations(energies: NDArray[np.float64]) -> NDArray[np.float64]:
    """Fermi and Dirac's, at the level that holds all electrons. Far above it they are exactly zero."""
    low, high = energies[0] - 1, energies[-1] + 1
    for _ in range(100):
        level = (low + high) / 2
        filled: NDArray[np.float64] = (1 - np.tanh((energies - level) / (2 * TEMPERATURE))) / 2
        low, high = (level, high) if filled.sum() < ELECTRONS else (low, level)
    return filled


metric = eigmg.FactoredMetric(overlap, metric_threshold=1e-7)
print(f"{metric.dropped} of {len(centres)} directions of the basis are dropped")

density = np.zeros_like(grid)
for iteration in range(1, 101):
    potential = grid**2 / 2 + step * repulsion @ density
    hamiltonian = kinetic + step * basis.T @ (potential[:, None] * basis)
    p = eigmg.funm(hamiltonian, occupations, metric)
    change = ((basis @ p) * basis).sum(axis=1) - density
    density += MIXING * change
    if abs(change).max() < 1e-7:
        print(f"converged in {iteration} iterations, with {(p * overlap).sum():.6f} electrons")
        print(f"their kinetic energy is {(p * kinetic).sum():.6f}")
        break
else:
    raise SystemExit("the field did not converge")
