"""One interface over NumPy, CuPy, PyTorch and JAX arrays. It imports none of the last three."""

import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._core import Borrowed

# The side of the square pieces in which an array is changed in place.
TILE = 2048

# DLPack's name for CUDA's default stream. The array's library makes it wait for the current stream.
_DEFAULT_STREAM = 1

Region = tuple[slice, slice]


class Array:
    """A caller's array, or one made for the caller. This class serves NumPy, and is the base of the rest."""

    def __init__(self, data: Any, gpu: int | None = None) -> None:
        self.data = data
        self.gpu = gpu
        self.shape: tuple[int, ...] = tuple(data.shape)

    def like(self, data: Any) -> "Array":
        return type(self)(data, self.gpu)

    def member(self, index: tuple[int, ...]) -> "Array":
        """One matrix of a batch."""
        return self.like(self.data[index])

    @property
    def dtype(self) -> str:
        return str(self.data.dtype.name)

    @property
    def writable(self) -> bool:
        return bool(self.data.flags.writeable)

    @property
    def lazily_conjugated(self) -> bool:
        """Whether the memory holds the conjugates of the entries."""
        return False

    @property
    def traced(self) -> bool:
        """Whether the array's library is recording what is done with it, to differentiate or compile that."""
        return False

    def allowed(self, dtype: str) -> str:
        """The nearest type that an array of this kind can have."""
        return dtype

    def scope(self) -> AbstractContextManager[Any]:
        """Makes the array's device the current one."""
        return nullcontext()

    def borrow(self) -> Borrowed | None:
        """The memory, unless only the array's own library can read it."""
        data = self.data
        plain = (
            data.dtype.isnative and data.flags.aligned and not any(s % data.itemsize for s in data.strides)
        )
        return Borrowed(data) if plain else None

    def _borrow_by_dlpack(self, data: Any) -> Borrowed:
        with self.scope():
            return Borrowed(data.__dlpack__(stream=None if self.gpu is None else _DEFAULT_STREAM))

    def will_change(self) -> None:
        """Tells the array's library that its memory is about to be written."""

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        """A new row-major array of this kind, on this device."""
        return np.empty(shape, dtype)

    def from_host(self, block: NDArray[Any]) -> Any:
        return block

    def to_host(self, region: Region, dtype: str) -> NDArray[Any]:
        return np.asarray(self.data[region], dtype)

    def stack(self, parts: Sequence[Any]) -> Any:
        return np.stack(parts)

    def copy_of(self, region: Region) -> Any:
        return self.data[region].copy(order="K")

    def assign(self, region: Region, block: Any) -> None:
        self.data[region] = block

    def first_columns(self, count: int) -> Any:
        return self.data[:, :count]

    def transposed(self) -> Any:
        """The transpose, in the same memory. This object must not be used afterwards."""
        return self.data.T

    def transpose_in_place(self) -> None:
        tiles = _tiles(self.shape[0])
        for k, rows in enumerate(tiles):
            for columns in tiles[: k + 1]:
                below, above = self.copy_of((rows, columns)), self.copy_of((columns, rows))
                self.assign((rows, columns), above.T)
                self.assign((columns, rows), below.T)

    def conjugate_in_place(self, count: int) -> None:
        """Of the first `count` rows."""
        for rows in _tiles(count):
            for columns in _tiles(self.shape[1]):
                self.assign((rows, columns), self.copy_of((rows, columns)).conj())


def _tiles(size: int) -> list[slice]:
    return [slice(start, min(start + TILE, size)) for start in range(0, size, TILE)]


class CupyArray(Array):
    @property
    def writable(self) -> bool:
        return True

    def scope(self) -> AbstractContextManager[Any]:
        device: AbstractContextManager[Any] = sys.modules["cupy"].cuda.Device(self.gpu)
        return device

    def borrow(self) -> Borrowed | None:
        return None if min(self.data.strides) < 0 else self._borrow_by_dlpack(self.data)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return sys.modules["cupy"].empty(shape, dtype)

    def from_host(self, block: NDArray[Any]) -> Any:
        return sys.modules["cupy"].array(block)

    def to_host(self, region: Region, dtype: str) -> NDArray[Any]:
        return np.asarray(self.data[region].get(), dtype)

    def stack(self, parts: Sequence[Any]) -> Any:
        return sys.modules["cupy"].stack(parts)


def torch_is_compiling() -> bool:
    """Whether torch.compile is tracing the caller. A PyTorch that cannot tell can still have plain calls."""
    compiler: Any = getattr(sys.modules.get("torch"), "compiler", None)
    return hasattr(compiler, "is_dynamo_compiling") and bool(compiler.is_dynamo_compiling())


def uncompiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Hides a function from torch.compile, which also enters the calls of a function that it has given up."""
    return sys.modules["torch"].compiler.disable(function) if "torch._dynamo" in sys.modules else function


class TorchArray(Array):
    @property
    def dtype(self) -> str:
        return str(self.data.dtype).removeprefix("torch.")

    @property
    def writable(self) -> bool:
        return not self.data.requires_grad

    @property
    def lazily_conjugated(self) -> bool:
        return bool(self.data.is_conj())

    @property
    def traced(self) -> bool:
        torch = sys.modules["torch"]
        recorded = self.data.requires_grad and torch.is_grad_enabled()
        return bool(recorded or torch_is_compiling() or torch._C._are_functorch_transforms_active())

    def scope(self) -> AbstractContextManager[Any]:
        return nullcontext() if self.gpu is None else sys.modules["torch"].cuda.device(self.gpu)

    def borrow(self) -> Borrowed | None:
        data = self.data.detach()
        return None if data.is_neg() else self._borrow_by_dlpack(data.conj() if data.is_conj() else data)

    def will_change(self) -> None:
        if not self.data.is_inference():
            sys.modules["torch"].autograd.graph.increment_version(self.data)

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        torch = sys.modules["torch"]
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self.data.device)

    def from_host(self, block: NDArray[Any]) -> Any:
        return sys.modules["torch"].from_numpy(block).to(self.data.device)

    def to_host(self, region: Region, dtype: str) -> NDArray[Any]:
        return np.asarray(self.data[region].to(getattr(sys.modules["torch"], dtype)).numpy(force=True))

    def stack(self, parts: Sequence[Any]) -> Any:
        return sys.modules["torch"].stack(list(parts))

    def copy_of(self, region: Region) -> Any:
        return self.data[region].clone()


class JaxArray(Array):
    """JAX arrays are immutable and have no views. Only new ones are written, and changed by donation."""

    @property
    def writable(self) -> bool:
        return False

    @property
    def _device(self) -> Any:
        return next(iter(self.data.devices()))

    def allowed(self, dtype: str) -> str:
        return str(sys.modules["jax"].dtypes.canonicalize_dtype(dtype).name)

    @contextmanager
    def scope(self) -> Iterator[None]:
        jax = sys.modules["jax"]
        with jax.default_device(self._device), jax.ensure_compile_time_eval():  # It may be a constant in jit.
            yield

    def borrow(self) -> Borrowed | None:
        return Borrowed(self.data.block_until_ready().__dlpack__())

    def empty(self, shape: tuple[int, ...], dtype: str) -> Any:
        return self.from_host(sys.modules["jax"].numpy.zeros(shape, dtype))  # Commits it to the device.

    def from_host(self, block: NDArray[Any]) -> Any:
        return sys.modules["jax"].device_put(block, self._device)

    def stack(self, parts: Sequence[Any]) -> Any:
        return sys.modules["jax"].numpy.stack(parts)

    def copy_of(self, region: Region) -> Any:
        return self.data[region].copy()

    def assign(self, region: Region, block: Any) -> None:
        self.data = _jax_update()(self.data, block, (region[0].start, region[1].start))

    def transposed(self) -> Any:
        if self.shape[0] != self.shape[1]:
            return self.data.T
        self.transpose_in_place()
        return self.data


class JaxTracer(JaxArray):
    """It has a shape and a type, but no memory."""

    @property
    def traced(self) -> bool:
        return True


@functools.cache
def _jax_update() -> Callable[..., Any]:
    jax = sys.modules["jax"]
    update: Callable[..., Any] = jax.jit(jax.lax.dynamic_update_slice, donate_argnums=0)
    return update
