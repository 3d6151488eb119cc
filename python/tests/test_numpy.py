"""Layouts, types, subsets and outputs of host arrays."""

import inspect
import tracemalloc

import numpy as np
import pytest
import scipy.linalg
from checker import TYPES, N, assert_eigenpairs, between, definite, hermitian, one_triangle

import eigmg


def within(a, order, step=1):
    big = np.full((2 * len(a) + 3, 2 * a.shape[1] + 3), np.nan, a.dtype, order)
    view = big[1::step, 2::step][: len(a), : a.shape[1]]
    view[...] = a
    return view


def unaligned(a):
    view = np.empty(a.nbytes + 1, np.uint8)[1:].view(a.dtype).reshape(a.shape)
    view[...] = a
    return view


def read_only(a):
    a = a.copy()
    a.flags.writeable = False
    return a


LAYOUTS = {
    "C": lambda a: a.copy("C"),
    "F": lambda a: a.copy("F"),
    "padded C": lambda a: within(a, "C"),
    "padded F": lambda a: within(a, "F"),
    "strided": lambda a: within(a, "C", 2),
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "unaligned": unaligned,
    "byte-swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "read-only": read_only,
}
WRITABLE = [name for name in LAYOUTS if name != "read-only"]


def test_eigh_takes_the_arguments_of_scipy():
    parameters = inspect.signature(eigmg.eigh).parameters
    for name, wanted in inspect.signature(scipy.linalg.eigh).parameters.items():
        assert (parameters[name].default, parameters[name].kind) == (wanted.default, wanted.kind)


def test_eigvalsh_takes_the_arguments_of_scipy():
    a = hermitian()
    defaults = {
        n: p.default for n, p in inspect.signature(scipy.linalg.eigvalsh).parameters.items() if n != "a"
    }
    np.testing.assert_allclose(eigmg.eigvalsh(a, **defaults), scipy.linalg.eigvalsh(a), atol=1e-12)


@pytest.mark.parametrize("lower", [True, False])
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(layout, dtype, lower):
    a = hermitian(dtype)
    given = LAYOUTS[layout](one_triangle(a, lower))
    w, v = eigmg.eigh(given, lower=lower)
    assert (w.dtype, v.dtype) == (np.finfo(dtype).dtype, dtype)
    assert_eigenpairs(a, w, v)
    np.testing.assert_array_equal(given, one_triangle(a, lower))


@pytest.mark.parametrize("form", [1, 2, 3])
@pytest.mark.parametrize("b_layout", ["C", "F", "strided"])
@pytest.mark.parametrize("a_layout", ["C", "F", "strided"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_generalized(dtype, a_layout, b_layout, form):
    a, b, lower = hermitian(dtype), definite(dtype), form != 2
    given_a, given_b = LAYOUTS[a_layout](one_triangle(a, lower)), LAYOUTS[b_layout](one_triangle(b, lower))
    w, v = eigmg.eigh(
        given_a, given_b, type=form, lower=lower, overwrite_a=True, overwrite_b=True, check=True
    )
    assert_eigenpairs(a, w, v, b, form)
    np.testing.assert_array_equal(given_b, one_triangle(b, lower))


@pytest.mark.parametrize("a_type, b_type", [("complex128", "float64"), ("float64", "complex64")])
def test_generalized_of_two_types(a_type, b_type):
    a, b = hermitian(a_type), definite(b_type)
    w, v = eigmg.eigh(a, b)
    assert v.dtype == np.complex128
    assert_eigenpairs(a, w, v, b)


def test_generalized_into_the_metric():
    a, b = hermitian("complex128"), definite("complex128")
    given = b.copy()
    w, v = eigmg.eigh(a, given, out=given, check=True)
    assert v is given
    assert_eigenpairs(a, w, v, b)


@pytest.mark.parametrize(
    "given, solved",
    [("bool", "f4"), ("i2", "f4"), ("f2", "f4"), ("i4", "f8"), ("u8", "f8"), ("g", "f8"), ("G", "c16")],
)
def test_other_types_are_promoted(given, solved):
    a = abs(np.round(2 * hermitian())).astype(given)
    w, v = eigmg.eigh(a)
    assert v.dtype == solved
    assert_eigenpairs(a, w, v)


def test_lists_and_broadcast_views():
    np.testing.assert_allclose(eigmg.eigvalsh([[2, 1], [1, 2]]), [1, 3])
    ones = np.broadcast_to(1.0, (N, N))
    assert_eigenpairs(ones, *eigmg.eigh(ones, overwrite_a=True))


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("layout", ["C", "padded F", "strided"])
def test_tiny(layout, n):
    a = hermitian("complex128", n)
    assert_eigenpairs(a, *eigmg.eigh(LAYOUTS[layout](a)))
    assert_eigenpairs(a, *eigmg.eigh(LAYOUTS[layout](a), overwrite_a=True))
    assert_eigenpairs(a, *eigmg.eigh(a, out=LAYOUTS[layout](0 * a)))


def test_empty():
    w, v = eigmg.eigh(np.empty((0, 0), np.complex64))
    assert (w.shape, w.dtype, v.shape, v.dtype) == ((0,), np.float32, (0, 0), np.complex64)
    w, v = eigmg.eigh(hermitian(), subset_by_value=(100, np.inf))
    assert (w.shape, v.shape) == ((0,), (N, 0))


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("first, last", [(3, 25), (N - 2, N - 1)])
@pytest.mark.parametrize("layout", ["C", "F"])
def test_subsets(layout, first, last, overwrite):
    a = hermitian("complex128")
    for subset in (
        {"subset_by_index": np.array([first, last - 1])},
        {"subset_by_value": between(a, first, last)},
    ):
        w, v = eigmg.eigh(LAYOUTS[layout](a), overwrite_a=overwrite, **subset)
        assert_eigenpairs(a, w, v, which=slice(first, last))
        np.testing.assert_allclose(eigmg.eigvalsh(a, **subset), w, atol=1e-12)


def test_a_range_of_values_is_open_below():
    a = np.diag([1.0, 2.0, 3.0, 4.0])
    assert list(eigmg.eigvalsh(a, subset_by_value=(1, 3))) == [2, 3]
    assert list(eigmg.eigvalsh(a, subset_by_value=(-np.inf, 1))) == [1]


def test_the_environment_selects_nothing(monkeypatch):
    monkeypatch.setenv("EIGMG_IRANGE", "1,2")
    assert eigmg.eigvalsh(hermitian()).shape == (N,)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_overwrite_a(layout):
    a = hermitian("complex128")
    given = LAYOUTS[layout](a)
    w, v = eigmg.eigh(given, overwrite_a=True, check=True)
    assert_eigenpairs(a, w, v)
    assert np.shares_memory(v, given) == (layout in ("C", "F", "padded C", "padded F"))


@pytest.mark.parametrize("subset", [None, (4, 23), (5, 5)])
@pytest.mark.parametrize("a_layout", ["C", "F"])
@pytest.mark.parametrize("layout", WRITABLE)
def test_out(layout, a_layout, subset):
    a = hermitian("complex128")
    first, last = subset or (0, N - 1)
    out = LAYOUTS[layout](np.zeros((N, last + 1 - first), a.dtype))
    w, v = eigmg.eigh(LAYOUTS[a_layout](a), subset_by_index=subset, out=out)
    assert v is out
    assert_eigenpairs(a, w, v, which=slice(first, last + 1))


@pytest.mark.parametrize("layout", ["C", "F"])
def test_spare_columns_of_out_are_kept(layout):
    a = hermitian("complex128")
    out = LAYOUTS[layout](np.full((N, N), 7j))
    w, v = eigmg.eigh(a, subset_by_value=between(a, 3, 12), out=out)
    assert_eigenpairs(a, w, v, which=slice(3, 12))
    assert np.shares_memory(v, out) and (out[:, 9:] == 7j).all()


@pytest.mark.parametrize("layout", ["C", "F"])
def test_out_may_be_a(layout):
    a = hermitian("complex64")
    given = LAYOUTS[layout](a)
    assert_eigenpairs(a, eigmg.eigh(given, out=given, check=True)[0], given)


@pytest.mark.parametrize("fortran_order", [False, True])
def test_memory_maps(tmp_path, fortran_order):
    a = hermitian("complex128")
    np.save(tmp_path / "a.npy", a)
    out = np.lib.format.open_memmap(tmp_path / "v.npy", "w+", a.dtype, a.shape, fortran_order)
    w, _ = eigmg.eigh(np.load(tmp_path / "a.npy", mmap_mode="r"), overwrite_a=True, out=out)
    out.flush()
    assert_eigenpairs(a, w, np.load(tmp_path / "v.npy"))


@pytest.mark.parametrize("layout", ["C", "F", "strided", "byte-swapped"])
@pytest.mark.parametrize("result", ["new", "by value", "values", "C", "F", "strided"])
def test_no_copy_of_the_matrix(layout, result):
    a = LAYOUTS[layout](hermitian("complex128", 256))
    arguments = {
        "new": {},
        "by value": {"subset_by_value": between(a, 1, 6)},
        "values": {"eigvals_only": True},
    }
    chosen = (
        arguments[result] if result in arguments else {"out": LAYOUTS[result](np.zeros(a.shape, complex))}
    )
    eigmg.eigh(a[:2, :2])
    tracemalloc.start()
    try:
        eigmg.eigh(a, host_memory="2MiB", **chosen)  # The budget keeps a block far smaller than the matrix.
        peak = tracemalloc.get_traced_memory()[1] / a.nbytes
    finally:
        tracemalloc.stop()
    assert 0 < peak - (result == "new") < 0.4


def test_batches():
    a = np.stack([hermitian("complex128", 9, seed) for seed in range(6)]).reshape(2, 3, 9, 9)
    w, v = eigmg.eigh(a, subset_by_index=(1, 4))
    assert (w.shape, v.shape) == ((2, 3, 4), (2, 3, 9, 4))
    for index in np.ndindex(2, 3):
        assert_eigenpairs(a[index], w[index], v[index], which=slice(1, 5))


def test_an_empty_batch():
    a = np.empty((2, 0, 5, 5), np.complex64)
    w, v = eigmg.eigh(a, subset_by_index=(1, 3))
    assert (w.shape, w.dtype, v.shape, v.dtype) == ((2, 0, 3), np.float32, (2, 0, 5, 3), np.complex64)
    assert eigmg.eigvalsh(np.eye(5), a).shape == (2, 0, 5)
    assert eigmg.eigvalsh(a, subset_by_value=(0, 1)).shape == (2, 0, 0)


def test_generalized_batches_are_broadcast():
    a = np.stack([hermitian(n=9, seed=seed) for seed in range(2)])[:, None]
    b = np.stack([k * definite(n=9) for k in (1, 2, 3)])
    w, v = eigmg.eigh(a, b, overwrite_a=True)
    for i, j in np.ndindex(2, 3):
        assert_eigenpairs(a[i, 0], w[i, j], v[i, j], b[j])


def test_from_file_to_file_within_a_budget(tmp_path):
    a = hermitian("complex128", 400)
    np.save(tmp_path / "a.npy", a)
    out = np.lib.format.open_memmap(tmp_path / "v.npy", "w+", a.dtype, (400, 20), fortran_order=True)
    budgets = {"device_memory": "1500KiB", "host_memory": "800KiB", "subset_by_index": (0, 19)}
    given = np.load(tmp_path / "a.npy", mmap_mode="r")
    with pytest.raises(eigmg.Error, match="absent"):
        eigmg.eigh(given, out=out, scratch=tmp_path / "absent", backend="cpu", **budgets)
    w, v = eigmg.eigh(given, out=out, scratch=tmp_path, backend="cpu", **budgets)
    assert_eigenpairs(a, w, v, which=slice(20))
