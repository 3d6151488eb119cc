"""Functions of a matrix, whose eigenvectors are never stored."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Region, uncompiled
from ._eigh import AnyMatrix, AnyMetric, Sliceable, SupportsDLPack
from ._errors import InputError
from ._plumbing import Blocks, writable_matrix
from ._request import ProblemArguments, request_of
from ._solve import Problem, batch_of
from ._wrap import is_array, wrap

if TYPE_CHECKING:
    from typing_extensions import Unpack


def funm(
    a: AnyMatrix,
    f: Callable[[Any], Any],
    b: AnyMetric | None = None,
    *,
    out: SupportsDLPack | Sliceable | None = None,
    complex_valued: bool = False,
    **rest: Unpack[ProblemArguments],
) -> Any:
    """``v @ diag(f(w)) @ v.conj().T`` over the selected eigenpairs, such as a density matrix.

    Parameters
    ----------
    a, b
        One matrix or pair, as `eigh` takes them.
    f : callable
        Called once with all selected eigenvalues, as `eigh` would return them. It returns their weights.
    out : (n, n) array with the type of the result
        Takes the result. It may be a memory map, or an h5py or Zarr array.
    complex_valued : bool
        Says in advance that the weights are complex. Without it, they make the solve start again.
    **rest
        The subsets, the options and the other arguments of `eigh`.

    Returns
    -------
    An array of the kind of `a`, on its device, or else `out`. It cannot be differentiated.
    """
    return uncompiled(_funm)(a, f, b, out, complex_valued, rest)


def _funm(
    a: object, f: Callable[[Any], Any], b: object, out: object, complex_valued: bool, rest: ProblemArguments
) -> Any:
    if not callable(f):
        raise TypeError(f"f must be a function, not {f!r}")
    if out is not None and not is_array(out):
        raise InputError("out must be an array")
    target = None if out is None else wrap(out, "out")
    request, arrays = request_of(a, b, target, vectors=False, **rest)
    if batch_of(arrays) or any(array.traced for array in arrays):
        raise InputError("funm takes one matrix, which is not traced and requires no gradient")
    problem = Problem(request, arrays)
    if target is not None and target.shape != (problem.n, problem.n):
        raise InputError(f"out must have the shape {arrays[0].shape}, not {target.shape}")

    weights = _Weights(f, problem)
    needs_complex = target is not None and "complex" in target.dtype and "complex" not in problem.dtype
    if not (complex_valued or needs_complex):
        try:
            result = _sum_real(problem, weights, target)
            return result if out is None else out
        except _AreComplex:
            pass
    result = _sum_complex(problem, weights, target)
    return result if out is None else out


class _AreComplex(Exception):
    """Ends a solve that has room only for real weights."""


class _Weights:
    """The weights of the latest spectrum, as the bytes that the library takes."""

    def __init__(self, f: Callable[[Any], Any], problem: Problem) -> None:
        self.f, self.problem = f, problem
        self.latest: NDArray[Any] = np.empty(0)
        self.unused = False

    def _evaluate(self, found: bytes) -> None:
        values, a = self.problem.values_from(found), self.problem.matrices[0].array
        with a.scope():
            given = wrap(self.f(a.from_host(values)), "f(w)")
        if given.traced:
            raise InputError("f(w) is traced or requires a gradient, which funm cannot pass on")
        if given.shape not in ((), values.shape):
            raise InputError(f"f(w) must have the shape {values.shape}, not {given.shape}")
        dtype = "complex128" if "complex" in given.dtype else "float64"
        row = given.like(given.data.reshape(1, -1)).to_host((slice(None), slice(None)), dtype)
        self.latest = np.broadcast_to(row[0], values.shape)

    def only_real(self, found: bytes) -> bytes:
        self._evaluate(found)
        if np.iscomplexobj(self.latest):
            self.unused = True
            raise _AreComplex
        return self.latest.tobytes()

    def real(self, found: bytes) -> bytes:
        if not self.unused:
            self._evaluate(found)
        self.unused = False
        return self.latest.real.tobytes()

    def imaginary(self, found: bytes) -> bytes:
        return self.latest.imag.tobytes()


class _ImaginaryPart(Blocks):
    """Adds i times its blocks to what the array holds."""

    def store(self, region: Region, block: NDArray[Any]) -> None:
        super().store(region, self.out.to_host(region, self.out.dtype) + 1j * block)


def _sum_real(problem: Problem, weights: _Weights, out: Array | None) -> Any:
    sink = problem.sink(out, problem.n)
    problem.run(None, [(weights.only_real, sink.route())])
    return sink.finish(problem.n)


def _sum_complex(problem: Problem, weights: _Weights, out: Array | None) -> Any:
    """The real and the imaginary parts of the weights each give a Hermitian matrix."""
    a, n = problem.matrices[0].array, problem.n
    dtype = np.result_type(problem.dtype, np.complex64).name
    if out is None:
        with a.scope():
            out = a.like(a.empty((n, n), dtype))
    elif any(writable_matrix(out, n, n, dtype).may_overlap(matrix) for matrix in problem.matrices):
        raise InputError("with complex weights, out cannot share memory with a or b")
    elif n > 0:
        out.will_change()
    real, imaginary = (kind(out, problem.dtype, problem.conjugated) for kind in (Blocks, _ImaginaryPart))
    problem.run(None, [(weights.real, real.route()), (weights.imaginary, imaginary.route())])
    return out.data
