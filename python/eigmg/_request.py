"""Checks the arguments that eigh and funm share, and makes a request of them."""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from ._arrays import Array
from ._errors import InputError
from ._metric import FactoredMetric
from ._plumbing import common_type
from ._solve import Request
from ._solvers import Options, Progress, Report, settings_of
from ._wrap import square


class ProblemArguments(Options, total=False):
    lower: bool
    overwrite_a: bool
    type: int
    b_is_factor: bool
    subset_by_index: Iterable[int] | None
    subset_by_value: Iterable[float] | None
    smallest: int | None
    largest: int | None
    progress: Callable[[Progress], object] | None
    report: Callable[[Report], object] | None


def request_of(
    a: object,
    b: object,
    out: Array | None,
    /,
    *,
    vectors: bool,
    lower: bool = True,
    overwrite_a: bool = False,
    type: int = 1,
    b_is_factor: bool = False,
    subset_by_index: Iterable[int] | None = None,
    subset_by_value: Iterable[float] | None = None,
    smallest: int | None = None,
    largest: int | None = None,
    progress: Callable[[Progress], object] | None = None,
    report: Callable[[Report], object] | None = None,
    **options: Any,
) -> tuple[Request, list[Array]]:
    """The request, and the arrays `a` and `b`. A factored metric is part of the request."""
    metric = b if isinstance(b, FactoredMetric) else None
    arrays = [square(a, "a")] + ([] if b is None or metric else [square(b, "b")])
    n, shape = arrays[0].shape[-1], (metric or arrays[-1]).shape
    if shape[-1] != n:
        raise InputError(f"b has the shape {shape}, but a has {arrays[0].shape}")
    if metric and metric.dtype != common_type(arrays, metric.dtype):
        raise InputError(
            f"a has the type {arrays[0].dtype}, but b was factored in {metric.dtype}; give its dtype"
        )
    if b is not None and type not in (1, 2, 3):
        raise InputError(f"type must be 1, 2 or 3, not {type!r}")
    if b_is_factor and len(arrays) == 1:
        raise InputError("b_is_factor needs an array b")
    for name, function in ("progress", progress), ("report", report):
        if function is not None and not callable(function):
            raise TypeError(f"{name} must be a function, not {function!r}")

    pairs = n - (metric.dropped if metric else 0)
    first, count, interval = _selection(pairs, subset_by_index, subset_by_value, smallest, largest)
    gpu = next((array.gpu for array in [*arrays, out] if array and array.gpu is not None), None)
    request = Request(
        settings=settings_of(options, gpu),
        first=first,
        count=count,
        interval=interval,
        from_top=largest is not None,
        lower=bool(lower),
        form=1 if b is None else int(type),
        b_is_factor=bool(b_is_factor),
        metric=metric,
        vectors=vectors,
        overwrite=bool(overwrite_a),
        progress=progress,
        report=report,
    )
    return request, arrays


def _pair(ends: Iterable[Any], name: str) -> list[float]:
    try:
        low, high = ends
        return [float(low), float(high)]
    except (TypeError, ValueError):
        raise InputError(f"{name} must be two numbers, not {ends!r}") from None


def _selection(
    n: int,
    by_index: Iterable[int] | None,
    by_value: Iterable[float] | None,
    smallest: int | None,
    largest: int | None,
) -> tuple[int, int | None, tuple[str, str] | None]:
    """The first index and the number of eigenpairs, or else the range of values."""
    given = [subset for subset in (by_index, by_value, smallest, largest) if subset is not None]
    if len(given) > 1:
        raise InputError("give only one of subset_by_index, subset_by_value, smallest and largest")
    for name, count in ("smallest", smallest), ("largest", largest):
        if count is not None:
            count = operator.index(count)
            if not 1 <= count <= n:
                raise InputError(f"{name} must be from 1 to {n}, not {count}")
            return (0 if name == "smallest" else n - count), count, None
    if by_index is not None:
        first, last = _pair(by_index, "subset_by_index")
        if not 0 <= first <= last < n:
            raise InputError(
                f"subset_by_index needs 0 <= first <= last < {n}, not {first:.0f} and {last:.0f}"
            )
        return int(first), int(last) - int(first) + 1, None
    if by_value is not None:
        low, high = _pair(by_value, "subset_by_value")
        if not low < high:
            raise InputError(f"subset_by_value needs low < high, not {low} and {high}")
        return 0, None, (repr(low), repr(high))
    return 0, n, None
