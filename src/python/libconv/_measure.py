"""What the benchmarks need beside `Plan`: the library's reports, timings and pinned memory."""

import ctypes
import functools
from typing import Any

import numpy as np

from ._api import Plan
from ._header import Handle, Report, Timings, call, library
from ._job import Job
from ._options import Options
from ._strided import NUMPY, Strided


def _arguments(plan: Plan, array: Any, out: Any) -> tuple[Any, ...]:
    kind: Strided = NUMPY
    if not isinstance(array, np.ndarray):
        from ._cupy import CUPY

        kind = CUPY
    kind.check_out(array, out)
    operation = plan._operation
    footprint = operation.footprint(array.shape)
    footprint.check_out(out.shape)
    job = Job(operation.setup, footprint, kind.view(array), kind.view(out), 0)
    if len(job.calls) != 1:
        raise ValueError(f"these arrays take {len(job.calls)} calls of the library, not one")
    return operation.plan(job.calls[0][0]), *job.arrays(kind.address(array), kind.address(out))


def run(plan: Plan, array: Any, out: Any) -> Report:
    """Filters a NumPy or CuPy array, outside any stream's order, and waits."""
    report = Report()
    call(library.conv_run_array, *_arguments(plan, array, out), ctypes.byref(report))
    return report


def measure(plan: Plan, array: Any, out: Any) -> tuple[Timings, Report]:
    """For NumPy's arrays. A report's strings last as long as the plan."""
    timings, report = Timings(), Report()
    call(library.conv_measure_array, *_arguments(plan, array, out), timings, report)
    return timings, report


def pinned_copy(array: Any, backend: str) -> Any:
    """In the host memory that plans for this back end read and write fastest."""
    context = Options({"backend": backend}).context()
    free = functools.partial(library.conv_free, context)
    memory = Handle(library.conv_alloc, free, context, array.nbytes, parent=context)
    buffer: Any = (ctypes.c_char * array.nbytes).from_address(memory.value or 0)
    buffer.owner = memory
    copy = np.ndarray(array.shape, array.dtype, buffer)
    copy[...] = array
    return copy
