"""Runs an operation on arrays that show their address and strides: NumPy's, CuPy's, PyTorch's."""

import ctypes
from collections.abc import Hashable
from typing import Any

import numpy as np

from . import _header
from ._filters import Shape
from ._geometry import Geometry
from ._job import Job, Operation
from ._layout import View
from ._options import dtype_name

LIBRARY_TYPES = {
    **{name: name for name in _header.TYPES},
    "bool": "uint8",
    "float16": "float32",
    "bfloat16": "float32",
    "float128": "float64",
}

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
        if array.flags.carray and array.size:  # This way takes a third of the time.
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

    def filter(self, operation: Operation, array: Any, out: Any) -> Any:
        if out is not None:
            self.check_out(array, out)
            check_dtype(operation.options.dtype, out)
            return self.filter_into(operation, array, out)
        dtype = operation.result_type(array.dtype)
        key = self.signature(array), dtype
        if job := operation.jobs.get(key):
            out = self.empty(array, job.shape, job.dtype)
            stream = self.stream(array, operation)
            job.run(operation, self.address(array), self.address(out), stream)
            return out
        geometry = operation.geometry(array.shape)
        out = self.empty(array, geometry.shape, dtype)
        return self._filter_with_new_job(operation, geometry, array, out, key)

    def filter_into(self, operation: Operation, array: Any, out: Any) -> Any:
        key = self.signature(array), self.signature(out)
        if job := operation.jobs.get(key):
            return self._run(operation, job, array, out)
        geometry = operation.geometry(array.shape)
        geometry.check_out(tuple(out.shape))
        return self._filter_with_new_job(operation, geometry, array, out, key)

    def _filter_with_new_job(
        self, operation: Operation, geometry: Geometry, array: Any, out: Any, key: Hashable
    ) -> Any:
        source, target = self.view(array), self.view(out)
        in_type, out_type = library_type(source.dtype), library_type(target.dtype)
        if in_type != source.dtype or not self.is_plain(array):
            return self.filter_into(operation, self._copy(array, in_type), out)
        if out_type != target.dtype or not self.is_plain(out):
            temporary = self.empty(array, geometry.shape, out_type)
            self.assign(out, self.filter_into(operation, array, temporary))
            return out
        job = Job(operation.setup, geometry, source, target, self.threads(array))
        job.dtype = out.dtype
        operation.add_job(key, job)
        return self._run(operation, job, array, out)

    def _run(self, operation: Operation, job: Job, array: Any, out: Any) -> Any:
        addresses = self.address(array), self.address(out)
        if job.overlaps(*addresses):
            return self.filter_into(operation, self._copy(array, array.dtype), out)
        job.run(operation, *addresses, self.stream(array, operation))
        return out

    def _copy(self, array: Any, dtype: Any) -> Any:
        copy = self.empty(array, array.shape, dtype)
        self.assign(copy, array)
        return copy


NUMPY = Strided()
filter_array = NUMPY.filter
