"""Which module serves which library's bare arrays. None is imported before its first array."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from ._operation import Operation

    Runner = Callable[[Operation, Sequence[Any], Any], Any]


@functools.lru_cache(256)
def comes_from(kind: type, package: str, name: str | None = None) -> bool:
    """Whether the type derives from a class of that package, or from the one of that name."""
    return any(
        base.__module__.partition(".")[0] == package and name in (None, base.__name__)
        for base in kind.__mro__
    )


def is_lazy(array: Any) -> bool:
    kind: type = type(array)
    return comes_from(kind, "dask", "Array")


def find_mask(array: Any) -> Any:
    """Whatever looks like the mask of an array of any kind, or of a row in a list; or None."""
    if isinstance(array, (list, tuple)):
        rows = array if array and not isinstance(array[0], int | float) else ()
        return next((mask for mask in map(find_mask, rows) if mask is not None), None)
    if hasattr(type(array), "get_mask"):  # PyTorch's MaskedTensor
        return array.get_mask()
    mask = getattr(array, "mask", None)
    return None if callable(mask) else mask  # pandas has a method of that name.


def refuse_mask(array: Any) -> None:
    if find_mask(array) is not None:
        raise TypeError(
            f"this {type(array).__name__} has a mask that libconv does not know; give its samples "
            "as a numpy.ma.MaskedArray, or with NaN for the missing ones and missing='keep'"
        )


@functools.lru_cache(64)
def _find_runner(*kinds: type) -> Runner:
    """Arrays of several libraries go to the first of these that has one."""
    if any(comes_from(kind, "dask") for kind in kinds):
        module = "._dask"
    elif any(comes_from(kind, "cupy") for kind in kinds):
        module = "._cupy"
    elif all(issubclass(kind, np.ndarray) for kind in kinds):
        module = "._strided"
    else:
        module = "._dlpack"
    runner: Runner = importlib.import_module(module, __package__).filter_arrays
    return runner


def filter_bare(operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
    return _find_runner(*map(type, arrays))(operation, arrays, out)
