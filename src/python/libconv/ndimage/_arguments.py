"""Reads arguments as scipy.ndimage does, and raises what it raises."""

import operator
import sys
import warnings
from typing import Any

import numpy as np

from .._libraries import is_lazy
from .._wrappers import Wrapper, unwrap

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


def _check_type(dtype: Any) -> None:
    if dtype.kind not in "biufc" or dtype.char in "egG":
        raise RuntimeError("data type not supported")


def source(given: Any) -> Wrapper:
    """Its samples are NumPy's, CuPy's or Dask's. Only CuPy's filters take half precision."""
    wrapper = unwrap(given)
    if library_of(wrapper.samples) is np:
        if type(given) is not np.ndarray and not is_lazy(wrapper.samples):
            wrapper.samples = np.asarray(wrapper.samples)
        _check_type(wrapper.samples.dtype)
    return wrapper


def check_cval(cval: Any, like: Any, weights: Any) -> None:
    if isinstance(cval, complex | np.complexfloating) and like.dtype.kind != "c":
        error = ValueError if weights.dtype.kind == "c" else TypeError
        raise error("Cannot provide a complex-valued cval when the input is real.")


def empty(like: Any, dtype: Any) -> Any:
    return library_of(like).empty_like(like, dtype, order="C")


def axis(given: Any, array: Wrapper) -> int:
    number, ndim = operator.index(array.find_axis(given)), array.samples.ndim
    if not -ndim <= number < ndim:
        raise AxisError(number, ndim)
    return int(number % ndim)


def axes(given: Any, array: Wrapper) -> tuple[int, ...]:
    ndim = array.samples.ndim
    if given is None:
        return tuple(range(ndim))
    if not np.isscalar(given) and not np.iterable(given):
        raise ValueError("axes must be an integer, iterable of integers, or None")
    listed = [
        operator.index(array.find_axis(k)) for k in ([given] if np.isscalar(given) else given)
    ]
    for each in listed:
        if not -ndim <= each < ndim:
            raise ValueError(f"specified axis: {each} is out of range")
    if len({each % ndim for each in listed}) < len(listed):
        raise ValueError("axes must be unique")
    return tuple(each % ndim for each in listed)


def one_each(given: Any, count: int) -> list[Any]:
    if given is None or isinstance(given, (str, int, float)) or not np.iterable(given):
        return [given] * count
    values = list(given)
    if len(values) != count:
        raise RuntimeError("sequence argument must have length equal to input rank")
    return values


def border(mode: Any) -> str:
    if not isinstance(mode, str) and np.iterable(mode):
        raise RuntimeError("A sequence of modes is not supported")
    if mode not in BORDERS:
        raise RuntimeError("boundary mode not supported")
    return BORDERS[mode]


def anchor(side: int, origin: int, message: str = "Invalid origin") -> int:
    first, last = -(side // 2), (side - 1) // 2
    if not first <= operator.index(origin) <= last:
        raise ValueError(f"{message}; it must be from {first} to {last} for {side} weights")
    return int(origin - first)


def output(given: Any, like: Any, has_complex_weights: bool, promotes: bool) -> tuple[Any, Any]:
    """The result's type, and the array to fill or None."""
    is_complex, out = has_complex_weights or like.dtype.kind == "c", None
    if given is None:
        dtype = like.dtype.newbyteorder("=")
        return np.promote_types(dtype, np.complex64) if is_complex else dtype, None
    if isinstance(given, type | np.dtype | str):
        dtype = np.dtype(given)
        if is_complex and dtype.kind != "c" and promotes and not isinstance(given, str):
            warnings.warn("promoting specified output dtype to complex", stacklevel=4)
            dtype = np.promote_types(dtype, np.complex64)
        if dtype.kind not in "biufc":
            raise RuntimeError("output must have numeric dtype")
    else:
        out, samples = given, unwrap(given).samples
        if samples is given and library_of(given) is np and hasattr(given, "__dlpack__"):
            out = samples = np.asarray(given)  # a view of a tensor, for one
        dtype = samples.dtype
        if samples.shape != like.shape:
            raise RuntimeError("output shape not correct")
    if library_of(like) is np:
        _check_type(dtype)
    if is_complex and dtype.kind != "c":
        raise RuntimeError("output must have complex dtype")
    return dtype, out
