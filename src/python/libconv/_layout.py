"""How arrays lie in memory, as the library is told."""

import ctypes
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import _header
from ._filters import Shape
from ._geometry import Geometry
from ._options import Options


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


def _describe_samples(view: View, shape: Sequence[int], options: Options) -> _header.Samples:
    """The view is broadcast to the shape."""
    added = len(shape) - len(view.shape)
    axes = zip(shape, (1,) * added + view.shape, (0,) * added + view.strides, strict=True)
    # NumPy gives an axis of one sample any stride, even one that is no whole sample.
    strides = [view.itemsize if n == 1 else step if n == own else 0 for n, own, step in axes]
    return _header.Samples(
        type=_header.TYPES.index(view.dtype),
        has_nodata=options.nodata is not None,
        nodata=options.nodata or 0,
        shape=_int64s(shape),
        strides=_int64s(strides),
    )


def describe_layout(
    geometry: Geometry, options: Options, source: View, target: View
) -> _header.Layout:
    if any(n > 1 and step == 0 for n, step in zip(target.shape, target.strides, strict=True)):
        raise ValueError("`out` has a stride of 0, so its samples lie on each other")
    others, bank_shape = geometry.others, geometry.bank_shape
    if options.alpha and (not others or bank_shape[-1] > 1):
        raise ValueError(
            "alpha needs channels: the last axis that is not filtered, with one filter for all of "
            "them"
        )
    in_shape, bank_strides = list(geometry.in_shape), [0] * len(target.shape)
    for index, axis in enumerate(others):
        if bank_shape[index] > 1:
            in_shape[axis] = bank_shape[index]
            bank_strides[axis] = math.prod(bank_shape[index + 1 :])
    return _header.Layout(
        size=ctypes.sizeof(_header.Layout),
        sources=ctypes.pointer(_describe_samples(source, in_shape, options)),
        targets=ctypes.pointer(_describe_samples(target, target.shape, options)),
        source_count=1,
        target_count=1,
        bank_strides=_int64s(bank_strides) if any(bank_strides) else None,
        rank=len(target.shape),
        axes=(*geometry.axes[::-1], -1, -1)[:3],
        channel_axis=others[-1] if options.alpha else -1,
        alpha=options.alpha,
        memory=target.on_gpu,
    )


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
