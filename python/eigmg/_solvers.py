"""The options of a solve, and the solvers that are kept from one call to the next."""

import atexit
import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from . import _core


class Options(TypedDict, total=False):
    """Where and how to solve. An option that is absent or None takes its EIGMG_* variable, or its default."""

    backend: Literal["auto", "cuda", "cpu"] | None
    devices: int | Sequence[int] | None
    ngpu: int | None
    ranks: int | None
    transport: Literal["auto", "nccl", "copies"] | None
    time_limit: float | None
    reduction: Literal["auto", "one-stage", "two-stage"] | None
    device_memory: int | str | None
    host_memory: int | str | None
    scratch: str | os.PathLike[str] | None
    checkpoint: str | os.PathLike[str] | None
    checkpoint_every: float | None
    keep_checkpoint: bool | None
    check: bool | None
    tol: float | None
    metric_threshold: float | None
    eigenvectors: Literal["auto", "reflectors", "inverse-iteration"] | None
    hand_off: Literal["auto", "always", "never"] | None
    block_width: int | None
    bandwidth: int | None
    deferred_columns: int | None
    group_width: int | None
    leaf_size: int | None
    slab_width: int | None
    tile: int | None
    reflector_kernel: Literal["auto", "portable"] | None
    split_single: Literal["auto", "on", "off"] | None
    emulate_fp64: Literal["auto", "on", "off"] | None
    checked: int | None


@dataclass(frozen=True)
class Progress:
    """The stage that is running, and the part of the whole solve that is done."""

    stage: str
    fraction: float


@dataclass(frozen=True)
class Report:
    """What the solve of one matrix found beside its eigenpairs."""

    seconds: float
    metric_condition: float | None
    """With `b`, an estimate of its condition number once it is scaled to a unit diagonal."""
    iterated_vectors: int
    """How many eigenvectors came from inverse iteration on the band."""
    resumed_from: float
    """The share of the work that a checkpoint has saved this call."""
    dropped: int
    """How many directions of `b` fell below `metric_threshold`."""
    value_below: float | None
    value_above: float | None
    """The eigenvalue on each side of the subset, unless the spectrum ends there."""
    splits_level: bool
    """Whether the subset takes only part of a degenerate level."""


# The library's own table gives the names. Subsets have SciPy's arguments, and the model serves plans.
OPTION_NAMES = [
    name.replace("-", "_")
    for name, group in _core.option_groups().items()
    if group not in ("Subsets", "Model")
]
_PLACEMENT = ("backend", "devices", "ngpu", "ranks", "transport", "time_limit")
_idle: dict[tuple[str | None, ...], list[_core.Solver]] = {}


def settings_of(options: Mapping[str, Any], gpu: int | None) -> dict[str, str]:
    """The options as the library's text. The solve runs on `gpu`, unless it was placed otherwise."""
    settings = {}
    for name, value in options.items():
        if name not in OPTION_NAMES:
            known = ", ".join(OPTION_NAMES)
            raise TypeError(f"unexpected keyword argument {name!r}; the options are {known}")
        if value is None:
            continue
        if name in ("check", "keep_checkpoint"):
            value = "on" if value else "off"
        elif name in ("scratch", "checkpoint"):
            value = os.fsdecode(value)
        elif name == "devices" and not isinstance(value, str) and hasattr(value, "__iter__"):
            value = ",".join(map(str, value))
        settings[name.replace("_", "-")] = str(value)

    backend, *others = _placement(settings)
    if gpu is not None and backend != "cpu" and not any(others[:3]):
        settings["devices"] = str(gpu)
    return settings


def setting(settings: Mapping[str, str], name: str) -> str | None:
    """The text that an option has, from the call or else from the environment."""
    return settings.get(name.replace("_", "-"), os.environ.get(f"EIGMG_{name.upper()}"))


def _placement(settings: Mapping[str, str]) -> tuple[str | None, ...]:
    return tuple(setting(settings, name) for name in _PLACEMENT)


@contextmanager
def solver_for(settings: Mapping[str, str]) -> Iterator[_core.Solver]:
    """A solver that no other call is using, and that has these devices ready if one has."""
    idle = _idle.setdefault(_placement(settings), [])
    try:
        solver = idle.pop()
    except IndexError:
        solver = _core.Solver()
    try:
        yield solver
    finally:
        idle.append(solver)


def release() -> None:
    """Frees the threads, streams, handles and memory that are kept between calls."""
    _idle.clear()


def _abandon() -> None:
    """A forked child has none of the solvers' threads, so it can neither use nor destroy them."""
    for idle in _idle.values():
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(idle))
    _idle.clear()


atexit.register(release)
os.register_at_fork(after_in_child=_abandon)
