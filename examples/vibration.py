"""The lowest modes of a string with fixed ends, by linear finite elements: K x = omega^2 M x."""

import numpy as np

import eigmg

n = 400
h = 1 / (n + 1)
neighbours = np.eye(n, k=1) + np.eye(n, k=-1)
stiffness = (2 * np.eye(n) - neighbours) / h
mass = (4 * np.eye(n) + neighbours) * h / 6

squares, modes = eigmg.eigh(stiffness, mass, subset_by_index=(0, 3))

for k, omega in enumerate(np.sqrt(squares), start=1):
    print(f"mode {k}: omega = {omega / np.pi:.5f} pi")

cosines = np.cos(np.pi * h * np.arange(1, 5))
np.testing.assert_allclose(squares, 6 / h**2 * (1 - cosines) / (2 + cosines), rtol=1e-8)
np.testing.assert_allclose(modes.T @ mass @ modes, np.eye(4), atol=1e-12)
