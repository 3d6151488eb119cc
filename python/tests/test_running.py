"""Options, progress, Ctrl-C, threads and the solvers that are kept."""

import os
import runpy
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from checker import assert_eigenpairs, hermitian

import eigmg
from eigmg import _solvers

ROOT = Path(__file__).parents[2]


@pytest.fixture
def own_tuning(monkeypatch):
    monkeypatch.delenv("EIGMG_BLOCK_WIDTH")
    monkeypatch.delenv("EIGMG_SLAB_WIDTH")


@pytest.fixture
def no_preemption():
    """Another thread runs only while this one has let go of the GIL."""
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    yield
    sys.setswitchinterval(interval)


def test_options_reach_the_library(backend, monkeypatch, capfd, tmp_path):
    monkeypatch.setenv("EIGMG_LOG", "1")
    monkeypatch.setenv("EIGMG_REDUCTION", "one-stage")
    placed = {"ranks": 3} if backend == "cpu" else {"devices": (0, 0, 0)}
    a = hermitian("complex128")
    w, v = eigmg.eigh(a[::-1, ::-1], reduction="two-stage", scratch=tmp_path, check=True, ngpu=None, **placed)
    assert_eigenpairs(a[::-1, ::-1], w, v)
    assert f"backend={backend} ranks=3 reduction=two-stage" in capfd.readouterr().err
    eigmg.eigh(a)
    assert "ranks=1 reduction=one-stage" in capfd.readouterr().err


def test_the_full_check_can_refuse(monkeypatch):
    monkeypatch.setenv("EIGMG_TOL", "1e-9")
    eigmg.eigh(hermitian())
    with pytest.raises(eigmg.NumericalError, match="full check") as raised:
        eigmg.eigh(hermitian(), check=True, overwrite_a=True)
    assert (raised.value.code, raised.value.input_overwritten) == ("check_failed", True)


@pytest.mark.parametrize("a", [hermitian(), np.stack([hermitian()] * 2)], ids=["one", "batch"])
def test_progress(a):
    seen = []
    eigmg.eigh(a, progress=lambda now: seen.append((now.fraction, now.stage, threading.get_ident())))
    fractions, stages, threads = zip(*seen, strict=True)
    assert list(fractions) == sorted(fractions) and 0 <= fractions[0] < 0.5 < fractions[-1] <= 1
    assert len(set(stages)) > 2 and set(threads) == {threading.get_ident()}


def test_progress_cancels():
    a = hermitian()
    with pytest.raises(eigmg.Cancelled) as raised:
        eigmg.eigh(a, overwrite_a=True, progress=lambda now: False)
    assert not raised.value.input_overwritten
    assert_eigenpairs(hermitian(), *eigmg.eigh(a))


def test_a_cancelled_solve_goes_on_from_its_checkpoint(tmp_path):
    a = hermitian()
    with pytest.raises(eigmg.Cancelled, match="can go on from the checkpoint"):
        eigmg.eigh(a, checkpoint=tmp_path, progress=lambda now: now.stage != "panel_reflectors")
    with pytest.raises(eigmg.InputError, match="entries of A differ"):
        eigmg.eigh(2 * a, checkpoint=tmp_path)
    reports = []
    for keeps in [True, False]:
        assert_eigenpairs(
            a, *eigmg.eigh(a, checkpoint=tmp_path, keep_checkpoint=keeps, report=reports.append)
        )
    assert 0 < reports[0].resumed_from <= reports[1].resumed_from
    assert not list(tmp_path.iterdir())


def test_progress_may_raise_and_may_solve():
    def fail(now):
        raise KeyError(eigmg.eigvalsh([[5.0]])[0])

    with pytest.raises(KeyError) as raised:
        eigmg.eigh(hermitian(), progress=fail)
    assert raised.value.args == (5,)


def test_ctrl_c_from_another_thread_stops_the_solve(own_tuning, no_preemption):
    a = hermitian(n=2000)
    out = np.zeros(a.shape, order="F")
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and signal.raise_signal(signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread.start()
    with pytest.raises(KeyboardInterrupt) as raised:
        go.set()
        eigmg.eigh(a, out=out, backend="cpu")
    thread.join()
    signal.signal(signal.SIGINT, before)
    assert raised.traceback[-1].name == "run"  # So the GIL was free during the solve.
    assert not out.any()
    assert_eigenpairs(hermitian(), *eigmg.eigh(hermitian(), backend="cpu"))


def test_threads_solve_at_once():
    together = threading.Barrier(3, timeout=120)

    def solve(seed):
        waits = iter([together.wait])
        a = hermitian(seed=seed)
        return a, *eigmg.eigh(a, progress=lambda now: next(waits, int)())

    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(solve, range(3)):
            assert_eigenpairs(*result)


def test_solvers_are_kept_until_released(monkeypatch):
    made = []
    make = eigmg._core.Solver
    monkeypatch.setattr(eigmg._core, "Solver", lambda: made.append(1) or make())
    for expected in (1, 2):
        eigmg.release()
        eigmg.eigh(hermitian())
        eigmg.eigvalsh(hermitian("complex64", 5), reduction="two-stage")
        assert len(made) == expected


def test_arrays_are_not_kept():
    a, out = hermitian(), hermitian()
    counts = sys.getrefcount(a), sys.getrefcount(out)
    eigmg.eigh(a, out=out)
    eigmg.eigh(a[::-1, ::-1], out=out[::-1])
    assert (sys.getrefcount(a), sys.getrefcount(out)) == counts


def test_a_forked_child_solves_and_exits():
    script = """if True:
        import os, sys, eigmg
        solve = lambda: eigmg.eigvalsh([[2.0, 0], [0, 3]], backend="cpu", ranks=2).tolist()
        solve()
        if os.fork():
            assert os.wait()[1] == 0
        print(solve())"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, timeout=120, check=True
    )
    assert done.stdout == "[2.0, 3.0]\n" * 2


def test_workers_that_are_forked_during_a_solve_can_solve(own_tuning):
    script = """if True:
        import multiprocessing, threading, eigmg, numpy as np
        n = 400
        a = 2 * np.eye(n) - np.eye(n, k=1) - np.eye(n, k=-1)
        exact = 2 - 2 * np.cos(np.arange(1, n + 1) * np.pi / (n + 1))
        def is_right(ranks):
            return abs(eigmg.eigh(a, backend="cpu", ranks=ranks)[0] - exact).max() < 1e-13
        done, verdicts = threading.Event(), []
        def keep_solving():
            while not done.is_set():
                verdicts.append(is_right(2))
        thread = threading.Thread(target=keep_solving, daemon=True)
        thread.start()
        for k in range(6):
            with multiprocessing.get_context("fork").Pool(1) as pool:
                assert pool.apply_async(is_right, [1 + k % 2]).get(timeout=30)
        done.set()
        thread.join()
        assert verdicts and all(verdicts)"""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "2"}
    subprocess.run([sys.executable, "-c", script], env=environment, timeout=120, check=True)


def test_generalized_example(own_tuning, capsys):
    runpy.run_path(str(ROOT / "examples/vibration.py"))
    assert "mode 1: omega = 1.00000 pi" in capsys.readouterr().out


def test_scf_example(own_tuning, capsys):
    runpy.run_path(str(ROOT / "examples/scf.py"))
    assert "with 6.000000 electrons" in capsys.readouterr().out


def test_kernel_example(own_tuning, capsys):
    runpy.run_path(str(ROOT / "examples/kernel_pca.py"))
    assert "separates the rings" in capsys.readouterr().out


def test_the_benchmark_judges_the_answer(monkeypatch):
    run = runpy.run_path(os.fspath(ROOT / "python/bench_eigh.py"))["run"]
    assert run("numpy", 20, "z", 1)
    solve = eigmg.eigh
    monkeypatch.setattr(eigmg, "eigh", lambda a: solve(a.conj()))
    assert not run("numpy", 20, "z", 1)


def test_version():
    assert eigmg.describe_system().startswith(f"eigmg {eigmg.__version__}\n")


def test_the_typed_options_are_those_of_the_library():
    assert set(_solvers.Options.__annotations__) == set(_solvers.OPTION_NAMES)
