"""eigh and eigvalsh, with the arguments of their namesakes in scipy.linalg."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arrays import Array, wrap
from ._errors import InputError
from ._plumbing import Matrix, common_type, new_sink, sink_into, source
from ._solvers import Options, Progress, Report, settings_of, solver_for

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=SupportsDLPack)
HostMatrix = NDArray[Any] | Sequence[Any]
AnyMatrix = ArrayLike | SupportsDLPack

_DRIVERS = (None, "ev", "evd", "evr", "evx", "gv", "gvd", "gvx")


class EigvalshArguments(Options, total=False):
    lower: bool
    overwrite_a: bool
    overwrite_b: bool
    type: int
    check_finite: bool
    subset_by_index: Iterable[int] | None
    subset_by_value: Iterable[float] | None
    driver: str | None
    progress: Callable[[Progress], object] | None
    report: Callable[[Report], object] | None


class EighArguments(EigvalshArguments, total=False):
    out: SupportsDLPack | None


@overload
def eigh(
    a: HostMatrix,
    b: AnyMatrix | None = ...,
    *,
    eigvals_only: Literal[False] = ...,
    **rest: Unpack[EighArguments],
) -> tuple[NDArray[Any], NDArray[Any]]: ...
@overload
def eigh(
    a: ArrayT, b: AnyMatrix | None = ..., *, eigvals_only: Literal[False] = ..., **rest: Unpack[EighArguments]
) -> tuple[ArrayT, ArrayT]: ...
@overload
def eigh(
    a: AnyMatrix, b: AnyMatrix | None = ..., *, eigvals_only: bool = ..., **rest: Unpack[EighArguments]
) -> Any: ...
def eigh(
    a: AnyMatrix,
    b: AnyMatrix | None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Iterable[int] | None = None,
    subset_by_value: Iterable[float] | None = None,
    driver: str | None = None,
    out: SupportsDLPack | None = None,
    progress: Callable[[Progress], object] | None = None,
    report: Callable[[Report], object] | None = None,
    **options: Unpack[Options],
) -> Any:
    """Eigenvalues and eigenvectors of a real symmetric or complex Hermitian matrix, or of a pair.

    Parameters
    ----------
    a, b : (..., n, n) NumPy, CuPy, PyTorch or JAX arrays, in any layout
        `b`, if given, is positive definite.
    lower : bool
        Which triangle of each is read.
    eigvals_only : bool
        Return `w` alone.
    overwrite_a : bool
        Let the eigenvectors take the memory of `a`, if it is writable and has their type.
    type : 1, 2 or 3
        With `b`, the problem is ``a v = w b v``, ``a b v = w v`` or ``b a v = w v``.
    subset_by_index : (first, last)
        Those eigenpairs of the ascending spectrum, counted from 0, with both ends.
    subset_by_value : (low, high)
        The eigenpairs with ``low < w <= high``.
    overwrite_b, check_finite, driver
        Accepted for SciPy's sake. `b` is never changed, and a NaN or an infinity is always refused.
    out : array with n rows and the type of the result
        Takes the eigenvectors in its first columns. It may be a memory map.
    progress : callable
        Called with a `Progress` on this thread. Returning False raises `Cancelled`.
    report : callable
        Called with a `Report` once each matrix is solved.
    **options
        backend, devices, ngpu, device_memory, check and the others that `eigmg.Options` lists.

    Returns
    -------
    w, v
        The ascending eigenvalues, and the eigenvector of ``w[i]`` in ``v[:, i]``.
        Both are arrays of the kind of `a`, on its device, except that `v` is `out` if that is given.

    Raises
    ------
    InputError, NumericalError, OutOfMemoryError, Cancelled, Error
    """
    arrays = [_square(a, "a")] + ([] if b is None else [_square(b, "b")])
    n = arrays[0].shape[-1]
    if arrays[-1].shape[-1] != n:
        raise InputError(f"b has the shape {arrays[-1].shape}, but a has {arrays[0].shape}")
    if b is not None and type not in (1, 2, 3):
        raise InputError(f"type must be 1, 2 or 3, not {type!r}")
    if driver not in _DRIVERS:
        raise InputError(f"driver must be one of {_DRIVERS}, not {driver!r}")
    for name, function in ("progress", progress), ("report", report):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}")
    batched = any(len(array.shape) > 2 for array in arrays)
    if out is not None and (eigvals_only or batched or not hasattr(out, "__dlpack_device__")):
        raise InputError("out must be an array, and is for the eigenvectors of one matrix")

    count, selection = _selection(n, subset_by_index, subset_by_value)
    target = None if out is None else wrap(out, "out")
    gpu = next((array.gpu for array in [*arrays, target] if array and array.gpu is not None), None)
    request = _Request(
        settings=settings_of(options, gpu) | selection,
        count=count,
        lower=bool(lower),
        form=1 if b is None else int(type),
        vectors=not eigvals_only,
        overwrite=bool(overwrite_a) and not batched,
        progress=progress,
        report=report,
    )
    results = _solve_batch(request, arrays) if batched else _solve(request, arrays, target)
    if target is not None and results[1].shape == target.shape:
        return results[0], out
    return results[0] if eigvals_only else results


@overload
def eigvalsh(a: HostMatrix, b: AnyMatrix | None = ..., **rest: Unpack[EigvalshArguments]) -> NDArray[Any]: ...
@overload
def eigvalsh(a: ArrayT, b: AnyMatrix | None = ..., **rest: Unpack[EigvalshArguments]) -> ArrayT: ...
@overload
def eigvalsh(a: AnyMatrix, b: AnyMatrix | None = ..., **rest: Unpack[EigvalshArguments]) -> Any: ...
def eigvalsh(a: AnyMatrix, b: AnyMatrix | None = None, **rest: Unpack[EigvalshArguments]) -> Any:
    """The ascending eigenvalues alone. It takes the arguments of `eigh`, but for `eigvals_only` and `out`."""
    return eigh(a, b, eigvals_only=True, **rest)


@dataclass(frozen=True)
class _Request:
    settings: dict[str, str]
    count: int | None
    lower: bool
    form: int
    vectors: bool
    overwrite: bool
    progress: Callable[[Progress], object] | None
    report: Callable[[Report], object] | None

    def go_on(self, stage: str, fraction: float) -> bool:
        """Whether to go on."""
        answer = self.progress(Progress(stage, fraction)) if self.progress else None
        return answer is not False and answer is not np.False_


def _square(value: object, name: str) -> Array:
    array = wrap(value, name)
    if len(array.shape) < 2 or array.shape[-1] != array.shape[-2]:
        raise InputError(f"{name} must be a square matrix, but has the shape {array.shape}")
    return array


def _pair(ends: Iterable[Any], name: str) -> list[float]:
    try:
        low, high = ends
        return [float(low), float(high)]
    except (TypeError, ValueError):
        raise InputError(f"{name} must be two numbers, not {ends!r}") from None


def _selection(
    n: int, by_index: Iterable[int] | None, by_value: Iterable[float] | None
) -> tuple[int | None, dict[str, str]]:
    """The number of eigenpairs, if it is known in advance, and the setting that selects them."""
    if by_index is not None and by_value is not None:
        raise InputError("give subset_by_index or subset_by_value, not both")
    if by_index is not None:
        first, last = _pair(by_index, "subset_by_index")
        if not 0 <= first <= last < n:
            raise InputError(
                f"subset_by_index needs 0 <= first <= last < {n}, not {first:.0f} and {last:.0f}"
            )
        return int(last) - int(first) + 1, {"irange": f"{int(first) + 1},{int(last) + 1}"}
    if by_value is not None:
        low, high = _pair(by_value, "subset_by_value")
        if not low < high:
            raise InputError(f"subset_by_value needs low < high, not {low} and {high}")
        return None, {"vrange": f"{low!r},{high!r}"}
    return n, {}


def _solve(request: _Request, arrays: list[Array], out: Array | None) -> tuple[Any, ...]:
    dtype = common_type(arrays)
    matrices = [Matrix(array, dtype) for array in arrays]
    conjugated = next((matrix.conjugated for matrix in matrices if matrix.direct), False)
    inputs = [(matrix, source(matrix, request.lower, conjugated)) for matrix in matrices]
    sink = None
    if out is not None:
        sink = sink_into(out, inputs, request.count, conjugated)
    elif request.vectors:
        overwrite = request.overwrite and not any(matrices[0].may_overlap(b) for b in matrices[1:])
        sink = new_sink(matrices[0], request.count, overwrite, conjugated)

    a, b = inputs[0][1], inputs[1][1] if len(inputs) > 1 else None
    n, settings = arrays[0].shape[0], list(request.settings.items())
    go_on = request.go_on if request.progress else None
    try:
        with solver_for(request.settings) as solver:
            found, figures = solver.solve(
                dtype, n, a, b, request.form, sink.route() if sink else None, settings, go_on
            )
    except InputError as error:
        _move_into_triangle(error, request.lower)
        raise
    if request.report:
        request.report(Report(**figures))

    with arrays[0].scope():
        values = arrays[0].from_host(np.frombuffer(found).astype(np.finfo(dtype).dtype))
    return (values, sink.finish(len(values))) if sink else (values,)


def _move_into_triangle(error: InputError, lower: bool) -> None:
    """Names a bad entry as the caller sees it: the library saw a row-major matrix transposed."""
    if error.entry is None or (error.entry[0] >= error.entry[1]) == lower:
        return
    column, row = error.entry
    error.entry = row, column
    error.args = (str(error).replace(f"row {column}, column {row}", f"row {row}, column {column}"),)


def _solve_batch(request: _Request, arrays: list[Array]) -> tuple[Any, ...]:
    """One solve for each index of the leading dimensions, which are broadcast."""
    shapes = [array.shape for array in arrays]
    try:
        batch = np.broadcast_shapes(*(shape[:-2] for shape in shapes))
    except ValueError:
        raise InputError(f"the batches of a and b do not match: their shapes are {shapes}") from None
    indices = list(np.ndindex(batch))
    if not indices:
        raise InputError(f"the batch {batch} is empty")

    def member(array: Array, index: tuple[int, ...]) -> Array:
        own = zip(index[len(index) + 2 - len(array.shape) :], array.shape[:-2], strict=True)
        return array.like(array.data[tuple(i % size for i, size in own)])

    solved = []
    for done, index in enumerate(indices):

        def go_on(now: Progress, done: int = done) -> bool:
            return request.go_on(now.stage, (done + now.fraction) / len(indices))

        solved.append(_solve(replace(request, progress=go_on), [member(x, index) for x in arrays], None))
        if len(solved[-1][0]) != len(solved[0][0]):
            raise InputError("subset_by_value selects different numbers of eigenpairs within the batch")
    with arrays[0].scope():
        stacks = [arrays[0].stack(parts) for parts in zip(*solved, strict=True)]
        return tuple(stack.reshape(batch + tuple(stack.shape[1:])) for stack in stacks)
