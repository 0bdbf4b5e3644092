"""Reading a call's arguments takes longer than filtering a small array, so a loop does it once."""

import functools
import inspect
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

import numpy as np

from .._cache import Cache
from .._filters import BYTES_PER_WEIGHT
from .._large_weights import FEWEST_WEIGHTS, recall_link
from ._arguments import empty, library_of
from ._calls import Step
from ._run import Task, run

# A step keeps its plans alive, beside those that `apply` keeps.
MOST_BYTES = 16 << 20

# Values of these types never change.
_PLAIN = {int, float, bool, str, type, type(None), np.int64, np.float64, np.float32}
_PLAIN |= {type(np.dtype(code)) for code in np.typecodes["All"]}

_steps: Cache[tuple[Step, Any]] = Cache()

Function = TypeVar("Function", bound=Callable[..., Any])


def _key_of(values: tuple[Any, ...]) -> Hashable:
    """Raises TypeError for anything but plain values, sequences of them, and bare arrays."""
    kinds = tuple(map(type, values))
    if _PLAIN.issuperset(kinds):
        return kinds, values
    return kinds, *[value if type(value) in _PLAIN else _key_of_one(value) for value in values]


def _key_of_one(value: Any) -> Hashable:
    kind = type(value)
    if kind is tuple or kind is list:
        return _key_of(tuple(value))
    if kind is not library_of(value).ndarray or value.dtype.kind not in "biuf":
        raise TypeError(kind)
    is_large = value.size >= FEWEST_WEIGHTS
    return value.shape, value.dtype, recall_link(value) if is_large else value.tobytes()


def remembered(describe: Function) -> Function:
    """Makes a filter of ndimage from a function that reads its arguments into a task."""
    place = list(inspect.signature(describe).parameters).index("output") - 1

    @functools.wraps(describe)
    def filter(input: Any, *arguments: Any, **keywords: Any) -> Any:
        kind = type(input)
        if kind is not np.ndarray and kind is not library_of(input).ndarray:
            return run(describe(input, *arguments, **keywords))
        values = *arguments, *keywords.values()
        out: Any = arguments[place] if len(arguments) > place else keywords.get("output")
        if type(out) is kind:
            at = place if len(arguments) > place else len(arguments) + [*keywords].index("output")
            values = *values[:at], (out.shape, out.dtype), *values[at + 1 :]
        else:
            out = None
        try:
            key: Any = (
                describe,
                kind,
                input.shape,
                input.dtype,
                out is None,
                *keywords,
                _key_of(values),
            )
        except TypeError:
            return run(describe(input, *arguments, **keywords))
        if not (found := _steps.find(key)):
            task: Task = describe(input, *arguments, **keywords)
            if not (found := task.as_step()):
                return run(task)
            _steps.add(key, found, BYTES_PER_WEIGHT * task.filter.weight_count(), MOST_BYTES)
        step, dtype = found
        if out is None and not input.flags.c_contiguous:
            out = empty(input, dtype)
        return step(input, out)

    return cast(Function, filter)
