"""A line of weights along one axis."""

from typing import NamedTuple

import numpy as np

from .._filters import Doubles

# Along a longer axis, a box or a bell keeps the shape that the fast methods need.
LONGEST_FOLDED_AXIS = 32


class Line(NamedTuple):
    axis: int
    weights: Doubles
    anchor: int
    border: str

    def outreaches(self, length: int) -> bool:
        """Whether it is so much longer than its axis that it had better be folded."""
        return length <= LONGEST_FOLDED_AXIS and len(self.weights) > 3 * length + 1

    def folded(self, length: int) -> "Line":
        """The same sums, from taps that reach no further than the axis is long.

        Past that, a tap reads what a nearer one does: the same end, or the same place in the
        border's period. Half a period counts as both before and after, which keeps any symmetry.
        """
        offsets = np.arange(len(self.weights)) - self.anchor
        periods = {"wrap": length, "symmetric": 2 * length, "reflect101": max(2 * length - 2, 1)}
        if period := periods.get(self.border):
            half = period // 2
            places = [(offsets + half) % period - half, half - (half - offsets) % period]
        else:
            places = [offsets.clip(-length, length)] * 2
        halves = [np.bincount(each + length, self.weights / 2, 2 * length + 1) for each in places]
        return self._replace(weights=np.add(*halves), anchor=length)
