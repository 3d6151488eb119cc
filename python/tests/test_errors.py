"""Bad input gets an error that names its cause, and changes nothing."""

import pickle
import re
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse
from checker import N, assert_eigenpairs, between, definite, hermitian

import eigmg

A = hermitian()


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ({"a": np.ones((2, 3))}, r"a must be a square matrix.*\(2, 3\)"),
        ({"a": np.ones(3)}, "square"),
        ({"a": [["x"]]}, "a must hold numbers"),
        ({"a": scipy.sparse.eye(3)}, "sparse"),
        ({"a": np.ma.masked_array(A)}, "masked"),
        ({"a": lambda rows, columns: 0}, "FunctionMatrix"),
        ({"a": np.ones((2, 2, 2)), "b": np.ones((3, 2, 2))}, "batches"),
        ({"a": np.stack([A, A + np.eye(N)]), "subset_by_value": (-99, 0)}, r"\[1\].*different numbers"),
        ({"b": np.eye(3)}, r"b has the shape \(3, 3\)"),
        ({"b": np.eye(N), "type": 4}, "type must be"),
        ({"driver": "fast"}, "driver must be"),
        ({"subset_by_index": (0, N)}, f"last < {N}"),
        ({"subset_by_index": (-1, 2)}, "0 <= first"),
        ({"subset_by_index": 3}, "two numbers"),
        ({"subset_by_value": (1, np.nan)}, "low < high"),
        ({"subset_by_index": (0, 1), "subset_by_value": (0, 1)}, "only one of"),
        ({"out": np.empty((N, 3))}, f"at least {N} columns"),
        ({"out": np.empty((N, N), np.float32)}, "float64, not float32"),
        ({"out": np.broadcast_to(0.0, (N, N))}, "read-only"),
        ({"out": np.lib.stride_tricks.as_strided(np.empty(N), (N, N), (8, 0))}, "share their memory"),
        ({"out": A.tolist()}, "out must be an array"),
        ({"out": np.empty((N, N)), "eigvals_only": True}, "for the eigenvectors"),
        ({"out": np.empty((N, 3), order="F"), "subset_by_value": between(A, 1, 6)}, "room for 3"),
        ({"out": np.empty((N, 3)), "subset_by_value": between(A, 1, 6)}, "room for 3"),
        ({"out": A[::-1]}, "cannot share memory"),
        ({"device_memory": "plenty"}, "a size such as"),
        ({"backend": "tpu"}, "backend takes"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(ValueError, match=cause) as raised:
        eigmg.eigh(**{"a": A, "overwrite_a": True, **arguments})
    assert raised.value.code == "invalid_argument"
    np.testing.assert_array_equal(A, hermitian())


def test_bad_keywords():
    with pytest.raises(TypeError, match="'device'.*devices"):
        eigmg.eigh(A, device=0)
    with pytest.raises(TypeError, match="progress must be a function"):
        eigmg.eigh(A, progress=True)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("row, column", [(20, 3), (3, 20)])
def test_nan_is_located(order, row, column):
    a = A.copy(order)
    a[row, column] = np.nan
    before = a.copy()
    with pytest.raises(ValueError, match=f"row {row}, column {column} ") as raised:
        eigmg.eigh(a, lower=row > column, overwrite_a=True, check_finite=False)
    assert (raised.value.code, raised.value.input_overwritten) == ("not_finite", False)
    np.testing.assert_array_equal(a, before)


def test_generalized_needs_a_definite_metric():
    b = definite()
    b[11, 11] = -1
    with pytest.raises(np.linalg.LinAlgError, match="12") as raised:
        eigmg.eigh(A, b)
    assert (raised.value.code, raised.value.leading_minor) == ("not_positive_definite", 12)


def test_nan_in_the_metric_is_located():
    b = definite()
    b[20, 3] = np.inf
    with pytest.raises(ValueError, match="B .*row 20, column 3 "):
        eigmg.eigh(A, b)


def test_an_error_in_a_batch_names_its_matrix():
    b = np.tile(definite(), (2, 3, 1, 1))
    b[1, 2, 11, 11] = -1
    with pytest.raises(eigmg.NumericalError, match=r"^matrix \[1, 2\] of the batch: .*12") as raised:
        eigmg.eigh(A, b)
    assert (raised.value.batch_index, raised.value.leading_minor) == ((1, 2), 12)
    b[0, 1, 20, 3] = np.nan
    with pytest.raises(eigmg.InputError, match=r"^matrix \[0, 1\] of the batch: .*row 20, column 3 "):
        eigmg.eigvalsh(b)


def test_a_budget_far_too_small():
    with pytest.raises(MemoryError) as raised:
        eigmg.eigh(A, device_memory=100)
    error = pickle.loads(pickle.dumps(raised.value))
    assert isinstance(error, eigmg.OutOfMemoryError) and error.code == "device_memory"
    assert error.bytes_needed > error.bytes_available == 100
    assert_eigenpairs(A, *eigmg.eigh(A, device_memory="64MiB", host_memory=2**30))


def test_a_missing_gpu():
    with pytest.raises(eigmg.Error, match="GPU 99") as raised:
        eigmg.eigh(A, backend="cuda", devices=[0, 99])
    assert raised.value.code == "no_device"


def test_the_codes_are_the_librarys():
    header = Path(__file__).parents[2] / "include/eig/error.hpp"
    body = re.search(r"enum class ErrorCode \{(.*?)\}", header.read_text(), re.DOTALL)[1]
    assert re.findall(r"^  (\w+)", body, re.MULTILINE) == [name for name, _ in eigmg._errors._CODES]


def test_the_metric_s_condition_is_reported_and_a_singular_one_refused():
    reports = []
    eigmg.eigvalsh(np.eye(2), [[4e10, 1.6e5], [1.6e5, 1]], report=reports.append)
    assert [report.metric_condition for report in reports] == [pytest.approx(9, rel=1e-3)]
    with pytest.raises(np.linalg.LinAlgError, match="singular to working precision") as raised:
        eigmg.eigvalsh(np.eye(2), [[1, 1], [1, 1 + 2**-52]])
    assert raised.value.metric_condition > 1e16
