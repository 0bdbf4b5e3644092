"""Correlation with any array of weights: complex, of many axes, or past the library's limits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ._blocks import step_by_blocks
from ._calls import Step, fits, halo, keywords_for, step_of, sum_type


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
        weights = weights.reshape([sum(margin) + 1 for margin in margins])
        return step_by_blocks(weights, margins, self.border, cval, like, dtype)
