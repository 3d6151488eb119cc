"""A solve that PyTorch can differentiate and compile. It is imported only when PyTorch is doing either."""

import ast
import operator
from collections.abc import Sequence
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

import torch

from . import _derivatives as rules
from ._arrays import Array, torch_is_compiling
from ._basis import rephased
from ._errors import NumericalError
from ._plumbing import common_type
from ._solve import Request, batch_of, result_types, solve
from ._wrap import wrap

if TYPE_CHECKING:  # The types must check whether or not PyTorch is installed.

    class Function:
        apply: Any
else:
    from torch.autograd import Function


def traced_solve(request: Request, arrays: list[Array]) -> tuple[Any, ...]:
    compiling = torch_is_compiling()
    if compiling and (request.progress or request.report or request.count is None):
        return tuple(torch.compiler.disable(traced_solve)(request, arrays))  # No graph can hold these.

    dtype, shape = getattr(torch, common_type(arrays)), batch_of(arrays) + arrays[0].shape[-2:]
    device = next(array.data.device for array in arrays if isinstance(array.data, torch.Tensor))
    given = [array.data for array in arrays]
    tensors = [x if isinstance(x, torch.Tensor) else torch.as_tensor(x.copy(), device=device) for x in given]
    a, *metric = (x.to(tensors[0].device, dtype).expand(shape) for x in tensors)
    b = metric[0] if metric else None
    request = replace(request, overwrite=False)
    if compiling and not (torch.is_grad_enabled() and any(x.requires_grad for x in tensors)):
        w, *rows = _operator(_as_text(request), a, b, False)
        return w, *(x.mT for x in rows)

    w, rows = _operator(_as_text(request), a, b, True) if compiling else _AllPairs.apply(request, a, b, True)
    chosen = request.chosen(w)
    w = w[..., chosen].clone()  # The caller may change the results, but the gradient needs the originals.
    return (w, rephased(torch, rows[..., chosen, :].mT)) if request.vectors else (w,)


def _as_text(request: Request) -> str:
    """An operator takes no objects. `index` turns a symbolic size into a number."""
    given = {field.name: getattr(request, field.name) for field in fields(request)}
    return repr({name: operator.index(x) if type(x) is int else x for name, x in given.items()})


def _request_of(given: Request | str) -> Request:
    return Request(**ast.literal_eval(given)) if isinstance(given, str) else given


def _problem(given: Request | str, a: Any, b: Any, derivatives: bool) -> tuple[Request, list[Array]]:
    request, arrays = _request_of(given), [wrap(a, "a")] + ([] if b is None else [wrap(b, "b")])
    return request.for_derivatives(a.shape[-1]) if derivatives else request, arrays


def _run(request: Request | str, a: Any, b: Any, derivatives: bool) -> list[Any]:
    """The eigenvalues, and the eigenvectors as contiguous rows, because a compiler must know the layout."""
    w, *vectors = solve(*_problem(request, a, b, derivatives))
    return [w, *(v.mT.contiguous() for v in vectors)]


def _shapes(request: str, a: Any, b: Any, derivatives: bool) -> list[Any]:
    results = result_types(*_problem(request, a, b, derivatives))
    results[1:] = [((*shape[:-2], shape[-1], shape[-2]), dtype) for shape, dtype in results[1:]]
    return [a.new_empty(shape, dtype=getattr(torch, dtype)) for shape, dtype in results]


def _save(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
    ctx.request = _request_of(inputs[0])
    ctx.save_for_backward(*output, inputs[2])


def _gradients(ctx: Any, gradients: Sequence[Any]) -> tuple[Any, ...]:
    """The adjoint of the equations in `_derivatives`."""
    request, (w, rows, b), (by_w, by_rows) = ctx.request, ctx.saved_tensors, gradients
    if 0 in w.shape:
        return None, torch.zeros_like(rows), None if b is None else torch.zeros_like(rows), None
    v = rows.mT
    by_x = by_rotation = rules.adjoint(v) @ by_rows.mT
    if request.vectors:
        apart, noise = rules.screen(torch, w.detach(), by_w.detach(), by_x.detach())
        by_w = by_w * _one_unless(apart, rules.NOT_ALIKE)
        by_rotation = by_x - torch.where(noise, by_x.detach(), 0)
    by_e = by_rotation * rules.inverse_gaps(torch, w) + torch.diag_embed(by_w)
    if torch.is_grad_enabled():
        by_e = _FirstOrder.apply(by_e, rules.degenerate(torch, w.detach()).any())

    p, q = rules.bases(torch, v, b, request.form, request.lower)
    by_a = by_b = None
    if ctx.needs_input_grad[1]:
        by_a = rules.folded(torch, p @ by_e @ rules.adjoint(p), request.lower)
    if b is not None and ctx.needs_input_grad[2]:
        in_e, in_v = rules.metric_weights(w, request.form)
        by_b = rules.folded(torch, q @ (in_e * by_e + in_v * by_x) @ rules.adjoint(q), request.lower)
    return None, by_a, by_b, None


class _AllPairs(Function):
    """Serves where nothing is compiled, because torch.func cannot differentiate an operator."""

    setup_context = staticmethod(_save)

    @staticmethod
    def forward(request: Request, a: Any, b: Any, derivatives: bool) -> tuple[Any, ...]:
        return tuple(_run(request, a, b, derivatives))

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[Any, ...]:
        return _gradients(ctx, gradients)

    @staticmethod
    def vmap(info: Any, axes: Sequence[Any], request: Request, a: Any, b: Any, derivatives: bool) -> Any:
        def batched(x: Any, axis: int | None) -> Any:
            return x.expand(info.batch_size, *x.shape) if axis is None else x.movedim(axis, 0)

        b = None if b is None else batched(b, axes[2])
        return _AllPairs.apply(request, batched(a, axes[1]), b, derivatives), (0, 0)


class _FirstOrder(Function):
    """The identity, but it refuses a gradient if there is a degenerate level."""

    generate_vmap_rule = True

    @staticmethod
    def forward(x: Any, degenerate: Any) -> Any:
        return x.view_as(x)

    @staticmethod
    def setup_context(ctx: Any, inputs: Sequence[Any], output: Any) -> None:
        ctx.save_for_backward(inputs[1])

    @staticmethod
    def backward(ctx: Any, gradient: Any) -> tuple[Any, None]:
        return gradient * _one_unless(ctx.saved_tensors[0], rules.ONLY_REVERSE), None


def _refuse(failed: Any, message: str) -> Any:
    """Returns a factor of 1, which keeps the compiler from dropping the test."""
    if failed.any():
        raise NumericalError(message)
    return _ones(failed, message)


def _ones(failed: Any, message: str) -> Any:
    return torch.ones_like(failed, dtype=torch.float32)


_operator: Any = torch.library.custom_op(
    "eigmg::solve",
    _run,
    mutates_args=(),
    schema="(str request, Tensor a, Tensor? b, bool derivatives) -> Tensor[]",
)
_operator.register_fake(_shapes)
_operator.register_autograd(_gradients, setup_context=_save)

_one_unless: Any = torch.library.custom_op(
    "eigmg::one_unless", _refuse, mutates_args=(), schema="(Tensor failed, str message) -> Tensor"
)
_one_unless.register_fake(_ones)
_one_unless.register_vmap(lambda info, axes, failed, message: (_one_unless(failed, message), axes[0]))
