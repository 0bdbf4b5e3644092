"""A job: how the arrays of a run lie in memory, as the library is told."""

import ctypes
import functools
import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from . import _header
from ._filters import Learned, Shape
from ._geometry import Geometry, Role
from ._header import call, library
from ._operation import Operation
from ._options import Options

POINTER_BYTES = ctypes.sizeof(ctypes.c_void_p)


class View(NamedTuple):
    """An array without its address."""

    shape: Shape
    strides: Shape  # in bytes
    dtype: str
    itemsize: int
    on_gpu: bool

    def span(self) -> tuple[int, int]:
        """Where its bytes start and end, counted from its first sample."""
        steps = [(extent - 1) * step for extent, step in zip(self.shape, self.strides, strict=True)]
        return sum(s for s in steps if s < 0), sum(s for s in steps if s > 0) + self.itemsize


def _int64s(numbers: Sequence[int]) -> Any:
    return (ctypes.c_int64 * len(numbers))(*numbers)


def _describe(view: View, role: Role, geometry: Geometry, options: Options) -> _header.Samples:
    """In the geometry's order of axes, and repeated along those that are not filtered."""
    shape = list(geometry.shape)
    for axis in geometry.axes:
        shape[axis] = 1
    # NumPy gives an axis of one sample any stride, even one that is no whole sample.
    strides = [view.itemsize if extent == 1 else 0 for extent in shape]
    own = reversed(range(len(view.shape) - bool(role.stack)))
    for index, axis in zip(own, reversed(geometry.arrangement(role)), strict=False):
        if view.shape[index] > 1:
            shape[axis], strides[axis] = view.shape[index], view.strides[index]
    return _header.Samples(
        type=_header.TYPES.index(view.dtype),
        has_nodata=options.nodata is not None and role.kind != "mean",
        nodata=options.nodata or 0,
        shape=_int64s(shape),
        strides=_int64s(strides),
    )


def _bank_strides(operation: Operation, geometry: Geometry) -> list[int]:
    """Of the weights that the plan holds."""
    strides, bank_shape = [0] * len(geometry.shape), geometry.bank_shape
    rank = len(geometry.axes)
    if any(link.bank_shape(rank) for link in operation.chain if type(link) is not Learned):
        for index, axis in enumerate(geometry.others):
            strides[axis] = math.prod(bank_shape[index + 1 :]) if bank_shape[index] > 1 else 0
    return strides


class Job:
    """All that a run needs but the weights and addresses. Any number of threads may share it.

    `views` are the inputs and then the results. The library takes each of a stack as an array.
    """

    results: list[tuple[int, Shape, Any]]  # as an operation gives them, for making new arrays

    def __init__(
        self, operation: Operation, geometry: Geometry, views: Sequence[View], threads: int
    ) -> None:
        options, on_gpu, others = operation.options, views[0].on_gpu, geometry.others
        self._views, self._source_count = views, len(operation.sources)
        if any(view.on_gpu != on_gpu for view in views):
            raise ValueError("the arrays and `out` are on different devices")
        for view in views[self._source_count :]:
            if 0 not in view.shape and any(
                n > 1 and s == 0 for n, s in zip(*view[:2], strict=True)
            ):
                raise ValueError("`out` has a stride of 0, so its samples lie on each other")
        self.is_empty = 0 in geometry.shape
        if self.is_empty:
            return
        if options.alpha and (not others or geometry.bank_shape[-1] > 1):
            raise ValueError(
                "alpha needs channels: the last axis that is not filtered, with one filter for all "
                "of them"
            )
        samples, places = [], []
        for index, role in enumerate(operation.sources + operation.targets):
            view = views[index]
            samples += [_describe(view, role, geometry, options)] * (role.stack or 1)
            places += [(index, k and k * view.strides[-1]) for k in range(role.stack or 1)]
        count = sum(role.stack or 1 for role in operation.sources)
        self._places = places if len(places) > len(views) else None
        self._pack, self._results_offset = (
            struct.Struct(f"{len(places)}P").pack,
            count * POINTER_BYTES,
        )
        bank_strides = _bank_strides(operation, geometry)
        self.layout = _header.Layout(
            size=ctypes.sizeof(_header.Layout),
            sources=(_header.Samples * count)(*samples[:count]),
            targets=(_header.Samples * (len(samples) - count))(*samples[count:]),
            source_count=count,
            target_count=len(samples) - count,
            bank_strides=_int64s(bank_strides) if any(bank_strides) else None,
            rank=len(geometry.shape),
            axes=(*geometry.axes[::-1], -1, -1)[:3],
            channel_axis=others[-1] if options.alpha else -1,
            alpha=options.alpha,
            memory=on_gpu,
        )
        bank_shape = geometry.bank_shape if any(bank_strides) else ()
        self.planner = operation.setup.planner(len(geometry.axes), bank_shape, threads, on_gpu)
        self._function = library.conv_run_nd_on_stream if on_gpu else library.conv_run_nd

    @functools.cached_property
    def _colliding_distances(self) -> list[range]:
        *inputs, (out_start, out_end) = (view.span() for view in self._views)
        return [range(start - out_end + 1, end - out_start) for start, end in inputs]

    def overlaps(self, addresses: Sequence[int]) -> list[int]:
        """The inputs that share memory with the one result."""
        found = []
        for index, distances in enumerate(() if self.is_empty else self._colliding_distances):
            if addresses[-1] - addresses[index] in distances:
                found.append(index)
        return found

    def pointers(self, addresses: Sequence[int]) -> tuple[bytes, bytes]:
        """The library's lists of inputs and results. Bytes are made far sooner than C's arrays."""
        if self._places:
            addresses = [addresses[index] + offset for index, offset in self._places]
        listed = self._pack(*addresses)
        return listed, listed[self._results_offset :]

    def run(self, operation: Operation, addresses: Sequence[int], stream: int | None) -> None:
        """The stream is None for host arrays, whose function takes a report in its place."""
        if not self.is_empty:
            inputs, results = self.pointers(addresses)
            call(self._function, operation.plan(self.planner), self.layout, inputs, results, stream)

    def call_for(self, operation: Operation) -> Callable[..., object]:
        """As `run`, for `pointers` and a stream. It holds the plan, and not the operation."""
        function, plan, layout = self._function, operation.plan(self.planner), self.layout
        return lambda inputs, results, stream: call(function, plan, layout, inputs, results, stream)


def describe_packed(array: Any, extents: Shape, options: Options) -> _header.Array:
    """A NumPy array in C order, whose extents are items, depth, height, width and channels."""
    assert array.flags.c_contiguous and array.size == math.prod(extents)
    return _header.Array(
        size=ctypes.sizeof(_header.Array),
        data=array.ctypes.data,
        type=_header.TYPES.index(array.dtype.name),
        alpha=options.alpha,
        has_nodata=options.nodata is not None,
        nodata=options.nodata or 0,
        extents=extents,
    )
