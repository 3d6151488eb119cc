"""Runs a request whose arguments have been checked, on one matrix or on a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array
from ._basis import mixed_levels
from ._errors import Error, InputError, naming_entries
from ._metric import FactoredMetric
from ._plumbing import Matrix, Route, Sink, common_type, new_sink, sink_into, source
from ._solvers import Progress, Report, solver_for


@dataclass(frozen=True)
class Request:
    """A call's arguments beside its arrays. In a traced call all but the two functions are literals."""

    settings: dict[str, str]
    first: int
    count: int | None
    """The number of eigenpairs from `first` on, or None if `interval` selects them."""
    interval: tuple[str, str] | None
    """The ends of subset_by_value, as text, because infinity is no literal."""
    lower: bool
    form: int
    vectors: bool
    overwrite: bool
    progress: Callable[[Progress], object] | None
    report: Callable[[Report], object] | None
    mix_levels: bool = False
    from_top: bool = False
    """Whether the subset ends with the spectrum, even if a metric threshold shortens that."""
    b_is_factor: bool = False
    metric: FactoredMetric | None = None

    def selection(self, n: int) -> dict[str, str]:
        """The library's setting for the subset."""
        if self.interval:
            return {"vrange": ",".join(self.interval)}
        assert self.count is not None
        if self.from_top:
            return {"largest": str(self.count)}
        return {} if self.count == n else {"irange": f"{self.first + 1},{self.first + self.count}"}

    def for_derivatives(self, n: int) -> "Request":
        """Asks for all eigenpairs, because each eigenvector's derivative has a part along every other."""
        return replace(
            self, first=0, count=n, interval=None, from_top=False, vectors=True, mix_levels=self.vectors
        )

    def chosen(self, w: Any) -> slice:
        """Where the subset lies among all eigenvalues."""
        if self.count is not None:
            return slice(self.first, self.first + self.count)
        assert self.interval
        starts, stops = ((w <= float(end)).sum(-1).reshape(-1).tolist() for end in self.interval)
        if len(set(starts)) > 1 or len(set(stops)) > 1:
            raise InputError(
                "for a gradient, subset_by_value must select the same indices throughout a batch"
            )
        return slice(starts[0], stops[0]) if starts else slice(0, 0)

    def go_on(self, stage: str, fraction: float) -> bool:
        """Whether to go on."""
        answer = self.progress(Progress(stage, fraction)) if self.progress else None
        return answer is not False and answer is not np.False_


def solve(request: Request, arrays: list[Array], out: Array | None = None) -> tuple[Any, ...]:
    """The eigenvalues of `a`, or of `a` and `b`, and then the eigenvectors if they are asked for."""
    return _solve_batch(request, arrays) if batch_of(arrays) else _solve(request, arrays, out)


def batch_of(arrays: list[Array]) -> tuple[int, ...]:
    """The leading dimensions, broadcast. A compiler's sizes may be symbols, which NumPy does not take."""
    shapes = [array.shape for array in arrays]
    rank = max(len(shape) for shape in shapes)
    a, b = ((1,) * (rank - len(shape)) + shape[:-2] for shape in (shapes[0], shapes[-1]))
    if any(i != j and i != 1 and j != 1 for i, j in zip(a, b, strict=True)):
        raise InputError(f"the batches of a and b do not match: their shapes are {shapes}")
    return tuple(j if i == 1 else i for i, j in zip(a, b, strict=True))


def result_types(request: Request, arrays: list[Array]) -> list[tuple[tuple[int, ...], str]]:
    """The shape and the type of each result. A range of values counts as selecting nothing."""
    batch, dtype, count = batch_of(arrays), common_type(arrays), request.count or 0
    values = (*batch, count), np.finfo(dtype).dtype.name
    return [values, ((*batch, arrays[0].shape[-1], count), dtype)] if request.vectors else [values]


class Problem:
    """The matrices of one solve, as the library will see them."""

    def __init__(self, request: Request, arrays: list[Array]) -> None:
        self.request, self.n = request, arrays[0].shape[0]
        metric = request.metric
        self.dtype = metric.dtype if metric else common_type(arrays)
        self.matrices = [Matrix(array, self.dtype) for array in arrays]
        direct = (matrix.conjugated for matrix in self.matrices if matrix.direct)
        self.conjugated = metric._conjugated if metric else next(direct, False)
        self.inputs = [(matrix, source(matrix, request.lower, self.conjugated)) for matrix in self.matrices]

    def sink(self, out: Array | None, columns: int | None) -> Sink:
        if out is not None:
            return sink_into(out, self.inputs, columns, self.conjugated)
        a, *b = self.matrices
        overwrite = self.request.overwrite and not any(a.may_overlap(other) for other in b)
        return new_sink(a, columns, overwrite, self.conjugated)

    def values_from(self, found: bytes) -> NDArray[Any]:
        return np.frombuffer(found).astype(np.finfo(self.dtype).dtype)

    def run(
        self, u: Route | None, functions: Sequence[tuple[Callable[[bytes], bytes], Route]] = ()
    ) -> NDArray[Any]:
        """Returns the eigenvalues."""
        request = self.request
        a, *given = (route for _, route in self.inputs)
        b = replace(given[0], is_factor=request.b_is_factor) if given else None
        metric = request.metric._factored if request.metric else b
        settings = list((request.settings | request.selection(self.n)).items())
        go_on = request.go_on if request.progress else None
        with solver_for(request.settings) as solver, naming_entries(request.lower):
            found, figures = solver.solve(
                self.dtype, self.n, a, metric, request.form, u, functions, settings, go_on
            )
        if request.report:
            request.report(Report(**figures))
        return self.values_from(found)


def _solve(request: Request, arrays: list[Array], out: Array | None) -> tuple[Any, ...]:
    problem = Problem(request, arrays)
    sink = problem.sink(out, request.count) if request.vectors else None
    values = problem.run(sink.route() if sink else None)
    with arrays[0].scope():
        w = arrays[0].from_host(values)
        if sink is None:
            return (w,)
        v = sink.finish(len(values))
        if request.mix_levels:
            v = mixed_levels(arrays[0].like(v), values)
        return w, v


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
                    f"the matrices select different numbers of eigenpairs: {count} here, {first} before"
                )
        except Error as error:
            error.batch_index = index
            error.args = (f"matrix {list(index)} of the batch: {error}",)
            raise
    with arrays[0].scope():
        stacks = [arrays[0].stack(parts) for parts in zip(*solved, strict=True)]
        return tuple(stack.reshape(batch + tuple(stack.shape[1:])) for stack in stacks)
