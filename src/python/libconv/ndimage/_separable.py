"""Filters made of one line of weights per axis, in as few calls of the library as will do."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import _header
from .._filters import Doubles, Terms
from .._options import whole_number
from ._arguments import empty, library_of
from ._calls import call, fits, halo, keywords_for, store, sum_type
from ._dense import Dense


class Line(NamedTuple):
    axis: int
    weights: Doubles
    anchor: int
    border: str


# Its lines run in turn, each with its own border. With none it is the identity.
Term = Sequence[Line]


@functools.lru_cache(64)
def gaussian(sigma: float, order: int, radius: int) -> Doubles:
    weights = np.empty(2 * radius + 1)
    order = whole_number("order", order)
    _header.call(_header.library.conv_gaussian_line, sigma, order, radius, weights.ctypes.data)
    return weights


def _keeps_a_constant(term: Term) -> bool:
    """SciPy puts `cval` beside each line's input, and the library only beside the first one's."""
    return all(math.isclose(line.weights.sum(), 1, rel_tol=1e-13) for line in term[:-1])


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
        for axis, weights, _, border in (line for term in self.terms for line in term):
            halos[axis] = max(halos.get(axis, 0), halo(len(weights), border, shape[axis]))
        return halos

    def fill(self, array: Any, out: Any) -> None:
        if "c" not in (array.dtype.kind, out.dtype.kind):
            if whole := self._as_one_call():
                call(array, whole[0], out, whole[1])
                return
            if len(self.terms) == 1 and not self.is_magnitude:
                self._fill_with_term(array, self.terms[0], self.cval, out)
                return
        results = (self._run_term(array, term, sum_type(array, out)) for term in self.terms)
        if self.is_magnitude:
            store(library_of(array).sqrt(sum(result * result for result in results)), out)
        else:
            store(sum(results), out)

    def _as_one_call(self) -> tuple[Terms, dict[str, Any]] | None:
        """The filter and its keywords. Lines that share an axis have one length and anchor."""
        terms, cval = self.terms, float(self.cval)
        along = {line.axis: line for term in terms for line in term}
        borders = {line.border for term in terms for line in term}
        if len(borders) != 1 or len(terms) > _header.MAX_TERMS:
            return None
        border, axes = borders.pop(), sorted(along)
        if not fits([len(line.weights) for line in along.values()]):
            return None
        if border == "zero" and cval != 0 and not all(map(_keeps_a_constant, terms)):
            return None

        def weights(term: Term, axis: int) -> Doubles:
            for line in term:
                if line.axis == axis:
                    return line.weights
            return np.eye(1, len(along[axis].weights), along[axis].anchor)[0]

        anchors = [along[axis].anchor for axis in axes]
        keywords = keywords_for(axes, anchors, border, cval, self.nodata)
        keywords["abs"] = self.is_magnitude and len(terms) == 1
        lines = [[weights(term, axis) for axis in axes] for term in terms]
        return Terms(lines, self.is_magnitude and len(terms) > 1), keywords

    def _run_term(self, array: Any, term: Term, floats: Any) -> Any:
        if array.dtype.kind != "c":
            return self._fill_with_term(array, term, self.cval, empty(array, floats))
        result = empty(array, np.promote_types(floats, np.complex64))
        self._fill_with_term(array.real, term, self.cval.real, result.real)
        self._fill_with_term(array.imag, term, self.cval.imag, result.imag)
        return result

    def _fill_with_term(self, array: Any, term: Term, cval: float, out: Any) -> Any:
        """Takes as many lines at a time as it can, through floats."""
        if not term:
            store(array, out)
        while term:
            count, whole = min(len(term), 3), None
            while count > 1:
                if whole := Separable([term[:count]], cval, nodata=self.nodata)._as_one_call():
                    break
                count -= 1
            target = out if count == len(term) else empty(array, sum_type(array, out))
            if whole:
                array = call(array, whole[0], target, whole[1])
            else:
                axis, weights, anchor, border = term[0]
                line = Dense(weights, [axis], [anchor], border, cval, self.nodata)
                array = line.fill_real(array, target)
            term = term[count:]
        return out
