"""What a chain of filters does to the shape of an array, whatever holds the array."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._filters import Filter, Named, Outline, Shape
from ._options import Options


def _implied_axes(chain: Sequence[Filter | Outline], ndim: int) -> Shape:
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


def _check_axes(axes: Shape, chain: Sequence[Filter | Outline], ndim: int) -> Shape:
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


class Footprint:
    """Axes count in the result, which a bank may give new leading ones.

    axes        the filtered ones, x last
    others      the rest
    in_shape    the array's shape, with 1 for each new axis
    bank_shape  the weights' leading shape, one extent for each of `others`
    reaches     for each link and filtered axis, how far it reads before and after a sample
    """

    def __init__(
        self, chain: Sequence[Filter | Outline], options: Options, shape: Sequence[int]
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
        self.reaches = [_reach(link.sides(rank), options) for link in chain]
        self.shape = self._result_shape(options.mode)
        if options.region:
            _check_region(options.region, options.mode, [self.in_shape[axis] for axis in self.axes])

    def check_out(self, shape: Shape) -> None:
        if shape != self.shape:
            raise ValueError(f"`out` must have the shape {self.shape}, not {shape}")

    def origin(self, mode: str) -> Shape:
        """The index in the array that the result's first sample lies over."""
        origin = [0] * len(self.shape)
        for axis, (before, after) in zip(self.axes, self.total_reach(), strict=True):
            origin[axis] = {"same": 0, "valid": before, "full": -after}[mode]
        return tuple(origin[self._added :])

    def total_reach(self) -> list[tuple[int, int]]:
        return [
            (sum(before for before, _ in along), sum(after for _, after in along))
            for along in zip(*self.reaches, strict=True)
        ]

    def _result_shape(self, mode: str) -> Shape:
        shape = list(self.in_shape)
        for axis, members in zip(self.others, self.bank_shape, strict=True):
            if members > 1 and shape[axis] != 1 and shape[axis] != members:
                raise ValueError(
                    f"the weights' leading axes {self.bank_shape} do not broadcast against the "
                    f"axes that are not filtered, {tuple(self.in_shape[k] for k in self.others)}"
                )
            shape[axis] = members if members > 1 else shape[axis]
        for axis, (before, after) in zip(self.axes, self.total_reach(), strict=True):
            if mode == "same" or shape[axis] == 0:
                continue
            if mode == "valid" and shape[axis] <= before + after:
                raise ValueError(
                    f"the mode 'valid' leaves nothing: the filter spans {before + after + 1} "
                    f"samples of an axis that has {shape[axis]}"
                )
            shape[axis] += before + after if mode == "full" else -before - after
        return tuple(shape)


def _check_region(region: Shape, mode: str, lengths: list[int]) -> None:
    x, y, width, height = region
    if len(lengths) < 2 or mode != "same":
        raise ValueError("a region needs two filtered axes, and the mode 'same'")
    if x + width > lengths[-1] or y + height > lengths[-2]:
        raise ValueError(
            f"the region {region} reaches outside the {lengths[-1]}x{lengths[-2]} image"
        )


def _reach(sides: Shape, options: Options) -> list[tuple[int, int]]:
    anchor = [side // 2 for side in sides]
    if options.anchor is not None:
        anchor = list(options.anchor[::-1])
        if len(anchor) != len(sides) or any(a >= s for a, s in zip(anchor, sides, strict=True)):
            raise ValueError(
                f"the anchor {options.anchor} is outside the filter, whose sides are "
                f"{sides[::-1]}; both start with x, the last axis"
            )
    reach = [(at, side - 1 - at) for at, side in zip(anchor, sides, strict=True)]
    return [(after, before) for before, after in reach] if options.for_plan.flip else reach


def border_sources(positions: Any, length: int, border: str) -> Any:
    """The samples that positions along an axis copy, under any border but a constant one."""
    if border == "edge":
        return positions.clip(0, length - 1)
    if border == "wrap":
        return positions % length
    if border == "symmetric":
        return (2 * length - 1 - abs(2 * (positions % (2 * length)) - (2 * length - 1))) // 2
    return length - 1 - abs(positions % max(2 * length - 2, 1) - (length - 1))
