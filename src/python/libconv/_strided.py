"""Runs an operation on arrays that show their address and strides: NumPy's, CuPy's, PyTorch's."""

import ctypes
import math
import struct
import sys
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from . import _header
from ._filters import Shape
from ._geometry import Geometry, check_shape
from ._job import Job, View
from ._operation import MOST_JOBS, Operation, Shortcut
from ._options import dtype_name

LIBRARY_TYPES = {
    **{name: name for name in _header.TYPES},
    "bool": "uint8",
    "float128": "float64",
}

# By NumPy's C API, an array's first field is the address of its samples, which makes that field a
# list of one array. In CPython, `id` says where it lies.
DATA_FIELD = object.__basicsize__

# A CUDA graph runs a plan's kernels at each replay, and never says when it ends.
captured: set[Operation] = set()


def library_type(name: str) -> str:
    """The library's type that holds samples of this one."""
    if name not in LIBRARY_TYPES:
        advice = "; libconv.ndimage takes complex ones" if name.startswith("complex") else ""
        raise TypeError(f"samples must be real numbers, not {name}{advice}")
    return LIBRARY_TYPES[name]


def check_dtype(wanted: Any, out: Any) -> None:
    if wanted is not None and dtype_name(wanted) != dtype_name(out.dtype):
        raise ValueError(f"dtype is {dtype_name(wanted)}, but `out` holds {out.dtype}")


class Strided:
    """This serves NumPy. A subclass serves another library of arrays."""

    def signature(self, array: Any) -> Hashable:
        """Equal for arrays that one job can serve."""
        return array.shape, array.strides, array.dtype, array.flags.num

    def view(self, array: Any) -> View:
        return View(array.shape, array.strides, dtype_name(array.dtype), array.itemsize, False)

    def address(self, array: Any) -> int:
        # This way takes a third of the time, but knows only NumPy's own types.
        if array.flags.carray and array.size and array.dtype.kind != "V":
            return ctypes.addressof(ctypes.c_char.from_buffer(array))
        return array.ctypes.data  # type: ignore[no-any-return]

    def is_plain(self, array: Any) -> bool:
        """Whether the library can use the samples where they lie, if it has their type."""
        return bool(array.dtype.isnative and array.flags.aligned)

    def check_out(self, array: Any, out: Any) -> None:
        if not isinstance(out, np.ndarray):
            raise TypeError(f"`out` must be a NumPy array like the input, not {type(out).__name__}")
        if not out.flags.writeable:
            raise ValueError("`out` is read-only")

    def empty(self, like: Any, shape: Shape, dtype: Any) -> Any:
        """In the order of `like`, which the signature settles."""
        return np.empty_like(like, dtype, "K", False, shape)

    def assign(self, target: Any, source: Any) -> None:
        target[...] = source

    def threads(self, array: Any) -> int:
        return 0

    def stream(self, array: Any, operation: Operation) -> int | None:
        """The caller's stream, for an array on a GPU. Notes what a graph captures."""
        return None

    def filter(self, operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
        """For an operation with one result."""
        if out is None:
            return self.compute(operation, arrays)[0]
        self.check_out(arrays[0], out)
        check_dtype(operation.options.dtype, out)
        return self._fill(operation, arrays, out)

    def filter_one(self, operation: Operation, array: Any, out: Any) -> Any:
        """Finding the way is most of a small call, so a loop does it once."""
        if out is not None:
            return self.filter(operation, (array,), out)
        signature = self.signature(array)
        if shortcut := operation.shortcuts.get(signature):
            return shortcut(operation, array)
        job = operation.jobs.get((operation.result_type(array.dtype), signature))
        is_planned = job and operation.has_plan(job.planner)
        (out,) = self.compute(operation, (array,))
        if job and is_planned and not operation.targets[0].stack:
            if len(operation.shortcuts) >= MOST_JOBS:
                operation.shortcuts.clear()
            operation.shortcuts[signature] = self.shortcut(job.call_for(operation), out)
        return out

    def shortcut(self, run: Callable[..., object], result: Any) -> Shortcut:
        """Makes results like that one. `run` takes the lists of addresses, and the stream."""
        shape, dtype, pack = result.shape, result.dtype, struct.Struct("P").pack

        def general(operation: Operation, array: Any) -> Any:
            out = self.empty(array, shape, dtype)
            run(pack(self.address(array)), pack(self.address(out)), self.stream(array, operation))
            return out

        def by_fields(_: Operation, array: Any) -> Any:
            out = np.empty(shape, dtype)
            run(id(array) + DATA_FIELD, id(out) + DATA_FIELD, None)
            return out

        has_fields = type(result) is np.ndarray and sys.implementation.name == "cpython"
        return by_fields if has_fields and result.flags.c_contiguous else general

    def compute(self, operation: Operation, arrays: Sequence[Any]) -> list[Any]:
        """Into new arrays."""
        # Plain loops, since a comprehension is a call, and this is most of a small call's time.
        key: tuple[Hashable, ...] = (operation.result_type(arrays[0].dtype),)
        for array in arrays:
            key += (self.signature(array),)
        if job := operation.jobs.get(key):
            outs, addresses = [], []
            for array in arrays:
                addresses.append(self.address(array))
            for like, shape, dtype in job.results:
                outs.append(self.empty(arrays[like], shape, dtype))
                addresses.append(self.address(outs[-1]))
            job.run(operation, addresses, self.stream(arrays[0], operation))
            return outs
        geometry = operation.geometry(*[array.shape for array in arrays])
        results = operation.results(geometry, arrays)
        outs = [self.empty(arrays[like], shape, dtype) for like, shape, dtype in results]
        if job := self._run_new_job(operation, geometry, arrays, outs):
            job.results = [(*each[:2], out.dtype) for each, out in zip(results, outs, strict=True)]
            operation.add_job(key, job)
        return outs

    def _fill(self, operation: Operation, arrays: Sequence[Any], out: Any) -> Any:
        key = *map(self.signature, arrays), self.signature(out)
        if job := operation.jobs.get(key):
            self._run(operation, job, arrays, (out,))
            return out
        geometry = operation.geometry(*[array.shape for array in arrays])
        check_shape(geometry.shape_of(operation.targets[0]), out.shape)
        if job := self._run_new_job(operation, geometry, arrays, [out]):
            operation.add_job(key, job)
        return out

    def _run_new_job(
        self, operation: Operation, geometry: Geometry, arrays: Sequence[Any], outs: Sequence[Any]
    ) -> Job | None:
        """Returns the job if it serves these arrays as they are, with no copies."""
        sources = [self._as_library_takes(array, library_type, True) for array in arrays]
        sum_type = (lambda _: "float64") if operation.gives_mean else library_type
        targets = [self._as_library_takes(out, sum_type, False) for out in outs]
        views = list(map(self.view, sources + targets))
        if 0 in geometry.shape:
            for target in targets:
                target[...] = math.nan if operation.gives_mean else 0
        job = Job(operation, geometry, views, self.threads(arrays[0]))
        self._run(operation, job, sources, targets)
        for out, target in zip(outs, targets, strict=True):
            if target is not out:
                self.assign(out, target)
        pairs = zip([*arrays, *outs], sources + targets, strict=True)
        return job if all(a is b for a, b in pairs) and not job.is_empty else None

    def _as_library_takes(self, array: Any, type_for: Callable[[str], str], is_read: bool) -> Any:
        own = self.view(array).dtype
        if type_for(own) == own and self.is_plain(array):
            return array
        return (
            self._copy(array, type_for(own))
            if is_read
            else self.empty(array, array.shape, type_for(own))
        )

    def _run(
        self, operation: Operation, job: Job, arrays: Sequence[Any], outs: Sequence[Any]
    ) -> None:
        addresses = [*map(self.address, arrays), *map(self.address, outs)]
        if len(outs) == 1 and (overlaps := job.overlaps(addresses)):
            apart = [self._copy(a, a.dtype) if k in overlaps else a for k, a in enumerate(arrays)]
            self._fill(operation, apart, outs[0])
        else:
            job.run(operation, addresses, self.stream(arrays[0], operation))

    def _copy(self, array: Any, dtype: Any) -> Any:
        copy = self.empty(array, array.shape, dtype)
        self.assign(copy, array)
        return copy


NUMPY = Strided()
filter_arrays = NUMPY.filter
