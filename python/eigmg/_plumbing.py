"""How matrices reach the library and eigenvectors come back, whatever the layout, with no copy of either.

The library takes column-major arrays. A row-major Hermitian matrix, read that way, is its conjugate with the
other triangle. That has the same eigenvalues and the conjugate eigenvectors.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, Region
from ._core import Borrowed
from ._errors import InputError

SOLVED_TYPES = ("float32", "float64", "complex64", "complex128")
_NEED_DOUBLE = ("int32", "uint32", "int64", "uint64", "float64", "float128", "complex128", "complex256")


@dataclass
class Route:
    """A column-major array at an address, or else a function that reads or takes it block by block."""

    address: int = 0
    ld: int = 1
    columns: int = 0
    gpu: int | None = None
    upper: bool = False
    blocks: Callable[..., Any] | None = None
    borrowed: Borrowed | None = field(default=None, repr=False)
    is_factor: bool = False


class Matrix:
    """A two-dimensional array, and whether the library can use its memory as entries of `dtype`."""

    def __init__(self, array: Array, dtype: str) -> None:
        self.array, self.dtype = array, dtype
        self.borrowed = array.borrow() if array.dtype in SOLVED_TYPES and all(array.shape) else None
        self.direct = self.row_major = False
        self.ld = 1
        if self.borrowed is None or array.dtype != dtype:
            return
        for row_major, step in ((False, 1), (True, -1)):
            (rows, columns), (down, across) = array.shape[::step], self.borrowed.strides[::step]
            if (rows == 1 or down == 1) and (columns == 1 or across >= rows):
                self.direct, self.row_major, self.ld = True, row_major, across if columns > 1 else rows
                return

    @property
    def conjugated(self) -> bool:
        """Whether the library would see the conjugate, if the matrix is Hermitian."""
        return self.dtype.startswith("complex") and self.row_major != self.array.lazily_conjugated

    def route(self, *, upper: bool = False, columns: int = 0) -> Route:
        assert self.direct and self.borrowed is not None
        return Route(self.borrowed.address, self.ld, columns, self.array.gpu, upper, None, self.borrowed)

    def _bounds(self) -> tuple[int, int]:
        if self.borrowed is None:
            return 0, 0
        size, start = np.dtype(self.array.dtype).itemsize, self.borrowed.address
        spans = [(n - 1) * s * size for n, s in zip(self.array.shape, self.borrowed.strides, strict=True)]
        return start + sum(min(s, 0) for s in spans), start + sum(max(s, 0) for s in spans) + size

    def may_overlap(self, other: "Matrix") -> bool:
        if self.array.data is other.array.data and all(self.array.shape):
            return True
        if type(self.array) is Array and type(other.array) is Array:
            return np.may_share_memory(self.array.data, other.array.data)
        (begin, end), (other_begin, other_end) = self._bounds(), other._bounds()
        return begin < other_end and other_begin < end


def common_type(arrays: list[Array], least: str = "float32") -> str:
    """The smallest of the four types that holds `least` and all entries, or the largest if none does."""
    dtypes = [least, *(array.dtype for array in arrays)]
    double = any(dtype in _NEED_DOUBLE for dtype in dtypes)
    is_complex = any("complex" in dtype for dtype in dtypes)
    return arrays[0].allowed(SOLVED_TYPES[2 * is_complex + double])


def source(matrix: Matrix, lower: bool, conjugated: bool) -> Route:
    """Gives the library the matrix, or its conjugate."""
    if matrix.direct and matrix.conjugated == conjugated:
        return matrix.route(upper=lower == matrix.row_major)

    def read(row: int, column: int, rows: int, columns: int) -> NDArray[Any]:
        with matrix.array.scope():
            block = matrix.array.to_host(
                (slice(row, row + rows), slice(column, column + columns)), matrix.dtype
            )
        return np.require(block.conj() if conjugated else block, requirements=["F", "A"])

    return Route(upper=not lower, blocks=read)


class Sink:
    """Where the eigenvectors go. `finish` returns the first `count`, once the route is no longer held."""

    def route(self) -> Route:
        raise NotImplementedError

    def finish(self, count: int) -> Any:
        raise NotImplementedError


class Rows(Sink):
    """A row-major array that gets one eigenvector in each row. Its transpose is the result."""

    def __init__(self, rows: Array, dtype: str, conjugated: bool) -> None:
        self.rows, self.dtype = rows, dtype
        self.conjugate = conjugated != rows.lazily_conjugated

    def route(self) -> Route:
        if not all(self.rows.shape):
            return Route(ld=max(self.rows.shape[1], 1))
        self.rows.will_change()
        matrix = Matrix(self.rows, self.dtype)
        route = matrix.route(columns=self.rows.shape[0])
        if not matrix.row_major:  # A single row passes for column-major too.
            assert 1 in self.rows.shape
            route.ld = self.rows.shape[1]
        return route

    def finish(self, count: int) -> Any:
        with self.rows.scope():
            if self.conjugate:
                self.rows.conjugate_in_place(count)
            return self.result(count)

    def result(self, count: int) -> Any:
        return self.rows.data[:count].T


class NewRows(Rows):
    def __init__(self, like: Array, room: int, dtype: str, conjugated: bool) -> None:
        with like.scope():
            super().__init__(like.like(like.empty((room, like.shape[0]), dtype)), dtype, conjugated)

    def result(self, count: int) -> Any:
        room, n = self.rows.shape
        if count == room:
            return self.rows.transposed()
        return self.rows.copy_of((slice(0, count), slice(0, n))).T  # Which frees the rest.


class TurnedRows(Rows):
    """A square row-major array that is to hold the eigenvectors in its columns."""

    def result(self, count: int) -> Any:
        self.rows.transpose_in_place()
        return self.rows.data if count == self.rows.shape[1] else self.rows.first_columns(count)


class Blocks(Sink):
    """Any array, written through its own library."""

    def __init__(self, out: Array, dtype: str, conjugated: bool) -> None:
        self.out, self.dtype, self.conjugated = out, dtype, conjugated

    def route(self) -> Route:
        return Route(blocks=self._take)

    def _take(self, row: int, column: int, rows: int, entries: bytearray) -> None:
        block = np.frombuffer(entries, self.dtype).reshape(-1, rows).T
        self.put(row, column, block.conj() if self.conjugated else block)

    def put(self, row: int, column: int, block: NDArray[Any]) -> None:
        room, end = self.out.shape[1], column + block.shape[1]
        if end > room:
            raise InputError(f"at least {end} eigenvectors are selected, but out has room for {room}")
        with self.out.scope():
            self.store((slice(row, row + len(block)), slice(column, end)), block)

    def store(self, region: Region, block: NDArray[Any]) -> None:
        self.out.assign(region, self.out.from_host(block.astype(self.out.dtype, copy=False)))

    def finish(self, count: int) -> Any:
        return self.out.first_columns(count)


class Pieces(Blocks):
    """For a number of eigenvectors that is not known in advance: the host keeps them until it is."""

    def __init__(self, like: Array, dtype: str, conjugated: bool) -> None:
        super().__init__(like, dtype, conjugated)
        self.pieces: list[tuple[int, NDArray[Any]]] = []

    def put(self, row: int, column: int, block: NDArray[Any]) -> None:
        self.pieces.append((column, block))

    def finish(self, count: int) -> Any:
        vectors = np.empty((self.out.shape[0], count), self.dtype, order="F")
        while self.pieces:  # Each is freed as its pages are taken.
            column, block = self.pieces.pop()
            vectors[:, column : column + block.shape[1]] = block
        return self.out.from_host(vectors)


def new_sink(a: Matrix, count: int | None, overwrite: bool, conjugated: bool) -> Sink:
    array = a.array
    if overwrite and a.direct and array.writable:
        return Rows(array if a.row_major else array.like(array.data.T), a.dtype, conjugated)
    if count is None and array.gpu is None:
        return Pieces(array, a.dtype, conjugated)
    return NewRows(array, array.shape[0] if count is None else count, a.dtype, conjugated)


def writable_matrix(array: Array, n: int, count: int | None, dtype: str) -> Matrix:
    """Refuses an `out` that cannot take `count` columns of n rows."""
    if len(array.shape) != 2 or array.shape[0] != n or array.shape[1] < (count or 0):
        wanted = f"{n} rows" + (f" and at least {count} columns" if count else "")
        raise InputError(f"out must be a matrix with {wanted}, but has the shape {array.shape}")
    if array.dtype != dtype:
        raise InputError(f"out must have the type {dtype}, not {array.dtype}")
    if not array.writable:
        raise InputError("out is read-only")

    out = Matrix(array, dtype)
    if out.borrowed and any(
        s == 0 and size > 1 for s, size in zip(out.borrowed.strides, array.shape, strict=True)
    ):
        raise InputError("out is a broadcast view, whose entries share their memory")
    return out


def sink_into(array: Array, inputs: list[tuple[Matrix, Route]], count: int | None, conjugated: bool) -> Sink:
    dtype, n = inputs[0][0].dtype, inputs[0][0].array.shape[0]
    out = writable_matrix(array, n, count, dtype)
    sink: Sink = Blocks(array, dtype, conjugated)
    if out.direct and not out.row_major:
        sink = Rows(array.like(array.data.T), dtype, conjugated)
    elif out.direct and array.shape[1] == count == n:
        sink = TurnedRows(array, dtype, conjugated)

    # The library sees that it solves in place only if it has both addresses.
    for matrix, route in inputs:
        if (route.blocks or isinstance(sink, Blocks)) and out.may_overlap(matrix):
            raise InputError("in this layout out cannot share memory with a or b; use overwrite_a=True")
    if isinstance(sink, Blocks) and all(array.shape):
        array.will_change()
    return sink
