"""Subsets from either end, dependent bases, kept metrics and functions of the matrix."""

import numpy as np
import pytest
import scipy.linalg
from checker import TYPES, N, assert_eigenpairs, definite, hermitian, one_triangle

import eigmg


def close(found, exact, dtype="float64"):
    return abs(np.asarray(found) - exact).max() <= 1000 * np.finfo(dtype).eps * abs(exact).max()


def dependent(dtype):
    """The overlaps of N functions that span N - 3 directions."""
    x = hermitian(dtype, seed=2)[:, 3:]
    return x @ x.conj().T


def canonical_values(a, b, threshold):
    scales = 1 / np.sqrt(b.diagonal().real)
    s, v = np.linalg.eigh(scales[:, None] * b * scales)
    x = scales[:, None] * v[:, s >= threshold] / np.sqrt(s[s >= threshold])
    return np.linalg.eigvalsh(x.conj().T @ a @ x)


def test_smallest_and_largest():
    a, reports = hermitian(), []
    exact = np.linalg.eigvalsh(a)
    assert_eigenpairs(a, *eigmg.eigh(a, smallest=4, report=reports.append), which=np.s_[:4])
    assert_eigenpairs(a, *eigmg.eigh(a, largest=3, report=reports.append), which=np.s_[-3:])
    assert (reports[0].value_below, reports[0].value_above) == (None, pytest.approx(exact[4]))
    assert (reports[1].value_below, reports[1].value_above) == (pytest.approx(exact[-4]), None)
    eigmg.eigvalsh(np.eye(3), smallest=2, report=reports.append)
    assert [report.splits_level for report in reports] == [False, False, True]
    with pytest.raises(eigmg.InputError, match="only one of"):
        eigmg.eigh(a, smallest=1, largest=1)
    with pytest.raises(eigmg.InputError, match=f"from 1 to {N}"):
        eigmg.eigh(a, largest=N + 1)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_dependent_basis(dtype):
    a, b, reports = hermitian(dtype), dependent(dtype), []
    exact = canonical_values(a, b, 1e-7)
    with pytest.raises(eigmg.NumericalError, match="metric-threshold"):
        eigmg.eigh(a, b)
    metric = eigmg.FactoredMetric(b, metric_threshold=1e-7)
    for given, more in (b, {}), (b, {"out": np.empty_like(a)}), (metric, {"overwrite_a": True}):
        w, v = eigmg.eigh(a.copy(), given, metric_threshold=1e-7, check=True, report=reports.append, **more)
        assert close(w, exact)
        assert abs(v.conj().T @ b @ v - np.eye(N - 3)).max() < 1e-11
        assert close(eigmg.eigvalsh(a, given, metric_threshold=1e-7, largest=2), exact[-2:])
    assert {metric.dropped} == {report.dropped for report in reports} == {3}


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
@pytest.mark.parametrize("lower", [True, False])
def test_a_kept_metric_and_a_given_factor(dtype, orders, lower):
    a, b = hermitian(dtype), definite(dtype)
    given = np.asarray(one_triangle(a, lower), order=orders[0])
    metric = eigmg.FactoredMetric(np.asarray(one_triangle(b, lower), order=orders[1]), lower=lower)
    factor = np.asarray(one_triangle(scipy.linalg.cholesky(b, lower=lower), lower), order=orders[1])
    assert metric.condition < 3
    for form in 1, 3:
        assert_eigenpairs(a, *eigmg.eigh(given, metric, type=form, lower=lower), b, form)
        assert_eigenpairs(a, *eigmg.eigh(given, factor, b_is_factor=True, type=form, lower=lower), b, form)


def test_a_kept_metric_has_one_type():
    a, b = hermitian("complex128"), definite()
    with pytest.raises(eigmg.InputError, match="factored in float64"):
        eigmg.eigh(a, eigmg.FactoredMetric(b))
    assert_eigenpairs(a, *eigmg.eigh(a, eigmg.FactoredMetric(b, dtype=complex)), b)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("order", "CF")
def test_real_and_complex_functions(dtype, order):
    a, calls = np.asarray(hermitian(dtype) / 4, order=order), []
    assert close(eigmg.funm(a, np.exp), scipy.linalg.expm(a.astype(complex)), dtype)
    for hint in False, True:
        found = eigmg.funm(a, lambda w: calls.append(w) or np.exp(-1j * w), complex_valued=hint)
        assert found.dtype == np.result_type(dtype, np.complex64)
        assert close(found, scipy.linalg.expm(-1j * a.astype(complex)), dtype)
    assert [w.shape for w in calls] == [(N,), (N,)]


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_a_density_matrix_in_any_array(dtype):
    a, b = hermitian(dtype), definite(dtype)
    v = scipy.linalg.eigh(a, b)[1][:, :9]
    exact = 2 * v @ v.conj().T
    for out in np.empty_like(a), np.empty_like(a).T, np.empty((N, 2 * N), dtype)[:, ::2]:
        assert eigmg.funm(a, lambda w: 2, b, smallest=9, out=out) is out
        assert close(out, exact)
    given = a.copy()
    found = eigmg.funm(given, lambda w: 2 * (w <= w[8]), eigmg.FactoredMetric(b), overwrite_a=True)
    assert close(found, exact) and np.shares_memory(found, given)


@pytest.mark.parametrize("library", ["torch", "jax.numpy"])
def test_a_function_of_another_kind_of_array(library):
    xp = pytest.importorskip(library)
    a = hermitian("float32") / 4
    for factor in 1, 1j:
        found = eigmg.funm(xp.asarray(a), lambda w, factor=factor: xp.exp(factor * w))
        assert type(found) is type(xp.asarray(a))
        assert close(found, scipy.linalg.expm(factor * a), "float32")


def test_what_has_no_gradient_is_refused():
    a = pytest.importorskip("torch").tensor(hermitian(), requires_grad=True)
    for call in (
        lambda: eigmg.funm(a, abs),
        lambda: eigmg.eigh(a, eigmg.FactoredMetric(definite())),
        lambda: eigmg.eigh(a, definite(), metric_threshold=1e-7),
        lambda: eigmg.eigh(a, np.eye(N), b_is_factor=True),
    ):
        with pytest.raises(eigmg.InputError, match="gradient"):
            call()


def test_a_bad_function_is_named():
    a = hermitian()
    with pytest.raises(eigmg.InputError, match="must have the shape"):
        eigmg.funm(a, lambda w: w[1:])
    with pytest.raises(eigmg.InputError, match="gives inf"):
        eigmg.funm(a, lambda w: np.inf)
    with pytest.raises(ZeroDivisionError):
        eigmg.funm(a, lambda w: 1 / 0)
    with pytest.raises(eigmg.InputError, match="complex128"):
        eigmg.funm(a, lambda w: 1j * w, out=np.empty_like(a))
    assert eigmg.funm(np.empty((0, 0)), np.exp).shape == (0, 0)


def test_pyscf_reaches_its_own_energy(monkeypatch):
    pyscf = pytest.importorskip("pyscf")
    for name in "EIGMG_BLOCK_WIDTH", "EIGMG_SLAB_WIDTH":
        monkeypatch.delenv(name)
    chain = pyscf.M(atom=[("H", (0, 0, 0.75 * k)) for k in range(6)], basis="aug-cc-pvtz", verbose=0)
    own, ours = chain.RHF(), chain.RHF()
    metric = eigmg.FactoredMetric(ours.get_ovlp(), metric_threshold=1e-6)
    ours.eig = lambda h, s, *args, **kwargs: eigmg.eigh(h, metric)
    assert ours.kernel() == pytest.approx(own.kernel(), abs=1e-6)
    assert ours.converged and own.converged
