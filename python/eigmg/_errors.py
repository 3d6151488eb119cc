"""The exceptions. Each is also the one that code written for SciPy already catches."""

from collections.abc import Iterator
from contextlib import contextmanager

from numpy.linalg import LinAlgError


class Error(Exception):
    """Any failure of the solver."""

    code: str = "internal"
    """The name of the C++ library's error code."""
    input_overwritten: bool = False
    """Whether a solve in place had begun to replace the matrix."""
    bytes_needed: int = 0
    bytes_available: int = 0
    leading_minor: int = 0
    """The order of the minor of `b` that is not positive definite."""
    metric_condition: float = 0
    """The estimate for which `b` was refused as singular to working precision."""
    entry: tuple[int, int] | None = None
    """The row and the column of a NaN or an infinity."""
    batch_index: tuple[int, ...] | None = None
    """The index of the matrix that failed, in a batch."""


class InputError(Error, ValueError):
    """An argument is wrong, or the triangle that is read holds a NaN or an infinity."""

    code = "invalid_argument"


class NumericalError(Error, LinAlgError):
    """`b` is indefinite or singular, an eigenvalue overflows, or the result could not be verified."""


class OutOfMemoryError(Error, MemoryError):
    """The budgets, or the machine, have too little device memory, host memory or disk."""


class Cancelled(Error):
    """The progress callback returned False."""


# In the order of eig::ErrorCode, which starts at 1.
_CODES: list[tuple[str, type[Error]]] = [
    ("invalid_argument", InputError),
    ("not_finite", InputError),
    ("overflow", NumericalError),
    ("no_device", Error),
    ("device_memory", OutOfMemoryError),
    ("host_memory", OutOfMemoryError),
    ("no_convergence", NumericalError),
    ("check_failed", NumericalError),
    ("device_fault", Error),
    ("communication", Error),
    ("io", Error),
    ("internal", Error),
    ("cancelled", Cancelled),
    ("disk_space", OutOfMemoryError),
    ("not_positive_definite", NumericalError),
]


def from_library(
    code: int, message: bytes, overwritten: bool, needed: int, available: int, minor: int, condition: float
) -> Error:
    name, category = _CODES[code - 1] if code <= len(_CODES) else (str(code), Error)
    error = category(message.decode(errors="replace"))
    error.code, error.input_overwritten, error.leading_minor = name, overwritten, minor
    error.bytes_needed, error.bytes_available = needed, available
    error.metric_condition = condition
    return error


@contextmanager
def naming_entries(lower: bool) -> Iterator[None]:
    """Names a bad entry as the caller sees it: the library saw a row-major matrix transposed."""
    try:
        yield
    except InputError as error:
        if error.entry is not None and (error.entry[0] >= error.entry[1]) != lower:
            column, row = error.entry
            error.entry = row, column
            error.args = (str(error).replace(f"row {column}, column {row}", f"row {row}, column {column}"),)
        raise
