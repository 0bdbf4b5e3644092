"""Reads arguments as scipy.ndimage does, and raises what it raises."""

import operator
import sys
import warnings
from typing import Any

import numpy as np

BORDERS = {
    "reflect": "symmetric",
    "grid-mirror": "symmetric",
    "constant": "zero",
    "grid-constant": "zero",
    "nearest": "edge",
    "mirror": "reflect101",
    "wrap": "wrap",
    "grid-wrap": "wrap",
}

AxisError = getattr(np, "exceptions", np).AxisError


def library_of(given: Any) -> Any:
    cupy = sys.modules.get("cupy")
    return cupy if cupy and isinstance(given, cupy.ndarray) else np


def array(given: Any) -> Any:
    """CuPy's filters take half precision, and SciPy's do not."""
    if library_of(given) is not np:
        return given
    taken = np.asarray(given)
    if taken.dtype.kind not in "biufc" or taken.dtype.char in "egG":
        raise RuntimeError("data type not supported")
    return taken


def check_cval(cval: Any, like: Any, weights: Any) -> None:
    if isinstance(cval, complex | np.complexfloating) and like.dtype.kind != "c":
        error = ValueError if weights.dtype.kind == "c" else TypeError
        raise error("Cannot provide a complex-valued cval when the input is real.")


def empty(like: Any, dtype: Any) -> Any:
    return library_of(like).empty_like(like, dtype, order="C")


def axis(given: int, ndim: int) -> int:
    if not -ndim <= operator.index(given) < ndim:
        raise AxisError(given, ndim)
    return int(given) % ndim


def axes(given: Any, ndim: int) -> tuple[int, ...]:
    if given is None:
        return tuple(range(ndim))
    if not np.isscalar(given) and not np.iterable(given):
        raise ValueError("axes must be an integer, iterable of integers, or None")
    listed = [operator.index(each) for each in (given if np.iterable(given) else [given])]
    for each in listed:
        if not -ndim <= each < ndim:
            raise ValueError(f"specified axis: {each} is out of range")
    if len({each % ndim for each in listed}) < len(listed):
        raise ValueError("axes must be unique")
    return tuple(each % ndim for each in listed)


def one_each(given: Any, count: int) -> list[Any]:
    values = [given] * count if isinstance(given, str) or not np.iterable(given) else list(given)
    if len(values) != count:
        raise RuntimeError("sequence argument must have length equal to input rank")
    return values


def border(mode: Any) -> str:
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError("A sequence of modes is not supported")
    if mode not in BORDERS:
        raise RuntimeError("boundary mode not supported")
    return BORDERS[mode]


def anchor(side: int, origin: int, complaint: str = "Invalid origin") -> int:
    first, last = -(side // 2), (side - 1) // 2
    if not first <= operator.index(origin) <= last:
        raise ValueError(f"{complaint}; it must be from {first} to {last} for {side} weights")
    return int(origin - first)


def output(given: Any, like: Any, weights: Any = None, promotes: bool = True) -> Any:
    """The array to fill. With `promotes`, a real type gives way to a complex result."""
    is_complex = like.dtype.kind == "c" or (weights is not None and weights.dtype.kind == "c")
    if given is None:
        dtype = like.dtype.newbyteorder("=")
        return empty(like, np.promote_types(dtype, np.complex64) if is_complex else dtype)
    if isinstance(given, type | np.dtype | str):
        dtype = np.dtype(given)
        if is_complex and dtype.kind != "c" and promotes and not isinstance(given, str):
            warnings.warn("promoting specified output dtype to complex", stacklevel=3)
            dtype = np.promote_types(dtype, np.complex64)
        if dtype.kind not in "biufc":
            raise RuntimeError("output must have numeric dtype")
        given = empty(like, dtype)
    out = array(given)
    if out.shape != like.shape:
        raise RuntimeError("output shape not correct")
    if is_complex and out.dtype.kind != "c":
        raise RuntimeError("output must have complex dtype")
    return out
