"""Derivatives through PyTorch and JAX, and calls that they compile."""

from functools import partial

import numpy as np
import pytest
import scipy.linalg
from checker import assert_eigenpairs, between, definite, hermitian, one_triangle
from frameworks import load

import eigmg

DOUBLES = ["float64", "complex128"]


@pytest.fixture
def torch(backend):
    return load("torch", backend)


@pytest.fixture
def jax(backend):
    return load("jax", backend)


@pytest.fixture(params=["torch", "jax"])
def kind(request, backend):
    """Its `gradient` takes NumPy arrays, and gives d/dRe + i d/dIm of the loss for each."""
    kind = load(request.param, backend)

    def gradient(loss, *matrices):
        given = [kind.put(x) for x in matrices]
        if kind.name == "jax":
            return [kind.get(x).conj() for x in kind.module.grad(loss, range(len(given)))(*given)]
        given = [x.requires_grad_() for x in given]
        return [kind.get(x) for x in kind.module.autograd.grad(loss(*given), given)]

    kind.gradient, kind.xp = gradient, kind.module.numpy if kind.name == "jax" else kind.module
    return kind


def problem(dtype, form=None, n=4):
    return [hermitian(dtype, n)] + ([definite(dtype, n)] if form else [])


def with_spectrum(values, dtype="float64"):
    q = np.linalg.qr(hermitian(dtype, len(values), seed=5))[0]
    return ((q * values) @ q.conj().T).astype(dtype)


def projection(c, first, last):
    def loss(*matrices):
        w, v = eigmg.eigh(*matrices, subset_by_index=(first, last))
        return (c * (v @ v.conj().mT)).sum().real + (w**2).sum()

    return loss


def assert_slope(loss, matrices, gradients, tolerance=1e-6):
    """Compares with a central difference in a direction that is not Hermitian."""
    changes = [np.tril(hermitian(x.dtype.name, len(x), 7 + k)) * 1e-5 for k, x in enumerate(matrices)]
    up, down = (loss(*(x + sign * d for x, d in zip(matrices, changes, strict=True))) for sign in (1, -1))
    slope = sum(np.vdot(g, d).real for g, d in zip(gradients, changes, strict=True))
    assert slope == pytest.approx((up - down) / 2, rel=tolerance)


CASES = [
    (None, {}),
    (None, {"lower": False, "subset_by_index": (1, 2)}),
    (1, {}),
    (2, {"lower": False}),
    (3, {"subset_by_index": (0, 1)}),
]


@pytest.mark.parametrize("form, arguments", CASES)
@pytest.mark.parametrize("dtype", DOUBLES)
def test_gradcheck(torch, dtype, form, arguments):
    given = [torch.put(x).requires_grad_() for x in problem(dtype, form)]
    arguments = arguments | {"type": form or 1}
    for function in partial(eigmg.eigh, **arguments), partial(eigmg.eigvalsh, **arguments):
        assert torch.module.autograd.gradcheck(function, given)
        assert torch.module.autograd.gradgradcheck(function, given, fast_mode=True)


@pytest.mark.parametrize("form, arguments", CASES)
@pytest.mark.parametrize("dtype", DOUBLES)
def test_check_grads(jax, dtype, form, arguments):
    from jax.test_util import check_grads

    given = [jax.put(x) for x in problem(dtype, form)]
    arguments = arguments | {"type": form or 1}
    for function in partial(eigmg.eigh, **arguments), partial(eigmg.eigvalsh, **arguments):
        check_grads(function, given, order=2 if form == 3 else 1, eps=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_tied_entries_give_the_phase_of_a_plain_call(kind, dtype):
    a = (np.eye(6, k=-1) * (1 if dtype == "float32" else 1j)).astype(dtype)
    transforms = kind.module if kind.name == "jax" else kind.module.func
    v = transforms.vmap(eigmg.eigh)(kind.put(a[None]))[1]
    np.testing.assert_allclose(kind.get(v)[0], eigmg.eigh(a)[1], atol=1e-5)


def test_only_the_triangle_that_is_read_has_a_gradient(kind):
    a, b = problem("complex128", 2)

    def loss(*matrices):
        return abs(eigmg.eigh(*matrices, type=2, lower=False)[1][0, 0])

    whole = kind.gradient(loss, a, b)
    halves = kind.gradient(loss, one_triangle(a, False), one_triangle(b, False))
    for found, wanted in zip(halves, whole, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-14, equal_nan=False)
        assert found.any() and not np.tril(found, -1).any() and not found.diagonal().imag.any()


def test_a_broadcast_metric_of_another_type_sums_its_gradients(kind):
    a, b = np.stack([hermitian("complex128", 4, seed) for seed in (2, 3)]), definite("float32", 4)
    loss = projection(kind.put(hermitian(n=4)), 1, 2)
    by_a, by_b = kind.gradient(loss, a, b)
    each = [kind.gradient(loss, member, b.astype(complex)) for member in a]
    np.testing.assert_allclose(by_a, [x[0] for x in each], atol=1e-12)
    np.testing.assert_allclose(by_b, sum(x[1] for x in each).real, atol=1e-5)
    np.testing.assert_allclose(kind.gradient(lambda b: loss(a, b), b)[0], by_b)


def test_nothing_to_solve(kind):
    for shape in (0, 3, 3), (0, 0):
        assert kind.gradient(lambda a: eigmg.eigh(a)[0].sum(), np.empty(shape))[0].shape == shape


@pytest.mark.parametrize("form", [None, 1, 2, 3])
@pytest.mark.parametrize("dtype", DOUBLES)
def test_a_smooth_loss_at_degeneracies(kind, dtype, form):
    matrices, c = [with_spectrum([-1, -1, -1, 2, 3, 3], dtype)], hermitian(dtype, 6, seed=3)
    if form:
        b = definite(dtype, 6)
        factor = np.linalg.cholesky(b) if form == 1 else np.linalg.inv(np.linalg.cholesky(b)).conj().T
        matrices = [factor @ matrices[0] @ factor.conj().T, b]

    def loss(solver, c, *matrices):
        w, v = solver.eigh(*matrices, type=form or 1, subset_by_index=(0, 3))
        others = solver.eigvalsh(*matrices, type=form or 1)
        return (c * (v @ v.conj().T)).sum().real + (w**2).sum() + (others**3).sum()

    gradients = kind.gradient(lambda *x: loss(eigmg, kind.put(c), *x), *matrices)
    assert_slope(lambda *x: loss(scipy.linalg, c, *x), matrices, gradients)


@pytest.mark.parametrize(
    "dtype, split", [("float64", 0), ("float64", 1e-11), ("float32", 0), ("float32", 3e-5)]
)
def test_a_small_gap_within_a_subspace_costs_no_accuracy(kind, dtype, split):
    a, c = with_spectrum([1, 1 + split, 2, 3]), hermitian(n=4, seed=3)
    [found] = kind.gradient(projection(kind.put(c.astype(dtype)), 0, 1), a.astype(dtype))
    assert_slope(projection(c, 0, 1), [a], [found], 1e-4 if dtype == "float32" else 1e-8)


def test_the_zero_matrix(kind):
    [found] = kind.gradient(lambda a: kind.xp.exp(eigmg.eigh(a)[0]).sum(), np.zeros((3, 3)))
    np.testing.assert_allclose(found, np.eye(3), atol=1e-14)


@pytest.mark.parametrize("a", [np.diag([1.0, 1, 2]), np.diag([0j, 0, 2]), with_spectrum([1, 1, 2])])
def test_a_gradient_that_a_level_hides_is_refused(kind, a):
    def one_vector(a):
        return abs(eigmg.eigh(a, subset_by_index=(0, 0))[1][0, 0])

    def function_of_the_matrix(a):
        w, v = eigmg.eigh(a)
        entry = ((v * kind.xp.expm1(w)) @ v.conj().T)[0, 1]
        return entry.imag if "complex" in str(a.dtype) else entry

    for loss in one_vector, function_of_the_matrix:
        with pytest.raises(Exception, match="tells their eigenpairs apart"):
            kind.gradient(loss, a)


def test_eigenpairs_stay_right_when_a_level_is_mixed(kind):
    a = np.diag([1e-30, 1e-20, 1, 1, 1, 2]).astype(complex)

    def loss(a):
        w, v = eigmg.eigh(a)
        return w.sum(), (w, v)

    grad = kind.module.grad if kind.name == "jax" else kind.module.func.grad
    found = [kind.get(x) for x in grad(loss, has_aux=True)(kind.put(a))[1]]
    assert_eigenpairs(a, *found)
    np.testing.assert_allclose(found[1][:2, :2], np.eye(2), atol=1e-14)


def test_second_derivatives_at_a_level_are_refused(kind):
    grad = kind.module.grad if kind.name == "jax" else kind.module.func.grad
    first = grad(lambda a: (eigmg.eigvalsh(a) ** 3).sum())
    with pytest.raises(Exception, match="equal to rounding"):
        kind.get(grad(lambda a: first(a)[1, 0])(kind.put(np.diag([1.0, 1, 2]))))


def test_what_cannot_be_traced(kind):
    a, b = problem("float64", 1)
    for loss, cause in [
        (lambda a: eigmg.eigh(a, out=np.empty((4, 4))), "out cannot be given"),
        (lambda a: eigmg.eigh(a, eigmg.FunctionMatrix(lambda i, j: b[i, j], 4)), "of that library"),
        (lambda a: eigmg.eigh(eigmg.FunctionMatrix(lambda i, j: a[i, j], 4)), "through blocks"),
    ]:
        with pytest.raises(eigmg.InputError, match=cause):
            kind.gradient(loss, a)


def test_vmap_and_jacobians(kind):
    transforms = kind.module if kind.name == "jax" else kind.module.func
    a = kind.put(np.stack([hermitian(n=4, seed=seed) for seed in (2, 3, 4)]))
    b, function = kind.put(definite(n=4)), partial(eigmg.eigh, subset_by_index=(1, 2))
    mapped = transforms.vmap(lambda a: function(a, b))(a)
    for found, wanted in zip(mapped, function(a, b), strict=True):
        np.testing.assert_allclose(kind.get(found), kind.get(wanted), atol=1e-13)
    jacobians = transforms.vmap(transforms.jacrev(lambda a: function(a, b)[1]))(a)
    [wanted] = kind.gradient(lambda a: function(a, b)[1][2, 3, 1], kind.get(a))
    np.testing.assert_allclose(kind.get(jacobians)[2, 3, 1], wanted[2], atol=1e-12)


def test_torch_subset_by_value(torch):
    a = hermitian(n=5)
    given, subset = torch.put(a).requires_grad_(), between(a, 1, 3)
    assert_eigenpairs(a, *map(torch.get, eigmg.eigh(given, subset_by_value=subset)), which=slice(1, 3))
    assert torch.module.autograd.gradcheck(partial(eigmg.eigh, subset_by_value=subset), [given])
    with pytest.raises(eigmg.InputError, match="same indices"):
        eigmg.eigh(torch.module.stack([given, given + 9 * torch.put(np.eye(5))]), subset_by_value=subset)


def test_torch_keeps_what_the_gradient_needs(torch):
    leaf = torch.put(hermitian(n=4)).requires_grad_()
    a = 2 * leaf
    w, v = eigmg.eigh(a, overwrite_a=True)
    v.zero_()
    w.sum().backward()
    np.testing.assert_array_equal(torch.get(a), 2 * hermitian(n=4))
    np.testing.assert_allclose(torch.get(leaf.grad), 2 * np.eye(4), atol=1e-14)


def test_torch_forward_mode_is_refused(torch):
    a, forward = torch.put(hermitian(n=4)), torch.module.autograd.forward_ad
    with forward.dual_level(), pytest.raises(eigmg.InputError, match="forward mode"):
        eigmg.eigvalsh(forward.make_dual(a, a))


@pytest.mark.parametrize("dtype, compiler", [("float64", "inductor"), ("complex128", "aot_eager")])
def test_torch_compile(torch, dtype, compiler):
    torch.module.compiler.reset()

    def function(a, b):
        w, v = eigmg.eigh(2 * a, b, subset_by_index=(2, len(a) - 1), lower=False, reduction="two-stage")
        return abs(v[..., 0, :]).sum() + w.sum() + eigmg.eigvalsh(a)[..., -1].sum()

    compiled = torch.module.compile(function, fullgraph=True, backend=compiler)
    for n, gradient in (4, True), (4, False), (5, False), (6, False):
        given = [torch.put(x).requires_grad_(gradient) for x in problem(dtype, 1, n)]
        found, wanted = compiled(*given), function(*given)
        torch.module.testing.assert_close(found, wanted)
        if gradient:
            torch.module.testing.assert_close(
                *(torch.module.autograd.grad(x, given) for x in (found, wanted))
            )


def test_torch_compile_keeps_the_errors(torch):
    compiled = torch.module.compile(lambda a: eigmg.eigh(a)[1][0, 0], fullgraph=True, backend="aot_eager")
    with pytest.raises(eigmg.NumericalError, match="apart"):
        compiled(torch.put(np.eye(3)).requires_grad_()).backward()
    with pytest.raises(eigmg.InputError, match="row 0, column 0"):
        compiled(torch.put(np.full((3, 3), np.nan)))


def test_torch_compile_leaves_the_rest_outside_the_graph(torch):
    a, reports = hermitian(n=5), []
    for given, arguments, which in [
        (torch.put(a), {"subset_by_value": between(a, 1, 3)}, slice(1, 3)),
        (torch.put(a), {"report": reports.append}, slice(5)),
        (torch.put(a), {"out": torch.put(0 * a)}, slice(5)),
        (a, {}, slice(5)),
    ]:
        torch.module.compiler.reset()
        compiled = torch.module.compile(lambda x, given: eigmg.eigh(x + 0, **given), backend="aot_eager")
        w, v = (x if given is a else torch.get(x) for x in compiled(given, arguments))
        assert_eigenpairs(a, w, v, which=which)
    assert len(reports) == 1


@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_jit(jax, dtype):
    a, b = problem(dtype, 1, 9)
    given, jit = [jax.put(a), jax.put(b)], jax.module.jit
    found = jit(lambda a, b: eigmg.eigh(a, b, subset_by_index=(2, 5), overwrite_a=True))(*given)
    assert_eigenpairs(a, *map(jax.get, found), b, which=slice(2, 6))
    assert_eigenpairs(a, *map(jax.get, jit(lambda: eigmg.eigh(given[0]))()))
    gradient = jax.module.grad(projection(given[1], 2, 5))
    np.testing.assert_allclose(jit(gradient)(*given), gradient(*given), atol=1e3 * np.finfo(dtype).eps)


def test_jit_keeps_the_errors(jax):
    jit, eye = jax.module.jit, jax.put(np.eye(3))
    for function, cause in [
        (lambda a: eigmg.eigvalsh(a, -a), "positive definite"),
        (lambda a: eigmg.eigvalsh(a, subset_by_value=(0, 1)), "use subset_by_index"),
        (jax.module.grad(lambda a: eigmg.eigh(a)[1][0, 0]), "apart"),
        (jax.module.jacfwd(lambda a: eigmg.eigh(a)[1]), "only first derivatives in reverse mode"),
    ]:
        with pytest.raises(Exception, match=cause):
            jax.get(jit(function)(eye))
