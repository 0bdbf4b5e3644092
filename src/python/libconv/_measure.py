"""What the benchmarks need beside `Plan`: the library's reports, timings and pinned memory."""

import ctypes
import functools
import math
from typing import Any

import numpy as np

from ._api import Plan
from ._filters import as_volume
from ._header import Handle, Report, Timings, call, library
from ._job import Job, describe_packed
from ._options import Options
from ._strided import NUMPY, Strided


def _prepare(plan: Plan, array: Any, out: Any) -> tuple[Strided, Handle, Job]:
    kind: Strided = NUMPY
    if not isinstance(array, np.ndarray):
        from ._cupy import CUPY

        kind = CUPY
    kind.check_out(array, out)
    operation = plan._operation
    geometry = operation.geometry(array.shape)
    geometry.check_out(out.shape)
    job = Job(operation, geometry, [kind.view(array), kind.view(out)], 0)
    return kind, operation.plan(job.planner), job


def run(plan: Plan, array: Any, out: Any) -> Report:
    """Filters a NumPy or CuPy array, outside any stream's order, and waits."""
    (kind, handle, job), report = _prepare(plan, array, out), Report()
    addresses = job.pointers([kind.address(array), kind.address(out)])
    call(library.conv_run_nd, handle, job.layout, *addresses, ctypes.byref(report))
    return report


def measure(plan: Plan, array: Any, out: Any) -> tuple[Timings, Report]:
    """For packed NumPy arrays, with any channels last. A report's strings last as the plan does."""
    operation, timings, report = plan._operation, Timings(), Report()
    rank = len(axes := operation.geometry(array.shape).axes)
    if axes != tuple(range(rank)):
        raise ValueError(f"the filtered axes must come first, and are {axes}")
    arrays = (
        describe_packed(
            a, (1, *as_volume(a.shape[:rank]), math.prod(a.shape[rank:])), operation.options
        )
        for a in (array, out)
    )
    call(library.conv_measure_array, _prepare(plan, array, out)[1], *arrays, timings, report)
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
