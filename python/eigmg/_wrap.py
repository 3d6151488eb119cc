"""Finds the kind of each argument, and adapts those that can only be sliced."""

import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import Array, CupyArray, JaxArray, JaxTracer, Region, TorchArray
from ._errors import InputError


class SlicedArray(Array):
    """An array whose memory is out of reach, such as one in a file. Its results are NumPy arrays."""

    def __init__(self, data: Any, name: str, index: tuple[int, ...] = ()) -> None:
        super().__init__(data)
        self.name, self.index = name, index
        self.shape = tuple(map(int, self.shape[len(index) :]))

    def like(self, data: Any) -> Array:
        return Array(data)

    def member(self, index: tuple[int, ...]) -> Array:
        return SlicedArray(self.data, self.name, index)

    @property
    def dtype(self) -> str:
        return str(np.dtype(self.data.dtype).name)

    @property
    def writable(self) -> bool:
        return hasattr(self.data, "__setitem__")

    def borrow(self) -> None:
        return None

    def will_change(self) -> None:
        """Writes one entry back, so that a read-only file is refused before the solve and not after it."""
        corner = slice(0, 1), slice(0, 1)
        try:
            self.data[corner] = self.data[corner]
        except (OSError, RuntimeError, TypeError, ValueError) as error:
            raise InputError(f"{self.name} cannot be written: {error}") from error

    def to_host(self, region: Region, dtype: str) -> NDArray[Any]:
        rows, columns = region
        name = f"{self.name}[{rows.start}:{rows.stop}, {columns.start}:{columns.stop}]"
        found = self.data[self.index + region]
        if _is(found, "numpy.ma", "MaskedArray") and not found.mask.any():
            found = found.data
        block = wrap(found if hasattr(found, "__dlpack__") else np.asanyarray(found), name)
        if block.traced:
            raise InputError(f"{name} is traced or requires a gradient, which cannot pass through blocks")
        shape = rows.stop - rows.start, columns.stop - columns.start
        if block.shape != shape:
            raise InputError(f"{name} must have the shape {shape}, not {block.shape}")
        if "complex" in block.dtype and "complex" not in self.dtype:
            raise InputError(f"{name} is complex, but the dtype of {self.name} is {self.dtype}")
        return block.to_host((slice(None), slice(None)), dtype)

    def first_columns(self, count: int) -> Any:
        return self.data  # A slice would read them all.


def is_array(value: object) -> bool:
    return hasattr(value, "__dlpack_device__") or _can_be_sliced(value)


def _can_be_sliced(value: Any) -> bool:
    if not all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__")):
        return False
    try:
        np.dtype(value.dtype)
    except TypeError:
        return False
    return isinstance(value.shape, Iterable)


def _is(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def wrap(value: Any, name: str) -> Array:
    """Refuses what cannot be solved, under the argument's name. Only a list or the like is copied."""
    if _is(value, "cupy", "ndarray"):
        return CupyArray(value, value.device.id)
    if _is(value, "torch", "Tensor"):
        torch = sys.modules["torch"]
        if value.layout != torch.strided or value.device.type not in ("cpu", "cuda"):
            raise InputError(f"{name} must be a dense tensor on the CPU or on a CUDA device")
        if torch.autograd.forward_ad.unpack_dual(value).tangent is not None:
            raise InputError(f"{name} has a tangent, but PyTorch's forward mode is not served; use backward")
        return TorchArray(value, value.device.index if value.is_cuda else None)
    if _is(value, "jax.core", "Tracer"):
        return JaxTracer(value)
    if _is(value, "jax", "Array"):
        device, *others = value.devices()
        if others or device.platform not in ("cpu", "gpu", "cuda"):
            raise InputError(f"{name} must be on one CPU or CUDA device; use jax.device_put")
        return JaxArray(value, None if device.platform == "cpu" else device.local_hardware_id)
    if hasattr(value, "toarray"):
        raise InputError(f"{name} is sparse; pass {name}.toarray()")
    if _is(value, "numpy.ma", "MaskedArray"):
        raise InputError(f"{name} is a masked array; pass {name}.filled()")
    sliced = not isinstance(value, np.ndarray) and _can_be_sliced(value)
    if callable(value) and not sliced:
        raise InputError(f"{name} is a function; pass eigmg.FunctionMatrix({name}, n)")
    data = value if sliced else np.asarray(value)
    if np.dtype(data.dtype).kind not in "biufc":
        raise InputError(f"{name} must hold numbers, not {data.dtype}")
    return SlicedArray(data, name) if sliced else Array(data)


def square(value: object, name: str) -> Array:
    array = wrap(value, name)
    if len(array.shape) < 2 or array.shape[-1] != array.shape[-2]:
        raise InputError(f"{name} must be a square matrix, but has the shape {array.shape}")
    return array
