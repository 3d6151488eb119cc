"""Times eigmg.eigh on a random matrix that is already on the device, and checks the answer."""

import argparse
import importlib
import json
import math
import sys
import time
from collections.abc import Callable
from typing import Any

import eigmg

TYPES = {"s": "float32", "d": "float64", "c": "complex64", "z": "complex128"}


def library(kind: str) -> tuple[Any, Callable[[int], Any], Callable[[], Any]]:
    """The array library, its n x n matrix of doubles on (0, 1), and its wait for the device."""
    xp = importlib.import_module(kind)
    if kind == "torch":
        device = "cuda" if xp.cuda.is_available() else "cpu"
        xp.manual_seed(1)
        wait = xp.cuda.synchronize if device == "cuda" else lambda: None
        return xp, lambda n: xp.rand(n, n, dtype=xp.float64, device=device), wait
    xp.random.seed(1)
    return (
        xp,
        lambda n: xp.random.rand(n, n),
        xp.cuda.Device().synchronize if kind == "cupy" else lambda: None,
    )


def errors(xp: Any, a: Any, w: Any, v: Any) -> tuple[float, float]:
    """worst_pair and worst_overlap, by the array library's own products."""
    pair = (abs(a @ v - v * w) ** 2).sum(0).max() ** 0.5 / abs(w).max()
    gram = v.conj().T @ v
    diagonal = xp.diag(gram)
    return float(pair), max(float(abs(gram - xp.diag(diagonal)).max()), float(abs(diagonal - 1).max()))


def run(kind: str, n: int, precision: str, repeats: int) -> bool:
    xp, uniform, wait = library(kind)
    a = uniform(n) - 0.5
    if precision in "cz":
        a = a + 1j * (uniform(n) - 0.5)
    a = xp.asarray(a + a.conj().T, dtype=getattr(xp, TYPES[precision]))

    seconds = []
    for _ in range(1 + repeats):  # The first is the warm-up.
        w = v = None
        wait()
        start = time.perf_counter()
        w, v = eigmg.eigh(a)
        wait()
        seconds.append(time.perf_counter() - start)

    pair, overlap = errors(xp, a, w, v)
    limit = 30 * math.sqrt(n) * 2.0 ** (-24 if precision in "sc" else -53)
    ok = pair <= limit and overlap <= limit and type(v) is type(a)
    row = {"kind": kind, "device": str(getattr(a, "device", "cpu")), "n": n, "precision": precision}
    times = {"seconds": min(seconds[1:]), "all_seconds": seconds[1:], "warm_up_seconds": seconds[0]}
    print(json.dumps(row | times | {"worst_pair": pair, "worst_overlap": overlap, "ok": ok}), flush=True)
    return ok


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-N", type=int, default=16384)
    parser.add_argument("--kind", nargs="+", choices=["torch", "cupy", "numpy"], default=["torch", "cupy"])
    parser.add_argument("--precision", choices=TYPES, default="d")
    parser.add_argument("--niter", type=int, default=2, help="timed solves, of which the least is reported")
    flags = parser.parse_args()
    if min(flags.N, flags.niter) < 1:
        parser.error("-N and --niter must be positive")
    return 0 if all([run(kind, flags.N, flags.precision, flags.niter) for kind in flags.kind]) else 1


if __name__ == "__main__":
    sys.exit(main())
