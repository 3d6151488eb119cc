"""Runs a request whose arguments have been checked, on one matrix or on a batch."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ._arrays import Array
from ._errors import Error, InputError
from ._plumbing import Matrix, common_type, new_sink, sink_into, source
from ._solvers import Progress, Report, solver_for


@dataclass(frozen=True)
class Request:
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


def solve(request: Request, arrays: list[Array], out: Array | None = None) -> tuple[Any, ...]:
    """The eigenvalues of `a`, or of `a` and `b`, and then the eigenvectors if they are asked for."""
    return _solve_batch(request, arrays) if batch_of(arrays) else _solve(request, arrays, out)


def batch_of(arrays: list[Array]) -> tuple[int, ...]:
    """The leading dimensions, which are broadcast."""
    shapes = [array.shape for array in arrays]
    try:
        return np.broadcast_shapes(*(shape[:-2] for shape in shapes))
    except ValueError:
        raise InputError(f"the batches of a and b do not match: their shapes are {shapes}") from None


def result_types(request: Request, arrays: list[Array]) -> list[tuple[tuple[int, ...], str]]:
    """The shape and the type of each result. A range of values counts as selecting nothing."""
    batch, dtype, count = batch_of(arrays), common_type(arrays), request.count or 0
    values = (*batch, count), np.finfo(dtype).dtype.name
    return [values, ((*batch, arrays[0].shape[-1], count), dtype)] if request.vectors else [values]


def _solve(request: Request, arrays: list[Array], out: Array | None) -> tuple[Any, ...]:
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


def _solve_batch(request: Request, arrays: list[Array]) -> tuple[Any, ...]:
    batch = batch_of(arrays)
    indices = list(np.ndindex(batch))
    if not indices:
        with arrays[0].scope():
            return tuple(arrays[0].empty(shape, dtype) for shape, dtype in result_types(request, arrays))

    def member(array: Array, index: tuple[int, ...]) -> Array:
        own = zip(index[len(index) + 2 - len(array.shape) :], array.shape[:-2], strict=True)
        with array.scope():
            return array.member(tuple(i % size for i, size in own))

    solved = []
    for done, index in enumerate(indices):

        def go_on(now: Progress, done: int = done) -> bool:
            return request.go_on(now.stage, (done + now.fraction) / len(indices))

        own = replace(request, progress=go_on, overwrite=False)
        try:
            solved.append(_solve(own, [member(array, index) for array in arrays], None))
            count, first = len(solved[-1][0]), len(solved[0][0])
            if count != first:
                raise InputError(
                    f"subset_by_value selects different numbers of eigenpairs: {count} here, {first} before"
                )
        except Error as error:
            error.batch_index = index
            error.args = (f"matrix {list(index)} of the batch: {error}",)
            raise
    with arrays[0].scope():
        stacks = [arrays[0].stack(parts) for parts in zip(*solved, strict=True)]
        return tuple(stack.reshape(batch + tuple(stack.shape[1:])) for stack in stacks)
