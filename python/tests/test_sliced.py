"""Matrices from functions, and arrays that can only be sliced."""

import tracemalloc

import numpy as np
import pytest
from checker import TYPES, N, assert_eigenpairs, between, definite, hermitian, one_triangle

import eigmg


@pytest.fixture(autouse=True)
def narrow_band(monkeypatch):
    """A block is at least as wide as the band, and these tests count on blocks of 8 columns."""
    monkeypatch.setenv("EIGMG_BANDWIDTH", "8")


def load(name):
    return pytest.importorskip(name, reason=f"{name} arrays, because it is not installed")


@pytest.fixture(params=["h5py", "zarr"])
def store(request, tmp_path):
    """Puts an array in a file, and opens it in a mode."""
    module, files = load(request.param), []

    def put(a, mode="r+"):
        path = tmp_path / str(len(list(tmp_path.iterdir())))
        if request.param == "zarr":
            module.save_array(path, a)
            return module.open_array(path, mode=mode)
        with module.File(path, "w") as file:
            file["a"] = a
        files.append(module.File(path, mode))
        return files[-1]["a"]

    yield put
    for file in files:
        file.close()


def computed(a):
    return eigmg.FunctionMatrix(lambda rows, columns: a[rows, columns], len(a), a.dtype)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("dtype", TYPES)
def test_a_function(dtype, lower):
    a = hermitian(dtype)
    w, v = eigmg.eigh(computed(one_triangle(a, lower)), lower=lower, overwrite_a=True, check=True)
    assert type(v) is np.ndarray and v.dtype == dtype
    assert_eigenpairs(a, w, v)


def test_a_function_gets_ranges_and_may_return_lists():
    def block(rows, columns):
        return [[min(i, j) for j in range(columns.start, columns.stop)] for i in range(rows.start, rows.stop)]

    a = np.minimum.outer(np.arange(N), np.arange(N))
    assert_eigenpairs(a, *eigmg.eigh(eigmg.FunctionMatrix(block, N)))
    assert eigmg.eigvalsh(eigmg.FunctionMatrix(block, 0)).shape == (0,)


def test_a_function_beside_a_row_major_array():
    a, b = hermitian("complex128"), definite("complex128")
    assert_eigenpairs(a, *eigmg.eigh(computed(a), b), b)
    assert_eigenpairs(a, *eigmg.eigh(a, computed(b)), b)


@pytest.mark.parametrize(
    "block, cause",
    [
        (lambda a: a.T, r"a\[0:37, 0:8\] must have the shape \(37, 8\), not \(8, 37\)"),
        (lambda a: 1.0, "must have the shape"),
        (lambda a: None, "must hold numbers"),
        (lambda a: 1j * a, "is complex, but the dtype of a is float64"),
        (lambda a: np.ma.masked_less(a, 0), "masked"),
        (lambda a: np.nan * a, "row 0, column 0"),
    ],
)
def test_a_bad_block(block, cause):
    with pytest.raises(eigmg.InputError, match=cause):
        eigmg.eigh(eigmg.FunctionMatrix(lambda rows, columns: block(hermitian()[rows, columns]), N))


def test_bad_functions():
    with pytest.raises(ZeroDivisionError):
        eigmg.eigh(eigmg.FunctionMatrix(lambda rows, columns: 1 / 0, N))
    with pytest.raises(TypeError, match="two slices"):
        eigmg.FunctionMatrix(hermitian(), N)
    with pytest.raises(eigmg.InputError, match="negative"):
        eigmg.FunctionMatrix(max, -1)
    with pytest.raises(eigmg.InputError, match="read-only"):
        eigmg.eigh(hermitian(), out=computed(hermitian()))


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_from_file_to_file(store, dtype):
    a, b = hermitian(dtype), definite(dtype)
    for given in (store(a, "r"), a):
        out = store(0 * a)
        w, v = eigmg.eigh(given, store(b, "r"), out=out, check=True)
        assert v is out
        assert_eigenpairs(a, w, out[:], b)


def test_spare_columns_of_a_file_are_kept(store):
    a, out = hermitian(), store(np.full((N, 12), 7.0))
    w, v = eigmg.eigh(store(a), subset_by_value=between(a, 3, 12), out=out)
    assert v is out and (out[:, 9:] == 7).all()
    assert_eigenpairs(a, w, out[:, :9], which=slice(3, 12))


def test_a_batch_of_integers_in_a_file(store):
    a = np.stack([np.round(5 * hermitian(seed=seed)) for seed in range(2)]).astype(np.int64)
    w, v = eigmg.eigh(store(a), store(definite()))
    for k in range(2):
        assert_eigenpairs(a[k], w[k], v[k], definite())


def test_a_bad_out_is_refused_before_the_solve(store):
    given = store(hermitian())
    for out, cause in (store(hermitian(), "r"), "out cannot be written"), (given, "cannot share"):
        with pytest.raises(eigmg.InputError, match=cause):
            eigmg.eigh(given, out=out, progress=pytest.fail)
    np.testing.assert_array_equal(given[:], hermitian())


@pytest.mark.parametrize("batch", [(), (1,)])
def test_a_dataset_is_never_read_whole(tmp_path, monkeypatch, batch):
    h5py, a, sizes = load("h5py"), hermitian(n=300), []
    read = h5py.Dataset.__getitem__

    def counted(dataset, region):
        block = read(dataset, region)
        sizes.append(block.size)
        return block

    with h5py.File(tmp_path / "a.h5", "w") as file:
        given = file.create_dataset("a", data=a.reshape(batch + a.shape))
        out = None if batch else file.create_dataset("v", a.shape, a.dtype)
        monkeypatch.setattr(h5py.Dataset, "__getitem__", counted)
        monkeypatch.setattr(h5py.Dataset, "__array__", None)
        tracemalloc.start()
        try:
            w, v = eigmg.eigh(given, out=out, subset_by_index=(0, 9 if batch else 298))
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert max(sizes) < a.size / 8 and sum(sizes) < 0.6 * a.size and peak < 0.4 * a.nbytes
        w, v = (w[0], v[0]) if batch else (w, read(v, np.s_[:, :299]))
        assert_eigenpairs(a, w, v, which=slice(len(w)))
