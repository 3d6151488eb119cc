"""eigh and eigvalsh, with the arguments of their namesakes in scipy.linalg."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, overload

from numpy.typing import ArrayLike, NDArray

from ._arrays import Array
from ._dispatch import dispatch
from ._errors import InputError
from ._solve import Request
from ._solvers import Options, Progress, Report, settings_of
from ._wrap import is_array, wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> Any: ...


class Sliceable(Protocol):
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> Any: ...
    def __getitem__(self, region: Any, /) -> Any: ...


ArrayT = TypeVar("ArrayT", bound=SupportsDLPack)
HostMatrix = NDArray[Any] | Sequence[Any]
AnyMatrix = ArrayLike | SupportsDLPack | Sliceable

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
    out: SupportsDLPack | Sliceable | None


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
    out: SupportsDLPack | Sliceable | None = None,
    progress: Callable[[Progress], object] | None = None,
    report: Callable[[Report], object] | None = None,
    **options: Unpack[Options],
) -> Any:
    """Eigenvalues and eigenvectors of a real symmetric or complex Hermitian matrix, or of a pair.

    Parameters
    ----------
    a, b : (..., n, n) NumPy, CuPy, PyTorch or JAX arrays, in any layout
        `b`, if given, is positive definite. A `FunctionMatrix`, or anything else that can be sliced,
        such as an h5py or Zarr array, is read in blocks.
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
        Takes the eigenvectors in its first columns. It may be a memory map, or an h5py or Zarr array.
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
        PyTorch and JAX can differentiate both with respect to the triangles that are read.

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
    if out is not None and (eigvals_only or batched or not is_array(out)):
        raise InputError("out must be an array, and is for the eigenvectors of one matrix")

    first, count, interval = _selection(n, subset_by_index, subset_by_value)
    target = None if out is None else wrap(out, "out")
    gpu = next((array.gpu for array in [*arrays, target] if array and array.gpu is not None), None)
    request = Request(
        settings=settings_of(options, gpu),
        first=first,
        count=count,
        interval=interval,
        lower=bool(lower),
        form=1 if b is None else int(type),
        vectors=not eigvals_only,
        overwrite=bool(overwrite_a),
        progress=progress,
        report=report,
    )
    results = dispatch(request, arrays, target)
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
) -> tuple[int, int | None, tuple[str, str] | None]:
    """The first index and the number of eigenpairs, or else the range of values."""
    if by_index is not None and by_value is not None:
        raise InputError("give subset_by_index or subset_by_value, not both")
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
