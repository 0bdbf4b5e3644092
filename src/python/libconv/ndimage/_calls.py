"""One call of the library on real arrays, and the types that lie between two calls."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._header import MAX_FILTER_SIDE
from .._libraries import filter_bare
from .._recent import operation_for


def call(array: Any, filter: Any, out: Any, keywords: dict[str, Any]) -> Any:
    return filter_bare(operation_for(filter, keywords), array, out)


def keywords_for(
    axes: Sequence[int], anchors: Sequence[int], border: str, cval: float, nodata: float | None
) -> dict[str, Any]:
    outside = cval if border == "zero" else border
    return {
        "axes": tuple(axes),
        "anchor": tuple(anchors[::-1]),
        "border": outside,
        "nodata": nodata,
    }


def fits(sides: Sequence[int]) -> bool:
    """Whether one call can do the work."""
    return 1 <= len(sides) <= 3 and max(sides) <= MAX_FILTER_SIDE


def halo(side: int, border: str, length: int) -> int:
    """That a block of a lazy array needs. A border that wraps needs the whole axis."""
    return length if border == "wrap" and side > 1 else side - 1


def sum_type(array: Any, out: Any) -> Any:
    """The type in which the library would sum."""
    return np.result_type(np.float32, array.real.dtype, out.real.dtype)


def store(array: Any, out: Any) -> None:
    """Rounds and clamps as the library does."""
    if out.dtype.kind in "fc" or np.can_cast(array.dtype, out.dtype):
        out[...] = array
    else:
        call(array[None], [1], out[None], {"axes": -1})
