"""The library's calls that do a filter's work on real arrays, and the types between two calls."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._api import run_operation
from .._header import MAX_FILTER_SIDE, MAX_LONG_SIDE, MAX_WEIGHTS
from .._recent import operation_of
from ._arguments import empty, library_of

NARROW_TYPES = "?bBhHefF"

# Filters its first argument into its second, or into a new array if that is None.
Step = Callable[[Any, Any], Any]


def step_of(filter: Any, keywords: dict[str, Any]) -> Step:
    operation = operation_of([filter], keywords, None)
    return lambda array, out: run_operation(operation, (array,), out)


def step_that_fills(fill: Callable[[Any, Any], object], dtype: Any) -> Step:
    def step(array: Any, out: Any) -> Any:
        out = empty(array, dtype) if out is None else out
        fill(array, out)
        return out

    return step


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
    longest = MAX_LONG_SIDE if math.prod(sides) <= MAX_WEIGHTS else MAX_FILTER_SIDE
    return 1 <= len(sides) <= 3 and max(sides) <= longest


def halo(side: int, border: str, length: int) -> int:
    """That a block of a lazy array needs. A border that wraps needs the whole axis."""
    return length if border == "wrap" and side > 1 else side - 1


def sum_type(array: Any, dtype: Any) -> Any:
    """The type in which the library would sum, for a result of that type."""
    is_narrow = array.dtype.char in NARROW_TYPES and dtype.char in NARROW_TYPES
    return np.dtype(np.float32 if is_narrow else np.float64)


def store(array: Any, out: Any) -> None:
    """Rounds and clamps as the library does."""
    if out.dtype.kind in "fc" or np.can_cast(array.dtype, out.dtype):
        out[...] = array
    else:
        step_of([1], {"axes": -1})(array[None], out[None])


def _run_chain(chain: Sequence[Step], array: Any, out: Any) -> Any:
    for step in chain[:-1]:
        array = step(array, None)
    return chain[-1](array, out)


class Chains(NamedTuple):
    """Adds up what some chains of steps give, or takes the root of their squares."""

    chains: Sequence[Sequence[Step]]
    is_magnitude: bool
    dtype: Any

    def run(self, array: Any, out: Any) -> Any:
        if len(self.chains) == 1 and not self.is_magnitude:
            return _run_chain(self.chains[0], array, out)
        total: Any = None
        for chain in self.chains:
            result = _run_chain(chain, array, None)
            if self.is_magnitude:
                result *= result
            total = result if total is None else total.__iadd__(result)
        if self.is_magnitude:
            library_of(total).sqrt(total, out=total)
        if out is None and total.dtype == self.dtype:
            return total
        out = empty(array, self.dtype) if out is None else out
        store(total, out)
        return out
