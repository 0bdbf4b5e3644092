"""Runs a filter on an array of any kind, into what SciPy's `output` asks for."""

import functools
from typing import Any, NamedTuple

import numpy as np

from .._libraries import is_lazy
from .._options import Options
from .._wrappers import Wrapper, process
from . import _arguments as arguments
from ._calls import Step
from ._dense import Dense
from ._separable import Separable

NO_OPTIONS = Options({})

# SciPy truncates a sum to a boolean. This allows for the rounding of one that should be 1.
LEAST_TRUE = 1 - 1e-12


class Task(NamedTuple):
    source: Wrapper
    filter: Dense | Separable
    output: Any
    promotes: bool = True  # a real type gives way to a complex result

    def as_step(self) -> tuple[Step, Any] | None:
        """The whole work and its result's type, for bare arrays of real numbers."""
        array = self.source.samples
        if (
            array.size == 0
            or array.ndim == 0
            or array.dtype.kind == "c"
            or self.filter.is_complex()
        ):
            return None
        dtype, out = arguments.output(self.output, array, False, self.promotes)
        if dtype.kind in "bc" or not (out is None or type(self.output) is type(array)):
            return None
        return self.filter.step(array, dtype), dtype


def run(task: Task) -> Any:
    source, filter, output, promotes = task
    array = source.samples
    dtype, out = arguments.output(output, array, filter.is_complex(), promotes)
    is_bare = type(source) is Wrapper and not is_lazy(array)
    if is_bare and (out is None or type(out) is type(array)):
        return _fill(filter, array, arguments.empty(array, dtype) if out is None else out)

    def compute(samples: Any, bare_out: Any, changes: dict[str, Any]) -> Any:
        changed = filter._replace(nodata=changes.get("nodata", filter.nodata))
        wanted = changes.get("dtype", dtype)
        if is_lazy(samples):
            from .._dask import map_halos

            run_block = functools.partial(_run_block, changed, np.dtype(wanted))
            return map_halos(run_block, samples, filter.halos(samples.shape), wanted)
        target = arguments.empty(samples, wanted) if bare_out is None else bare_out
        return _fill(changed, samples, target)

    return process(source, out, compute, lambda _: dtype, NO_OPTIONS)


def _run_block(filter: Dense | Separable, dtype: Any, block: Any) -> Any:
    return run(Task(arguments.source(block), filter, dtype))


def _fill(filter: Dense | Separable, array: Any, out: Any) -> Any:
    if array.size == 0:
        return out
    if out.dtype.kind == "b":
        out[...] = abs(_fill(filter, array, arguments.empty(array, np.float64))) >= LEAST_TRUE
    else:
        filter.fill(array, out)
    return out
