"""Unchanged PyTorch, CuPy and JAX programs with libeigmg_cusolver.so preloaded."""

import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import eigmg

# It solves for each type and triangle, and prints "right" if the answers are.
PROGRAM = """
import sys
import frameworks, numpy as np

library = frameworks.load(sys.argv[1], "cuda")
linalg = (library.module.numpy if library.name == "jax" else library.module).linalg
half = np.random.default_rng(1).standard_normal((600, 1200)).view(complex)
for dtype, triangle in [("f", "L"), ("d", "U"), ("F", "U"), ("D", "L")]:
    a = half + half.conj().T
    a = (a if dtype in "FD" else a.real).astype(dtype)
    limit = 1e5 * np.finfo(dtype).eps
    given = library.put(np.tril(a) if triangle == "L" else np.triu(a))
    settings = {"symmetrize_input": False} if library.name == "jax" else {}
    w, v = map(library.get, linalg.eigh(given, triangle, **settings))
    assert abs(a @ v - v * w).max() < limit and abs(v.conj().T @ v - np.eye(600)).max() < limit / 100
    if library.name != "jax":
        assert abs(library.get(linalg.eigvalsh(given, triangle)) - w).max() < limit
linalg.eigh(library.put(np.eye(599)))
print("right")
"""


def run_preloaded(name, backend, *arguments):
    package = Path(eigmg.__file__).parent
    found = [*package.glob("libeigmg_cusolver.so"), *package.parents[1].glob("lib/libeigmg_cusolver.so")]
    if backend != "cuda" or not found:
        pytest.skip("frameworks under cuSOLVER's drop-in, which needs a GPU and a build with CUDA")
    if importlib.util.find_spec(name) is None:
        pytest.skip(f"{name} under cuSOLVER's drop-in, because it is not installed")
    plain = {key: value for key, value in os.environ.items() if not key.startswith("EIGMG_")}
    settings = {
        "LD_PRELOAD": str(found[0]),
        "EIGMG_LOG": "1",
        "EIGMG_MIN_N": "600",
        "EIGMG_HAND_OFF": "never",
    }
    done = subprocess.run(
        [sys.executable, *arguments],
        env=plain | settings,
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_large_calls_are_taken(name, backend):
    done = run_preloaded(name, backend, "-c", PROGRAM, name)
    assert done.stdout == "right\n"
    assert done.stderr.count("eigmg: n=600 ") == 8
    assert ": 8 taken, 1 forwarded" in done.stderr


def test_jax_keeps_cusolver(backend):
    done = run_preloaded("jax", backend, "-c", PROGRAM, "jax")
    assert done.stdout == "right\n"
    assert "eigmg: calls of" not in done.stderr


def test_gradient_matches_cusolvers(backend):
    done = run_preloaded("torch", backend, "../bench_drop_in.py", "torch", "--gradient", "600")
    assert json.loads(done.stdout)["gradient_difference"] < 1e-9
    assert done.stderr.count("eigmg: n=600 ") == 1
