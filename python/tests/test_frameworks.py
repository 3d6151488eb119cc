"""CuPy, PyTorch and JAX arrays, on the device of the backend under test."""

import contextlib
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from checker import N, assert_eigenpairs, between, definite, hermitian, one_triangle
from frameworks import load

import eigmg


@pytest.fixture(params=["cupy", "torch", "jax"])
def kind(request, backend):
    return load(request.param, backend)


@pytest.fixture(params=["cupy", "torch"])
def mutable(request, backend):
    return load(request.param, backend)


@pytest.fixture
def torch(backend):
    return load("torch", backend)


@pytest.fixture
def jax(backend):
    return load("jax", backend)


@pytest.fixture
def no_blocks(monkeypatch):
    """Fails a test in which a matrix passes through the host block by block."""
    monkeypatch.setattr(eigmg._plumbing.Blocks, "route", None)
    for name in ("Array", "CupyArray", "TorchArray"):
        monkeypatch.setattr(getattr(eigmg._arrays, name), "to_host", None)


def on_host(kind, given, results):
    for result in results:
        assert type(result) is type(given) and result.device == given.device
    return map(kind.get, results)


@pytest.mark.parametrize("dtype, lower", [("float32", True), ("float64", False), ("complex128", True)])
@pytest.mark.parametrize("turned", [False, True])
def test_same_kind_comes_back(kind, no_blocks, dtype, lower, turned):
    a = hermitian(dtype)
    stored = one_triangle(a, lower)
    given = kind.put(stored.T.copy()).T if turned else kind.put(stored)
    w, v = on_host(kind, given, eigmg.eigh(given, lower=lower))
    assert (w.dtype, v.dtype) == (np.finfo(dtype).dtype, dtype)
    assert_eigenpairs(a, w, v)
    np.testing.assert_array_equal(kind.get(given), stored)


def test_subsets(kind):
    a = hermitian("complex128")
    given = kind.put(a)
    for subset in ({"subset_by_index": (3, 24)}, {"subset_by_value": between(a, 3, 25)}):
        assert_eigenpairs(a, *on_host(kind, given, eigmg.eigh(given, **subset)), which=slice(3, 25))
    assert eigmg.eigh(given, subset_by_value=(100, 200))[1].shape == (N, 0)


@pytest.mark.parametrize("n", [0, 1])
def test_tiny(kind, n):
    w, v = eigmg.eigh(kind.put(np.full((n, n), 3.0)))
    assert kind.get(w).tolist() == [3] * n and abs(kind.get(v)).tolist() == [[1]] * n


def test_views_integers_and_batches(kind):
    a = hermitian("complex128", 2 * N)
    given = kind.put(a)
    assert_eigenpairs(a[::2, ::2], *on_host(kind, given, eigmg.eigh(given[::2, ::2])))
    assert_eigenpairs(a[5:, 5:], *on_host(kind, given, eigmg.eigh(given[5:, 5:])))
    whole = np.round(5 * hermitian()).astype(np.int64)
    assert_eigenpairs(whole, *on_host(kind, given, eigmg.eigh(kind.put(whole))))
    w, v = on_host(kind, given, eigmg.eigh(kind.put(np.stack([a[:N, :N], a[N:, N:]]))))
    assert_eigenpairs(a[N:, N:], w[1], v[1])


def test_an_empty_batch(kind):
    given = kind.put(np.empty((0, 4, 4), complex))
    w, v = on_host(kind, given, eigmg.eigh(given))
    assert (w.shape, w.dtype, v.shape, v.dtype) == ((0, 4), float, (0, 4, 4), complex)


def test_generalized(kind, no_blocks):
    a, b = hermitian("complex128"), definite("complex128")
    given = kind.put(a)
    for metric in (kind.put(b), b):
        assert_eigenpairs(a, *on_host(kind, given, eigmg.eigh(given, metric)), b)


@pytest.mark.parametrize("turned", [False, True])
def test_out_and_overwrite(mutable, no_blocks, turned):
    a = hermitian("complex128")
    out = mutable.put(0 * a).T if turned else mutable.put(0 * a)
    w, v = eigmg.eigh(mutable.put(a), out=out)
    assert v is out
    assert_eigenpairs(a, mutable.get(w), mutable.get(v))

    out[...] = mutable.put(a)
    w, v = eigmg.eigh(out, overwrite_a=True)
    assert_eigenpairs(a, mutable.get(w), mutable.get(v))
    out[...] = 0
    assert not mutable.get(v).any()


def test_out_of_another_shape_or_kind(mutable):
    a = hermitian("complex128")
    for given, out in (
        (a, mutable.put(np.zeros((N, 9), complex))),
        (mutable.put(a), np.zeros((N, 9), complex)),
    ):
        w, v = (
            x if isinstance(x, np.ndarray) else mutable.get(x)
            for x in eigmg.eigh(given, subset_by_index=(0, 8), out=out)
        )
        assert_eigenpairs(a, w, v, which=slice(9))


def test_waits_for_the_current_stream(mutable, backend):
    if backend != "cuda":
        pytest.skip("streams, which need a GPU")
    xp, a = mutable.module, hermitian()
    final, given, load = mutable.put(a), mutable.put(np.nan * a), mutable.put(np.eye(2048))
    eigmg.eigh(final)
    given[...] = given + (load @ load)[:N, :N]  # Loads the kernels, which would otherwise hide a race.
    if mutable.name == "torch":
        xp.cuda.synchronize()
        stream = xp.cuda.stream(xp.cuda.Stream())
    else:
        xp.cuda.Device().synchronize()
        stream = xp.cuda.Stream(non_blocking=True)
    with stream:
        for _ in range(300):
            load = load @ load
        given[...] = final
        w, v = map(mutable.get, eigmg.eigh(given))
    assert_eigenpairs(a, w, v)


def test_torch_conjugate_and_negative_views(torch):
    a = hermitian("complex128")
    for view in (lambda: torch.put(a.conj()).conj(), lambda: torch.put(a).mH):
        assert view().is_conj()
        assert_eigenpairs(a, *map(torch.get, eigmg.eigh(view())))
        assert_eigenpairs(a, *map(torch.get, eigmg.eigh(view(), overwrite_a=True)))
        assert_eigenpairs(a, *map(torch.get, eigmg.eigh(torch.put(a), out=view())))
    negated = torch.put(1j * hermitian()).conj().imag
    assert_eigenpairs(-hermitian(), *map(torch.get, eigmg.eigh(negated)))


def test_torch_bfloat16(torch):
    given = torch.put(hermitian()).bfloat16()
    assert_eigenpairs(torch.get(given.float()), *map(torch.get, eigmg.eigh(given)))


def test_torch_gradients_are_never_silently_wrong(torch):
    leaf = torch.put(hermitian()).requires_grad_()
    with pytest.raises(ValueError, match="out cannot be given"):
        eigmg.eigh(leaf, out=torch.put(hermitian()))
    with torch.module.no_grad():
        assert_eigenpairs(hermitian(), *map(torch.get, eigmg.eigh(leaf, overwrite_a=True)))
    np.testing.assert_array_equal(torch.get(leaf), hermitian())

    saved = torch.put(hermitian())
    loss = (leaf * saved).sum()
    eigmg.eigh(saved, overwrite_a=True)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_jax_arrays_stay_immutable(jax):
    given = jax.put(hermitian())
    eigmg.eigh(given, overwrite_a=True)
    np.testing.assert_array_equal(jax.get(given + 0), hermitian())
    with pytest.raises(ValueError, match="read-only"):
        eigmg.eigh(given, out=given)


def test_jax_result_is_the_buffer_that_was_solved_into(jax, monkeypatch):
    routes, route = [], eigmg._plumbing.NewRows.route

    def recorded(self):
        found = route(self)
        routes.append(found.address)
        return found

    monkeypatch.setattr(eigmg._plumbing.NewRows, "route", recorded)
    _, v = eigmg.eigh(jax.put(hermitian("complex128")))
    assert routes == [v.unsafe_buffer_pointer()]


def test_jax_without_doubles(jax):
    jax.module.config.update("jax_enable_x64", False)
    a = np.round(5 * hermitian()).astype(np.int32)
    w, v = map(jax.get, eigmg.eigh(jax.put(a)))
    assert v.dtype == np.float32
    assert_eigenpairs(a, w, v)


def test_a_gpu_array_is_exported_on_its_device_and_solved_there(monkeypatch):
    """With a stand-in for CuPy, whose arrays claim to be on a GPU that no machine has."""
    current, exports = [0], []

    class Stand(np.ndarray):
        device = SimpleNamespace(id=99)

        def __dlpack__(self, *, stream):
            exports.append((current[-1], stream))
            return np.asarray(self).__dlpack__()

    @contextlib.contextmanager
    def device(ordinal):
        current.append(ordinal)
        yield
        current.pop()

    cupy = SimpleNamespace(ndarray=Stand, empty=Stand, cuda=SimpleNamespace(Device=device))
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    with pytest.raises(eigmg.Error, match="GPU 99 was asked for"):
        eigmg.eigh(hermitian().view(Stand), backend="auto")
    assert exports == [(99, 1), (99, 1)] and current == [0]
    with pytest.raises(ValueError, match="device array needs the CUDA backend"):
        eigmg.eigh(hermitian().view(Stand), backend="cpu")
