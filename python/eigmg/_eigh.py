"""eigh and eigvalsh, with the arguments of their namesakes in scipy.linalg."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal, Protocol, TypeVar, overload

from numpy.typing import ArrayLike, NDArray

from ._dispatch import dispatch
from ._errors import InputError
from ._metric import FactoredMetric
from ._request import ProblemArguments, request_of
from ._solve import batch_of
from ._solvers import Options, Progress, Report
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
AnyMetric = AnyMatrix | FactoredMetric

_DRIVERS = (None, "ev", "evd", "evr", "evx", "gv", "gvd", "gvx")


class EigvalshArguments(ProblemArguments, total=False):
    overwrite_b: bool
    check_finite: bool
    driver: str | None


class EighArguments(EigvalshArguments, total=False):
    out: SupportsDLPack | Sliceable | None


@overload
def eigh(
    a: HostMatrix,
    b: AnyMetric | None = ...,
    *,
    eigvals_only: Literal[False] = ...,
    **rest: Unpack[EighArguments],
) -> tuple[NDArray[Any], NDArray[Any]]: ...
@overload
def eigh(
    a: ArrayT, b: AnyMetric | None = ..., *, eigvals_only: Literal[False] = ..., **rest: Unpack[EighArguments]
) -> tuple[ArrayT, ArrayT]: ...
@overload
def eigh(
    a: AnyMatrix, b: AnyMetric | None = ..., *, eigvals_only: bool = ..., **rest: Unpack[EighArguments]
) -> Any: ...
def eigh(
    a: AnyMatrix,
    b: AnyMetric | None = None,
    *,
    lower: bool = True,
    eigvals_only: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    type: int = 1,
    check_finite: bool = True,
    subset_by_index: Iterable[int] | None = None,
    subset_by_value: Iterable[float] | None = None,
    smallest: int | None = None,
    largest: int | None = None,
    b_is_factor: bool = False,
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
        such as an h5py or Zarr array, is read in blocks. `b` may also be a `FactoredMetric`.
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
    smallest, largest : int
        So many eigenpairs from that end of the spectrum. They still ascend.
    b_is_factor : bool
        `b` holds the metric's Cholesky factor, in the triangle that is read.
    overwrite_b, check_finite, driver
        Accepted for SciPy's sake. `b` is never changed, and a NaN or an infinity is always refused.
    out : array with n rows and the type of the result
        Takes the eigenvectors in its first columns. It may be a memory map, or an h5py or Zarr array.
    progress : callable
        Called with a `Progress` on this thread. Returning False raises `Cancelled`.
    report : callable
        Called with a `Report` once each matrix is solved.
    **options
        backend, devices, ngpu, metric_threshold, check and the others that `eigmg.Options` lists.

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
    if driver not in _DRIVERS:
        raise InputError(f"driver must be one of {_DRIVERS}, not {driver!r}")
    target = wrap(out, "out") if is_array(out) else None
    request, arrays = request_of(
        a,
        b,
        target,
        vectors=not eigvals_only,
        lower=lower,
        overwrite_a=overwrite_a,
        type=type,
        b_is_factor=b_is_factor,
        subset_by_index=subset_by_index,
        subset_by_value=subset_by_value,
        smallest=smallest,
        largest=largest,
        progress=progress,
        report=report,
        **options,
    )
    if out is not None and (eigvals_only or batch_of(arrays) or target is None):
        raise InputError("out must be an array, and is for the eigenvectors of one matrix")
    results = dispatch(request, arrays, target)
    if target is not None and results[1].shape == target.shape:
        return results[0], out
    return results[0] if eigvals_only else results


@overload
def eigvalsh(a: HostMatrix, b: AnyMetric | None = ..., **rest: Unpack[EigvalshArguments]) -> NDArray[Any]: ...
@overload
def eigvalsh(a: ArrayT, b: AnyMetric | None = ..., **rest: Unpack[EigvalshArguments]) -> ArrayT: ...
@overload
def eigvalsh(a: AnyMatrix, b: AnyMetric | None = ..., **rest: Unpack[EigvalshArguments]) -> Any: ...
def eigvalsh(a: AnyMatrix, b: AnyMetric | None = None, **rest: Unpack[EigvalshArguments]) -> Any:
    """The ascending eigenvalues alone. It takes the arguments of `eigh`, but for `eigvals_only` and `out`."""
    return eigh(a, b, eigvals_only=True, **rest)
