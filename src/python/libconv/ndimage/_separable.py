"""Filters made of one line of weights per axis, in the calls of the library that do it soonest."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _header
from .._filters import Doubles, Terms
from .._options import whole_number
from .._strided import NUMPY
from ._arguments import empty, library_of
from ._calls import (
    Chains,
    Step,
    fits,
    halo,
    keywords_for,
    step_of,
    step_that_fills,
    store,
    sum_type,
)
from ._dense import Dense
from ._lines import Line

MOST_CHANNELS = 4  # that a kernel takes interleaved
LONG_ROW = 32


# Its lines run in turn, each with its own border. With none it is the identity.
Term = Sequence[Line]


@functools.lru_cache(64)
def gaussian(sigma: float, order: int, radius: int) -> Doubles:
    weights = np.empty(2 * radius + 1)
    order = whole_number("order", order)
    _header.call(_header.library.conv_gaussian_line, sigma, order, radius, NUMPY.address(weights))
    return weights


def _keeps_a_constant(line: Line) -> bool:
    return math.isclose(line.weights.sum(), 1, rel_tol=1e-13)


def _group_axes(axes: Sequence[int], like: Any) -> list[Sequence[int]]:
    """The axes of each call.

    A GPU's kernel needs long rows. The library finds them along a third axis, which it makes of all
    that a call leaves alone. So three go together only where the last of them has long rows itself.
    """
    shape = like.shape
    if len(axes) <= 2 or len(axes) == len(shape) == 3:
        return [axes]
    channels = math.prod(shape[axes[-1] + 1 :])
    has_rows = channels <= MOST_CHANNELS and (
        library_of(like) is np or shape[axes[-1]] * channels >= LONG_ROW
    )
    end = len(axes) - (3 if has_rows and (len(axes) % 2 or library_of(like) is np) else 2)
    pairs = [axes[max(last - 2, 0) : last] for last in range(end, 0, -2)]
    return [*reversed(pairs), axes[end:]]


def _identity(line: Line) -> tuple[int, int, str]:
    return line.axis, id(line.weights), line.border


def _within(term: Term, axes: Sequence[int]) -> Term:
    return [line for line in term if line.axis in axes]


class Separable(NamedTuple):
    """The sum of the terms, or the root of the sum of their squares."""

    terms: Sequence[Term]
    cval: Any
    is_magnitude: bool = False
    nodata: float | None = None

    def is_complex(self) -> bool:
        return False

    def halos(self, shape: Sequence[int]) -> dict[int, int]:
        halos: dict[int, int] = {}
        for axis, weights, _, border in self._lines():
            halos[axis] = max(halos.get(axis, 0), halo(len(weights), border, shape[axis]))
        return halos

    def weight_count(self) -> int:
        sides = sorted([len(line.weights) for line in self._line_along_each_axis().values()])
        return math.prod(sides[-2:])

    def _line_along_each_axis(self) -> dict[int, Line]:
        """Lines that share an axis have one length and anchor."""
        return {line.axis: line for term in self.terms for line in term}

    def _lines(self) -> list[Line]:
        return [line for term in self.terms for line in term]

    def fill(self, array: Any, out: Any) -> None:
        if array.ndim == 0:
            store(array, out)
        elif "c" not in (array.dtype.kind, out.dtype.kind):
            self.step(array, out.dtype)(array, out)
        else:
            floats = sum_type(array, out.dtype)
            results = (self._run_term(array, term, floats) for term in self.terms)
            if self.is_magnitude:
                store(library_of(array).sqrt(sum(result * result for result in results)), out)
            else:
                store(sum(results), out)

    def _run_term(self, array: Any, term: Term, floats: Any) -> Any:
        def fill(part: Any, cval: float, out: Any) -> Any:
            return Separable([term], cval, nodata=self.nodata).step(part, floats)(part, out)

        if array.dtype.kind != "c":
            return fill(array, self.cval, None)
        result = empty(array, np.promote_types(floats, np.complex64))
        fill(array.real, self.cval.real, result.real)
        fill(array.imag, self.cval.imag, result.imag)
        return result

    def step(self, like: Any, dtype: Any) -> Step:
        """For real arrays of that shape and type."""
        along = self._line_along_each_axis()
        if any(line.outreaches(like.shape[axis]) for axis, line in along.items()):
            return self._folded(like.shape).step(like, dtype)
        groups = _group_axes(sorted(along), like)
        # Each call would divide by the weight of its own valid samples.
        if (len(groups) == 1 or self.nodata is not None) and self._is_one_call(along):
            return self._one_step(along, dtype)
        chains = self._chains_by(groups) if self._lines_commute() else []
        if not chains or not all(
            link._is_one_call(link._line_along_each_axis()) for chain in chains for link in chain
        ):
            chains = [
                [self._part([[line]]) for line in term] or [self._part([[]])] for term in self.terms
            ]
        floats = sum_type(like, dtype)
        last_type = dtype if len(chains) == 1 and not self.is_magnitude else floats
        steps = [
            [
                link._one_step(
                    link._line_along_each_axis(), last_type if link is chain[-1] else floats
                )
                for link in chain
            ]
            for chain in chains
        ]
        return Chains(steps, self.is_magnitude, dtype).run

    def _folded(self, shape: Sequence[int]) -> "Separable":
        """Terms that shared a line still do."""
        made = {
            _identity(line): line.folded(shape[line.axis])
            for line in self._lines()
            if line.outreaches(shape[line.axis])
        }
        terms = [[made.get(_identity(line), line) for line in term] for term in self.terms]
        return self._replace(terms=terms)

    def _part(self, terms: Sequence[Term]) -> "Separable":
        return self._replace(terms=terms, is_magnitude=self.is_magnitude and len(terms) > 1)

    def _pads_with_a_level(self) -> bool:
        """SciPy puts `cval` beside each line's input, and the library only beside a call's."""
        return self.cval != 0 and any(line.border == "zero" for line in self._lines())

    def _lines_commute(self) -> bool:
        return not self._pads_with_a_level() or self._is_blur()

    def _chains_by(self, groups: Sequence[Sequence[int]]) -> list[list["Separable"]]:
        """Terms that differ only within one group of axes share their passes along the others."""
        alike = defaultdict(list)
        for (home, axes), (index, term) in itertools.product(
            enumerate(groups), enumerate(self.terms)
        ):
            rest = list(map(_identity, term))
            alike[home, tuple(line for line in rest if line[0] not in axes)].append(index)
        chains, left = [], set(range(len(self.terms)))
        for (home, _), indices in sorted(alike.items(), key=lambda item: -len(item[1])):
            if terms := [self.terms[index] for index in indices if index in left]:
                left.difference_update(indices)
                shared = [_within(terms[0], axes) for axes in groups if axes is not groups[home]]
                own = [_within(term, groups[home]) for term in terms]
                chain = [self._part(part) for part in (*([term] for term in shared), own)]
                # Derivatives go first, before a rounding at the samples' level could hide them.
                chain.sort(key=lambda link: (link.is_magnitude, link._is_blur()))
                chains.append([link for link in chain if link._lines()] or chain[-1:])
        return chains

    def _is_blur(self) -> bool:
        return all(map(_keeps_a_constant, self._lines()))

    def _is_one_call(self, along: dict[int, Line]) -> bool:
        sides = [len(line.weights) for line in along.values()]
        return (
            len({line.border for term in self.terms for line in term}) == 1
            and len(self.terms) <= _header.MAX_TERMS
            and fits(sides)
            and (len(sides) == 1 or max(sides) <= _header.MAX_FILTER_SIDE)  # or it would be drawn
            and (
                not self._pads_with_a_level()
                or all(_keeps_a_constant(line) for term in self.terms for line in term[:-1])
            )
        )

    def _one_step(self, along: dict[int, Line], dtype: Any) -> Step:
        """For one call, one line or none."""
        if not along:
            return step_that_fills(store, dtype)
        axes, cval = sorted(along), float(self.cval)
        anchors, border = [along[axis].anchor for axis in axes], along[axes[0]].border
        if len(along[axes[0]].weights) > _header.MAX_LONG_SIDE:
            dense = Dense(along[axes[0]].weights, axes, anchors, border, cval, self.nodata)
            return step_that_fills(dense.fill, dtype)

        def weights(term: Term, axis: int) -> Doubles:
            for line in term:
                if line.axis == axis:
                    return line.weights
            return np.eye(1, len(along[axis].weights), along[axis].anchor)[0]

        keywords = keywords_for(axes, anchors, border, cval, self.nodata)
        keywords.update(abs=self.is_magnitude and len(self.terms) == 1, dtype=dtype)
        lines = [[weights(term, axis) for axis in axes] for term in self.terms]
        return step_of(Terms(lines, self.is_magnitude and len(self.terms) > 1), keywords)
