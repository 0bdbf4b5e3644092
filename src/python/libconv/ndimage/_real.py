"""One call of the library on real arrays, and the types that lie between two calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._header import MAX_FILTER_SIDE, MAX_IMAGE_SIDE
from .._kinds import filter_any
from .._recent import operation_for


def call(array: Any, filter: Any, out: Any, **keywords: Any) -> Any:
    return filter_any(operation_for(filter, keywords), array, out)


def placing(
    axes: Sequence[int], anchors: Sequence[int], border: str, cval: float
) -> dict[str, Any]:
    outside = cval if border == "zero" else border
    return {"axes": tuple(axes), "anchor": tuple(anchors[::-1]), "border": outside}


def fits(array: Any, sides: Sequence[int]) -> bool:
    """Whether one call can do the work."""
    return (
        1 <= len(sides) <= 3
        and max(sides) <= MAX_FILTER_SIDE
        and max(array.shape) <= MAX_IMAGE_SIDE
    )


def floats_between(array: Any, out: Any) -> Any:
    """The type in which the library would sum."""
    return np.result_type(np.float32, array.real.dtype, out.real.dtype)


def store(array: Any, out: Any) -> None:
    """Rounds and clamps as the library does."""
    if out.dtype.kind in "fc" or np.can_cast(array.dtype, out.dtype):
        out[...] = array
        return
    samples, rounded = array.reshape(-1), out if out.flags.c_contiguous else out.copy()
    for start in range(0, samples.size, MAX_IMAGE_SIDE):
        part = slice(start, start + MAX_IMAGE_SIDE)
        call(samples[part], [1], rounded.reshape(-1)[part])
    if rounded is not out:
        out[...] = rounded
