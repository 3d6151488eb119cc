"""Eigenvalues and eigenvectors of dense symmetric and Hermitian matrices, on GPUs or on the CPU."""

# First, so that a conda environment's own C++ runtime is loaded, not the system's older one.
import numpy as _numpy  # noqa: F401

from . import _core
from ._core import describe_system
from ._eigh import eigh, eigvalsh
from ._errors import Cancelled, Error, InputError, NumericalError, OutOfMemoryError
from ._function_matrix import FunctionMatrix
from ._funm import funm
from ._metric import FactoredMetric
from ._solvers import Options, Progress, Report, release

__version__: str = _core.version()

__all__ = [
    "Cancelled",
    "Error",
    "FactoredMetric",
    "FunctionMatrix",
    "InputError",
    "NumericalError",
    "Options",
    "OutOfMemoryError",
    "Progress",
    "Report",
    "describe_system",
    "eigh",
    "eigvalsh",
    "funm",
    "release",
]
