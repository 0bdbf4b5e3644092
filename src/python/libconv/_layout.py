"""Fits arrays of any number of axes to the five of a conv_array, with no copy."""

import ctypes
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

from . import _header
from ._filters import CHANNEL, ITEM, Placement, Shape, X, Y, Z
from ._footprint import Footprint
from ._options import Options

# More samples than this between two pixels are better taken as a row.
MOST_CHANNELS = 4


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


class Axis(NamedTuple):
    in_extent: int
    out_extent: int
    in_stride: int
    out_stride: int
    bank_stride: int = 0  # in members


class Call(NamedTuple):
    """One run of the library. The offsets are from the arrays' first samples."""

    placement: Placement
    in_offset: int
    out_offset: int


def _take_axes(footprint: Footprint, source: View, target: View) -> list[Axis]:
    in_strides = (0,) * (len(target.shape) - len(source.shape)) + source.strides
    axes = [
        Axis(in_extent, out_extent, in_stride if in_extent > 1 else 0, out_stride)
        for in_extent, out_extent, in_stride, out_stride in zip(
            footprint.in_shape, target.shape, in_strides, target.strides, strict=True
        )
    ]
    if any(axis.out_extent > 1 and axis.out_stride == 0 for axis in axes):
        raise ValueError("`out` has a stride of 0, so its samples lie on each other")
    for position, index in enumerate(footprint.others):
        members, *inner = footprint.bank_shape[position:]
        _, extent, in_stride, out_stride, _ = axes[index]
        axes[index] = Axis(extent, extent, in_stride, out_stride, (members > 1) * math.prod(inner))
    return axes


def _merge(axes: list[Axis]) -> list[Axis]:
    """Joins unfiltered axes that continue each other. The innermost comes first."""
    merged: list[Axis] = []
    for axis in sorted((a for a in axes if a.out_extent > 1), key=lambda a: abs(a.out_stride)):
        if merged:
            inner = merged[-1]
            extent = inner.out_extent * axis.out_extent
            continues = axis[2:] == tuple(inner.out_extent * stride for stride in inner[2:])
            if continues and extent <= _header.MAX_IMAGE_SIDE:
                merged[-1] = Axis(extent, extent, *inner[2:])
                continue
        merged.append(axis)
    return merged


class Layout:
    """Unfiltered axes fill the slots that the filter leaves, and any more are looped over.

    With `may_turn`, the filter's axes are exchanged so that x is the nearest in memory.
    """

    def __init__(
        self, footprint: Footprint, options: Options, source: View, target: View, may_turn: bool
    ) -> None:
        axes = _take_axes(footprint, source, target)
        filtered = [axes[index] for index in footprint.axes]
        others = [axes[index] for index in footprint.others]
        self._bank_shape = footprint.bank_shape
        self._placed: dict[int, Axis] = {}
        if options.alpha:
            if not others or others[-1].bank_stride:
                raise ValueError(
                    "alpha needs channels: the last axis that is not filtered, with one filter for "
                    "all of them"
                )
            self._placed[CHANNEL] = others.pop()
        merged = _merge(others)
        banked = sorted(axis for axis in merged if axis.bank_stride)
        plain = [axis for axis in merged if not axis.bank_stride]
        if banked:
            self._placed[ITEM] = banked.pop()
        self._place_innermost(plain, filtered, may_turn)
        self._slots = self._place_filtered(filtered, may_turn)
        for slot in (ITEM, Z) if options.region else (Y, ITEM, Z):
            if plain and slot not in self._placed:
                self._placed[slot] = plain.pop(0 if slot == Y else plain.index(max(plain)))
        self._looped = banked + plain
        self.source = self._describe(source, options, 0)
        self.target = self._describe(target, options, 1)

    def _place_innermost(self, plain: list[Axis], filtered: list[Axis], may_turn: bool) -> None:
        strides = [abs(axis.out_stride) for axis in filtered if axis.out_extent > 1]
        if not plain or abs(plain[0].out_stride) > min(strides, default=0):
            return
        if may_turn and len(filtered) < 3 and plain[0].out_extent > MOST_CHANNELS:
            self._placed[X] = plain.pop(0)
        elif CHANNEL not in self._placed:
            self._placed[CHANNEL] = plain.pop(0)

    def _place_filtered(self, filtered: list[Axis], may_turn: bool) -> Shape:
        order = list(reversed(range(len(filtered))))
        if may_turn:
            order.sort(key=lambda k: (filtered[k].out_extent == 1, abs(filtered[k].out_stride)))
        free = [slot for slot in (X, Y, Z) if slot not in self._placed]
        slots = tuple(free[order.index(k)] for k in range(len(filtered)))
        self._placed.update(zip(slots, filtered, strict=True))
        return slots

    def _describe(self, view: View, options: Options, side: int) -> _header.Array:
        # The unused axes get a stride, since all strides 0 would mean a packed array.
        unused = Axis(1, 1, view.itemsize, view.itemsize)
        axes = [self._placed.get(slot, unused) for slot in range(5)]
        extents = tuple(axis[side] for axis in axes)
        strides = tuple(axis[2 + side] if axis[side] > 1 else view.itemsize for axis in axes)
        return _header.Array(
            size=ctypes.sizeof(_header.Array),
            type=_header.TYPES.index(view.dtype),
            alpha=options.alpha,
            memory=view.on_gpu,
            has_nodata=options.nodata is not None,
            nodata=options.nodata or 0,
            extents=extents,
            strides=strides,
        )

    def calls(self) -> Iterator[Call]:
        items = self._placed.get(ITEM)
        count, step = (
            (items.out_extent, items.bank_stride) if items and items.bank_stride else (1, 1)
        )
        for position in itertools.product(*(range(axis.out_extent) for axis in self._looped)):
            in_offset = out_offset = first = 0
            for at, axis in zip(position, self._looped, strict=True):
                in_offset += at * axis.in_stride
                out_offset += at * axis.out_stride
                first += at * axis.bank_stride
            members = range(first, first + count * step, step)
            yield Call(Placement(self._slots, self._bank_shape, members), in_offset, out_offset)
