"""What a chain of filters does to the shape of an array, whatever holds the array."""

import ctypes
import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from . import _header
from ._filters import Filter, Named, Shape, Terms, WeightsShape, as_volume, create_plan
from ._header import call, library
from ._options import Options, Region, region_meets


class Reach(NamedTuple):
    """What a chain does along one axis."""

    before: int  # samples that it reads before the one that an output lies over
    after: int
    origin: int  # the input that the first output lies over
    growth: int  # of the axis


@functools.lru_cache(256)
def _ask_reaches(
    chain: tuple[Shape, ...], mode: str, flip: bool, anchor: Shape | None
) -> list[Reach]:
    """Only the sides count, so the library is asked of boxes, on an array that they fit in."""
    options = Options({"backend": "serial", "mode": mode, "flip": flip, "anchor": anchor})
    rank = len(chain[0])
    boxes = [Terms([[np.ones(side) for side in sides]]).create(rank, ()) for sides in chain]
    plan = create_plan(options.context(), boxes, options.plan_options)
    lengths = as_volume(tuple(map(sum, zip(*chain, strict=True))))
    shape = _header.Array(ctypes.sizeof(_header.Array), extents=(1, *lengths, 1))
    before, after, origin = ((ctypes.c_int64 * 3)() for _ in range(3))
    call(library.conv_plan_output, plan, shape, origin)
    call(library.conv_plan_reach, plan, before, after)
    growths = [shape.extents[3 - k] - lengths[2 - k] for k in range(3)]
    return [Reach(before[k], after[k], origin[k], growths[k]) for k in reversed(range(rank))]


def _implied_axes(chain: Sequence[Filter | WeightsShape], ndim: int) -> Shape:
    rank = max(link.rank for link in chain)
    first, last = tuple(range(rank)), tuple(range(-rank, 0))
    if ndim > rank:
        raise ValueError(
            f"the array has {ndim} axes and the filter {rank}, so say which to filter: "
            f"axes={first} for channels last, as in a photograph, or axes={last} for a stack or "
            "a batch"
        )
    if any(link.bank_shape(ndim) for link in chain):
        raise ValueError(
            f"the weights have {rank} axes and the array {ndim}; for a bank of filters, give "
            f"axes={tuple(range(-ndim, 0))}"
        )
    return tuple(range(ndim))


def _check_axes(axes: Shape, chain: Sequence[Filter | WeightsShape], ndim: int) -> Shape:
    if not 1 <= len(axes) <= 3:
        raise ValueError(
            f"a filter runs along 1 to 3 axes, not {len(axes)}; libconv.ndimage takes any number"
        )
    if any(isinstance(axis, str) for axis in axes):
        raise ValueError(f"axes={axes} has names, but this array's axes have numbers only")
    if not all(-ndim <= axis < ndim for axis in axes) or len({a % ndim for a in axes}) < len(axes):
        raise ValueError(f"axes={axes} must name different axes of an array that has {ndim}")
    if len(axes) == 3 and all(isinstance(link, Named) and link.written_rank < 3 for link in chain):
        raise ValueError(
            "`axes` names 3 axes, but the filter has 2; three numbers make a 3-D one, as in "
            "'gaussian:2,2,2'"
        )
    return tuple(axis % ndim for axis in axes)


class Geometry:
    """Axes count in the result, which a bank may give new leading ones.

    axes        the filtered ones, x last
    others      the rest
    in_shape    the array's shape, with 1 for each new axis
    bank_shape  the weights' leading shape, one extent for each of `others`
    reaches     one for each of `axes`
    """

    def __init__(
        self, chain: Sequence[Filter | WeightsShape], options: Options, shape: Sequence[int]
    ) -> None:
        given = _implied_axes(chain, len(shape)) if options.axes is None else options.axes
        axes = _check_axes(given, chain, len(shape))
        rank = len(axes)
        banks = [bank for link in chain if (bank := link.bank_shape(rank))]
        bank = np.broadcast_shapes(*banks) if banks else ()
        self._added = added = max(len(bank) + rank - len(shape), 0)
        self.in_shape = (1,) * added + tuple(shape)
        self.axes = tuple(axis + added for axis in axes)
        self.others = tuple(axis for axis in range(len(self.in_shape)) if axis not in self.axes)
        self.bank_shape = (1,) * (len(self.others) - len(bank)) + bank
        sides = tuple(_check_anchor(link.sides(rank), options.anchor) for link in chain)
        self.reaches = _ask_reaches(sides, options.mode, options.plan_options.flip, options.anchor)
        self.shape = self._result_shape()
        if options.regions:
            _check_regions(options.regions, options.mode, [self.in_shape[k] for k in self.axes])

    def check_out(self, shape: Shape) -> None:
        if shape != self.shape:
            raise ValueError(f"`out` must have the shape {self.shape}, not {shape}")

    def origin(self) -> Shape:
        """The index in the array that the result's first sample lies over."""
        origins = {axis: reach.origin for axis, reach in zip(self.axes, self.reaches, strict=True)}
        return tuple(origins.get(axis, 0) for axis in range(self._added, len(self.shape)))

    def _result_shape(self) -> Shape:
        shape = list(self.in_shape)
        for axis, members in zip(self.others, self.bank_shape, strict=True):
            if members > 1 and shape[axis] != 1 and shape[axis] != members:
                raise ValueError(
                    f"the weights' leading axes {self.bank_shape} do not broadcast against the "
                    f"axes that are not filtered, {tuple(self.in_shape[k] for k in self.others)}"
                )
            shape[axis] = members if members > 1 else shape[axis]
        for axis, reach in zip(self.axes, self.reaches, strict=True):
            if reach.growth == 0 or shape[axis] == 0:
                continue
            if shape[axis] + reach.growth < 1:
                raise ValueError(
                    f"the mode 'valid' leaves nothing: the filter spans {1 - reach.growth} "
                    f"samples of an axis that has {shape[axis]}"
                )
            shape[axis] += reach.growth
        return tuple(shape)


def _check_regions(regions: Sequence[Region], mode: str, lengths: list[int]) -> None:
    if len(lengths) < 2 or mode != "same":
        raise ValueError("a region needs two filtered axes, and the mode 'same'")
    height, width = lengths[-2:]
    for region in regions:
        if not region_meets(region, width, height):
            raise ValueError(f"the region {region} lies outside the {width}x{height} image")


def _check_anchor(sides: Shape, anchor: Shape | None) -> Shape:
    if anchor is not None and (
        len(anchor) != len(sides) or any(at >= n for at, n in zip(anchor[::-1], sides, strict=True))
    ):
        raise ValueError(
            f"the anchor {anchor} is outside the filter, whose sides are {sides[::-1]}; both start "
            "with x, the last axis"
        )
    return sides
