"""Correlation with any array of weights: complex, of many axes, or past the library's limits."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._header import MAX_FILTER_SIDE
from ._arguments import library_of
from ._calls import Step, fits, halo, keywords_for, step_of, step_that_fills, store, sum_type

PAD_MODES = {"edge": "edge", "symmetric": "symmetric", "reflect101": "reflect", "wrap": "wrap"}


def _pad(array: Any, margins: Sequence[tuple[int, int]], border: str, cval: float) -> Any:
    pad = library_of(array).pad
    if border == "zero":
        return pad(array, margins, constant_values=cval)
    # NumPy 1 repeats the pattern wrongly where unequal margins are longer than the axis.
    padded = pad(array, [(max(margin),) * 2 for margin in margins], PAD_MODES[border])
    sides = zip(array.shape, margins, strict=True)
    return padded[tuple(slice(max(m) - m[0], max(m) + length + m[1]) for length, m in sides)]


def _sum_blocks_of_weights(padded: Any, weights: Any, out: Any) -> None:
    """Adds up the "valid" correlations with blocks that fit. The weights have every axis."""
    axes = tuple(sorted(np.argsort(weights.shape, kind="stable")[-3:].tolist()))
    steps = [MAX_FILTER_SIDE if axis in axes else 1 for axis in range(weights.ndim)]
    total = library_of(out).zeros_like(out, padded.dtype)
    for corner in itertools.product(*map(range, [0] * len(steps), weights.shape, steps)):
        block = weights[_box(corner, steps)]
        under = padded[_box(corner, np.add(out.shape, block.shape) - 1)]
        block = block.reshape([block.shape[axis] for axis in axes])
        total += step_of(block, {"axes": axes, "mode": "valid"})(under, None)
    store(total, out)


def _box(corner: Sequence[int], sides: Any) -> tuple[slice, ...]:
    return tuple(slice(at, at + int(side)) for at, side in zip(corner, sides, strict=True))


class Dense(NamedTuple):
    weights: Any
    axes: Sequence[int]  # in rising order
    anchors: Sequence[int]
    border: str
    cval: Any
    nodata: float | None = None

    def is_complex(self) -> bool:
        return bool(self.weights.dtype.kind == "c")

    def halos(self, shape: Sequence[int]) -> dict[int, int]:
        sides = zip(self.axes, self.weights.shape, strict=True)
        return {axis: halo(side, self.border, shape[axis]) for axis, side in sides}

    def weight_count(self) -> int:
        return int(self.weights.size)

    def fill(self, array: Any, out: Any) -> None:
        weights, cval = self.weights, self.cval
        if array.ndim == 0:
            self.fill(array[None], out[None])
            return
        if out.dtype.kind != "c":
            self.step(array, out.dtype)(array, out)
            return

        def part(samples: Any, taps: Any, outside: Any) -> Any:
            real = self._replace(weights=taps, cval=outside)
            return real.step(samples, sum_type(array, out.dtype))(samples, None)

        # Every part is read before any is written, since `out` may be the array.
        re, im = part(array.real, weights.real, cval.real), 0
        if array.dtype.kind == "c":
            im += part(array.imag, weights.real, cval.imag)
        if weights.dtype.kind == "c":
            im += part(array.real, weights.imag, cval.real)
        if array.dtype.kind == weights.dtype.kind == "c":
            re -= part(array.imag, weights.imag, cval.imag)
        out.real[...], out.imag[...] = re, im

    def step(self, like: Any, dtype: Any) -> Step:
        """For real arrays of that shape, which has an axis."""
        weights, cval = self.weights, float(self.cval)
        long = [k for k, side in enumerate(weights.shape) if side > 1]
        sides = [weights.shape[k] for k in long] or [1]
        axes = [self.axes[k] for k in long] or [like.ndim - 1]
        anchors = [self.anchors[k] for k in long] or [0]
        if fits(sides):
            keywords = keywords_for(axes, anchors, self.border, cval, self.nodata)
            return step_of(weights.reshape(sides), {**keywords, "dtype": dtype})
        margins = [(0, 0)] * like.ndim
        for axis, side, anchor in zip(axes, sides, anchors, strict=True):
            margins[axis] = anchor, side - 1 - anchor
        weights = weights.reshape([sum(margin) + 1 for margin in margins]).copy()
        border = self.border

        def fill(array: Any, out: Any) -> None:
            floats = array.astype(sum_type(array, dtype), copy=False)
            _sum_blocks_of_weights(_pad(floats, margins, border, cval), weights, out)

        return step_that_fills(fill, dtype)
