"""Which module serves which type of array. None is imported before its first array."""

import importlib
from collections.abc import Callable
from typing import Any

import numpy as np

from ._job import Operation
from ._strided import NUMPY

Runner = Callable[[Operation, Any, Any], Any]

_runners: dict[type, Runner] = {}


def comes_from(kind: type, package: str) -> bool:
    return any(base.__module__.partition(".")[0] == package for base in kind.__mro__)


def _filter_array_like(operation: Operation, array: Any, out: Any) -> Any:
    return NUMPY.filter(operation, np.asarray(array), out)


def _find_runner(kind: type) -> Runner:
    if issubclass(kind, np.ma.MaskedArray):
        module = "._masked"
    elif issubclass(kind, np.ndarray):
        return NUMPY.filter
    elif comes_from(kind, "cupy"):
        module = "._cupy"
    elif comes_from(kind, "dask"):
        module = "._dask"
    elif hasattr(kind, "__dlpack__") or comes_from(kind, "jax"):
        module = "._dlpack"
    else:
        return _filter_array_like
    runner: Runner = importlib.import_module(module, __package__).filter_array
    return runner


def filter_any(operation: Operation, array: Any, out: Any) -> Any:
    kind = type(array)
    runner = _runners.get(kind) or _runners.setdefault(kind, _find_runner(kind))
    return runner(operation, array, out)
