"""Weights that no one call takes, as a sum of correlations with blocks of them.

A block keeps three axes of the weights. Along any other it is one tap, which is a shifted view of
the array. So the array is padded only along those, and a formula adds many blocks in one pass.
"""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._expression import Expression
from .._header import MAX_FILTER_SIDE
from .._libraries import filter_bare
from .._operation import Operation
from .._recent import operation_of
from ._arguments import library_of
from ._calls import Step, sum_type

BLOCKS_PER_CALL = 8
PAD_MODES = {"edge": "edge", "symmetric": "symmetric", "reflect101": "reflect", "wrap": "wrap"}

Margins = Sequence[tuple[int, int]]


def _box(corner: Sequence[int], sides: Any) -> tuple[slice, ...]:
    return tuple(slice(at, at + int(side)) for at, side in zip(corner, sides, strict=True))


def _places(length: int, margin: tuple[int, int], border: str) -> Any:
    """Of the samples that a padded axis holds."""
    # NumPy 1 repeats the pattern wrongly where unequal margins are longer than the axis.
    places = np.pad(np.arange(length), max(margin), PAD_MODES.get(border, "edge"))
    return places[max(margin) - margin[0] : max(margin) + length + margin[1]]


def _padder(shape: Sequence[int], margins: Margins, border: str, cval: float) -> Any:
    """Gives a function for arrays of that shape. The libraries' `pad` takes as long as the sums."""
    axes = [axis for axis, margin in enumerate(margins) if any(margin)]
    on_device: dict[Any, list[Any]] = {}

    def pad(array: Any) -> Any:
        device = None if type(array) is np.ndarray else array.device.id
        if device not in on_device:
            asarray = library_of(array).asarray
            on_device[device] = [asarray(_places(shape[k], margins[k], border)) for k in axes]
        for axis, places in zip(axes, on_device[device], strict=True):
            array = array.take(places, axis)
            if border == "zero":
                first, outer = margins[axis][0], (slice(None),) * axis
                array[(*outer, slice(first))] = cval
                array[(*outer, slice(first + shape[axis], None))] = cval
        return array

    return pad


def _kept_axes(sides: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """Those that leave the fewest blocks, but always the longest and the one along memory."""
    needed = len(sides) - 1, int(np.argmax(shape))
    ranked = sorted(
        range(len(sides)), key=lambda k: (sides[k] > 1 and k in needed, sides[k], shape[k])
    )
    return tuple(sorted(ranked[-3:]))


def _sum_of(blocks: Sequence[Any], adds_total: bool, keywords: dict[str, Any]) -> Operation:
    """Its inputs are a view for each block, and perhaps the total so far."""
    views, weights = ([f"{letter}{k}" for k in range(len(blocks))] for letter in "xw")
    terms = [f"correlate({view}, {block})" for view, block in zip(views, weights, strict=True)]
    total = ["total"] * adds_total
    formula = Expression("+".join(terms + total), (*views, *total), tuple(weights), ())
    return operation_of(blocks, keywords, formula)


def step_by_blocks(
    weights: Any, margins: Margins, border: str, cval: float, like: Any, dtype: Any
) -> Step:
    """The weights have every axis of `like`, and reach as far as the margins."""
    axes, floats = _kept_axes(weights.shape, like.shape), sum_type(like, dtype)
    keywords: dict[str, Any] = {"axes": axes, "mode": "valid"}
    if all(2 * max(margins[axis]) < MAX_FILTER_SIDE for axis in axes):
        # The library applies the border along the kept axes, and anchors a block at its middle.
        keywords = {"axes": axes, "border": cval if border == "zero" else border}
        zeros = [[(max(m) - each) * (k in axes) for each in m] for k, m in enumerate(margins)]
        weights = np.pad(weights, zeros)
        margins = [(0, 0) if k in axes else margin for k, margin in enumerate(margins)]
    steps = [MAX_FILTER_SIDE if axis in axes else 1 for axis in range(weights.ndim)]
    boxes, blocks = [], []
    for corner in itertools.product(*map(range, [0] * len(steps), weights.shape, steps)):
        block = weights[_box(corner, steps)]
        overlap = (np.array(block.shape) - 1) * np.any(margins, axis=1)
        boxes.append(_box(corner, overlap + like.shape))
        blocks.append(block.reshape([block.shape[axis] for axis in axes]))
    calls = []
    for first in range(0, len(blocks), BLOCKS_PER_CALL):
        end = first + BLOCKS_PER_CALL
        own = {**keywords, "dtype": floats if end < len(blocks) else dtype}
        calls.append((_sum_of(blocks[first:end], first > 0, own), boxes[first:end]))
    pad = _padder(like.shape, margins, border, cval)

    def step(array: Any, out: Any) -> Any:
        padded = pad(array.astype(floats, copy=False) if cval else array)
        total: list[Any] = []
        for operation, under in calls:
            views = [padded[box] for box in under]
            total = [filter_bare(operation, views + total, out if under is calls[-1][1] else None)]
        return total[0]

    return step
