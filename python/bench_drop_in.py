"""Times the linalg.eigh of PyTorch or CuPy on a GPU, and checks its answer.

It uses nothing of eigmg. Start it through `eigmg run`, or with libeigmg_cusolver.so in LD_PRELOAD.
"""

import argparse
import importlib
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TYPES = {"s": "float32", "d": "float64"}
BLOCK = 2048  # No temporary array has more rows, so that the card's memory is left to the solve.
PROBES = 8
WARM_UP_ORDER = 4096


class Library:
    def __init__(self, kind: str, precision: str) -> None:
        self.kind, self.precision = kind, precision
        self.xp: Any = importlib.import_module(kind)
        self.where = {"dtype": getattr(self.xp, TYPES[precision])}
        if kind == "torch":
            self.where["device"] = "cuda"
            self.xp.manual_seed(1)
        else:
            self.xp.random.seed(1)

    def normal(self, rows: int, columns: int) -> Any:
        return (self.xp if self.kind == "torch" else self.xp.random).randn(rows, columns, **self.where)

    def symmetric(self, n: int) -> Any:
        a = self.xp.empty((n, n), **self.where)
        for first in range(0, n, BLOCK):
            last = min(first + BLOCK, n)
            rows = self.normal(last - first, last)
            rows[:, first:] = (rows[:, first:] + rows[:, first:].T) / math.sqrt(2)
            a[first:last, :last] = rows
            a[:last, first:last] = rows.T
        return a

    def wait(self) -> None:
        (self.xp.cuda if self.kind == "torch" else self.xp.cuda.Device()).synchronize()

    def empty_pool(self) -> None:
        if self.kind == "torch":
            self.xp.cuda.empty_cache()
        else:
            self.xp.get_default_memory_pool().free_all_blocks()

    def times(self, a: Any, x: Any) -> Any:
        """Returns A X, by tiles, because cuBLAS can fault on an operand of over 2^31 entries."""
        blocks = [slice(first, first + BLOCK) for first in range(0, len(a), BLOCK)]
        return self.xp.concatenate([sum(a[i, j] @ x[j] for j in blocks) for i in blocks])


def has_opened_solver() -> bool:
    return "libeigmg_private" in Path("/proc/self/maps").read_text()


def report(row: dict[str, Any], ok: bool) -> bool:
    print(json.dumps(row | {"eigmg": has_opened_solver(), "ok": ok}), flush=True)
    return ok


def time_solve(library: Library, n: int, repeats: int) -> bool:
    library.empty_pool()
    a = library.symmetric(n)
    seconds = []
    for _ in range(repeats):
        w = v = None
        library.wait()
        start = time.perf_counter()
        w, v = library.xp.linalg.eigh(a)
        library.wait()
        seconds.append(time.perf_counter() - start)
    assert w is not None and v is not None

    # Random combinations X of all the vectors give A V X - V diag(w) X and V^T V X - X.
    x = library.normal(n, PROBES)
    vx = library.times(v, x)
    norm = library.xp.linalg.norm
    residual = float(norm(library.times(a, vx) - library.times(v, w[:, None] * x)) / norm(x) / abs(w).max())
    overlap = float(norm(library.times(v.T, vx) - x) / norm(x))
    limit = 30 * math.sqrt(n) * 2.0 ** (-24 if library.precision == "s" else -53)
    row = {"kind": library.kind, "n": n, "precision": library.precision}
    figures = {"seconds": min(seconds), "all_seconds": seconds, "residual": residual, "overlap": overlap}
    return report(row | figures, residual <= limit and overlap <= limit and bool((w[1:] >= w[:-1]).all()))


def gradient(n: int) -> Any:
    """That of a weighted sum of the entries of tanh(A), which no eigenvector's sign changes."""
    library = Library("torch", "d")
    a = (library.symmetric(n) / math.sqrt(n)).requires_grad_()
    w, v = library.xp.linalg.eigh(a)
    ((v * w.tanh()) @ v.T * library.normal(n, n)).sum().backward()
    return a.grad


def compare_gradient(n: int) -> bool:
    own = gradient(n)
    plain = {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "gradient.pt")
        command = [sys.executable, __file__, "torch", "--gradient", str(n), "--save-gradient", str(saved)]
        subprocess.run(command, env=plain, check=True)
        other = importlib.import_module("torch").load(saved)
    difference = float((own - other).norm() / other.norm())
    return report({"kind": "torch", "n": n, "gradient_difference": difference}, difference < 1e-9)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=["torch", "cupy"])
    parser.add_argument("-N", type=int, nargs="+", default=[], help="the orders to time")
    parser.add_argument("--precision", choices=TYPES, default="d")
    parser.add_argument("--niter", type=int, default=1, help="timed solves, of which the least is reported")
    parser.add_argument(
        "--gradient", type=int, metavar="N", help="compare PyTorch's gradient with a run without LD_PRELOAD"
    )
    parser.add_argument("--save-gradient", help=argparse.SUPPRESS)
    flags = parser.parse_args()
    orders = flags.N + ([] if flags.gradient is None else [flags.gradient])
    if not orders or min(*orders, flags.niter) < 1:
        parser.error("give -N or --gradient; orders and --niter must be positive")
    if flags.gradient and flags.kind != "torch":
        parser.error("only PyTorch has gradients")
    if flags.save_gradient:
        importlib.import_module("torch").save(gradient(flags.gradient), flags.save_gradient)
        return 0

    results = [compare_gradient(flags.gradient)] if flags.gradient else []
    if flags.N:
        library = Library(flags.kind, flags.precision)
        library.xp.linalg.eigh(library.symmetric(WARM_UP_ORDER))
        results += [time_solve(library, n, flags.niter) for n in flags.N]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
