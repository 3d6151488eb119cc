"""Loads CuPy, PyTorch or JAX for a test, or skips the test."""

from types import SimpleNamespace

import numpy as np
import pytest


def load(name, backend):
    if name == "cupy" and backend != "cuda":
        pytest.skip("CuPy arrays, which need a GPU")
    module = pytest.importorskip(name, reason=f"{name} arrays, because it is not installed")
    if name == "cupy":
        put, get = module.array, module.asnumpy
    elif name == "torch":
        put, get = lambda a: module.tensor(a, device=backend), lambda x: x.numpy(force=True)
    else:
        module.config.update("jax_enable_x64", True)
        put, get = lambda a: module.device_put(a.copy(), module.devices(backend)[0]), np.array
    return SimpleNamespace(name=name, module=module, put=put, get=get)
